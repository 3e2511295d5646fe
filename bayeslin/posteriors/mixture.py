"""The predictive distribution of some rows. Under every method it is a mixture."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.model.likelihoods import Likelihood
from bayeslin.model.namespace import special


@dataclass(frozen=True, eq=False)
class Mixture:
    """For each row, a mixture of `loc + scale * z`, where z follows `family`.

    `loc` and `scale` broadcast to (rows, components). A component is a posterior draw or a
    quadrature node. `values` are the family's hyperparameters and `mass` the components'
    probabilities (equal if left out), each (components,). Without a family, the components
    are points.
    """

    loc: np.ndarray
    scale: Any = 0.0
    family: Likelihood | None = None
    values: dict[str, Any] = field(default_factory=dict)
    mass: np.ndarray | None = None

    def _average(self, terms: np.ndarray) -> np.ndarray:
        if self.mass is None or terms.shape[1] == 1:
            return terms.mean(axis=1)
        return terms @ self.mass

    @cached_property
    def mean(self) -> np.ndarray:
        return self._average(self.loc)

    @cached_property
    def sd(self) -> np.ndarray:
        variance = (self.loc - self.mean[:, None]) ** 2
        if self.family is not None:
            ratio = np.where(self.scale > 0, self.family.variance(**self.values), 0.0)
            variance = variance + self.scale**2 * ratio
        return np.sqrt(self._average(variance))

    @cached_property
    def _width(self) -> np.ndarray:
        """The scale, kept above zero so that an exact fit gives limits and not NaN."""
        return np.maximum(self.scale, 1e-100 * (1 + np.abs(self.mean[:, None])))

    def cdf(self, y: np.ndarray) -> np.ndarray:
        if self.family is None:
            return self._average(self.loc <= y[:, None])
        return self._average(self.family.cdf((y[:, None] - self.loc) / self._width, **self.values))

    def log_density(self, y: np.ndarray) -> np.ndarray:
        assert self.family is not None
        z = (y[:, None] - self.loc) / self._width
        logs = self.family.log_density(z, **self.values) - np.log(self._width)
        top = logs.max(axis=1)
        return top + np.log(self._average(np.exp(logs - top[:, None])))

    def interval(self, level: float) -> np.ndarray:
        """The central interval of each row, as (2, rows)."""
        tails = [(1 - level) / 2, (1 + level) / 2]
        if self.family is None:
            return np.quantile(self.loc, tails, axis=1)
        return np.array([self.quantile(q) for q in tails])

    def quantile(self, q: float) -> np.ndarray:
        """Solve `cdf(y) = q` by Newton's method, inside the range of the components' quantiles."""
        assert self.family is not None
        each = self.loc + self.scale * self.family.quantile(q, **self.values)
        if each.shape[1] == 1:
            return each[:, 0]
        low, high = each.min(axis=1), each.max(axis=1)
        typical = self._average(each) - self.mean
        spread = np.sqrt(self._average((self.loc - self.mean[:, None]) ** 2))
        reach = np.hypot(typical, special(np).ndtri(q) * spread)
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
