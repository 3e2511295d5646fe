"""The distributions of the noise, each in units of sigma.

A likelihood is `y = mean + sigma / sqrt(weight) * z`. Its class gives the law of z.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bayeslin.errors import positive
from bayeslin.model.hyperparameters import Hyper, ShiftedGamma, checked_positive
from bayeslin.model.keywords import Stated
from bayeslin.model.namespace import namespace, special


@dataclass(frozen=True, eq=False)
class Likelihood(Stated):
    """The base of every likelihood. Each method takes its hyperparameters' values by name."""

    holds_sigma: ClassVar[bool] = False  # whether sigma is by default set first, and then fixed
    is_log_concave: ClassVar[bool] = False  # if so it has one mode, and no row's pull fades

    def hypers(self) -> dict[str, Hyper]:
        """Its hyperparameters besides sigma, each a fixed number or a prior."""
        return {}

    def noise(self) -> "Noise":
        return Noise(type(self), self.hypers())

    @staticmethod
    def log_density(z: Any, **values: Any) -> Any:
        raise NotImplementedError

    @staticmethod
    def row_weights(z: np.ndarray, **values: Any) -> np.ndarray:
        """Minus the slope of the log density, over z: the weight that a row really gets."""
        raise NotImplementedError

    @staticmethod
    def sigma_shift(**values: Any) -> Any:
        """How the best log sigma moves with the hyperparameters. It only guides the sampler."""
        return 0.0

    def cdf(self, z: np.ndarray, **values: Any) -> np.ndarray:
        raise NotImplementedError

    def quantile(self, q: Any, **values: Any) -> np.ndarray:
        raise NotImplementedError

    def variance(self, **values: Any) -> Any:
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...], **values: Any) -> np.ndarray:
        return self.quantile(rng.random(shape), **values)


class Noise(NamedTuple):
    """A likelihood as compiled code takes it: its class, and its hyperparameters."""

    family: Any
    hypers: dict[str, Hyper]


@dataclass(frozen=True, eq=False)
class NormalNoise(Likelihood):
    """The density `exp(-z^2 / 2)`: maximizing it is least squares."""

    is_log_concave: ClassVar[bool] = True

    @staticmethod
    def log_density(z: Any, **values: Any) -> Any:
        return -(z**2 + np.log(2 * np.pi)) / 2

    @staticmethod
    def row_weights(z: np.ndarray, **values: Any) -> np.ndarray:
        return np.ones_like(z)

    def cdf(self, z: np.ndarray, **values: Any) -> np.ndarray:
        return special(np).ndtr(z)

    def quantile(self, q: Any, **values: Any) -> np.ndarray:
        return special(np).ndtri(q)

    def variance(self, **values: Any) -> Any:
        return 1.0

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...], **values: Any) -> np.ndarray:
        return rng.standard_normal(shape)


@dataclass(frozen=True, eq=False)
class StudentT(Likelihood):
    """The density `(1 + z^2 / df) ^ (-(df + 1) / 2)`, whose tails are heavy.

    Use it where some rows may be wild: the further a row lies, the less it pulls. Sigma is
    the scale, not the sd.

    Parameters
    ----------
    df
        A number is fixed and a NumPyro distribution is its prior. By default it is learned,
        under 2 + Gamma(2, 0.1).

    Examples
    --------
    >>> StudentT(df=4)
    StudentT(df=4.0)
    """

    df: Hyper = None

    def __post_init__(self) -> None:
        self.keep(df=checked_positive("df", self.df))

    def hypers(self) -> dict[str, Hyper]:
        return {"df": ShiftedGamma(2.0, 2.0, 0.1) if self.df is None else self.df}

    @staticmethod
    def row_weights(z: np.ndarray, **values: Any) -> np.ndarray:
        return (values["df"] + 1) / (values["df"] + z**2)

    @staticmethod
    def sigma_shift(**values: Any) -> Any:
        return -namespace(values["df"]).log1p(1 / values["df"])

    @staticmethod
    def log_density(z: Any, **values: Any) -> Any:
        df = values["df"]
        xp = namespace(z, df)
        constant = special(xp).betaln(0.5, df / 2) + xp.log(df) / 2
        return -(df + 1) / 2 * xp.log1p(z**2 / df) - constant

    def cdf(self, z: np.ndarray, **values: Any) -> np.ndarray:
        df = values["df"]
        if np.min(df) < 500:
            return special(np).stdtr(df, z)
        # The first terms of Hill's (1970) normalizing transform: as exact here, and far quicker.
        square = (df - 0.5) * np.log1p(z**2 / df)
        stretch = 1 + (square + 3) / (48 * (df - 0.5) ** 2)
        return special(np).ndtr(np.copysign(np.sqrt(square), z) * stretch)

    def quantile(self, q: Any, **values: Any) -> np.ndarray:
        return special(np).stdtrit(values["df"], q)

    def variance(self, **values: Any) -> Any:
        df = values["df"]
        return np.where(df > 2, df / np.maximum(df - 2, 1e-300), np.inf)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...], **values: Any) -> np.ndarray:
        return rng.standard_t(values["df"], shape)


