"""Find the rows that are exact copies of others, and keep one of each."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.rows import Rows
from bayeslin.data.sparse import SparseRows
from bayeslin.errors import counted


class Distinct(NamedTuple):
    """Where each distinct row of [X, y] first occurs, its total count, and how many x there are."""

    first: np.ndarray
    totals: np.ndarray
    places: int


def distinct_rows(rows: Rows, scale: np.ndarray) -> Distinct:
    """Equal rows have equal sums of random multiples, and other rows almost never do."""
    X, multiples = rows.X, np.random.default_rng(0).random(len(scale)) / scale
    # A BLAS product could round equal rows differently.
    sums = X @ multiples if isinstance(X, SparseRows) else np.einsum("ij,j->i", X, multiples)
    _, first, which = np.unique(sums + 1j * rows.y, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return Distinct(first[order], np.bincount(which, rows.counts)[order], len(np.unique(sums)))


def counted_once(design: Design, distinct: Distinct) -> Design:
    rows, first = design.rows, distinct.first
    kept = replace(rows.take(first), counts=np.minimum(distinct.totals, 1))
    fewer = replace(design, source=kept, raw=None if design.raw is None else design.raw[first])
    return with_note(fewer, rows.counts.sum() - kept.counts.sum())


def with_note(design: Design, copies: float) -> Design:
    note = (
        f"Left out as repeats: {counted(copies, 'row')}. This model can fit any y, so an exact "
        "copy says nothing of the noise."
    )
    return replace(design, encoder=replace(design.encoder, notes=(*design.encoder.notes, note)))
