"""An estimate with classical standard errors and t intervals."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from bayeslin.data.rows import Rows, blocks
from bayeslin.model.namespace import Values
from bayeslin.posteriors.base import Intervals, Parts, Point
from bayeslin.posteriors.mixture import Mixture, normal_or_t


@dataclass(frozen=True, eq=False)
class Classical(Point):
    """`cov = root @ root.T`, and the fitted value at `centre` has its own error `level_sd`.

    Measuring from the centre keeps the digits of a prediction far from the origin.
    """

    has_spread: ClassVar[bool] = True

    root: np.ndarray
    centre: np.ndarray
    level_sd: float
    noise_sd: float
    dof: float  # infinite where sigma is known

    @cached_property
    def sds(self) -> Values:
        intercept = np.hypot(self.level_sd, np.linalg.norm(self.centre @ self.root))
        return {"intercept": intercept, "coef": np.linalg.norm(self.root, axis=1)}

    @property
    def cov(self) -> np.ndarray:
        return self.root @ self.root.T

    def _student(self, mean: np.ndarray, sd: np.ndarray) -> Mixture:
        return Mixture(normal_or_t(np.reshape(mean, (-1, 1)), np.reshape(sd, (-1, 1)), self.dof))

    def intervals(self, level: float) -> dict[str, Intervals]:
        return {
            name: intervals_of(self._student(self.values[name], sd), level)
            for name, sd in self.sds.items()
        }

    def predictive(self, rows: Rows, noise: bool) -> Parts:
        for part in blocks(*rows.X.shape):
            some = rows.take(part)
            variance = self.level_sd**2 + np.sum(
                ((np.asarray(some.X) - self.centre) @ self.root) ** 2, axis=1
            )
            variance += noise * self.noise_sd**2 / some.weights
            yield part, self._student(self.mean(some), np.sqrt(variance))


def intervals_of(marginals: Mixture, level: float) -> Intervals:
    """The intervals of a parameter, from a mixture with a row for each of its elements."""
    lower, upper = marginals.interval(level)
    positive = 1 - marginals.cdf(np.zeros(len(lower)))
    return Intervals(lower, upper, np.where(lower == upper, lower > 0, positive))
