"""Code the terms of a formula so that their columns are independent, as formulaic does."""

import itertools
from collections.abc import Collection, Iterator, Sequence

from bayeslin.data.formula.factors import Category, Factor
from bayeslin.data.formula.recipe import Block


def blocks_of(
    terms: list[list[int]], factors: Sequence[Factor], intercept: bool
) -> Iterator[Block]:
    """Code each term so that no column repeats what the intercept and earlier terms span.

    A term spans one subterm for each subset of its categories, all of them reduced. New subterms
    that differ by one category join into a subterm that has all the levels of that category.
    """
    spanned: set[frozenset[int]] = {frozenset()} if intercept else set()
    for term in terms:
        categories = [j for j in term if isinstance(factors[j], Category)]
        numeric = {j: False for j in term if j not in categories}
        subterms: list[dict[int, bool]] = []
        for subset in subsets(categories):
            subterm = numeric | dict.fromkeys(subset, True)
            if frozenset(subterm) not in spanned:
                spanned.add(frozenset(subterm))
                _join(subterms, subterm)
        label = ":".join(factors[j].expression.label for j in term)
        for subterm in subterms:
            order = tuple(j for j in term if j in subterm)
            yield Block(label, order, tuple(subterm[j] for j in order))


def subsets(items: Collection[int]) -> Iterator[frozenset[int]]:
    """Every subset, the smallest first."""
    for size in range(len(items) + 1):
        yield from map(frozenset, itertools.combinations(items, size))


def _join(subterms: list[dict[int, bool]], subterm: dict[int, bool]) -> None:
    for other in subterms:
        extra = [j for j in subterm if j not in other]
        if len(extra) == 1 and subterm[extra[0]] and other.items() <= subterm.items():
            subterms.remove(other)
            return _join(subterms, subterm | {extra[0]: False})
    return subterms.append(subterm)
