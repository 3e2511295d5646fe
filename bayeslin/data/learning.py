"""Learn a recipe from the training table: kinds, medians, levels, knots and the coding."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayeslin.data.columns import Cells, Labels, gaps_in, read, read_as
from bayeslin.data.expressions import Expression
from bayeslin.data.factors import Category, Factor, Numeric, learn_factor
from bayeslin.data.formula import Formula, Part
from bayeslin.data.recipe import Block, Recipe, Response, Source, filled, incomplete
from bayeslin.data.rows import Rows
from bayeslin.data.table import Table
from bayeslin.errors import InputError, warn

NAMELIKE_ROWS = 8  # in fewer rows, even a true category may never repeat
NAMELIKE_SHARE = 0.95  # of the rows that are the first of their level
NO_ROWS = "There are no rows to fit. Give at least one whose weight is not zero."
LEFT_OUT = "Left out"  # how the note on incomplete rows begins
Terms = Sequence[tuple[Part, ...]]


class NoRows(InputError):
    """No row is left to fit, which is no fault in one chunk of many."""

    def __init__(self, message: str = NO_ROWS, dropped: int = 0) -> None:
        super().__init__(message)
        self.dropped = dropped


def learn(
    formula: Formula, table: Table, given: Rows, response: str, missing: str, unused: bool
) -> tuple[Recipe, Rows, dict[str, Cells], list[str]]:
    """The recipe, the rows that it keeps, their cells, and notes on what was done.

    No rows have an X yet. `given` has NaN for any missing y, weight or count.
    """
    live = (given.weights != 0) & (given.counts != 0)
    if not live.any():
        raise NoRows
    kinds, cells = _read(formula.terms, table)
    terms, notes = _informative(formula.terms, cells, np.where(live, given.counts, 0))
    cells = {name: cells[name] for name in _columns(terms)}
    targets = dict(_read_response(formula.response, table))
    needed = {source.name: column for source, column in targets.items()} or {response: given.y}
    multipliers = {"weights": given.weights, "counts": given.counts}
    dropped, blamed = incomplete(missing, cells, needed | multipliers, live)
    kept = np.flatnonzero(live & ~dropped)
    if not len(kept):
        raise NoRows(
            f"No row is complete: values are missing in {blamed}. Leave out the emptiest "
            'columns, or give missing="fill".',
            int(dropped.sum()),
        )
    if dropped.any():
        notes.append(f"{LEFT_OUT} {dropped.sum():,} of {live.sum():,} rows for gaps in {blamed}.")
        if missing == "fill":
            warn(f"{notes[-1]} Only predictors can be filled.")
    rows = given
    if len(kept) < len(given):
        rows, cells = given.take(kept), {name: column[kept] for name, column in cells.items()}

    sources = tuple(_source(n, kinds[n], c, rows.counts, missing) for n, c in cells.items())
    complete = filled(sources, cells)
    parts = {part: j for j, part in enumerate(dict.fromkeys(itertools.chain(*terms)))}
    factors = tuple(
        learn_factor(p, cells if _is_marked(p) else complete, rows, unused) for p in parts
    )
    target, y = None, rows.y
    if formula.response:
        target, y = _response(formula.response, {s: c[kept] for s, c in targets.items()}, rows)
    blocks = _blocks([[parts[part] for part in term] for term in terms], factors, formula.intercept)
    recipe = Recipe(sources, factors, tuple(blocks), missing, target)
    return recipe, replace(rows, y=y), cells, [*notes, *_remarks(recipe, cells)]


def _is_marked(part: Part) -> bool:
    """Whether this is C(column)."""
    return part.options is not None and part.expression.is_column


def _columns(terms: Terms) -> list[str]:
    return list({name: 0 for term in terms for part in term for name in part.expression.columns})


def _read(terms: Terms, table: Table) -> tuple[dict[str, str], dict[str, Cells]]:
    unmarked = set(_columns([tuple(p for p in term if not _is_marked(p)) for term in terms]))
    kinds, cells = {}, {}
    for name in _columns(terms):
        column = table[name]
        found = (
            read(name, column) if name in unmarked else ("label", read_as("label", name, column))
        )
        kinds[name], cells[name] = found
    return kinds, cells


def _informative(
    terms: Terms, cells: Mapping[str, Cells], counts: np.ndarray
) -> tuple[Terms, list[str]]:
    """The terms without text that names each row, which can say nothing about a new one."""
    useless, notes = set(), []
    for part in dict.fromkeys(itertools.chain(*terms)):
        name = part.expression.columns[0]
        column = cells[name]
        if part.options or not part.expression.is_column or not isinstance(column, Labels):
            continue
        present = (column.codes >= 0) & (counts > 0)
        rows = np.maximum(counts[present], 1).sum()
        distinct = np.count_nonzero(np.bincount(column.codes[present]))
        if column.declared or rows < NAMELIKE_ROWS or distinct < NAMELIKE_SHARE * rows:
            continue
        cause = f"{name!r} is text with {distinct:,} different values in {rows:,.0f} rows"
        if part.written:
            raise InputError(f"{cause}. Leave it out, or write C(`{name}`) for a level each.")
        useless.add(part)
        notes.append(f"{cause}, so it was left out.")
        warn(f'{notes[-1]} Drop it or make it the index; .astype("category") would keep it.')
    return [term for term in terms if useless.isdisjoint(term)], notes


def _source(name: str, kind: str, column: Cells, counts: np.ndarray, missing: str) -> Source:
    if missing != "fill" or isinstance(column, Labels):
        return Source(name, kind)
    present = ~np.isnan(column)
    if not present.any():
        return Source(name, kind, 0.0)
    return Source(name, kind, _median(column[present], counts[present]), not present.all())


def _median(values: np.ndarray, counts: np.ndarray) -> float:
    """The median of the values, each repeated by its count."""
    if (counts == counts[0]).all():
        return float(np.median(values))
    order = np.argsort(values)
    below = np.cumsum(counts[order])
    middle = [np.sum(below < below[-1] / 2), np.sum(below <= below[-1] / 2)]
    return float(values[order[middle]].mean())


def _read_response(response: Expression | None, table: Table) -> Iterator[tuple[Source, Cells]]:
    for name in response.columns if response else ():
        if response and response.is_column:
            yield Source(name, "number"), read_as("number", name, table[name])
        else:
            kind, column = read(name, table[name])
            yield Source(name, kind), column


def _response(
    expression: Expression, targets: Mapping[Source, Any], rows: Rows
) -> tuple[Response, np.ndarray]:
    cells = {source.name: column for source, column in targets.items()}
    factor = learn_factor(Part(expression), cells, rows, False)
    if not isinstance(factor, Numeric) or len(factor.suffixes) != 1:
        raise InputError(f"The response {expression.label} must be one number for each row.")
    y = factor.values(cells, rows.index)[:, 0].copy()
    return Response(factor, tuple(targets), (), ()).spanning(cells, y), y


def _blocks(terms: list[list[int]], factors: Sequence[Factor], intercept: bool) -> Iterator[Block]:
    """Code each term so that no column repeats what the intercept and earlier terms span.

    A term spans one piece for each subset of its categories, all of them reduced. New pieces
    that differ by one category join into a piece that has all the levels of that category.
    """
    spanned: set[frozenset[int]] = {frozenset()} if intercept else set()
    for term in terms:
        categories = [j for j in term if isinstance(factors[j], Category)]
        numeric = {j: False for j in term if j not in categories}
        pieces: list[dict[int, bool]] = []
        for size in range(len(categories) + 1):
            for subset in itertools.combinations(categories, size):
                piece = numeric | dict.fromkeys(subset, True)
                if frozenset(piece) not in spanned:
                    spanned.add(frozenset(piece))
                    _join(pieces, piece)
        label = ":".join(factors[j].expression.label for j in term)
        for piece in pieces:
            order = tuple(j for j in term if j in piece)
            yield Block(label, order, tuple(piece[j] for j in order))


def _join(pieces: list[dict[int, bool]], piece: dict[int, bool]) -> None:
    for other in pieces:
        extra = [j for j in piece if j not in other]
        if len(extra) == 1 and piece[extra[0]] and other.items() <= piece.items():
            pieces.remove(other)
            return _join(pieces, piece | {extra[0]: False})
    return pieces.append(piece)


def _remarks(recipe: Recipe, cells: Mapping[str, Cells]) -> Iterator[str]:
    if gaps := sum(gaps_in(column).any() for column in cells.values()):
        yield (
            f"Filled the gaps in {gaps} of {len(cells)} columns: numbers with the median and an "
            "indicator, categories with the level (missing)."
        )
    for source in recipe.sources:
        if source.kind in ("date", "duration"):
            since = " since 1970" if source.kind == "date" else ""
            yield f"The {source.kind} {source.name!r} counts in days{since}."
