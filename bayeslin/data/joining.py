"""Join the summaries of two sets of rows, and make a summary ready to be fitted."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.encoding import Encoder, named_columns
from bayeslin.data.factors import Category, Factor
from bayeslin.data.learning import LEFT_OUT, NO_ROWS
from bayeslin.data.recipe import Recipe
from bayeslin.errors import InputError, listing


def joined(first: Design, second: Design) -> Design:
    """The summary of the rows of both. One that has no rows joins with any other."""
    dropped = first.encoder.dropped + second.encoder.dropped
    if not (first.moments.n and second.moments.n):
        kept = second if second.moments.n else first
        return Design(with_dropped(kept.encoder, dropped), kept.moments)
    if difference := first.encoder.difference(second.encoder):
        raise InputError(
            f"These summaries cannot be added: {difference}. Encode new rows as the old ones "
            "were, with compress(rows, like=summary), or give compress all the chunks at once."
        )
    moments, ours, theirs = first.moments + second.moments, first.encoder, second.encoder
    recipe = ours.recipe or theirs.recipe
    if ours.recipe and theirs.recipe:
        recipe = _pooled(ours.recipe, theirs.recipe, second.moments.weight / moments.weight)
    notes = tuple(dict.fromkeys([*ours.notes, *theirs.notes]))
    return Design(with_dropped(replace(ours, recipe=recipe, notes=notes), dropped), moments)


def with_dropped(encoder: Encoder, dropped: int) -> Encoder:
    """The encoder with this count of incomplete rows, and a note of it in place of any other."""
    notes = [note for note in encoder.notes if not note.startswith(LEFT_OUT)]
    notes += [f"{LEFT_OUT} {dropped:,} incomplete rows."] if dropped else []
    return replace(encoder, dropped=dropped, notes=tuple(notes))


def _pooled(ours: Recipe, theirs: Recipe, share: float) -> Recipe:
    """One recipe with the level shares and the ranges of both. `share` is their weight's."""
    twins: dict[str, Any] = {factor.expression.label: factor for factor in theirs.factors}

    def pooled(factor: Factor) -> Factor:
        if not isinstance(factor, Category):
            return factor
        both = [factor.shares, twins[factor.expression.label].shares]
        return replace(factor, shares=tuple(np.dot([1 - share, share], both).tolist()))

    response = ours.response
    if response and theirs.response:
        raw, computed = (
            (*response.raw_range, *theirs.response.raw_range),
            (*response.range, *theirs.response.range),
        )
        response = replace(
            response, raw_range=(min(raw), max(raw)), range=(min(computed), max(computed))
        )
    return replace(ours, factors=tuple(map(pooled, ours.factors)), response=response)


def ready(summary: Design, intercept: bool) -> Design:
    """The design that the rows themselves would give: levels that none of them has are gone."""
    encoder, moments, recipe = summary.encoder, summary.moments, summary.encoder.recipe
    if not moments.n:
        raise InputError(" ".join([*encoder.notes, NO_ROWS]))
    categories = [f for f in recipe.factors if isinstance(f, Category)] if recipe else []
    if encoder.intercept and not intercept:
        if categories:
            raise InputError(
                "The summary's categories are coded for a model with an intercept. "
                "Give intercept=False to compress too."
            )
        encoder = replace(encoder, intercept=False)
    if not recipe or all(all(category.shares) for category in categories):
        return Design(encoder, moments)
    recipe = replace(recipe, factors=tuple(map(_without_unused, recipe.factors)))
    names, indicators = named_columns(recipe)
    kept = [*encoder.positions(names), -1]
    root = np.linalg.qr(moments.root[:, kept], mode="r")
    return Design(
        replace(encoder, names=names, indicators=indicators, recipe=recipe),
        replace(moments, mean=moments.mean[kept], root=root, residue=0.0),
    )


def _without_unused(factor: Factor) -> Factor:
    if not isinstance(factor, Category) or all(factor.shares):
        return factor
    shares = dict(zip(factor.levels, factor.shares, strict=True))
    levels, base = tuple(filter(shares.get, shares)), factor.levels[factor.reference]
    if factor.contrasts or (factor.reference and base not in levels):
        raise InputError(
            f"No row has the levels {listing(sorted(shares.keys() - set(levels)))}, which the "
            f"contrasts of {factor.expression.label} use. Add such rows, or remove those levels."
        )
    reference = levels.index(base) if base in levels else 0
    kept = tuple(shares[level] for level in levels)
    return replace(factor, levels=levels, shares=kept, reference=reference)
