"""Code the terms of a formula so that their columns are independent, as formulaic does."""

import itertools
from collections.abc import Iterator, Sequence

from bayeslin.data.formula.factors import Category, Factor
from bayeslin.data.formula.recipe import Block


def blocks_of(
    terms: list[list[int]], factors: Sequence[Factor], intercept: bool
) -> Iterator[Block]:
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
