"""The linear model as a NumPyro program: the definition that every method must agree with."""

from typing import Any

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from numpyro.distributions import constraints

from bayeslin.model.hyperparameters import Hyper, is_fixed, is_numpyro
from bayeslin.model.linear import Priors


def linear_program(priors: Priors, X: Any, y: Any, weights: Any, counts: Any) -> None:
    """`y ~ Normal(intercept + X @ coef, sigma / sqrt(weights))`, each row `counts` times."""
    sigma = positive("sigma", priors.sigma)
    tau = positive("tau", priors.tau)

    w = numpyro.sample("w", Density(priors.density, sigma, tau).expand([len(priors.shrunk)]))
    free = numpyro.sample("free", flat().expand([len(priors.free)]))
    coef = jnp.zeros(X.shape[1]).at[priors.free].set(free)
    coef = numpyro.deterministic("coef", coef.at[priors.shrunk].set(priors.loc + w / priors.unit))

    if priors.intercept is False:
        intercept = 0.0
    else:
        prior = flat() if priors.intercept is True else priors.intercept
        intercept = numpyro.sample("intercept", prior)

    with numpyro.handlers.scale(scale=counts):
        numpyro.sample("y", dist.Normal(intercept + X @ coef, sigma / jnp.sqrt(weights)), obs=y)


def positive(name: str, hyper: Hyper) -> Any:
    """A hyperparameter: the number itself if it is fixed, or a draw from its prior."""
    if is_fixed(hyper):
        return hyper
    if is_numpyro(hyper) and hasattr(hyper.support, "lower_bound"):
        return numpyro.sample(name, hyper)
    return numpyro.sample(name, Density(hyper, support=constraints.positive))


def flat() -> Any:
    return dist.ImproperUniform(constraints.real, (), ())


class Density(dist.Distribution):
    """Present `density.log_prob(value, *given)` to NumPyro as a distribution."""

    support = constraints.real
    pytree_data_fields = ("density", "given")
    pytree_aux_fields = ("support",)

    def __init__(self, density: Any, *given: Any, support: Any = constraints.real) -> None:
        self.density, self.given, self.support = density, given, support
        super().__init__()

    def log_prob(self, value: Any) -> Any:
        return self.density.log_prob(jnp.asarray(value), *self.given)
