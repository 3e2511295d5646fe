"""The prior of the standardized coefficients w, and the abilities that some such priors have.

A method asks for an ability, such as `isinstance(density, Penalty)`, and never for a prior by name.
"""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from bayeslin.model.distributions.base import Distribution, Shape
from bayeslin.model.families.base import noise_scale
from bayeslin.model.hyperparameters import Hyper
from bayeslin.model.namespace import Array, Values, per_element


class Sample(Protocol):
    """The value of a site. In the program it is `numpyro.sample`, and a number stays as it is."""

    def __call__(self, name: str, prior: Hyper, shape: Shape = ()) -> Array: ...


@dataclass(frozen=True, eq=False)
class Density:
    """Independent coefficients that share the scale s. It holds only numbers, for compiled code.

    | `form` | s |
    |---|---|
    | "tau" | `sigma * tau * strength`, where the strength is 1 / sqrt(mean weight) |
    | "scale" | 1, because w is already a multiple of its scale |
    | "penalty" | follows from the penalty, which is the strength |
    """

    form: str
    strength: float

    def scale(self, sigma: Array, tau: Array) -> Array:
        return sigma * tau * self.strength if self.form == "tau" else self.strength

    def distribution(self, sigma: Array, tau: Array) -> Distribution:
        """Of one coefficient."""
        raise NotImplementedError

    def given(self, values: Values) -> Distribution:
        """The same at these values of the parameters, whose leading axes are draws."""
        sigma, tau = noise_scale(values), values.get("tau", 1.0)
        return self.distribution(per_element(sigma), per_element(tau))

    def sample(self, sample: Sample, values: Values, count: int) -> Array:
        """Its sites in the program, given the values of the hyperparameters."""
        return sample("w", self.given(values), (count,))

    def log_prob_at_draws(self, w: np.ndarray, values: Values) -> np.ndarray:
        """The log density of one coefficient at w, (points, draws), at each draw of `values`."""
        return self.distribution(noise_scale(values), values.get("tau", 1.0)).log_prob(w)

    def generic(self) -> Density:
        """The same density in its most general class, so that its kin share a compiled program."""
        return self

    def rates(self, sigma: Array, tau: Array) -> tuple[Array, Array]:
        """The l1 and l2 of a density `exp(-l1 |w| - l2 w^2 / 2)` like this one."""
        return 0.0, self.scale(sigma, tau) ** -2.0

    def precision(self, sigma: Array, tau: Array) -> Array:
        """About one over the variance: exactly that for the normal and the Laplace."""
        l1, l2 = self.rates(sigma, tau)
        return l2 + l1**2 / 2

    def variance(self, sigma: Array, tau: Array) -> Array:
        """That of the normal prior which stands in for this one, in NumPy."""
        return 1 / self.precision(sigma, tau)


@dataclass(frozen=True, eq=False)
class Penalty(Density):
    """A density that is exactly `exp(-l1 |w| - l2 w^2 / 2)`, so that its mode is an elastic net."""

    l1_ratio: float

    def rates(self, sigma: Array, tau: Array) -> tuple[Array, Array]:
        a = self.l1_ratio
        if self.form == "penalty":
            return self.strength * a / sigma**2, self.strength * (1 - a) / sigma**2
        s = self.scale(sigma, tau)
        return a / s, (1 - a) / s**2


class ScaleMixture(Density):
    """A density under which `w_j ~ Normal(0, common * local_j)`, given a local scale for each.

    The model is then ridge regression, so the coefficients integrate out.
    """

    has_local_scales: ClassVar[bool] = True  # if not, each is 1, and the density is normal

    def common(self, sigma: Array, tau: Array) -> Array:
        """The scale that all the coefficients share."""
        raise NotImplementedError

    def sd(self, local: Array, sigma: Array, tau: Array, slab: Array) -> Array:
        """Each coefficient's sd. Only a density that has a slab is capped by it."""
        return self.common(sigma, tau) * local

    def log_prob_of_local(self, log_local: Array) -> Array:
        """The log density of the logarithm of a local scale, up to a constant."""
        raise NotImplementedError


class GlobalLocal(ScaleMixture):
    """A scale mixture whose local scales have heavy tails, so that each w is tiny or large.

    It has no `distribution` in closed form and no mode. Samplers must move its local scales, and
    its posterior may have several modes.
    """


class HasLocalDraws(Density):
    """A density that is normal given an sd for each coefficient, and can draw those sds."""

    def draw_sds(self, w: np.ndarray, values: Values, rng: np.random.Generator) -> np.ndarray:
        """The sd of each coefficient, given the coefficients and one value of each parameter."""
        raise NotImplementedError
