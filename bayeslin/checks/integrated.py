"""Leave a row out of a linear fit with normal noise, with the coefficients integrated out.

Given every scale the model is ridge regression, which leaves a row out in closed form. Only the
scales are then reweighted, which stays reliable where a row has a high leverage.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from bayeslin.checks.importance import affordable
from bayeslin.checks.inputs import thinned
from bayeslin.data.rows import Rows
from bayeslin.gaussian.priors import is_gaussian_given_scales
from bayeslin.gaussian.system import system_of
from bayeslin.model.base import Model
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.density import HasLocalDraws
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.integrated import Densities, ridge_densities

MAX_DRAWS = 1000


def has_local_scales(model: Model) -> bool:
    """Whether `given_local_scales` applies."""
    if not (isinstance(model, LinearModel) and is_gaussian_given_scales(model)):
        return False
    term = model.coefficients
    is_mixture = isinstance(term.density, HasLocalDraws) and len(term.shrunk) > 0
    return is_mixture and not model.intercept.has_prior


def given_local_scales(posterior: Draws, rows: Rows) -> Densities:
    """At some draws of sigma and of each coefficient's own prior sd. The rows are training rows."""
    model, rng = posterior.model, np.random.default_rng(0)
    assert isinstance(model, LinearModel)
    term, system = model.coefficients, system_of(model)
    assert isinstance(term.density, HasLocalDraws)
    (V, values, b, _), at = system.spectrum, system.fitted(np.asarray(rows.X))
    kept = system.seen
    A, b, P = (V * values).T[kept], b[kept], at.along[:, kept] / values[kept]  # rows = P @ A
    few = affordable(thinned(posterior, MAX_DRAWS), len(A) * (A.size + P.size))
    mean, variance = np.empty((2, few.chains.count, len(rows)))
    for i in range(few.chains.count):
        draw = {name: draws[i] for name, draws in few.flat.items()}
        scaled = A * term.density.draw_sds(term.w_at(draw), draw, rng) / draw["sigma"]
        # The hat matrix of A is I minus the inverse of this covariance.
        lower = cholesky(np.eye(len(A)) + scaled @ scaled.T, lower=True)
        solved = solve_triangular(lower, np.vstack([b, P]).T, lower=True)
        mean[i], variance[i] = -solved[:, 0] @ solved[:, 1:], -np.sum(solved[:, 1:] ** 2, axis=0)
    variance += at.unshrunk + np.sum(P**2, axis=1)
    return ridge_densities(rows, at.base + P @ b + mean, variance, few.flat["sigma"])
