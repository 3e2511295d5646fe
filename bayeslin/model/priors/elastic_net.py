"""The normal, Laplace and elastic net priors, whose modes are ridge, lasso and elastic net."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from bayeslin.data.encoding import Encoder
from bayeslin.errors import InputError, is_number, positive
from bayeslin.model.distributions import standard as dist
from bayeslin.model.distributions.base import Distribution, Shape
from bayeslin.model.families.base import noise_scale
from bayeslin.model.namespace import Array, Values, namespace, special
from bayeslin.model.priors.base import Context, Placement
from bayeslin.model.priors.density import HasLocalDraws, Penalty, ScaleMixture
from bayeslin.model.priors.scaled import Scaled


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ElasticNet(Scaled):
    """The density `exp(-l1 |w| - l2 w^2 / 2)`, whose mode is the elastic net.

    Use it where columns come in correlated groups, of which few matter. With `a = l1_ratio`,
    the strength is given in at most one of three ways.

    Parameters
    ----------
    tau
        `l1 = a/s` and `l2 = (1-a)/s^2` with `s = sigma * tau`, on standardized columns. A
        number is fixed and a NumPyro distribution is its prior. By default tau is learned,
        under HalfCauchy(1/sqrt(p)).
    scale, loc
        The same with `s = scale`, around `loc`, in the data's own units. Each is a number,
        or one for each column. A pandas series or a dict is matched by the names of columns or
        terms.
    penalty
        The mode minimizes `RSS/2 + penalty * (a * L1 + (1-a) * L2^2 / 2)`.
    l1_ratio
        From 0, which is `Normal`, to 1, which is `Laplace`.
    free
        Columns or terms that stay unshrunk, by name or position.

    Examples
    --------
    >>> ElasticNet(l1_ratio=0.8, penalty=3)
    ElasticNet(penalty=3.0, l1_ratio=0.8)
    """

    penalty: float | None = None
    l1_ratio: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (is_number(self.l1_ratio) and 0 <= self.l1_ratio <= 1):
            raise InputError(f"l1_ratio must be a number from 0 to 1, but got {self.l1_ratio!r}.")
        penalty = None if self.penalty is None else positive("penalty", self.penalty, zero=True)
        self.keep(penalty=penalty, l1_ratio=float(self.l1_ratio))

    def density(self, form: str, strength: float) -> Penalty:
        return penalty_density(form, strength, self.l1_ratio)

    def flat_columns(self, encoder: Encoder) -> np.ndarray:
        return np.arange(len(encoder.names)) if self.penalty == 0 else super().flat_columns(encoder)

    @property
    def acts_on_terms(self) -> bool:
        return self.scale is None and self.penalty is None

    def place(self, context: Context) -> Placement:
        placed = super().place(context)
        if self.penalty is None:
            return placed
        return placed._replace(density=self.density("penalty", self.penalty), hypers={})

    def in_words(self) -> str:
        centre = "zero" if self.loc is None else "its stated value"
        if self.l1_ratio == 0:
            return (
                f"A normal prior (ridge) pulls every coefficient a little towards {centre}, which "
                "guards against reading too much into noise."
            )
        if self.l1_ratio == 1:
            return (
                f"A Laplace prior (lasso) pulls weak coefficients close to {centre}, and lets a "
                "few strong ones stand."
            )
        return (
            f"An elastic net prior pulls weak coefficients close to {centre}, and shares an effect "
            "among columns that move together."
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Normal(ElasticNet):
    """The density `exp(-w^2 / (2 s^2))`, whose mode is ridge regression.

    Use it where many columns each matter a little. It takes the keywords of `ElasticNet`
    but `l1_ratio`, and its `scale` is the prior sd.

    Examples
    --------
    >>> Normal(scale=10, free=["treated"])
    Normal(scale=10.0, free=('treated',))
    """

    l1_ratio: float = field(default=0.0, init=False)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Laplace(ElasticNet):
    """The density `exp(-|w| / s)`, whose mode is the lasso.

    Use it where a few columns matter much more than the rest. It takes the keywords of
    `ElasticNet` but `l1_ratio`.

    Examples
    --------
    >>> Laplace(penalty=30)
    Laplace(penalty=30.0)
    """

    l1_ratio: float = field(default=1.0, init=False)


class Default(Normal):
    """The prior when none is named: ridge, but with a wide prior for the few large effects."""

    @property
    def widens(self) -> bool:
        return self.acts_on_terms and self.tau is None

    def __repr__(self) -> str:
        return super().__repr__().replace("Default", "Normal", 1)


class ElasticNetDensity(Penalty, HasLocalDraws):
    """`exp(-l1 |w| - l2 w^2 / 2)`."""

    def distribution(self, sigma: Array, tau: Array) -> Distribution:
        return ElasticNetDistribution(*self.rates(sigma, tau))

    def generic(self) -> ElasticNetDensity:
        return ElasticNetDensity(self.form, self.strength, self.l1_ratio)

    def variance(self, sigma: Array, tau: Array) -> Array:
        if self.l1_ratio in (0, 1):
            return super().variance(sigma, tau)
        l1, l2 = self.rates(sigma, tau)
        # Integrating by parts, l1 + l2 E|w| = 2 / Z and l1 E|w| + l2 E[w^2] = 1.
        size = (2 * np.exp(-log_normalizer(l1, l2)) - l1) / l2
        nearly_laplace = 2 / (l1**2 + 5 * l2)  # where the subtraction leaves too few digits
        return np.where(l2 < 1e-4 * l1**2, nearly_laplace, (1 - l1 * size) / l2)

    def draw_sds(self, w: np.ndarray, values: Values, rng: np.random.Generator) -> np.ndarray:
        """As in Park and Casella (2008)."""
        l1, l2 = self.rates(noise_scale(values), values.get("tau", 1.0))
        more = rng.wald(1 / np.maximum(l1 * np.abs(w), 1e-6), 1) if l1 else np.zeros(len(w))
        return (l2 + l1**2 * more) ** -0.5


class NormalDensity(ElasticNetDensity, ScaleMixture):
    """The elastic net's density without its L1 term."""

    has_local_scales: ClassVar[bool] = False

    def distribution(self, sigma: Array, tau: Array) -> Distribution:
        return dist.Normal(0.0, self.common(sigma, tau))

    def common(self, sigma: Array, tau: Array) -> Array:
        return self.rates(sigma, tau)[1] ** -0.5

    def log_prob_of_local(self, log_local: Array) -> Array:
        return 0.0 * log_local


