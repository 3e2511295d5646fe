"""The linear model as a NumPyro program: the definition that every method must agree with."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from numpyro.distributions import constraints

from bayeslin.model.hyperparameters import Hyper, is_fixed, is_numpyro
from bayeslin.model.likelihoods import Noise
from bayeslin.model.linear import Priors, Wide
from bayeslin.model.priors.horseshoe import LocalShrinkage


def linear_program(
    priors: Priors, X: Any, y: Any, weights: Any, counts: Any, noise: Noise | None = None
) -> None:
    """`y ~ Normal(intercept + X @ coef, sigma / sqrt(weights))`, each row `counts` times.

    X has the prior's columns. `noise` puts another likelihood in the normal's place.
    """
    sigma = positive("sigma", priors.sigma)
    tau = positive("tau", priors.tau)

    shape = [len(priors.shrunk)]
    if isinstance(priors.density, LocalShrinkage):  # the horseshoe
        local = numpyro.sample("local", dist.HalfCauchy(1.0).expand(shape))
        sd = priors.density.sd(local, sigma, tau, positive("slab", priors.slab))
        w = numpyro.sample("w", dist.Normal(0.0, sd))
    else:  # the normal, the Laplace and the elastic net
        w = numpyro.sample("w", Density(priors.density, sigma, tau).expand(shape))
    free = numpyro.sample("free", Density(Wide(priors.widths), sigma).expand([len(priors.free)]))
    coef = jnp.zeros(X.shape[1]).at[priors.free].set(free)
    coef = numpyro.deterministic("coef", coef.at[priors.shrunk].set(priors.loc + w / priors.unit))

    if priors.intercept is False:
        intercept = 0.0
    else:
        prior = flat() if priors.intercept is True else priors.intercept
        intercept = numpyro.sample("intercept", prior)

    mean, scale = intercept + X @ coef, sigma / jnp.sqrt(weights)
    likelihood = dist.Normal(mean, scale)
    if noise is not None:
        values = {name: positive(name, hyper) for name, hyper in noise.hypers.items()}
        likelihood = Density(Residual(noise.family), mean, scale, values).expand(mean.shape)
    with numpyro.handlers.scale(scale=counts):
        numpyro.sample("y", likelihood, obs=y)


class Residual(NamedTuple):
    """The density of `mean + scale * z`, where z follows a likelihood's class."""

    family: Any

    def log_prob(self, y: Any, mean: Any, scale: Any, values: dict[str, Any]) -> Any:
        return self.family.log_density((y - mean) / scale, **values) - jnp.log(scale)


def positive(name: str, hyper: Hyper) -> Any:
    """A hyperparameter: the number itself if it is fixed, or a draw from its prior."""
    if is_fixed(hyper):
        return hyper
    if is_numpyro(hyper) and hasattr(hyper.support, "lower_bound"):
        return numpyro.sample(name, hyper)
    lower = getattr(hyper, "lower_bound", 0.0)
    return numpyro.sample(name, Density(hyper, support=constraints.greater_than(lower)))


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
