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
from bayeslin.data.formula.rank import subsets
from bayeslin.data.formula.recipe import Block, Recipe
from bayeslin.data.scaling import EPS, is_constant

Product = tuple[int, ...]  # numeric factors, by their sorted positions in the recipe
Entries = tuple[np.ndarray, np.ndarray, np.ndarray]  # the rows, columns and values of a matrix


class BlockLayout(NamedTuple):
    """A block's numeric and categorical factors, and where its columns are in X."""

    block: Block
    product: Product
    reduced: dict[int, bool]  # for each category
    positions: np.ndarray  # in the order of a Kronecker product of the sorted factors


class Residual(NamedTuple):
    """What is left of a product's columns after regressing them on the lower products."""

    weights: dict[Product, np.ndarray]  # of the product and the lower ones, whose sum it is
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
    def layouts(self) -> list[BlockLayout]:
        found, factors = [], self.recipe.factors
        for block, grid in zip(self.recipe.blocks, self.recipe.positions(), strict=True):
            coding = block.coding
            reduced = {j: coding[j] for j in sorted(coding) if isinstance(factors[j], Category)}
            product = tuple(j for j in sorted(coding) if j not in reduced)
            axes = [block.factors.index(j) for j in (*product, *reduced)]
            found.append(BlockLayout(block, product, reduced, grid.transpose(axes).ravel()))
        return found

    @cached_property
    def _by_product(self) -> dict[Product, list[BlockLayout]]:
        found: dict[Product, list[BlockLayout]] = defaultdict(list, {(): []})
        for layout in self.layouts:
            found[layout.product].append(layout)
        return found

    @cached_property
    def _subterms(self) -> set[tuple[Product, frozenset[int]]]:
        """Each product, with each set of categories whose contrasts it is crossed with."""
        found: set[tuple[Product, frozenset[int]]] = set()
        if self.intercept:
            found.add(((), frozenset()))
        for layout in self.layouts:
            always = frozenset(j for j, reduced in layout.reduced.items() if reduced)
            found |= {(layout.product, always | some) for some in subsets(layout.reduced)}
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

    def _lower(self, layout: BlockLayout) -> list[Product]:
        """The products that divide this block's, and that the model crosses with its categories."""
        powers = self._powers[layout.product]
        *divisors, _ = itertools.product(*(range(power + 1) for power in powers.values()))
        keys = (frozenset(p for p in zip(powers, each, strict=True) if p[1]) for each in divisors)
        crossings = list(subsets(layout.reduced))
        return [
            product
            for key in keys
            for product in self._by_powers.get(key, ())
            if all((product, some) in self._subterms for some in crossings)
        ]

    def _has_raw_powers(self, product: Product) -> bool:
        """Whether the product's columns are rising powers, each a lower term of the next."""
        expressions = (self.recipe.factors[j].expression for j in product)
        return any(not each.is_column and is_raw_polynomial(each) for each in expressions)

    def is_plain(self, layout: BlockLayout) -> bool:
        """Whether the block is numbers that need only the centring which any column gets."""
        if layout.reduced or self._has_raw_powers(layout.product):
            return False
        return self._lower(layout) == [()] * self.intercept

    def _width(self, product: Product) -> int:
        return prod(len(self.recipe.factors[j].names(False)) for j in product)

    def _moments(self, product: Product) -> np.ndarray:
        """One row with the columns' means, and below it a square root of their covariance."""
        moments, width = self.moments, self._width(product)
        found = np.zeros((1 + len(moments.root), width))
        for rows, columns, values in self.entries(product, np.eye(width), {}):
            part = np.vstack([moments.mean[rows], moments.root[:, rows] / np.sqrt(moments.weight)])
            np.add.at(found.T, columns, (part * values).T)
        return found

    def residual(self, layout: BlockLayout) -> Residual:
        """Regress the block's product on the lower ones. A column that they explain gets sd 0."""
        if not layout.product:
            return Residual({(): np.ones((1, 1))}, np.ones(1))
        lower = self._lower(layout)
        products = [*(each for each in lower if each), layout.product]
        whole = np.hstack([self._moments(product) for product in products])
        sizes = np.linalg.norm(whole, axis=0)
        whole[1:, is_constant(np.linalg.norm(whole[1:], axis=0), sizes)] = 0
        columns = whole[1:] if () in lower else whole
        width, lengths = self._width(layout.product), np.linalg.norm(columns, axis=0)
        first = whole.shape[1] - width
        weights, unit = np.eye(whole.shape[1])[:, first:], np.where(lengths > 0, lengths, 1)
        steps = (
            np.arange(width)[:, None] if self._has_raw_powers(layout.product) else [range(width)]
        )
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
        for layout in self._by_product[product]:
            if any(reduced and j not in values for j, reduced in layout.reduced.items()):
                continue
            parts = [weights]
            for j in sorted(values.keys() | layout.reduced.keys()):
                category = self.category(j)
                given = values.get(j, np.ones((len(category.levels), 1)))
                if j not in layout.reduced:
                    given = _in_coding(category, given)[:1]
                elif layout.reduced[j]:
                    given = _in_coding(category, given)[1:]
                parts.append(given)
            rows, columns, found = _kronecker(parts)
            yield layout.positions[rows], columns, found

    def labels(self, layout: BlockLayout, levels: dict[int, list[str]]) -> Iterator[str]:
        """The names of the block's columns, given those of each category's."""
        names = {j: self.recipe.factors[j].names(False) for j in layout.product} | levels
        order = [list(names).index(j) for j in layout.block.factors]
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
    """The nonzero entries of their Kronecker product. SciPy's takes many times as long."""
    rows, columns, values = np.zeros(1, dtype=int), np.zeros(1, dtype=int), np.ones(1)
    for matrix in matrices:
        i, j = np.nonzero(matrix)
        rows = np.add.outer(rows * matrix.shape[0], i).ravel()
        columns = np.add.outer(columns * matrix.shape[1], j).ravel()
        values = np.multiply.outer(values, matrix[i, j]).ravel()
    return rows, columns, values
