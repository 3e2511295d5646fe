"""The distributions of the noise, each in units of sigma.

A likelihood is `y = mean + sigma / sqrt(weight) * z`. Its class gives the law of z.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.model.hyperparameters import Hyper
from bayeslin.model.namespace import namespace, special


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The base of every likelihood. Each method takes its hyperparameters' values by name."""

    def hypers(self) -> dict[str, Hyper]:
        """Its hyperparameters besides sigma, each a fixed number or a prior."""
        return {}

    def log_density(self, z: Any, **values: Any) -> Any:
        raise NotImplementedError

    def cdf(self, z: np.ndarray, **values: Any) -> np.ndarray:
        raise NotImplementedError

    def quantile(self, q: Any, **values: Any) -> np.ndarray:
        raise NotImplementedError

    def variance(self, **values: Any) -> Any:
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...], **values: Any) -> np.ndarray:
        return self.quantile(rng.random(shape), **values)


@dataclass(frozen=True, eq=False)
class NormalNoise(Likelihood):
    """The density `exp(-z^2 / 2)`: maximizing it is least squares."""

    def log_density(self, z: Any, **values: Any) -> Any:
        return -(z**2 + np.log(2 * np.pi)) / 2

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
    """The density `(1 + z^2 / df) ^ (-(df + 1) / 2)`, whose tails are heavy."""

    def log_density(self, z: Any, **values: Any) -> Any:
        df = values["df"]
        xp = namespace(z, df)
        constant = special(xp).betaln(0.5, df / 2) + xp.log(df) / 2
        return -(df + 1) / 2 * xp.log1p(z**2 / df) - constant

    def cdf(self, z: np.ndarray, **values: Any) -> np.ndarray:
        return special(np).stdtr(values["df"], z)

    def quantile(self, q: Any, **values: Any) -> np.ndarray:
        return special(np).stdtrit(values["df"], q)

    def variance(self, **values: Any) -> Any:
        df = values["df"]
        return np.where(df > 2, df / np.maximum(df - 2, 1e-300), np.inf)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...], **values: Any) -> np.ndarray:
        return rng.standard_t(values["df"], shape)
