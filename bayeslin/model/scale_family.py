"""The density of a prior that is known only by the shape of one standard coefficient."""

from typing import Any, NamedTuple

import numpy as np

from bayeslin.gaussian.quadrature import integrate
from bayeslin.model.namespace import namespace


class ScaleFamily(NamedTuple):
    """`w = s * z`, where z has the density `family.log_density(z, **values)`.

    `form` and `strength` are those of `Shrinkage`. `rates`, `precision` and `variance` describe
    the normal of sd s, which only guides the sampler.
    """

    form: str
    strength: float
    family: Any
    values: dict[str, Any]

    def scale(self, sigma: Any, tau: Any) -> Any:
        return sigma * tau * self.strength if self.form == "tau" else self.strength

    def log_prob(self, w: Any, sigma: Any, tau: Any) -> Any:
        s = self.scale(sigma, tau)
        return self.family.log_density(w / s, **self.values) - namespace(w, s).log(s)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...], sigma: Any, tau: Any) -> Any:
        half = integrate(lambda z: self.family.log_density(z, **self.values), 1.0, 0.0, np.inf)
        return self.scale(sigma, tau) * half.quantile(rng.random(size)) * rng.choice([-1, 1], size)

    def rates(self, sigma: Any, tau: Any) -> tuple[Any, Any]:
        return 0.0, self.precision(sigma, tau)

    def precision(self, sigma: Any, tau: Any) -> Any:
        return 1 / self.variance(sigma, tau)

    def variance(self, sigma: Any, tau: Any) -> Any:
        return self.scale(sigma, tau) ** 2
