"""Find the rows that are copies of others, and keep one of each."""

from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.rows import Rows
from bayeslin.errors import counted

ALIKE = 1e-5  # in sds: a copy may have been rounded, as by a file or by single precision


class Distinct(NamedTuple):
    """The distinct rows of [X, inputs, y], in the order in which they occur."""

    first: np.ndarray  # the position of each
    totals: np.ndarray  # its count, with those of its copies
    which: np.ndarray  # for every row, the distinct row that it is
    places: int  # how many distinct rows of [X, inputs] there are


def groups_of(values: np.ndarray) -> np.ndarray:
    """A number for each value, which those share that are alike."""
    order, found = np.argsort(values), np.zeros(len(values), dtype=int)
    found[order[1:]] = np.cumsum(np.diff(values[order]) > ALIKE * values.std())
    return found


def distinct_rows(rows: Rows, scale: np.ndarray) -> Distinct:
    """Like rows have like sums of random multiples, and other rows almost never do."""
    multiples = np.random.default_rng(0).standard_normal((len(scale), 2)) / scale[:, None]
    sums = rows.X @ multiples
    places = reduce(_crossed, map(groups_of, [*sums.T, *rows.inputs.values()]))
    keys = places * len(rows) + groups_of(rows.y)
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    which = np.argsort(order)[which]
    return Distinct(first[order], np.bincount(which, rows.counts), which, int(places.max()) + 1)


def _crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the distinct pairs of two group numbers."""
    return np.unique(first * len(first) + second, return_inverse=True)[1]


def counted_once(design: Design, distinct: Distinct) -> Design:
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
