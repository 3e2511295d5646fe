"""Huber's sigma, which is set before any method runs because outliers would inflate a learned one.

It is the usual estimate, the scaled median absolute residual of Huber's own fit, kept within
limits that a fit of high breakdown sets. Outliers that pull Huber's fit inflate that median, so
sigma is at most twice the resistant fit's. A fit with half as many parameters as rows can pass
through half of them and leave a median of 0, so as the parameters near that number, the least
sigma rises to the resistant fit's.
"""

import numpy as np

from bayeslin.errors import UnsupportedError
from bayeslin.gaussian.priors import noise_of, priors_of
from bayeslin.gaussian.robust.resistant import as_ridge, resistant_fit
from bayeslin.gaussian.robust.reweighting import MAX_ROUNDS, SETTLED
from bayeslin.gaussian.robust.weighted import WeightedFit, deviation, rounding
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.density import GlobalLocal


def with_held_sigma(model: LinearModel) -> LinearModel:
    """The model with sigma fixed at that estimate."""
    ridge, rows, resistant = as_ridge(model), model.design.rows, resistant_fit(model)
    if isinstance(model.coefficients.density, GlobalLocal) and resistant.is_wide:
        raise UnsupportedError(
            "With as many columns as rows, Huber's sigma cannot be set before the horseshoe has "
            "found the few that matter. Use likelihood='student_t', which learns sigma, or state "
            "the noise with sigma=."
        )
    share = np.average(resistant.fit.leverage, weights=rows.counts * ~resistant.far)
    # The usual estimate makes no allowance for the rows' own pull on flat coefficients. Shrunk
    # ones can be many more, so their pull is allowed for, and so is the doubt about a sigma from
    # a handful of rows.
    flat = (len(model.coefficients.flat) + model.intercept.is_present) / model.n
    allowance, dof = 1.0, max(model.n * (1 - share), 1)
    if len(model.coefficients.shrunk):
        allowance = np.sqrt(max(1 - flat, 0) / (1 - share)) * (1 + 12 / dof**2)
    residuals, sigma = resistant.fit.residuals, resistant.first_sigma
    limits = max(resistant.sigma * min(2 * share, 1) ** 0.5, rounding(rows)), 2 * sigma
    for _ in range(MAX_ROUNDS):
        weights = noise_of(model).row_weights(residuals / sigma, **priors_of(model).noise)
        fit = WeightedFit.of(ridge, weights, sigma=sigma, tau=resistant.fit.tau)
        before, sigma = (
            sigma,
            float(np.clip(allowance * deviation(fit.residuals, rows.counts), *limits)),
        )
        moved = np.abs(fit.residuals - residuals).max() + abs(sigma - before)
        residuals = fit.residuals
        if moved <= max(SETTLED * sigma, rounding(rows) / 100):
            break
    return model.with_hypers(sigma=sigma)
