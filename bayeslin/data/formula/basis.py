"""The columns on which a learned prior acts, so that no level and no origin is special.

A formula's columns are one coding among many of the same terms. Least squares is indifferent to
that choice, and shrinking them towards zero is not. So the prior gets columns of its own:

- Every level of a category has an effect, the reference included.
- A product or a power is what is left of it after regressing it on the lower terms of the
  model, as `x**2` is on x and the constant. Adding a constant to x leaves that unchanged.

Each such column is a combination of the formula's, and so needs no rows beyond their moments.
"""

from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayeslin.data.compression import Moments
from bayeslin.data.formula.factors import Category
from bayeslin.data.formula.recipe import Recipe
from bayeslin.data.formula.span import BlockLayout, Entries, Span
from bayeslin.data.scaling import INDICATOR_SCALE, Scaling

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Basis:
    """The prior's columns are `X @ matrix`, up to a constant that the intercept absorbs.

    The first of them stand in the places of the formula's columns. The effects of the
    reference levels follow.
    """

    matrix: csr_array  # (the formula's columns, the prior's columns)
    names: tuple[str, ...]
    terms: tuple[str, ...]  # the term that each column belongs to
    scale: np.ndarray  # what standardizing divides each column by


class Standardized(NamedTuple):
    """A basis, or None where the formula's columns serve, with the scale of each column."""

    basis: Basis | None
    scale: np.ndarray
    varies: np.ndarray


class Column(NamedTuple):
    name: str
    term: str
    scale: float
    varies: bool


def basis_of(
    recipe: Recipe, moments: Moments, scaling: Scaling, intercept: bool, is_free: np.ndarray
) -> Standardized:
    """The prior's columns. A block that holds a free column keeps its levels as they are coded."""
    span = Span(recipe, moments, intercept)
    named = [(name, term) for term, names, _ in recipe.groups() for name in names]
    columns = {
        j: Column(*each, scaling.scale[j], scaling.varies[j]) for j, each in enumerate(named)
    }
    is_kept, entries = np.ones(len(named), dtype=bool), []
    for layout in span.layouts:
        if len(layout.positions) and not span.is_plain(layout):
            as_coded = bool(is_free[layout.positions].any())
            block_columns, block_entries = _columns_of(span, layout, as_coded, len(columns))
            columns |= block_columns
            entries += block_entries
            is_kept[layout.positions] = False
    kept = np.flatnonzero(is_kept)
    entries.append((kept, kept, np.ones(len(kept))))
    rows, places, values = map(np.concatenate, zip(*entries, strict=True))
    found = [columns[j] for j in range(len(columns))]
    basis, scale = None, np.array([column.scale for column in found])
    if np.any(rows != places) or np.any(values != 1):
        from scipy.sparse import csr_array

        matrix = csr_array((values, (rows, places)), shape=(len(named), len(found)))
        basis = Basis(matrix, tuple(c.name for c in found), tuple(c.term for c in found), scale)
    varies = np.array([column.varies for column in found], dtype=bool)
    return Standardized(basis, scale, varies)


def _columns_of(
    span: Span, layout: BlockLayout, as_coded: bool, first_new: int
) -> tuple[dict[int, Column], list[Entries]]:
    """The prior's columns for one block, by their positions, and their entries in the matrix."""
    levels = {j: _levels(span.category(j), r, as_coded) for j, r in layout.reduced.items()}
    residual = span.residual(layout)
    everywhere = np.ones(len(residual.sd), dtype=bool)
    is_coded = reduce(np.logical_and.outer, (c.is_coded for c in levels.values()), everywhere)
    places = first_new - 1 + np.cumsum(~is_coded)
    places[is_coded.ravel()] = layout.positions

    values = {j: each.values for j, each in levels.items()}
    entries = [
        (rows, places[columns], found)
        for product, weights in residual.weights.items()
        for rows, columns, found in span.entries(product, weights, values)
    ]
    common = INDICATOR_SCALE * prod(each.scale for each in levels.values()) if levels else 1.0
    sds = np.repeat(residual.sd, len(places) // len(residual.sd)).tolist()
    names = span.labels(layout, {j: each.names for j, each in levels.items()})
    return {
        place: Column(name, layout.block.term, common * (sd or 1.0), sd > 0)
        for place, name, sd in zip(places.tolist(), names, sds, strict=True)
    }, entries


class Levels(NamedTuple):
    """A category's part in the prior's columns."""

    values: np.ndarray  # (levels, columns)
    names: list[str]
    is_coded: np.ndarray  # False for the reference's column, which the formula lacks
    scale: float = 1.0


def _levels(category: Category, reduced: bool, as_coded: bool) -> Levels:
    count, others = len(category.levels), np.arange(len(category.levels)) != category.reference
    if not reduced:
        return Levels(np.eye(count), category.names(False), np.ones(count, dtype=bool))
    effects, names = np.eye(count) - 1 / count, category.names(True)
    # With two levels, the one coefficient is their difference, which favours neither.
    if count > 2 and not as_coded and len(names) == count - 1:
        # The scale gives the difference of two effects the variance of that one coefficient.
        return Levels(effects, category.names(False), others, np.sqrt(2))
    coded = effects @ category.contrasts if category.contrasts else effects[:, others]
    size = np.ptp(coded) if count == 2 else 1.0
    return Levels(coded, names, np.ones(len(names), dtype=bool), float(size))
