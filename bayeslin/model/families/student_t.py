"""Student-t noise."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from bayeslin.model.distributions.base import Shape
from bayeslin.model.distributions.standard import ShiftedGamma, numpyro_distributions
from bayeslin.model.families.noise import Noise
from bayeslin.model.hyperparameters import Hyper, checked_positive
from bayeslin.model.namespace import Array, namespace, special

if TYPE_CHECKING:
    from numpyro.distributions import Distribution as NumPyroDistribution


@dataclass(frozen=True, eq=False)
class StudentT(Noise):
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

    in_words: ClassVar[str] = "Student's t noise, whose heavy tails make outliers count for little"

    df: Hyper | None = None

    def __post_init__(self) -> None:
        self.keep(df=checked_positive("df", self.df))

    def hypers(self) -> dict[str, Hyper]:
        return {"df": ShiftedGamma(2.0, 2.0, 0.1) if self.df is None else self.df}

    def numpyro(self, loc: Array, scale: Array, **values: Array) -> NumPyroDistribution:
        return numpyro_distributions().StudentT(values["df"], loc, scale)

    @staticmethod
    def row_weights(z: np.ndarray, **values: Array) -> np.ndarray:
        return (values["df"] + 1) / (values["df"] + z**2)

    @staticmethod
    def sigma_shift(**values: Array) -> Array:
        return -namespace(values["df"]).log1p(1 / values["df"])

    @staticmethod
    def log_density(z: Array, **values: Array) -> Array:
        df = values["df"]
        xp = namespace(z, df)
        constant = special(xp).betaln(0.5, df / 2) + xp.log(df) / 2
        return -(df + 1) / 2 * xp.log1p(z**2 / df) - constant

    def cdf(self, z: np.ndarray, **values: Array) -> np.ndarray:
        df = values["df"]
        if np.min(df) < 500:
            return special(np).stdtr(df, z)
        # The first terms of Hill's (1970) normalizing transform: as exact here, and far quicker.
        square = (df - 0.5) * np.log1p(z**2 / df)
        correction = 1 + (square + 3) / (48 * (df - 0.5) ** 2)
        return special(np).ndtr(np.copysign(np.sqrt(square), z) * correction)

    def quantile(self, q: Array, **values: Array) -> np.ndarray:
        return special(np).stdtrit(values["df"], q)

    def variance(self, **values: Array) -> Array:
        df = values["df"]
        return np.where(df > 2, df / np.maximum(df - 2, 1e-300), np.inf)

    def draw(self, rng: np.random.Generator, shape: Shape, **values: Array) -> np.ndarray:
        return rng.standard_t(values["df"], shape)
