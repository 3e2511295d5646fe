"""The two kinds of factor, numeric and categorical: how each is learned, and its columns."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bayeslin.data.arrays import as_numbers, require_finite
from bayeslin.data.columns import MISSING, Columns, Labels, as_labels, level_name
from bayeslin.data.formula.expressions import Expression
from bayeslin.data.formula.formulaic_calls import coding, unwrapped
from bayeslin.data.formula.parsing import Part
from bayeslin.data.notation import value_of
from bayeslin.data.rows import Index, Rows, Selection
from bayeslin.errors import InputError, listing

MAX_LEVELS = 5_000
MAX_REPEATED = 10**7  # rows that counts may stand for, when knots and centres are learned


@dataclass(frozen=True)
class Numeric:
    """One column of numbers, or several where the expression is a basis such as `bs`."""

    stored_as: ClassVar[str] = "Numeric"

    expression: Expression
    suffixes: tuple[str, ...] = ("",)

    def names(self, reduced: bool) -> list[str]:
        return [self.expression.label + suffix for suffix in self.suffixes]

    def values(self, cells: Columns, index: Index) -> np.ndarray:
        matrix = _as_matrix(self.expression, self.expression.evaluate(cells), len(index))[0]
        if not (finite := np.isfinite(matrix)).all():
            rows = listing(index[j] for j in np.flatnonzero(~finite.all(axis=1)))
            why = " Only numbers above zero have a log." if "log" in self.expression.code else ""
            other = "" if self.expression.is_column else ", or change the formula"
            raise InputError(
                f"{self.expression.label} is not a finite number in the rows {rows}.{why} "
                f"Correct or remove those rows{other}."
            )
        return matrix

    def vector(self, cells: Columns, index: Index) -> np.ndarray:
        """The values of a factor that has one column, in an array of their own."""
        vector = self.values(cells, index)[:, 0].copy()
        require_finite(self.expression.label, vector)
        return vector

    def columns(self, values: np.ndarray, reduced: bool) -> np.ndarray:
        return values


@dataclass(frozen=True)
class Category:
    """An indicator for each level. Reduced, it lacks the reference's, or follows `contrasts`."""

    stored_as: ClassVar[str] = "Category"

    expression: Expression
    levels: tuple[str, ...]
    shares: tuple[float, ...]  # of the training weight, which is what an unseen level gets
    reference: int = 0
    contrasts: tuple[tuple[float, ...], ...] = ()  # (levels, columns)
    suffixes: tuple[str, ...] = ()  # of the contrasts' columns

    def names(self, reduced: bool) -> list[str]:
        label = self.expression.label
        if not reduced:
            return [f"{label}[{level}]" for level in self.levels]
        if self.contrasts:
            return [label + suffix for suffix in self.suffixes]
        return [f"{label}[T.{level}]" for j, level in enumerate(self.levels) if j != self.reference]

    def values(self, cells: Columns, index: Index) -> np.ndarray:
        """Each row's position among the levels, or -1 for a level that training did not have."""
        labels = _labels(self.expression, self.expression.evaluate(cells))
        return _positions(labels.levels, self.levels)[labels.codes]

    def unseen(self, cells: Columns) -> list[str]:
        """The levels of these rows that training did not have."""
        labels = _labels(self.expression, self.expression.evaluate(cells))
        found = np.take(labels.levels, np.unique(labels.codes))
        return found[_positions(found.tolist(), self.levels) < 0].tolist()

    def columns(self, values: np.ndarray, reduced: bool) -> np.ndarray:
        if reduced and self.contrasts:
            return np.vstack([self.contrasts, np.dot(self.shares, self.contrasts)])[values]
        shown = np.arange(len(self.levels))
        shown = np.delete(shown, self.reference) if reduced else shown
        indicators = (shown[:, None] == values).T
        if (unseen := values < 0).any():
            indicators = indicators.astype(float)
            indicators[unseen] = np.take(self.shares, shown)
        return indicators


Factor = Numeric | Category


def _labels(expression: Expression, value: object) -> Labels:
    return value if isinstance(value, Labels) else as_labels(expression.label, value)


def _positions(names: list[str], levels: tuple[str, ...]) -> np.ndarray:
    """Where each name is among the levels: as it is, or else as the only one of its value."""
    place = {level: j for j, level in enumerate(levels)}
    if others := set(names) - place.keys() - {MISSING}:
        values = [value_of(level) for level in levels]
        sole = {value for value, times in Counter(values).items() if times == 1}
        by_value = {value: j for j, value in enumerate(values) if value in sole}
        place |= {name: by_value.get(value_of(name), -1) for name in others}
    return np.array([place.get(name, -1) for name in names])


