"""The learned way from a table's columns to the model's: fill the gaps, then multiply factors."""

import ast
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from bayeslin.data.columns import Columns, gaps_in
from bayeslin.data.formula.factors import Category, Factor, Numeric
from bayeslin.data.gaps import Unencoded
from bayeslin.data.rows import Index, Selection, Unseen
from bayeslin.errors import InputError, listing, warn

MAX_CELLS = 10**9  # 8 GB of numbers


@dataclass(frozen=True)
class Source:
    """A column of the user's table."""

    name: str
    kind: str  # "number", "date", "duration", "text", or "label" for other categories
    fill: float | None = None  # the training median, under missing="fill"
    flagged: bool = False  # whether training had gaps, so that an indicator marks them


@dataclass(frozen=True)
class Block:
    """Neighbouring columns of one term: the products of its factors' columns."""

    term: str
    factors: tuple[int, ...]  # positions in the recipe
    reduced: tuple[bool, ...]  # whether earlier columns already cover each one's reference level

    @property
    def coding(self) -> dict[int, bool]:
        """Whether each factor is reduced, by its position in the recipe."""
        return dict(zip(self.factors, self.reduced, strict=True))


@dataclass(frozen=True)
class Response:
    """The left side of a formula, and its training range before and after the transform."""

    factor: Numeric
    sources: tuple[Source, ...]
    raw_range: tuple[float, ...]
    range: tuple[float, ...]

    def values(self, given: Unencoded) -> np.ndarray:
        return self.factor.vector(given.targets, given.rows.index)

    def spanning(self, given: Unencoded) -> Response:
        """The same response, with the ranges that it has in these rows."""
        y, (raw, *others) = self.values(given), given.targets.values()
        raw = y if others or not isinstance(raw, np.ndarray) else raw
        before, after = ((float(values.min()), float(values.max())) for values in (raw, y))
        return replace(self, raw_range=before, range=after)


