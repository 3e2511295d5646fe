"""What every distribution offers.

The closed forms must not import JAX, so a model cannot hold NumPyro's own distributions. It holds
these, which compute in NumPy, and which become NumPyro's when the program runs.
"""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from bayeslin.errors import is_number
from bayeslin.model.namespace import Array, namespace

if TYPE_CHECKING:
    from numpyro.distributions import Distribution as NumPyroDistribution

Bounds = tuple[float, float]
Shape = tuple[int, ...]
REAL: Bounds = (-np.inf, np.inf)
POSITIVE: Bounds = (0.0, np.inf)


@dataclass(frozen=True, eq=False, repr=False)
class Distribution:
    """The distribution of one number. Arrays of parameters broadcast to many such numbers."""

    is_proper: ClassVar[bool] = True  # an improper one has no draws
    is_normalized: ClassVar[bool] = True  # whether a proper one's `log_prob` integrates to 1
    is_stated: ClassVar[bool] = False  # whether the user gave it as a NumPyro distribution

    @property
    def bounds(self) -> Bounds:
        """The ends of the support."""
        return REAL

    def log_prob(self, x: Array) -> Array:
        """The log density, in NumPy or JAX."""
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        raise NotImplementedError

    def numpyro(self) -> NumPyroDistribution:
        """The same distribution in NumPyro. By default it is built on `log_prob`."""
        from bayeslin.model.distributions.wrapper import Wrapped

        return Wrapped(self.log_prob, *self.bounds)

    def as_normal(self) -> tuple[Array, Array] | None:
        """The mean and the sd, if this distribution is normal."""
        return None

    def precision(self) -> Array | None:
        """About one over the variance, if other parameters may set it. It only guides a sampler."""
        return None

    def __repr__(self) -> str:
        parts = (getattr(self, field.name) for field in fields(self))
        shown = (f"{part:.3g}" if is_number(part) else repr(part) for part in parts)
        return f"{type(self).__name__}({', '.join(shown)})"


class Predictive(Distribution):
    """A distribution that a response can have. Predictions use these four, in NumPy."""

    def mean(self) -> np.ndarray:
        raise NotImplementedError

    def variance(self) -> np.ndarray:
        raise NotImplementedError

    def cdf(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def quantile(self, q: Array) -> np.ndarray:
        raise NotImplementedError


def bounded(u: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
    """Map a real number into the bounds, and give the log Jacobian. `lower` must be finite.

    Far below the upper bound, u is the logarithm of the distance from the lower one.
    """
    xp = namespace(u)
    above = 1 / (xp.exp(-u) + 1 / (upper - lower))
    return lower + above, 2 * xp.log(above) - u
