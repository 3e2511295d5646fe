"""Summarize one chunk of rows: by an encoding of its own, or by one that it is given."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from bayeslin.data.columns import MISSING, Cells, gaps_in
from bayeslin.data.compression import Moments, moments_of
from bayeslin.data.design import Design, read_design
from bayeslin.data.encoding import Encoder, cells_of, unencoded
from bayeslin.data.factors import Category, Factor, labels_of
from bayeslin.data.formula import Formula
from bayeslin.data.joining import with_dropped
from bayeslin.data.learning import NoRows
from bayeslin.data.recipe import Recipe, filled, incomplete, keeps_gaps
from bayeslin.data.rows import Rows
from bayeslin.errors import InputError, listing

ENCODED_CELLS = 2**23
AFRESH = "Compress all the chunks in one call, so that the encoding is learned from them all"


class Chunk(NamedTuple):
    """Some rows as the user gave them. All but X may be a column's name, or None."""

    X: Any
    y: Any
    weights: Any
    counts: Any


class Reading(NamedTuple):
    """How rows become a model's columns."""

    formula: Formula | None
    missing: str
    intercept: bool

    def design(self, chunk: Chunk, **purpose: Any) -> Design:
        X, data = (self.formula, chunk.X) if self.formula else (chunk.X, None)
        settings = (self.missing, self.intercept)
        return read_design(X, chunk.y, data, chunk.weights, chunk.counts, *settings, **purpose)


def summary_of(reading: Reading, chunk: Chunk) -> Design:
    """The moments of the chunk, under the encoding that it gives by itself."""
    try:
        design = reading.design(chunk, to_join=True)
    except NoRows as error:
        return _empty(Encoder(()), error.dropped)
    return Design(design.encoder, design.moments)


def summary_like(encoder: Encoder, chunk: Chunk) -> Design:
    """The moments of the chunk under this encoding, which must have room for all its rows."""
    X, y, weights, counts = chunk
    if y is None and not encoder.finds_y:
        raise InputError("y is missing. Give the response, as in compress(X, y, like=summary).")
    y, recipe, dropped = encoder.response if y is None else y, encoder.recipe, 0
    if recipe is None:
        rows = encoder.rows(X, y, weights, counts).used()
    else:
        recipe, rows, cells, dropped = _read(encoder, recipe, chunk._replace(y=y))
    if not len(rows):
        return _empty(encoder, dropped)
    parts = _encoded(recipe, rows, cells, len(encoder.names)) if recipe else [rows]
    moments = reduce(operator.add, map(moments_of, parts))
    return Design(with_dropped(replace(encoder, recipe=recipe), dropped), moments)


def _encoded(recipe: Recipe, rows: Rows, cells: dict[str, Cells], width: int) -> Iterator[Rows]:
    """A block at a time, since one column of text may become thousands of the model's."""
    step = max(ENCODED_CELLS // (width + 1), 4 * width)
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        some = rows.take(part)
        yield replace(some, X=recipe.matrix({n: c[part] for n, c in cells.items()}, some.index))


def _empty(encoder: Encoder, dropped: int) -> Design:
    width = len(encoder.names) + 1
    nothing = Moments(0.0, 0.0, 0.0, np.zeros(width), np.empty((0, width)))
    return Design(with_dropped(encoder, dropped), nothing)


def _read(encoder: Encoder, recipe: Recipe, chunk: Chunk) -> tuple[Recipe, Rows, Any, int]:
    """The recipe with these rows' shares and ranges, the rows, their cells, and the number lost."""
    X, y, weights, counts = chunk
    table, target = encoder.table_of(X), recipe.response
    if target and not (isinstance(y, str) and y == encoder.response):
        raise InputError("The response is given twice: in the formula and as y. Leave y out.")
    rows = unencoded(X, table, table.length, None if target else y, weights, counts, gaps=True)
    cells: dict[str, Any] = cells_of(recipe.sources, table)
    needed = cells_of(target.sources, table) if target else {encoder.response: rows.y}
    live = (rows.weights != 0) & (rows.counts != 0)
    multipliers = {"weights": rows.weights, "counts": rows.counts}
    dropped = incomplete(recipe.missing, cells, needed | multipliers, live)[0]
    kept = np.flatnonzero(live & ~dropped)
    if len(kept) < len(rows):
        rows = rows.take(kept)
        cells, needed = ({n: c[kept] for n, c in part.items()} for part in (cells, needed))
    if not len(rows):
        return recipe, rows, cells, int(dropped.sum())
    numbers = [s for s in recipe.sources if s.fill is not None and not s.flagged]
    if unmarked := [s.name for s in numbers if gaps_in(cells[s.name]).any()]:
        raise InputError(
            f"These rows have gaps in {listing(unmarked)}, and the summary has no column that "
            f"marks them. {AFRESH}."
        )
    if target:
        rows = replace(rows, y=target.factor.values(needed, rows.index)[:, 0])
        target = target.spanning(needed, rows.y)
    complete = filled(recipe.sources, cells)
    factors = tuple(_counted(f, cells if keeps_gaps(f) else complete, rows) for f in recipe.factors)
    return replace(recipe, factors=factors, response=target), rows, cells, int(dropped.sum())


def _counted(factor: Factor, cells: dict[str, Cells], rows: Rows) -> Factor:
    """A category with the shares that its levels have in these rows."""
    if not isinstance(factor, Category):
        return factor
    positions = factor.values(cells, rows.index)
    if (positions < 0).any():
        labels = labels_of(factor.expression, cells)
        new = np.take([*labels.levels, MISSING], np.unique(labels.codes[positions < 0]))
        raise InputError(
            f"These rows have the levels {listing(new)} of {factor.expression.label}, and the "
            f"summary has no column for them. {AFRESH}, or list every level in a categorical type."
        )
    totals = np.bincount(positions, rows.weights * rows.counts, len(factor.levels))
    return replace(factor, shares=tuple((totals / totals.sum()).tolist()))
