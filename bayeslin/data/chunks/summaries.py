"""Summarize one chunk of rows: by an encoding of its own, or by one that it is given."""

import operator
from dataclasses import replace
from functools import reduce

import numpy as np

from bayeslin.data.chunk import Chunk, Reading
from bayeslin.data.columns import gaps_in
from bayeslin.data.compression import Moments, moments_of
from bayeslin.data.design import Design
from bayeslin.data.encoding import Encoder
from bayeslin.data.formula.factors import Category
from bayeslin.data.formula.recipe import Recipe
from bayeslin.data.gaps import Unencoded
from bayeslin.data.learning import Y_TWICE, NoRows, learn
from bayeslin.errors import InputError, listing

ENCODED_CELLS = 2**23  # of X that exist at one time
REMEDY = "Compress all the chunks in one call, so that the encoding is learned from them all"


def summary_of(reading: Reading, chunk: Chunk) -> Design:
    """The moments of the chunk, under the encoding that it gives by itself."""
    try:
        return _summary(*learn(reading, chunk, keep_unused=True))
    except NoRows as error:
        return _empty(Encoder(()).with_dropped(error.dropped))


def summary_like(encoder: Encoder, chunk: Chunk) -> Design:
    """The moments of the chunk under this encoding, which must have room for all its rows."""
    y, recipe = encoder.held_out(chunk.y), encoder.recipe
    if recipe and recipe.response and not (isinstance(y, str) and y == encoder.response):
        raise InputError(Y_TWICE)
    given = encoder.read(chunk._replace(y=y)).used()
    kept = given.take(given.complete(recipe.missing)[0]) if recipe else given
    encoder = replace(encoder, weights=chunk.weights_column)
    encoder = encoder.with_dropped(len(given.rows) - len(kept.rows))
    if not len(kept.rows):
        return _empty(encoder)
    return _summary(replace(encoder, recipe=recipe and _recounted(recipe, kept)), kept)


def _summary(encoder: Encoder, given: Unencoded) -> Design:
    """Encode a block of rows at a time, since one column of text may become thousands."""
    n, width = len(given.rows), len(encoder.names)
    step = max(ENCODED_CELLS // (width + 1), 4 * width)
    blocks = (given.take(slice(start, start + step)) for start in range(0, n, step))
    parts = map(encoder.encoded, blocks) if encoder.recipe else [given.rows]
    return Design(
        encoder.weighted(given.rows.weights), reduce(operator.add, map(moments_of, parts))
    )


def _empty(encoder: Encoder) -> Design:
    width = len(encoder.names) + 1
    return Design(encoder, Moments(0.0, 0.0, 0.0, np.zeros(width), np.empty((0, width))))


def _recounted(recipe: Recipe, given: Unencoded) -> Recipe:
    """The recipe with the shares that the levels have in these rows, and their range of y."""
    rows, factors = given.rows, list(recipe.factors)
    numbers = [s.name for s in recipe.sources if s.fill is not None and not s.flagged]
    if unflagged := [name for name in numbers if gaps_in(given.predictors[name]).any()]:
        raise InputError(
            f"These rows have gaps in {listing(unflagged)}, and the summary has no column that "
            f"marks them. {REMEDY}."
        )
    for j, (factor, cells) in enumerate(recipe.factor_cells(given.predictors)):
        if isinstance(factor, Category):
            if ((positions := factor.values(cells, rows.index)) < 0).any():
                raise InputError(
                    f"These rows have the levels {listing(factor.unseen(cells))} of "
                    f"{factor.expression.label}, and the summary has no column for them. "
                    f"{REMEDY}, or list every level in a categorical type."
                )
            totals = np.bincount(positions, rows.weights * rows.counts, len(factor.levels))
            factors[j] = replace(factor, shares=tuple((totals / totals.sum()).tolist()))
    response = recipe.response and recipe.response.spanning(given)
    return replace(recipe, factors=tuple(factors), response=response)
