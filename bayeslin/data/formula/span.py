"""The functions that a formula's columns can make, and the coefficients that make them."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from bayeslin.data.compression import Moments
from bayeslin.data.formula.factors import Category
from bayeslin.data.formula.monomials import is_raw_polynomial, powers_of
from bayeslin.data.formula.recipe import Block, Recipe
from bayeslin.data.scaling import EPS, is_constant

Product = tuple[int, ...]  # numeric factors, by their sorted positions in the recipe
Entries = tuple[np.ndarray, np.ndarray, np.ndarray]  # the rows, columns and values of a matrix


class Placed(NamedTuple):
    """A block, with its columns in the order of a Kronecker product of its sorted factors."""

    block: Block
    product: Product
    reduced: dict[int, bool]  # for each category
    positions: np.ndarray


class Residual(NamedTuple):
    """A product less its regression on lower ones: each one's weights, and the sd that is left."""

    weights: dict[Product, np.ndarray]
    sd: np.ndarray


@dataclass(frozen=True, eq=False)
class Span:
    """Every column of a formula is a product of numbers, crossed with some categories."""

    recipe: Recipe
    moments: Moments
    intercept: bool

    def category(self, j: int) -> Category:
        factor = self.recipe.factors[j]
        assert isinstance(factor, Category)
        return factor

    @cached_property
    def placed(self) -> list[Placed]:
        found, factors = [], self.recipe.factors
        for block, grid in zip(self.recipe.blocks, self.recipe.positions(), strict=True):
            coding = dict(zip(block.factors, block.reduced, strict=True))
            reduced = {j: coding[j] for j in sorted(coding) if isinstance(factors[j], Category)}
            product = tuple(j for j in sorted(coding) if j not in reduced)
            axes = [block.factors.index(j) for j in (*product, *reduced)]
            found.append(Placed(block, product, reduced, grid.transpose(axes).ravel()))
        return found

    @cached_property
    def _by_product(self) -> dict[Product, list[Placed]]:
        found: dict[Product, list[Placed]] = defaultdict(list, {(): []})
        for placed in self.placed:
            found[placed.product].append(placed)
        return found

    @cached_property
    def _pieces(self) -> set[tuple[Product, frozenset[int]]]:
        """Each product, with each set of categories whose contrasts it is crossed with."""
        found: set[tuple[Product, frozenset[int]]] = set()
        if self.intercept:
            found.add(((), frozenset()))
        for placed in self.placed:
            always = frozenset(j for j, reduced in placed.reduced.items() if reduced)
            found |= {(placed.product, always | some) for some in _subsets(list(placed.reduced))}
        return found

    @cached_property
    def _powers(self) -> dict[Product, Counter[str]]:
        each = [powers_of(factor.expression) for factor in self.recipe.factors]
        return {key: sum((each[j] for j in key), Counter()) for key in self._by_product}

    @cached_property
    def _by_powers(self) -> dict[frozenset[tuple[str, int]], list[Product]]:
        found = defaultdict(list)
        for product, powers in self._powers.items():
            found[frozenset(powers.items())].append(product)
        return found

    def _lower(self, placed: Placed) -> list[Product]:
        """The products that divide this block's, and that the model crosses with its categories."""
        powers = self._powers[placed.product]
        *divisors, _ = itertools.product(*(range(power + 1) for power in powers.values()))
        keys = (frozenset(p for p in zip(powers, each, strict=True) if p[1]) for each in divisors)
        crossings = list(_subsets(list(placed.reduced)))
        return [
            product
            for key in keys
            for product in self._by_powers.get(key, ())
            if all((product, some) in self._pieces for some in crossings)
        ]

    def _is_ordered(self, product: Product) -> bool:
        """Whether each of the product's columns is below the next."""
        expressions = (self.recipe.factors[j].expression for j in product)
        return any(not each.is_column and is_raw_polynomial(each) for each in expressions)

    def is_plain(self, placed: Placed) -> bool:
        """Whether the block is numbers that need only the centring which any column gets."""
        if placed.reduced or self._is_ordered(placed.product):
            return False
        return self._lower(placed) == [()] * self.intercept

    def _width(self, product: Product) -> int:
        return prod(len(self.recipe.factors[j].names(False)) for j in product)

    def _moments(self, product: Product) -> np.ndarray:
        """The mean of the product's columns, above a square root of their covariance."""
        moments, width = self.moments, self._width(product)
        found = np.zeros((1 + len(moments.root), width))
        for rows, columns, values in self.entries(product, np.eye(width), {}):
            part = np.vstack([moments.mean[rows], moments.root[:, rows] / np.sqrt(moments.weight)])
            np.add.at(found.T, columns, (part * values).T)
        return found

    def residual(self, placed: Placed) -> Residual:
        """Regress the block's product on the lower ones. A column that they explain gets sd 0."""
        if not placed.product:
            return Residual({(): np.ones((1, 1))}, np.ones(1))
        lower = self._lower(placed)
        products = [*(each for each in lower if each), placed.product]
        whole = np.hstack([self._moments(product) for product in products])
        sizes = np.linalg.norm(whole, axis=0)
        whole[1:, is_constant(np.linalg.norm(whole[1:], axis=0), sizes)] = 0
        columns = whole[1:] if () in lower else whole
        width, lengths = self._width(placed.product), np.linalg.norm(columns, axis=0)
        first = whole.shape[1] - width
        weights, unit = np.eye(whole.shape[1])[:, first:], np.where(lengths > 0, lengths, 1)
        steps = np.arange(width)[:, None] if self._is_ordered(placed.product) else [range(width)]
        for own in map(np.array, steps):
            if below := first + own[0]:
                slopes = np.linalg.lstsq(columns[:, :below] / unit[:below], columns[:, first + own])
                weights[:below, own] = -slopes[0] / unit[:below, None]
        sd = np.linalg.norm(columns @ weights, axis=0)
        sd[sd <= 32 * EPS * (sizes @ np.abs(weights))] = 0
        ends = np.cumsum([self._width(product) for product in products])
        found = dict(zip(products, np.split(weights, ends[:-1]), strict=True))
        return Residual(found | ({(): -whole[:1] @ weights} if () in lower else {}), sd)

    def entries(
        self, product: Product, weights: np.ndarray, values: dict[int, np.ndarray]
    ) -> Iterator[Entries]:
        """The coefficients that make `product @ weights`, crossed with functions of the levels.

        `values` has those functions for each category, as (levels, functions). Within the
        formula's coding, each is its value at the reference plus some contrasts.
        """
        for placed in self._by_product[product]:
            if any(reduced and j not in values for j, reduced in placed.reduced.items()):
                continue
            parts = [weights]
            for j in sorted(values.keys() | placed.reduced.keys()):
                category = self.category(j)
                given = values.get(j, np.ones((len(category.levels), 1)))
                if j not in placed.reduced:
                    given = _in_coding(category, given)[:1]
                elif placed.reduced[j]:
                    given = _in_coding(category, given)[1:]
                parts.append(given)
            rows, columns, found = _kronecker(parts)
            yield placed.positions[rows], columns, found

    def labels(self, placed: Placed, levels: dict[int, list[str]]) -> Iterator[str]:
        """The names of the block's columns, given those of each category's."""
        names = {j: self.recipe.factors[j].names(False) for j in placed.product} | levels
        order = [list(names).index(j) for j in placed.block.factors]
        return (":".join(each[i] for i in order) for each in itertools.product(*names.values()))


def _in_coding(category: Category, values: np.ndarray) -> np.ndarray:
    """The coefficients of a constant and of the reduced columns that give these values by level."""
    if category.contrasts:
        coding = np.column_stack([np.ones(len(values)), category.contrasts])
        found = np.linalg.lstsq(coding, values)[0]
        return np.where(np.abs(found) > 1e-13, found, 0.0)
    base = values[category.reference]
    return np.vstack([base, np.delete(values, category.reference, axis=0) - base])


def _kronecker(matrices: Sequence[np.ndarray]) -> Entries:
    """The entries of their product that are not zero. SciPy's takes many times as long."""
    rows, columns, values = np.zeros(1, dtype=int), np.zeros(1, dtype=int), np.ones(1)
    for matrix in matrices:
        i, j = np.nonzero(matrix)
        rows = np.add.outer(rows * matrix.shape[0], i).ravel()
        columns = np.add.outer(columns * matrix.shape[1], j).ravel()
        values = np.multiply.outer(values, matrix[i, j]).ravel()
    return rows, columns, values


def _subsets(items: list[int]) -> Iterator[frozenset[int]]:
    for size in range(len(items) + 1):
        yield from map(frozenset, itertools.combinations(items, size))
