"""Leave a row out of a linear fit with normal noise, with the coefficients integrated out.

Given every scale the model is ridge regression, which leaves a row out in closed form. Only the
scales are then reweighted, which stays reliable where a row has a high leverage.
"""

from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from bayeslin.checks.importance import affordable
from bayeslin.checks.inputs import thinned
from bayeslin.checks.residuals import PINNED
from bayeslin.data.rows import Rows
from bayeslin.gaussian.priors import priors_of
from bayeslin.gaussian.system import system_of
from bayeslin.model.hyperparameters import is_fixed
from bayeslin.model.linear import LinearModel
from bayeslin.posteriors.conjugate import Conjugate
from bayeslin.posteriors.draws import LinearDraws

MAX_DRAWS = 1000
STEP, STEPS = 1.25, 32  # of the lattice on which a horseshoe's log local precision is drawn

Densities = tuple[np.ndarray, np.ndarray]  # logs, out of sample and in it, each (draws, rows)


def given_scales(posterior: Conjugate, draws: LinearDraws, rows: Rows) -> Densities:
    """At each draw of sigma and tau."""
    sigma, tau = draws.flat["sigma"], draws.flat.get("tau", 1.0)
    at = posterior.system.fitted(np.asarray(rows.X))
    mean, variance, _ = posterior.given(sigma, tau)
    relative = (variance / sigma[:, None] ** 2) @ at.along.T**2 + at.unshrunk
    return _densities(rows, at.base + mean @ at.along.T, relative, sigma)


def has_local_scales(model: LinearModel) -> bool:
    """Whether `given_local_scales` applies."""
    priors = priors_of(model)
    mixes = model.is_horseshoe or isinstance(priors.density, Shrinkage)
    return (
        mixes
        and len(priors.shrunk) > 0
        and model.likelihood.is_normal
        and is_fixed(priors.intercept)
    )


def given_local_scales(posterior: LinearDraws, rows: Rows) -> Densities:
    """At some draws of sigma and of each coefficient's own prior sd. The rows are training rows."""
    model, rng, system = posterior.model, np.random.default_rng(0), system_of(posterior.model)
    (V, values, b, _), at = system.spectrum, system.fitted(np.asarray(rows.X))
    kept = system.seen
    A, b, P = (V * values).T[kept], b[kept], at.along[:, kept] / values[kept]  # rows = P @ A
    few = affordable(thinned(posterior, MAX_DRAWS), len(A) * (A.size + P.size) + 1).flat
    mean, variance = np.empty((2, len(few["sigma"]), len(rows)))
    for i, sigma in enumerate(few["sigma"]):
        scaled = A * _local_sds(model, {name: v[i] for name, v in few.items()}, rng) / sigma
        # The hat matrix of A is I less the inverse of this covariance.
        lower = cholesky(np.eye(len(A)) + scaled @ scaled.T, lower=True)
        solved = solve_triangular(lower, np.vstack([b, P]).T, lower=True)
        mean[i], variance[i] = -solved[:, 0] @ solved[:, 1:], -np.sum(solved[:, 1:] ** 2, axis=0)
    variance += at.unshrunk + np.sum(P**2, axis=1)
    return _densities(rows, at.base + P @ b + mean, variance, few["sigma"])


def _local_sds(model: LinearModel, draw: dict[str, Any], rng: np.random.Generator) -> np.ndarray:
    """Each prior is a normal of random sd. Draw that sd, given the coefficient."""
    priors, sigma, tau = priors_of(model), draw["sigma"], draw.get("tau", 1.0)
    size = np.abs(model.coefficients.w_at(draw))
    if not model.is_horseshoe:  # Park and Casella (2008)
        l1, l2 = priors.density.rates(sigma, tau)
        more = rng.wald(1 / np.maximum(l1 * size, 1e-6), 1) if l1 else np.zeros(len(size))
        return (l2 + l1**2 * more) ** -0.5
    # The density of log(1 / local^2) is smooth, so a lattice with a random start draws from it.
    common = priors.density.common(sigma, tau)
    rate = np.maximum((size / common) ** 2 / 2, 1e-12)[:, None]
    eta = 12 / rate * np.exp(-STEP * rng.random(rate.shape)) * np.exp(-STEP * np.arange(STEPS))
    mass = np.sqrt(eta * (eta + (common / draw["slab"]) ** 2)) / (1 + eta) * np.exp(-rate * eta)
    below = np.cumsum(mass, axis=1)
    chosen = np.argmax(below >= rng.random(rate.shape) * below[:, -1:], axis=1)
    return priors.density.sd(eta[np.arange(len(eta)), chosen] ** -0.5, sigma, tau, draw["slab"])


def _densities(rows: Rows, mean: np.ndarray, variance: np.ndarray, sigma: np.ndarray) -> Densities:
    """From the fitted values and their variance over sigma^2, each (draws, rows).

    A row that the others cannot predict at all gets NaN out of sample.
    """
    noise = sigma[:, None] ** 2 / rows.weights
    square, leverage = (rows.y - mean) ** 2 / noise, variance * rows.weights
    left = 1 - np.minimum(rows.counts, 1) * leverage
    left[:, left.max(axis=0) < PINNED] = np.nan
    left = np.maximum(left, 1e-14)

    def density(square: np.ndarray, spread: np.ndarray) -> np.ndarray:
        return -0.5 * (square / spread + np.log(2 * np.pi * noise * spread))

    return density(square / left**2, 1 + leverage / left), density(square, 1 + leverage)
