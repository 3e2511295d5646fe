"""The families that add noise to the linear predictor: `y = eta + sigma / sqrt(weight) * z`."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from bayeslin.data.compression import Moments
from bayeslin.data.design import Design
from bayeslin.model.distributions.base import Predictive, Shape
from bayeslin.model.distributions.standard import HalfStudentT, ScaleFree
from bayeslin.model.families.base import Family
from bayeslin.model.hyperparameters import Hyper
from bayeslin.model.namespace import Array, Values, namespace

if TYPE_CHECKING:
    from numpyro.distributions import Distribution as NumPyroDistribution


class Noise(Family):
    """A subclass gives the distribution of z. Its methods take the values of `hypers` by name.

    Such a family has a sigma, and the Gaussian accelerator can fit it by reweighting the rows.
    """

    in_words: ClassVar[str] = "noise"  # for the reader of a report
    holds_sigma: ClassVar[bool] = False  # whether sigma is by default set first, and then fixed
    is_log_concave: ClassVar[bool] = False  # if so it has one mode, and no row's pull fades

    def distribution(self, eta: Array, weights: Array, values: Values) -> LocationScale:
        shape = {name: values[name] for name in self.hypers()}
        return LocationScale(self, eta, values["sigma"] / weights**0.5, shape)

    def placed_hypers(
        self, design: Design, sigma: Hyper | None, prior_ignores_sigma: bool
    ) -> dict[str, Hyper]:
        if sigma is None and prior_ignores_sigma and not self.holds_sigma:
            # Under such a prior, 1/sigma can leave the posterior improper.
            sigma = HalfStudentT(3.0, self.typical_values(design.moments)["sigma"])
        return {"sigma": ScaleFree() if sigma is None else sigma} | self.hypers()

    def typical_values(self, moments: Moments) -> Values:
        spread = float(moments.sd[-1] or abs(moments.mean[-1]) or 1)
        return {"sigma": spread * moments.mean_weight**0.5}

    def predictor_spread(self, y_spread: float) -> float:
        return y_spread or 1.0

    def numpyro(self, loc: Array, scale: Array, **values: Array) -> NumPyroDistribution:
        """The distribution of `loc + scale * z`, for a subclass whose z NumPyro does not have."""
        return Predictive.numpyro(LocationScale(self, loc, scale, values))

    @staticmethod
    def log_density(z: Array, **values: Array) -> Array:
        raise NotImplementedError

    @staticmethod
    def row_weights(z: np.ndarray, **values: Array) -> np.ndarray:
        """Minus the slope of the log density, over z: the weight that a row really gets."""
        raise NotImplementedError

    @staticmethod
    def sigma_shift(**values: Array) -> Array:
        """How the best log sigma moves with the hyperparameters. It only guides the sampler."""
        return 0.0

    def cdf(self, z: np.ndarray, **values: Array) -> np.ndarray:
        raise NotImplementedError

    def quantile(self, q: Array, **values: Array) -> np.ndarray:
        raise NotImplementedError

    def variance(self, **values: Array) -> Array:
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, shape: Shape, **values: Array) -> np.ndarray:
        return self.quantile(rng.random(shape), **values)


@dataclass(frozen=True, eq=False)
class LocationScale(Predictive):
    """The distribution of `loc + scale * z`, where z follows `noise` at these `values`."""

    noise: Noise
    loc: Array
    scale: Array
    values: Values

    @cached_property
    def _positive_scale(self) -> Array:
        """Kept above zero, so that an exact fit gives limits and not NaN."""
        xp = namespace(self.loc, self.scale)
        if xp is not np or np.all(self.scale > 1e-100):
            return self.scale
        return np.maximum(self.scale, 1e-100 * (1 + np.abs(self.loc)))

    def log_prob(self, x: Array) -> Array:
        scale = self._positive_scale
        logs = self.noise.log_density((x - self.loc) / scale, **self.values)
        return logs - namespace(scale).log(scale)

    def draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self.loc + self.scale * self.noise.draw(rng, shape, **self.values)

    def numpyro(self) -> NumPyroDistribution:
        return self.noise.numpyro(self.loc, self.scale, **self.values)

    def mean(self) -> np.ndarray:
        return self.loc

    def variance(self) -> np.ndarray:
        return self.scale**2 * np.where(self.scale > 0, self.noise.variance(**self.values), 0.0)

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return self.noise.cdf((x - self.loc) / self._positive_scale, **self.values)

    def quantile(self, q: Array) -> np.ndarray:
        return self.loc + self.scale * self.noise.quantile(q, **self.values)
