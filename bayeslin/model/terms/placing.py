"""Place a prior on the columns of a design: sort them into groups, and fill in the defaults."""

from dataclasses import replace

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.formula.basis import Basis, Standardized, basis_of
from bayeslin.data.scaling import Scaling
from bayeslin.model.distributions.base import Distribution
from bayeslin.model.distributions.standard import Rescaled
from bayeslin.model.priors.base import Context, LinearPrior, NamedPrior, Placement
from bayeslin.model.priors.flat import Flat
from bayeslin.model.terms.coefficients import Coefficients, NamedColumns

NORMAL_QUARTILE_RANGE = 1.349  # in sds


def coefficients_of(
    design: Design,
    prior: LinearPrior,
    scaling: Scaling,
    has_intercept: bool,
    standardize: bool,
    predictor_spread: float,
) -> Coefficients:
    moments, encoder = design.moments, design.encoder
    flat, named = prior.flat_columns(encoder), prior.by_name(encoder)
    named = [each._replace(columns=np.setdiff1d(each.columns, flat)) for each in named]
    named_columns = np.concatenate([flat[:0], *(each.columns for each in named)])
    is_apart = np.zeros(len(encoder.names), dtype=bool)
    is_apart[flat] = is_apart[named_columns] = True

    basis, standard, varies = Standardized(None, scaling.scale, scaling.varies)
    if prior.acts_on_terms and encoder.recipe:
        basis, standard, varies = basis_of(
            encoder.recipe, moments, scaling, has_intercept, is_apart
        )
        is_apart = np.pad(is_apart, (0, len(varies) - len(is_apart)))
    if basis and len(named_columns):
        basis = _as_reported(basis, named_columns)
        varies[named_columns] = scaling.varies[named_columns]

    shrunk = np.flatnonzero(varies & ~is_apart)
    scale = standard if standardize else np.ones(len(standard))
    sizes = (scale, standard, scaling.spread, moments.n, moments.mean_weight, predictor_spread)
    context = Context(shrunk, *sizes, encoder)
    density, unit, loc, hypers = (prior if len(shrunk) else Flat()).place(context)
    named = [each._replace(columns=each.columns[varies[each.columns]]) for each in named]
    term = Coefficients(
        density,
        shrunk,
        unit,
        loc,
        hypers,
        flat=np.sort(flat[varies[flat]]),
        constant=np.flatnonzero(~varies),
        basis=basis,
    )
    for each in named:
        term = _with_named(term, each, context) if len(each.columns) else term
    return term


def _as_reported(basis: Basis, columns: np.ndarray) -> Basis:
    """The basis in which these columns' coefficients are the reported ones, and nothing more.

    A product's column would otherwise add to the coefficients of its lower terms.
    """
    from scipy import sparse

    is_named = np.isin(np.arange(basis.matrix.shape[0]), columns).astype(float)
    own = sparse.diags_array(is_named, shape=basis.matrix.shape)
    return replace(
        basis, matrix=sparse.csr_array(sparse.diags_array(1 - is_named) @ basis.matrix + own)
    )


def _with_named(term: Coefficients, named: NamedPrior, context: Context) -> Coefficients:
    """The term with this prior too. Normal priors in the data's units all join in one density.

    Their posterior is then exact even where sigma is learned.
    """
    name, columns, prior = named
    if isinstance(prior, LinearPrior):
        prior = _distribution_of(prior.place(_for_columns(context, columns)))
    loc, scale = (
        np.resize(each, len(columns)) for each in prior.as_normal() or _normal_like(prior)
    )
    is_fixed_normal = (
        term.density.form == "scale" and term.density.distribution(1.0, 1.0).as_normal()
    )
    if not (is_fixed_normal and prior.as_normal()):
        return replace(term, named=(*term.named, NamedColumns(name, columns, prior, loc, scale)))
    shrunk = np.append(term.shrunk, columns)
    order = np.argsort(shrunk)
    unit, loc = np.append(term.unit, 1 / scale)[order], np.append(term.loc, loc)[order]
    return replace(term, shrunk=shrunk[order], unit=unit, loc=loc)


def _for_columns(context: Context, columns: np.ndarray) -> Context:
    """The context of a prior that knows only these columns, so that a list has one for each."""
    names = tuple(context.encoder.names[j] for j in columns)
    return context._replace(
        columns=np.arange(len(columns)),
        scale=context.scale[columns],
        standard=context.standard[columns],
        spread=context.spread[columns],
        encoder=replace(context.encoder, names=names, recipe=None),
    )


def _distribution_of(placed: Placement) -> Distribution:
    return Rescaled(placed.density.distribution(1.0, 1.0), placed.loc, 1 / placed.unit)


def _normal_like(prior: Distribution) -> tuple[np.ndarray, np.ndarray]:
    """The normal with about the same quartiles. It only guides a sampler and the checks."""
    if isinstance(prior, Rescaled):
        return prior.loc, prior.scale
    draws = prior.draw(np.random.default_rng(0), (1000,))
    lower, median, upper = np.quantile(draws, [0.25, 0.5, 0.75])
    return median, (upper - lower) / NORMAL_QUARTILE_RANGE
