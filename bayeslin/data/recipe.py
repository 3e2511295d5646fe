"""The learned way from a table's columns to the model's: fill the gaps, then multiply factors."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeslin.data.arrays import CHOICES
from bayeslin.data.columns import MISSING, Cells, gaps_in
from bayeslin.data.factors import Category, Factor, Numeric, labels_of
from bayeslin.errors import InputError, listing, warn

MOST_CELLS = 10**9  # 8 GB of numbers


@dataclass(frozen=True)
class Source:
    """A column of the user's table."""

    name: str
    kind: str  # "number", "date", "duration" or "label"
    fill: float | None = None  # the training median, under missing="fill"
    flagged: bool = False  # whether training had gaps, so that an indicator marks them


@dataclass(frozen=True)
class Block:
    """Neighbouring columns of one term: the products of its factors' columns."""

    term: str
    factors: tuple[int, ...]  # positions in the recipe
    reduced: tuple[bool, ...]  # whether earlier columns already cover each one's reference level


@dataclass(frozen=True)
class Response:
    """The left side of a formula, and its training range before and after the transform."""

    factor: Numeric
    sources: tuple[Source, ...]
    raw_range: tuple[float, ...]
    range: tuple[float, ...]

    def spanning(self, cells: Mapping[str, Cells], y: np.ndarray) -> "Response":
        """The same response, with the ranges that it has in these rows."""
        raw = cells[self.factor.expression.columns[0]]
        raw = raw if len(cells) == 1 and isinstance(raw, np.ndarray) else y
        before, after = ((float(values.min()), float(values.max())) for values in (raw, y))
        return replace(self, raw_range=before, range=after)


@dataclass(frozen=True)
class Recipe:
    sources: tuple[Source, ...]
    factors: tuple[Factor, ...]
    blocks: tuple[Block, ...]
    missing: str
    response: Response | None = None

    @property
    def all_factors(self) -> tuple[Factor, ...]:
        return (*self.factors, self.response.factor) if self.response else self.factors

    @property
    def is_plain(self) -> bool:
        """Whether every model column is one of the table's, as it is."""
        as_given = all(isinstance(f, Numeric) and f.expression.is_column for f in self.all_factors)
        return as_given and self.missing != "fill"

    def difference(self, other: "Recipe") -> str | None:
        """Why the two would turn the same row into different numbers, or None."""
        twins = {factor.expression.label: factor for factor in other.all_factors}
        for ours in self.all_factors:
            label = ours.expression.label
            theirs = twins.get(label, ours)
            if odd := set(getattr(ours, "levels", ())) ^ set(getattr(theirs, "levels", ())):
                return f"only one has the levels {listing(sorted(odd))} of {label}"
            if ours.expression != theirs.expression:
                return f"{label} was learned from different rows"
        sources = {source.name: source for source in other.sources}
        for source in self.sources:
            if source != sources.get(source.name, source):
                return f"the column {source.name!r} differs in its type or in what fills its gaps"
        return None

    def groups(self) -> Iterator[tuple[str, list[str], bool]]:
        """For each run of the model's columns: its term, names, and whether they are indicators."""
        for block in self.blocks:
            factors = [self.factors[j] for j in block.factors]
            parts = [f.names(reduced) for f, reduced in zip(factors, block.reduced, strict=True)]
            names = [":".join(reversed(each)) for each in itertools.product(*reversed(parts))]
            yield (
                block.term,
                names,
                all(isinstance(f, Category) and not f.contrasts for f in factors),
            )
        for source in self.sources:
            if source.flagged:
                yield source.name, [f"{source.name}[missing]"], True

    def require_room(self, rows: int) -> int:
        """The number of columns, if so many rows of them stay within the limit."""
        widths = [
            np.prod([float(len(self.factors[j].names(r))) for j, r in _pairs(block)])
            for block in self.blocks
        ]
        width = int(sum(widths)) + sum(source.flagged for source in self.sources)
        if max(rows, 1000) * width > MOST_CELLS:
            raise InputError(
                f"{rows:,} rows of {width:,} model columns pass the limit of {MOST_CELLS:,} "
                f"numbers. The widest term is {self.blocks[int(np.argmax(widths))].term}: "
                "simplify it, or give fewer rows at a time."
            )
        return width

    def matrix(self, cells: Mapping[str, Cells], index: Any) -> np.ndarray:
        """The model's columns, for rows whose gaps may be filled."""
        rows = len(index)
        matrix, start = np.empty((rows, self.require_room(rows)), order="F"), 0
        if not rows:
            return matrix
        complete = filled(self.sources, cells)
        seen = [cells if keeps_gaps(factor) else complete for factor in self.factors]
        values = [f.values(given, index) for f, given in zip(self.factors, seen, strict=True)]
        _warn_of_unseen(self.factors, values, seen)
        for block in self.blocks:
            first, *others = (self.factors[j].columns(values[j], r) for j, r in _pairs(block))
            for other in others:
                first = (other[:, :, None] * first[:, None, :]).reshape(rows, -1)
            matrix[:, start : start + first.shape[1]] = first
            start += first.shape[1]
        for j, source in enumerate(source for source in self.sources if source.flagged):
            matrix[:, start + j] = gaps_in(cells[source.name])
        return matrix


def _pairs(block: Block) -> Iterator[tuple[int, bool]]:
    return zip(block.factors, block.reduced, strict=True)


def keeps_gaps(factor: Factor) -> bool:
    """A category has a level for missing values, even where its column holds numbers."""
    return isinstance(factor, Category) and factor.expression.is_column


def filled(sources: tuple[Source, ...], cells: Mapping[str, Cells]) -> dict[str, Cells]:
    complete = dict(cells)
    for source in sources:
        column = cells[source.name]
        if source.fill is not None and isinstance(column, np.ndarray):
            complete[source.name] = np.where(np.isnan(column), source.fill, column)
    return complete


def incomplete(
    missing: str, cells: Mapping[str, Cells], needed: Mapping[str, Cells], among: np.ndarray
) -> tuple[np.ndarray, str]:
    """Which rows to leave out, and the columns to blame. What is `needed` is never filled."""
    looked_at = {**needed} if missing == "fill" else {**cells, **needed}
    gaps = {name: gaps_in(column) & among for name, column in looked_at.items()}
    gaps = {name: rows for name, rows in gaps.items() if rows.any()}
    counted = [f"{name!r} ({np.count_nonzero(rows):,})" for name, rows in gaps.items()]
    blamed = ", ".join(counted[:40]) + (f" and {len(gaps) - 40} more" if len(gaps) > 40 else "")
    if gaps and missing == "raise":
        raise InputError(f"Values are missing (NaN) in {blamed}. {CHOICES}")
    return np.logical_or.reduce([np.zeros_like(among), *gaps.values()]), blamed


def _warn_of_unseen(
    factors: tuple[Factor, ...], values: list[np.ndarray], cells: list[Mapping[str, Cells]]
) -> None:
    found = []
    for factor, positions, given in zip(factors, values, cells, strict=True):
        if isinstance(factor, Category) and (unseen := positions < 0).any():
            labels = labels_of(factor.expression, given)
            names = [*labels.levels, MISSING]
            levels = listing((names[code] for code in np.unique(labels.codes[unseen])), 5)
            found.append(f"{levels} in {factor.expression.label}")
    if found:
        warn(
            f"Some levels were not seen in fitting: {'; '.join(found)}. "
            "Their rows get the average over the training levels."
        )
