"""The Gaussian process as a NumPyro program over its hyperparameters, with f integrated out."""

import json
from typing import Any

import jax.numpy as jnp
import numpyro
from jax.lax import stop_gradient
from jax.scipy.linalg import solve_triangular
from numpyro.distributions import ImproperUniform, constraints

from bayeslin.model.covariance import Kernel
from bayeslin.model.gp_data import JITTER, LOG_2PI, Level, Observed
from bayeslin.model.hyperparameters import Hyper, log_prior
from bayeslin.model.kernels import resolve_kernel


def gp_program(outline: str, hypers: dict[str, Hyper], data: Observed) -> None:
    """`y ~ MultivariateNormal(intercept, kernel(X, X) + sigma^2 / weights)`.

    `outline` is `GPModel.outline`. Compiled code takes it as a constant.
    """
    table, shapes = json.loads(outline)
    values = dict(hypers)
    for name, shape in shapes.items():
        values[name] = numpyro.sample(name, ImproperUniform(constraints.positive, (), tuple(shape)))
        numpyro.factor(f"{name}_prior", log_prior(hypers[name], values[name]).sum())
    numpyro.factor("y", log_evidence(resolve_kernel(table).at(values), values["sigma"], data))


def log_evidence(kernel: Kernel, sigma: Any, data: Observed) -> Any:
    """The log density of the rows, or with inducing points Titsias's bound on it."""
    X = jnp.asarray(data.X)
    variances = kernel.linearize(X, None)[0]
    noise = data.noise(sigma, variances)
    if data.inducing is None:
        found = _exact(kernel.linearize(X, X)[0] + jnp.diag(noise), data.y, data.level)
    else:
        found = _bound(kernel, variances, noise, data)
    return found + data.level.constant + data.within(sigma) - (len(X) - 1) * LOG_2PI / 2


def _exact(cov: Any, y: Any, level: Level) -> Any:
    """The slope in the covariance has a closed form, cheaper than differentiating its factor."""
    L = jnp.linalg.cholesky(stop_gradient(cov), symmetrize_input=False)
    whiten = solve_triangular(L, jnp.eye(len(y)), lower=True)
    ones, z = level.present * whiten.sum(axis=1), whiten @ y
    precision = ones @ ones + level.precision
    b = (ones @ z + level.precision * level.mean) / precision
    residual = z - b * ones
    misfit = residual @ residual + level.precision * (b - level.mean) ** 2
    value = -(misfit + jnp.log(precision)) / 2 - jnp.log(jnp.diag(L)).sum()
    alpha, mean = residual @ whiten, ones @ whiten
    slope = (jnp.outer(alpha, alpha) + jnp.outer(mean, mean) / precision - whiten.T @ whiten) / 2
    return value + jnp.sum(slope * (cov - stop_gradient(cov)))


def _bound(kernel: Kernel, variances: Any, noise: Any, data: Observed) -> Any:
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
