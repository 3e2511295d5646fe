"""Find the rows that are copies of others, and keep one of each."""

from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.rows import Rows
from bayeslin.errors import counted

TOLERANCE = 1e-5  # in sds: a copy may have been rounded, as by a file or by single precision


class Distinct(NamedTuple):
    """The distinct rows of [X, inputs, y], in the order in which they occur."""

    first: np.ndarray  # the position of each
    totals: np.ndarray  # its count, with those of its copies
    which: np.ndarray  # for every row, the distinct row that it is
    places: int  # how many distinct rows of [X, inputs] there are


def groups_of(values: np.ndarray) -> np.ndarray:
    """Number the values in order, so that those which differ only by rounding share a number.

    Neighbours within the tolerance form a group. In a long column nearly all neighbours are that
    close, so a group that is wider than the tolerance is split at ever smaller gaps.
    """
    order = np.argsort(values)
    ordered, tolerance = values[order], TOLERANCE * values.std()
    gaps, threshold = np.diff(ordered), tolerance
    splits = gaps > threshold
    while True:
        bounds = np.flatnonzero(np.concatenate([[True], splits, [True]]))
        sizes = np.diff(bounds)
        is_wide = ordered[bounds[1:] - 1] - ordered[bounds[:-1]] > tolerance
        if not is_wide.any():
            break
        threshold /= 4
        splits |= np.repeat(is_wide, sizes)[1:] & (gaps > threshold)
    groups = np.empty(len(values), dtype=int)
    groups[order] = np.repeat(np.arange(len(sizes)), sizes)
    return groups


def distinct_rows(rows: Rows, scale: np.ndarray) -> Distinct:
    """Compare rows by two random projections of X, in which other rows almost never agree.

    `np.unique` on the rows themselves would miss rounded copies, and make a sparse X dense.
    """
    directions = np.random.default_rng(0).standard_normal((len(scale), 2)) / scale[:, None]
    projections = rows.X @ directions
    places = reduce(_crossed, map(groups_of, [*projections.T, *rows.inputs.values()]))
    keys = places * len(rows) + groups_of(rows.y)
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    which = np.argsort(order)[which]
    return Distinct(first[order], np.bincount(which, rows.counts), which, int(places.max()) + 1)


def _crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the distinct pairs of two group numbers."""
    return np.unique(first * len(first) + second, return_inverse=True)[1]


def counted_once(design: Design, distinct: Distinct) -> Design:
    """The design with one of each distinct row, and a note of the copies."""
    rows, first = design.rows, distinct.first
    kept = replace(rows.take(first), counts=np.minimum(distinct.totals, 1))
    fewer = replace(design, source=kept, raw=None if design.raw is None else design.raw[first])
    return with_note(fewer, rows.counts.sum() - kept.counts.sum())


def with_note(design: Design, copies: float) -> Design:
    note = (
        f"Left out as repeats: {counted(copies, 'row')}. This model can fit any y, so a copy "
        "says nothing of the noise."
    )
    return replace(design, encoder=replace(design.encoder, notes=(*design.encoder.notes, note)))
