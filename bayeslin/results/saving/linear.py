"""The sections "model" and "posterior" of a linear fit.

The model has what the user stated and what was settled on the data, so nothing is settled again.
"""

from bayeslin.data.design import Design
from bayeslin.data.formula.basis import Basis
from bayeslin.data.scaling import Scaling
from bayeslin.model.distributions.standard import Rescaled
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.base import LinearPrior
from bayeslin.model.priors.density import Density, Penalty
from bayeslin.model.priors.elastic_net import penalty_density
from bayeslin.model.priors.scaled import Standard
from bayeslin.model.terms.coefficients import Coefficients, NamedColumns
from bayeslin.model.terms.intercept import Intercept
from bayeslin.posteriors.base import Point, Posterior
from bayeslin.posteriors.classical import Classical
from bayeslin.posteriors.conjugate import Conjugate
from bayeslin.posteriors.draws import LinearDraws
from bayeslin.posteriors.robust_estimate import RobustEstimate
from bayeslin.results.saving.posteriors import Kinds, posterior_of, posterior_table
from bayeslin.results.saving.values import (
    Table,
    from_stored,
    record_of,
    table_of,
    to_stored,
    without,
)

KINDS: Kinds = {
    "point": Point,
    "classical": Classical,
    "robust_estimate": RobustEstimate,
    "conjugate": Conjugate,
    "draws": LinearDraws,
}


def linear_tables(model: LinearModel, posterior: Posterior) -> tuple[Table, Table]:
    return _model_table(model), posterior_table(posterior, KINDS)


def linear_of(model: Table, posterior: Table, design: Design) -> Posterior:
    return posterior_of(posterior, _model_of(model, design), KINDS, _history_of)


def _history_of(table: Table) -> object:
    from bayeslin.posteriors.mode import History  # which imports the optimizers

    return record_of(History, table)


def _model_table(model: LinearModel) -> Table:
    term = model.coefficients
    stated = {each.name: each.prior for each in model.prior.by_name(model.design.encoder)}
    coefficients = table_of(
        term,
        density=_density_table(term.density),
        named=[table_of(each, prior=to_stored(stated[each.name])) for each in term.named],
        basis=term.basis and table_of(term.basis),
    )
    return table_of(
        model,
        "design",
        intercept=table_of(model.intercept),
        coefficients=coefficients,
        scaling=table_of(model.scaling),
    )


def _model_of(table: Table, design: Design) -> LinearModel:
    prior, term = from_stored(table["prior"]), table["coefficients"]
    coefficients = record_of(
        Coefficients,
        term,
        density=_density_of(term["density"], prior),
        named=tuple(map(_named_of, term["named"])),
        basis=term["basis"] and record_of(Basis, term["basis"]),
    )
    return record_of(
        LinearModel,
        table,
        design=design,
        prior=prior,
        intercept=record_of(Intercept, table["intercept"]),
        coefficients=coefficients,
        scaling=record_of(Scaling, table["scaling"]),
    )


def _density_table(density: Density) -> Table:
    """Its numbers. Its shape is an elastic net's, or else the one that the prior gives.

    The prior alone would not do: if it is left with no column, the density is a normal one.
    """
    is_elastic_net = isinstance(density, Penalty) and type(density) is type(
        penalty_density(density.form, density.strength, density.l1_ratio)
    )
    from_prior = [name for name, value in vars(density).items() if isinstance(value, Standard)]
    return {"is_elastic_net": is_elastic_net} | table_of(density, *from_prior)


def _density_of(table: Table, prior: LinearPrior) -> Density:
    form, strength = table["form"], from_stored(table["strength"])
    if table["is_elastic_net"]:
        like: Density = penalty_density(form, strength, from_stored(table["l1_ratio"]))
    else:
        like = prior.density(form, strength)
    from_prior = {name: value for name, value in vars(like).items() if isinstance(value, Standard)}
    return record_of(type(like), without(table, "is_elastic_net"), **from_prior)


def _named_of(table: Table) -> NamedColumns:
    """A prior such as `Laplace(scale=2)` is stored as it was stated, beside its loc and scale."""
    named = record_of(NamedColumns, table)
    if not isinstance(named.prior, LinearPrior):
        return named
    standard = named.prior.density("scale", 1.0).distribution(1.0, 1.0)
    return named._replace(prior=Rescaled(standard, named.loc, named.scale))
