"""Count a repeated row once, where the columns can fit every row whatever its y.

There a copy is fitted exactly because its original is. Taken as new evidence, that would show
that the noise is zero, and any bootstrap sample of wide data has such copies.
"""

from dataclasses import replace

from bayeslin.data.compression import Moments
from bayeslin.data.design import Design
from bayeslin.data.repeats import counted_once, distinct_rows, groups_of, with_note
from bayeslin.data.rows import Rows
from bayeslin.gaussian.priors import priors_of
from bayeslin.gaussian.system import system_of
from bayeslin.model.hyperparameters import Hyper, is_fixed
from bayeslin.model.linear import LinearModel


def without_repeats(model: LinearModel, sigma: Hyper | None) -> LinearModel:
    """The model of the distinct rows, if the copies would send a learned sigma to zero.

    `sigma` is as the user gave it, so that a default can follow the rows that remain.
    """
    priors, design = priors_of(model), model.design
    is_known = sigma is not None and is_fixed(sigma)
    shrinks_anyway = priors.density.form != "scale" and is_fixed(priors.tau)
    if is_known or shrinks_anyway or not len(priors.shrunk):
        return model
    coefficients = len(design.encoder.names) + model.intercept.is_present
    found = (_of_rows if design.has_rows else _of_summary)(model, coefficients)
    if found is None:
        return model
    stated = (model.prior, model.likelihood, model.intercept.prior, sigma, model.standardize)
    fewer = LinearModel.build(found, *stated)
    system = system_of(fewer)
    return fewer if system.rank >= system.dof and system.b.any() else model


def _of_rows(model: LinearModel, coefficients: int) -> Design | None:
    """The distinct rows, if there are copies and the coefficients are as many."""
    rows = model.design.source
    assert isinstance(rows, Rows)
    values = groups_of(rows.y[: 2 * coefficients]).max() + 1
    if values > coefficients or (values == len(rows) and rows.counts.max() <= 1):
        return None
    first, totals, *_ = distinct = distinct_rows(rows, model.scaling.scale)
    # Groups that are each many times the same, with a coefficient each, are a real exact fit.
    is_exact = len(first) == coefficients and totals.min() > 1
    if totals.max() <= 1 or len(first) > coefficients or is_exact:
        return None
    return counted_once(model.design, distinct)


def _of_summary(model: LinearModel, coefficients: int) -> Design | None:
    """Without the rows, an exact fit of no more rows than coefficients is put down to repeats."""
    moments = model.design.moments
    if moments.n > coefficients:
        return None
    system = system_of(model)
    if not system.is_exact or (copies := system.dof - system.rank) <= 0:
        return None
    share = 1 - copies / moments.n
    totals = (moments.n - copies, share * moments.weight, share * moments.log_weights)
    fewer = Moments(*totals, moments.mean, share**0.5 * moments.root)
    return with_note(replace(model.design, source=fewer), copies)
