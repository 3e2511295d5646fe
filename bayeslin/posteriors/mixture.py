"""The predictive distribution of some rows. Under every method it is a mixture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeslin.model.distributions.base import Predictive
from bayeslin.model.families.noise import LocationScale
from bayeslin.model.families.normal import NormalNoise
from bayeslin.model.families.student_t import StudentT
from bayeslin.model.namespace import special


@dataclass(frozen=True, eq=False)
class Mixture:
    """For each row, a mixture of `components`, whose parameters broadcast to (rows, components).

    A component is a posterior draw or a quadrature node. `mass` has their probabilities, which
    are equal if it is left out.
    """

    components: Predictive
    mass: np.ndarray | None = None

    def _average(self, terms: np.ndarray) -> np.ndarray:
        if self.mass is None or terms.shape[1] == 1:
            return terms.mean(axis=1)
        return terms @ self.mass

    @cached_property
    def mean(self) -> np.ndarray:
        return self._average(self.components.mean())

    @cached_property
    def _between(self) -> np.ndarray:
        """The variance of the components' means."""
        return self._average((self.components.mean() - self.mean[:, None]) ** 2)

    @cached_property
    def sd(self) -> np.ndarray:
        return np.sqrt(self._between + self._average(np.atleast_2d(self.components.variance())))

    def cdf(self, y: np.ndarray) -> np.ndarray:
        return self._average(self.components.cdf(y[:, None]))

    def log_density(self, y: np.ndarray) -> np.ndarray:
        logs = self.components.log_prob(y[:, None])
        top = logs.max(axis=1)  # SciPy's logsumexp takes several times as long
        return top + np.log(self._average(np.exp(logs - top[:, None])))

    def interval(self, level: float) -> np.ndarray:
        """The central interval of each row, as (2, rows)."""
        return np.array([self.quantile(q) for q in ((1 - level) / 2, (1 + level) / 2)])

    def quantile(self, q: float) -> np.ndarray:
        """Solve `cdf(y) = q` by Newton's method, inside the range of the components' quantiles."""
        each = self.components.quantile(q)
        if each.shape[1] == 1:
            return each[:, 0]
        low, high = each.min(axis=1), each.max(axis=1)
        typical = self._average(each) - self.mean
        reach = np.hypot(typical, special(np).ndtri(q) * np.sqrt(self._between))
        y = np.clip(self.mean + np.sign(q - 0.5) * reach, low, high)
        for _ in range(100):
            gap = self.cdf(y) - q
            low, high = np.where(gap < 0, y, low), np.where(gap > 0, y, high)
            with np.errstate(all="ignore"):
                newton = y - gap * np.exp(-self.log_density(y))
            inside = (low <= newton) & (newton <= high)
            y = np.where(inside, newton, (low + high) / 2)
            # Newton's step squares the error, so a small gap before it leaves a negligible one.
            close = inside & (np.abs(gap) < 1e-4 * min(q, 1 - q))
            if np.all(close | (high - low <= 1e-12 * np.abs(y))):
                break
        return y


@dataclass(frozen=True, eq=False)
class Points(Predictive):
    """Components that are each one value."""

    values: np.ndarray

    def mean(self) -> np.ndarray:
        return self.values

    def variance(self) -> np.ndarray:
        return np.zeros(1)

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return self.values <= x


class Empirical(Mixture):
    """For each row, the distribution of some draws."""

    @classmethod
    def of(cls, draws: np.ndarray) -> Empirical:
        """From (rows, draws)."""
        return cls(Points(draws))

    def interval(self, level: float) -> np.ndarray:
        return np.quantile(self.components.mean(), [(1 - level) / 2, (1 + level) / 2], axis=1)


def normal_or_t(loc: np.ndarray, scale: np.ndarray, df: float = np.inf) -> LocationScale:
    """Student's t, which is normal where df is infinite."""
    if np.isfinite(df):
        return LocationScale(StudentT(), loc, scale, {"df": df})
    return LocationScale(NormalNoise(), loc, scale, {})
