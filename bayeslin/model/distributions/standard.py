"""The distributions that bayeslin's own priors are made of."""

import math
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from bayeslin.model.distributions.base import POSITIVE, Bounds, Distribution, Shape
from bayeslin.model.namespace import Array, namespace, special

if TYPE_CHECKING:
    from numpyro.distributions import Distribution as NumPyroDistribution


def numpyro_distributions() -> ModuleType:
    """`numpyro.distributions`, which is slow to import and so waits until a program runs."""
    import numpyro.distributions

    return numpyro.distributions


class Flat(Distribution):
    """The improper density 1."""

    is_proper: ClassVar[bool] = False

    def log_prob(self, x: Array) -> Array:
        return 0.0 * x

    def numpyro(self) -> NumPyroDistribution:
        dist = numpyro_distributions()
        return dist.ImproperUniform(dist.constraints.real, (), ())

    def __repr__(self) -> str:
        return "flat"


class ScaleFree(Distribution):
    """The improper density 1/x, which looks the same in any units."""

    is_proper: ClassVar[bool] = False

    @property
    def bounds(self) -> Bounds:
        return POSITIVE

    def log_prob(self, x: Array) -> Array:
        return -namespace(x).log(x)

    def __repr__(self) -> str:
        return "the scale-free prior 1/x"


@dataclass(frozen=True, eq=False, repr=False)
class Normal(Distribution):
    """The density `exp(-((x - loc) / scale)^2 / 2)`."""

    loc: Array
    scale: Array

    def log_prob(self, x: Array) -> Array:
        z = (x - self.loc) / self.scale
        return -(z**2 + np.log(2 * np.pi)) / 2 - namespace(self.scale).log(self.scale)

    def draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.normal(self.loc, self.scale, shape)

    def numpyro(self) -> NumPyroDistribution:
        return numpyro_distributions().Normal(self.loc, self.scale)

    def as_normal(self) -> tuple[Array, Array]:
        return self.loc, self.scale

    def precision(self) -> Array:
        return self.scale**-2.0


@dataclass(frozen=True, eq=False, repr=False)
class Laplace(Distribution):
    """The density `exp(-|x - loc| / scale)`."""

    loc: Array
    scale: Array

    def log_prob(self, x: Array) -> Array:
        return -abs(x - self.loc) / self.scale - namespace(self.scale).log(2 * self.scale)

    def draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.laplace(self.loc, self.scale, shape)

    def numpyro(self) -> NumPyroDistribution:
        return numpyro_distributions().Laplace(self.loc, self.scale)

    def precision(self) -> Array:
        return self.scale**-2.0 / 2


@dataclass(frozen=True, eq=False, repr=False)
class Rescaled(Distribution):
    """The distribution of `loc + scale * z`, where z follows `base` over all real numbers."""

    base: Distribution
    loc: Array
    scale: Array

    def log_prob(self, x: Array) -> Array:
        z = (x - self.loc) / self.scale
        return self.base.log_prob(z) - namespace(self.scale).log(self.scale)

    def draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self.loc + self.scale * self.base.draw(rng, shape)

    def numpyro(self) -> NumPyroDistribution:
        dist = numpyro_distributions()
        affine = dist.transforms.AffineTransform(self.loc, self.scale)
        return dist.TransformedDistribution(self.base.numpyro(), affine)

    def as_normal(self) -> tuple[Array, Array] | None:
        if (normal := self.base.as_normal()) is None:
            return None
        return self.loc + self.scale * normal[0], self.scale * normal[1]

    def precision(self) -> Array:
        return self.scale**-2.0


@dataclass(frozen=True, repr=False)
class HalfStudentT(Distribution):
    """Student's t folded at zero. With one degree of freedom it is the half-Cauchy."""

    df: float
    scale: float

    @property
    def bounds(self) -> Bounds:
        return POSITIVE

    def log_prob(self, x: Array) -> Array:
        xp, df = namespace(x, self.df), self.df
        constant = _log_gamma((df + 1) / 2) - _log_gamma(df / 2) - xp.log(df * np.pi / 4) / 2
        return constant - xp.log(self.scale) - (df + 1) / 2 * xp.log1p((x / self.scale) ** 2 / df)

    def draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self.scale * np.abs(rng.standard_t(self.df, shape))

    def numpyro(self) -> NumPyroDistribution:
        dist = numpyro_distributions()
        return dist.FoldedDistribution(dist.StudentT(self.df, 0.0, self.scale))

    def __repr__(self) -> str:
        if self.df == 1:
            return f"HalfCauchy({self.scale:.3g})"
        return f"HalfStudentT({self.df:g}, {self.scale:.3g})"


@dataclass(frozen=True, repr=False)
class InverseChi(Distribution):
    """The distribution of the sd that makes a normal into Student's t with this df and scale."""

    df: float
    scale: float

    @property
    def bounds(self) -> Bounds:
        return POSITIVE

    def log_prob(self, x: Array) -> Array:
        xp, half = namespace(x, self.df), self.df / 2
        ratio = half * (self.scale / x) ** 2
        return half * xp.log(ratio) - ratio + xp.log(2 / x) - _log_gamma(half)

    def draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self.scale * np.sqrt(self.df / rng.chisquare(self.df, shape))

    def numpyro(self) -> NumPyroDistribution:
        dist = numpyro_distributions()
        variance = dist.InverseGamma(self.df / 2, self.df / 2 * self.scale**2)
        return dist.TransformedDistribution(variance, dist.transforms.PowerTransform(0.5))


@dataclass(frozen=True, repr=False)
class ShiftedGamma(Distribution):
    """`lower_bound + Gamma(shape, rate)`."""

    lower_bound: float
    shape: float
    rate: float

    @property
    def bounds(self) -> Bounds:
        return self.lower_bound, np.inf

    def log_prob(self, x: Array) -> Array:
        xp, above = namespace(x, self.rate), self.rate * (x - self.lower_bound)
        return (self.shape - 1) * xp.log(above) - above + xp.log(self.rate) - _log_gamma(self.shape)

    def draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self.lower_bound + rng.gamma(self.shape, 1 / self.rate, shape)

    def numpyro(self) -> NumPyroDistribution:
        dist = numpyro_distributions()
        shift = dist.transforms.AffineTransform(self.lower_bound, 1.0, dist.constraints.positive)
        return dist.TransformedDistribution(dist.Gamma(self.shape, self.rate), shift)

    def __repr__(self) -> str:
        return f"{self.lower_bound:g} + Gamma({self.shape:g}, {self.rate:g})"


def _log_gamma(x: Array) -> Array:
    """Of one number. In NumPy it is the standard library's, which spares importing SciPy."""
    xp = namespace(x)
    return math.lgamma(x) if xp is np else special(xp).gammaln(x)
