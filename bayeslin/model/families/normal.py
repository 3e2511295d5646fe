"""Normal noise."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from bayeslin.model.distributions.base import Shape
from bayeslin.model.distributions.standard import numpyro_distributions
from bayeslin.model.families.noise import Noise
from bayeslin.model.namespace import Array, special

if TYPE_CHECKING:
    from numpyro.distributions import Distribution as NumPyroDistribution


@dataclass(frozen=True, eq=False)
class NormalNoise(Noise):
    """The density `exp(-z^2 / 2)`: maximizing it is least squares."""

    in_words: ClassVar[str] = "normal noise"
    is_normal: ClassVar[bool] = True
    is_log_concave: ClassVar[bool] = True

    def numpyro(self, loc: Array, scale: Array, **values: Array) -> NumPyroDistribution:
        return numpyro_distributions().Normal(loc, scale)

    @staticmethod
    def log_density(z: Array, **values: Array) -> Array:
        return -(z**2 + np.log(2 * np.pi)) / 2

    @staticmethod
    def row_weights(z: np.ndarray, **values: Array) -> np.ndarray:
        return np.ones_like(z)

    def cdf(self, z: np.ndarray, **values: Array) -> np.ndarray:
        return special(np).ndtr(z)

    def quantile(self, q: Array, **values: Array) -> np.ndarray:
        return special(np).ndtri(q)

    def variance(self, **values: Array) -> Array:
        return 1.0

    def draw(self, rng: np.random.Generator, shape: Shape, **values: Array) -> np.ndarray:
        return rng.standard_normal(shape)