@dataclass(frozen=True)
class Special:
    """A term such as `s(age, k=20)`. It makes no column of X: `Rows.inputs` has its argument."""

    function: str
    label: str
    argument: Numeric
    keywords: str = "{}"  # `options` as Python source, because JSON would turn tuples into lists

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of the call."""
        return {**ast.literal_eval(self.keywords)}


@dataclass(frozen=True)
class Recipe:
    sources: tuple[Source, ...]
    factors: tuple[Factor, ...]
    blocks: tuple[Block, ...]
    missing: str
    response: Response | None = None
    specials: tuple[Special, ...] = ()

    @property
    def all_factors(self) -> tuple[Factor, ...]:
        right = (*self.factors, *(special.argument for special in self.specials))
        return (*right, self.response.factor) if self.response else right

    def groups(self) -> Iterator[tuple[str, list[str], bool]]:
        """For each run of the model's columns: its term, names, and whether they are indicators."""
        for block in self.blocks:
            factors = [self.factors[j] for j in block.factors]
            parts = [f.names(reduced) for f, reduced in zip(factors, block.reduced, strict=True)]
            names = [":".join(reversed(each)) for each in itertools.product(*reversed(parts))]
            are_indicators = all(isinstance(f, Category) and not f.contrasts for f in factors)
            yield block.term, names, are_indicators
        for source in self.sources:
            if source.flagged:
                yield source.name, [f"{source.name}[missing]"], True

    def require_room(self, rows: int) -> int:
        """The number of columns, if so many rows of them stay within the limit."""
        widths = [prod(self._widths(block)) for block in self.blocks]
        width = sum(widths) + sum(source.flagged for source in self.sources)
        if max(rows, 1000) * width > MAX_CELLS:
            raise InputError(
                f"{rows:,} rows of {width:,} model columns pass the limit of {MAX_CELLS:,} "
                f"numbers. The widest term is {self.blocks[widths.index(max(widths))].term}: "
                "simplify it, or give fewer rows at a time."
            )
        return width

    def inputs(self, cells: Columns, index: Index) -> dict[str, np.ndarray]:
        """The argument of each special term, by the term's label."""
        if not (self.specials and len(index)):
            return {special.label: np.empty(0) for special in self.specials}
        complete = filled(self.sources, cells)
        return {each.label: each.argument.vector(complete, index) for each in self.specials}

    def factor_cells(self, cells: Columns) -> list[tuple[Factor, Columns]]:
        """Each factor with the cells that it sees: filled, unless it has a level for gaps."""
        complete = filled(self.sources, cells)
        return [
            (f, cells if isinstance(f, Category) and f.expression.is_column else complete)
            for f in self.factors
        ]

    def matrix(self, cells: Columns, index: Index) -> tuple[np.ndarray, tuple[Unseen, ...]]:
        """The model's columns for rows whose gaps may be filled, and any levels that are new."""
        rows = len(index)
        matrix, start = np.empty((rows, self.require_room(rows)), order="F"), 0
        if not rows:
            return matrix, ()
        seen = self.factor_cells(cells)
        values = [factor.values(given, index) for factor, given in seen]
        new = {
            j: factor
            for j, factor in enumerate(self.factors)
            if isinstance(factor, Category) and (values[j] < 0).any()
        }
        if new:
            warn(_unseen_message([(f, f.unseen(seen[j][1])) for j, f in new.items()]))
        for block in self.blocks:
            found = _products(self._columns(block, values))
            matrix[:, start : start + found.shape[1]] = found
            start += found.shape[1]
        for j, source in enumerate(source for source in self.sources if source.flagged):
            matrix[:, start + j] = gaps_in(cells[source.name])
        return matrix, tuple(self._unseen(j, category, values) for j, category in new.items())

    def positions(self) -> Iterator[np.ndarray]:
        """The positions of each block's columns, with an axis for each of its factors."""
        start = 0
        for block in self.blocks:
            widths = self._widths(block)
            yield np.arange(start, start := start + prod(widths)).reshape(widths, order="F")

    def _widths(self, block: Block) -> list[int]:
        return [len(self.factors[j].names(reduced)) for j, reduced in block.coding.items()]

    def _columns(
        self, block: Block, values: list[np.ndarray], rows: Selection = slice(None)
    ) -> list[np.ndarray]:
        """The columns of each of the block's factors."""
        coding = block.coding
        return [self.factors[j].columns(values[j][rows], coding[j]) for j in coding]

    def _unseen(self, at: int, category: Category, values: list[np.ndarray]) -> Unseen:
        rows, levels = np.flatnonzero(values[at] < 0), np.arange(len(category.levels))
        found = Unseen(rows, np.array(category.shares), [], [], [])
        for block, grid in zip(self.blocks, self.positions(), strict=True):
            if at in block.factors and grid.size:
                axis = block.factors.index(at)
                rest = self._columns(block, values, rows)
                rest[axis] = np.ones((len(rows), 1))
                found.columns.append(
                    np.moveaxis(grid, axis, 0).reshape(grid.shape[axis], -1, order="F")
                )
                found.codes.append(category.columns(levels, block.reduced[axis]))
                found.others.append(_products(rest))
        return found


def _products(factors: list[np.ndarray]) -> np.ndarray:
    """Every product of one column from each factor. The first factor's column varies fastest."""
    found, *others = factors
    for other in others:
        found = (other[:, :, None] * found[:, None, :]).reshape(len(found), -1)
    return found


def _unseen_message(unseen: list[tuple[Category, list[str]]]) -> str:
    """Name the levels that training lacked, and the first that looks like a known one mistyped."""
    listed = (f"{listing(levels, 5)} in {factor.expression.label}" for factor, levels in unseen)
    message = (
        f"Some levels were not seen in fitting: {'; '.join(listed)}. "
        "Their rows get the average over the training levels."
    )
    for factor, levels in unseen:
        known = {level.strip().casefold(): level for level in factor.levels}
        for level in levels:
            if meant := known.get(level.strip().casefold()):
                return f"{message} Case and spaces count: if {level!r} is {meant!r}, spell it so."
    return message


def filled(sources: tuple[Source, ...], cells: Columns) -> Columns:
    """The cells with the medians in place of missing numbers."""
    complete = dict(cells)
    for source in sources:
        if source.fill is not None and isinstance(column := cells[source.name], np.ndarray):
            complete[source.name] = np.where(np.isnan(column), source.fill, column)
    return complete
