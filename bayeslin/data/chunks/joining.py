"""Join the summaries of two sets of rows, and make a summary ready to be fitted."""

from dataclasses import replace

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.encoding import Encoder
from bayeslin.data.formula.factors import Category, Factor, Numeric
from bayeslin.data.formula.recipe import Recipe
from bayeslin.data.learning import NO_ROWS
from bayeslin.errors import InputError, listing


def joined(first: Design, second: Design) -> Design:
    """The summary of the rows of both. One that has no rows joins with any other."""
    dropped = first.encoder.dropped + second.encoder.dropped
    if not (first.moments.n and second.moments.n):
        kept = second if second.moments.n else first
        return Design(kept.encoder.with_dropped(dropped), kept.moments)
    if reason := difference(first.encoder, second.encoder):
        raise InputError(
            f"These summaries cannot be added: {reason}. Encode new rows as the old ones "
            "were, with compress(rows, like=summary), or give compress all the chunks at once."
        )
    moments = first.moments.stacked(second.moments)
    ours, theirs = first.encoder.with_dropped(0), second.encoder.with_dropped(0)
    recipe = ours.recipe or theirs.recipe
    if ours.recipe and theirs.recipe:
        recipe = _pooled(ours.recipe, theirs.recipe, second.moments.weight / moments.weight)
    notes = tuple(dict.fromkeys([*ours.notes, *theirs.notes]))
    encoder = replace(ours, recipe=recipe, notes=notes, weights=ours.weights or theirs.weights)
    if ours.weight_range and theirs.weight_range:
        encoder = encoder.weighted(np.array([*ours.weight_range, *theirs.weight_range]))
    return Design(encoder.with_dropped(dropped), moments)


def difference(ours: Encoder, theirs: Encoder) -> str | None:
    """Why rows encoded by the two cannot be joined, or None if they can."""
    if ours.response != theirs.response:
        return f"the responses are {ours.response!r} and {theirs.response!r}"
    if ours.recipe and theirs.recipe:
        twins = {factor.expression.label: factor for factor in theirs.recipe.all_factors}
        for factor in ours.recipe.all_factors:
            twin = twins.get(label := factor.expression.label, factor)
            if odd := set(getattr(factor, "levels", ())) ^ set(getattr(twin, "levels", ())):
                return f"only one has the levels {listing(sorted(odd))} of {label}"
            if factor.expression != twin.expression:
                return f"{label} was learned from different rows"
        sources = {source.name: source for source in theirs.recipe.sources}
        for source in ours.recipe.sources:
            if source != sources.get(source.name, source):
                return f"the column {source.name!r} differs in its type or in what fills its gaps"
    if ours.names != theirs.names:
        if odd := set(ours.names) ^ set(theirs.names):
            return f"only one has the columns {listing(sorted(odd))}"
        return "the columns are in a different order"
    if ours.intercept != theirs.intercept:
        return "only one has an intercept"
    if _is_plain(ours.recipe) != _is_plain(theirs.recipe):
        return "only one transforms or fills its columns"
    return None


def _is_plain(recipe: Recipe | None) -> bool:
    """Whether every model column is one of the table's, as it is."""
    if recipe is None:
        return True
    as_given = all(isinstance(f, Numeric) and f.expression.is_column for f in recipe.all_factors)
    return as_given and recipe.missing != "fill"


def _pooled(ours: Recipe, theirs: Recipe, share: float) -> Recipe:
    """One recipe with the level shares and ranges of both. `theirs` has `share` of the weight."""
    shares = {f.expression.label: f.shares for f in theirs.factors if isinstance(f, Category)}

    def pooled(factor: Factor) -> Factor:
        if not isinstance(factor, Category):
            return factor
        both = [factor.shares, shares[factor.expression.label]]
        return replace(factor, shares=tuple(np.dot([1 - share, share], both).tolist()))

    response = ours.response
    if response and theirs.response:
        raw = (*response.raw_range, *theirs.response.raw_range)
        computed = (*response.range, *theirs.response.range)
        response = replace(
            response, raw_range=(min(raw), max(raw)), range=(min(computed), max(computed))
        )
    return replace(ours, factors=tuple(map(pooled, ours.factors)), response=response)


def ready(summary: Design, intercept: bool) -> Design:
    """The design that the rows themselves would give: levels that none of them has are gone."""
    encoder, moments, recipe = summary.encoder, summary.moments.reduced(), summary.encoder.recipe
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
    fewer = encoder.following(replace(recipe, factors=tuple(map(_without_unused, recipe.factors))))
    kept = [*encoder.positions(fewer.names), -1]
    moments = replace(moments, mean=moments.mean[kept], root=moments.root[:, kept], residue=0.0)
    return Design(fewer, moments.reduced())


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