class LaplaceDensity(ElasticNetDensity, ScaleMixture):
    """The elastic net's density without its L2 term. Its local scales are Rayleigh's."""

    def distribution(self, sigma: Array, tau: Array) -> Distribution:
        return dist.Laplace(0.0, self.common(sigma, tau))

    def common(self, sigma: Array, tau: Array) -> Array:
        return 1 / self.rates(sigma, tau)[0]

    def log_prob_of_local(self, log_local: Array) -> Array:
        return 2 * log_local - namespace(log_local).exp(2 * log_local) / 2


def penalty_density(form: str, strength: float, l1_ratio: float) -> Penalty:
    """The density with this share of L1."""
    kind = {0.0: NormalDensity, 1.0: LaplaceDensity}.get(l1_ratio, ElasticNetDensity)
    return kind(form, strength, l1_ratio)


@dataclass(frozen=True, eq=False)
class ElasticNetDistribution(Distribution):
    """`exp(-l1 |x| - l2 x^2 / 2) / Z(l1, l2)`."""

    l1: Array
    l2: Array

    def log_prob(self, x: Array) -> Array:
        return -self.l1 * abs(x) - self.l2 * x**2 / 2 - log_normalizer(self.l1, self.l2)

    def draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        # |x| is the part of a normal beyond `start`, found by inverting its tail. So far out that
        # rounding would spoil this, that tail is exponential.
        start, normal = self.l1 / np.sqrt(self.l2), special(np)
        tail = rng.standard_exponential(shape)
        beyond = -normal.ndtri_exp(normal.log_ndtr(-start) - tail) - start
        beyond = np.where(start > 3e4, tail / start, beyond)
        return beyond / np.sqrt(self.l2) * rng.choice([-1, 1], shape)

    def precision(self) -> Array:
        return self.l2 + self.l1**2 / 2


def log_normalizer(l1: Array, l2: Array) -> Array:
    """log Z. It depends on sigma and tau, so leaving it out would bias both."""
    xp = namespace(l1, l2)
    is_laplace = l2 == 0
    if xp is np and np.all(is_laplace):  # this spares a lasso fit the import of SciPy
        return np.log(2 / l1)
    # Each branch gets harmless stand-ins where the other is taken, to keep gradients finite.
    l1_alone, l2 = xp.where(is_laplace, l1, 1.0), xp.where(is_laplace, 1.0, l2)
    mixed = xp.log(2 * np.pi / l2) / 2 + xp.log(special(xp).erfcx(l1 / xp.sqrt(2 * l2)))
    return xp.where(is_laplace, xp.log(2 / l1_alone), mixed)
