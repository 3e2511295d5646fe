"""The Gaussian process as a NumPyro program over its hyperparameters, with f integrated out."""

import jax.numpy as jnp
import numpyro
from jax.lax import stop_gradient
from jax.scipy.linalg import cho_solve, solve_triangular

from bayeslin.gp.kernels.base import Kernel
from bayeslin.gp.observations import JITTER, LOG_2PI, ConstantMean, Observed
from bayeslin.model.distributions.base import Shape
from bayeslin.model.hyperparameters import Hyper, is_fixed
from bayeslin.model.namespace import Array


def gp_program(
    kernel: Kernel, hypers: dict[str, Hyper], shapes: dict[str, Shape], data: Observed
) -> None:
    """`y ~ MultivariateNormal(intercept, kernel(X, X) + sigma^2 / weights)`.

    `shapes` has the shape of each hyperparameter that is learned.
    """
    values = {
        name: prior
        if is_fixed(prior)
        else numpyro.sample(name, prior.numpyro().expand(shapes[name]))
        for name, prior in hypers.items()
    }
    numpyro.factor("y", log_evidence(kernel.at(values), values["sigma"], data))


def log_evidence(kernel: Kernel, sigma: Array, data: Observed) -> Array:
    """The log density of the rows, or with inducing points Titsias's bound on it."""
    X = jnp.asarray(data.X)
    variances = kernel.linearize(X, None)[0]
    noise = data.noise(sigma, variances)
    if data.inducing is None:
        found = _exact(kernel.linearize(X, X)[0] + jnp.diag(noise), data.y, data.level)
    else:
        found = _bound(kernel, variances, noise, data)
    return found + data.level.constant + data.within(sigma) - (len(X) - 1) * LOG_2PI / 2


def _exact(cov: Array, y: Array, level: ConstantMean) -> Array:
    """The slope in the covariance has a closed form, cheaper than differentiating its factor."""
    L = jnp.linalg.cholesky(stop_gradient(cov).T, symmetrize_input=False)
    ones, z = solve_triangular(L, jnp.stack([jnp.full(len(y), level.present), y], 1), lower=True).T
    precision = ones @ ones + level.precision
    b = (ones @ z + level.precision * level.mean) / precision
    residual = z - b * ones
    misfit = residual @ residual + level.precision * (b - level.mean) ** 2
    value = -(misfit + jnp.log(precision)) / 2 - jnp.log(jnp.diag(L)).sum()
    alpha, mean = solve_triangular(L, jnp.stack([residual, ones], 1), lower=True, trans=1).T
    inverse = cho_solve((L, True), jnp.eye(len(y))).T  # LAPACK's order, which needs no copy
    slope = (jnp.outer(alpha, alpha) + jnp.outer(mean, mean) / precision - inverse) / 2
    return value + jnp.sum(slope * (cov - stop_gradient(cov)))


def _bound(kernel: Kernel, variances: Array, noise: Array, data: Observed) -> Array:
    X, Z, level = jnp.asarray(data.X), jnp.asarray(data.inducing), data.level
    K = kernel.linearize(Z, Z)[0]
    L = jnp.linalg.cholesky(K + (JITTER * jnp.diag(K).mean() + 1e-300) * jnp.eye(len(Z)))
    A = solve_triangular(L, kernel.linearize(Z, X)[0], lower=True)
    features = jnp.vstack([A, jnp.full(len(X), level.present)])
    prior = jnp.diag(jnp.append(jnp.ones(len(Z)), level.precision))
    root = jnp.linalg.cholesky(features / noise @ features.T + prior)
    y = data.y - level.present * level.mean
    explained = solve_triangular(root, features @ (y / noise), lower=True)
    missed = variances - (A**2).sum(axis=0)
    misfit = jnp.sum((y**2 + missed) / noise) - explained @ explained
    return -(misfit + jnp.log(noise).sum()) / 2 - jnp.log(jnp.diag(root)).sum()