def _as_matrix(
    expression: Expression, value: object, rows: int
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The value as (rows, columns), and what each column adds to the name."""
    value, fields = unwrapped(value)
    array = as_numbers(expression.label, value)
    if array.ndim not in (1, 2) or len(array) != rows:
        raise InputError(f"The formula's term {expression.label} must have a value for each row.")
    if array.ndim == 1:
        return array[:, None], ("",)
    return array, tuple(f"[{field}]" for field in fields or range(array.shape[1]))


def learn_factor(part: Part, cells: Columns, rows: Rows, keep_unused: bool) -> Factor:
    """Learn from the training rows. `keep_unused` keeps the levels that no row has."""
    expression = _with_states(part.expression, cells, rows.counts)
    value = expression.evaluate(cells)
    factor: Factor
    if _is_categorical(part, value):
        options: Any = part.options.evaluate(cells) if part.options else (None, None)
        labels = _labels(expression, value)
        factor = _category(expression, labels, rows.weights * rows.counts, keep_unused, *options)
    else:
        factor = Numeric(expression, _as_matrix(expression, value, len(rows))[1])
    _require_rowwise(factor, cells, rows.index)
    return factor


def learn_number(part: Part, cells: Columns, rows: Rows) -> Numeric | None:
    """The factor if it is one number for each row, and None for a category or a basis."""
    expression = _with_states(part.expression, cells, rows.counts)
    if _is_categorical(part, value := expression.evaluate(cells)):
        return None
    factor = Numeric(expression, _as_matrix(expression, value, len(rows))[1])
    _require_rowwise(factor, cells, rows.index)
    return factor if len(factor.suffixes) == 1 else None


def _with_states(expression: Expression, cells: Columns, counts: np.ndarray) -> Expression:
    """The expression with the centres and knots of these rows, each repeated by its count."""
    if expression.is_column:
        return expression
    each: Selection = slice(None)
    if (counts > 1).any() and not (counts % 1).any() and counts.sum() <= MAX_REPEATED:
        each = np.repeat(np.arange(len(counts)), counts.astype(int))
    return expression.learned({name: cells[name][each] for name in expression.columns})


def _is_categorical(part: Part, value: Any) -> bool:
    if part.options or isinstance(value, Labels):
        return True
    if getattr(getattr(value, "dtype", None), "kind", "f") not in "OUT":
        return False
    return value.dtype.name == "category" or any(isinstance(cell, str) for cell in value)


def _require_rowwise(factor: Factor, cells: Columns, index: Index) -> None:
    """Refuse a term such as x - x.mean(), which would mean something else for new rows."""
    if factor.expression.is_column:
        return
    whole = factor.values(cells, index)
    for row in {0, len(index) // 2, len(index) - 1}:
        alone = {name: cells[name][row : row + 1] for name in factor.expression.columns}
        try:
            values = factor.values(alone, range(1))
        except InputError:
            values = np.full(1, np.nan)
        if not np.allclose(
            values, whole[row], rtol=1e-9, atol=1e-12 * np.abs(whole).max(initial=0)
        ):
            raise InputError(
                f"The formula's term {factor.expression.label} depends on the other rows, so "
                "predictions would be wrong. Use center(x) or scale(x), which remember the "
                "training rows, or compute the column beforehand."
            )


def _category(
    expression: Expression,
    labels: Labels,
    weights: np.ndarray,
    keep_unused: bool,
    contrasts: object,
    order: Iterable[object] | None,
) -> Category:
    found = tuple(dict.fromkeys(labels.levels))
    totals = np.bincount(_positions(labels.levels, found)[labels.codes], weights, len(found))
    weight = dict(zip(found, totals.tolist(), strict=True))
    if order is not None:
        found = tuple(dict.fromkeys([*map(level_name, order), MISSING]))
        if others := [level for level in weight if weight[level] and level not in found]:
            raise InputError(f"{expression.label} lacks the levels {listing(others)}. Add them.")
    levels = tuple(
        level for level in found if weight.get(level) or (keep_unused and level != MISSING)
    )
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"{expression.label} has {len(levels):,} levels, and the limit is {MAX_LEVELS:,}. "
            "Group its rare levels, or leave it out."
        )
    shares = tuple(weight.get(level, 0.0) / float(totals.sum()) for level in levels)
    coded = {} if contrasts is None else coding(expression.label, levels, contrasts)
    return Category(expression, levels, shares, **coded)