@dataclass(frozen=True, eq=False)
class Huber(Likelihood):
    """The density that is normal within `delta` of zero, and exponential beyond.

    Its maximum is Huber's M-estimate: a far row pulls no harder than one at `delta`. Gross
    outliers would inflate a learned sigma, so by default sigma is the residuals' median absolute
    deviation, scaled to match a normal's sd, and is then held fixed. Outliers that lie far out
    among the columns still pull it, and for those `StudentT` is the safer choice.

    Parameters
    ----------
    delta
        Where the tails begin, in sigmas. The default loses 5% efficiency on normal noise.

    Examples
    --------
    >>> Huber()
    Huber(delta=1.345)
    """

    holds_sigma: ClassVar[bool] = True
    is_log_concave: ClassVar[bool] = True

    delta: float = 1.345

    def __post_init__(self) -> None:
        self.keep(delta=positive("delta", self.delta))

    def hypers(self) -> dict[str, Hyper]:
        return {"delta": self.delta}

    @staticmethod
    def log_density(z: Any, **values: Any) -> Any:
        delta = values["delta"]
        xp = namespace(z, delta)
        inside = xp.clip(z, -delta, delta)
        return -inside * (z - inside / 2) - xp.log(sum(_huber_areas(xp, delta)))

    @staticmethod
    def row_weights(z: np.ndarray, **values: Any) -> np.ndarray:
        return values["delta"] / np.maximum(np.abs(z), values["delta"])

    def cdf(self, z: np.ndarray, **values: Any) -> np.ndarray:
        delta, (middle, tails) = self.delta, _huber_areas(np, self.delta)
        outer = tails / 2 * np.exp(-delta * np.maximum(np.abs(z) - delta, 0))
        inner = (middle - _huber_areas(np, np.minimum(np.abs(z) + 1e-300, delta))[0]) / 2
        beyond = (outer + inner) / (middle + tails)
        return np.where(z < 0, beyond, 1 - beyond)

    def quantile(self, q: Any, **values: Any) -> np.ndarray:
        delta, (middle, tails) = self.delta, _huber_areas(np, self.delta)
        beyond = 2 * np.maximum(np.minimum(q, 1 - q), 1e-300) * (middle + tails)
        within = middle - np.maximum(beyond - tails, 0)
        inner = np.sqrt(2) * special(np).erfinv(within / np.sqrt(2 * np.pi))
        with np.errstate(divide="ignore"):
            outer = np.maximum(np.log(tails / beyond), 0) / delta
        return np.sign(q - 0.5) * (inner + outer)

    def variance(self, **values: Any) -> Any:
        middle, tails = _huber_areas(np, self.delta)
        return (middle + 2 * tails * (1 + self.delta**-2)) / (middle + tails)


def _huber_areas(xp: Any, delta: Any) -> tuple[Any, Any]:
    """The area under the unnormalized density within delta of zero, and beyond."""
    middle = np.sqrt(2 * np.pi) * special(xp).erf(delta / np.sqrt(2))
    return middle, 2 * xp.exp(-(delta**2) / 2) / delta
