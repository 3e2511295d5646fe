"""A few rows from which to learn the encoding of a table that is too large to hold.

They are a random sample, for medians and knots. To it we add the rows that a sample could miss:
one for each level, one for each column that has a gap, and each column's extremes.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeslin.data.arrays import as_matrix, has
from bayeslin.data.chunk import Chunk, Reading, holds_values
from bayeslin.data.columns import as_pandas
from bayeslin.data.formula.factors import MAX_LEVELS
from bayeslin.data.formula.parsing import columns_of
from bayeslin.data.gaps import Unencoded
from bayeslin.data.table import Table, stacked

SAMPLED_ROWS = 100_000
SAMPLED_CELLS = 10**7


class Sample(NamedTuple):
    """The rows with the smallest random `keys` are a uniform sample, of one chunk or of many."""

    chunk: Chunk
    keys: np.ndarray
    fitted: np.ndarray  # False for a row that is incomplete or has no weight
    total: int  # the rows that it was taken from


def sample_of(reading: Reading, chunk: Chunk, number: int) -> Sample:
    table, formula = (chunk := chunk.tabled()).X, reading.formula
    targets = formula.response.columns if formula and formula.response else ()
    if isinstance(table, Table):
        used = columns_of(formula.parts) if formula else table.keys
        table.require(names := dict.fromkeys([*used, *targets, *chunk.roles]))
        X = pd.DataFrame({name: as_pandas(table[name]).array for name in names}, table.labels)
    else:
        X = as_matrix(chunk.X)
    rows = replace(chunk.rows(np.empty((len(X), 0)), gaps=True), index=np.arange(len(X)))
    gaps = {str(n): np.where(c.isna(), np.nan, 0) for n, c in pd.DataFrame(X).items()}
    given = Unencoded(rows, gaps, {name: gaps[name] for name in targets} or {"y": rows.y}).used()
    fitted = np.zeros(len(X), bool)
    fitted[given.rows.index[given.complete(reading.missing)[0]]] = True
    others = [
        values if holds_values(argument) and not has(argument, "iloc") else argument
        for argument, values in zip(chunk[1:], (rows.y, rows.weights, rows.counts), strict=True)
    ]
    keys = np.random.default_rng(number).random(len(X))
    return _thinned(reading, Sample(Chunk(X, *others), keys, fitted, len(X)))


def merged(reading: Reading, first: Sample, second: Sample) -> Sample:
    if not (first.total and second.total):
        return first if first.total else second
    chunk = Chunk(*map(_stacked, first.chunk, second.chunk, strict=True))
    keys, fitted = _stacked(first.keys, second.keys), _stacked(first.fitted, second.fitted)
    return _thinned(reading, Sample(chunk, keys, fitted, first.total + second.total))


def _stacked(first: Any, second: Any) -> Any:
    if not holds_values(first):
        return first
    if isinstance(first, np.ndarray):
        return np.concatenate([first, second])
    return pd.concat([first, second]) if first.ndim == 1 else stacked([first, second])


def _thinned(reading: Reading, sample: Sample) -> Sample:
    """Keep the rows with the smallest keys, and the rare rows."""
    frame = pd.DataFrame(sample.chunk.X)
    size = min(SAMPLED_ROWS, max(SAMPLED_CELLS // max(frame.shape[1], 1), 2 * MAX_LEVELS))
    if len(frame) <= size:
        return sample
    marked = columns_of(p for p in reading.formula.parts if p.options) if reading.formula else ()
    fitted = np.flatnonzero(sample.fitted)
    rare = [_rare_rows(c.iloc[fitted], name in marked) for name, c in frame.items()]
    chosen = [np.argpartition(sample.keys, size)[:size], *(fitted[some] for some in rare)]
    kept = np.unique(np.concatenate(chosen))
    chunk = [each.take(kept, axis=0) if holds_values(each) else each for each in sample.chunk]
    return Sample(Chunk(*chunk), sample.keys[kept], sample.fitted[kept], sample.total)


def _rare_rows(column: pd.Series, is_marked: bool) -> np.ndarray:
    """The positions of the first gap, and of the extremes or the first row of each level."""
    gaps, is_number = column.isna().to_numpy(), column.dtype.kind in "biufmM"
    found = list(np.flatnonzero(gaps)[:1])
    if is_number and not gaps.all():
        found += [column.argmin(), column.argmax()]
    if is_marked or not is_number:
        labels = column.astype(str) if column.dtype == object else column
        found += list(np.flatnonzero(~labels.duplicated())[: MAX_LEVELS + 2])
    return np.array(found, dtype=int)
