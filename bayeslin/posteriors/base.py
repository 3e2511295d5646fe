"""What a method returns. A subclass supplies what it has, and the rest says where to find it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.errors import UnsupportedError
from bayeslin.model.base import Model
from bayeslin.model.namespace import Values
from bayeslin.posteriors.mixture import Mixture

Parts = Iterator[tuple[slice | np.ndarray, Mixture]]  # some of the rows, and their distribution


@dataclass(frozen=True, eq=False)
class Chains:
    """Draws in the user's units, and the sampler's statistics, each (chain, draw, ...)."""

    values: Values
    stats: Values

    @property
    def shape(self) -> tuple[int, int]:
        """The number of chains, and of draws in each."""
        return next(iter(self.values.values())).shape[:2]

    @property
    def count(self) -> int:
        return self.shape[0] * self.shape[1]


class Intervals(NamedTuple):
    """Central intervals of a parameter's elements, and the probability that each is above 0."""

    lower: np.ndarray
    upper: np.ndarray
    positive: np.ndarray


@dataclass(frozen=True, eq=False)
class Posterior:
    """The base of every result."""

    has_spread: ClassVar[bool] = True
    has_draws: ClassVar[bool] = False

    model: Model
    # What only some methods find: log_evidence, penalty, l1_ratio, history, kernel.
    extras: dict[str, Any] = field(default_factory=dict, kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def estimates(self) -> Values:
        """The posterior mean or point estimate of every parameter, fixed ones included."""
        raise NotImplementedError

    def mean(self, rows: Rows) -> np.ndarray:
        """The mean of y at these rows."""
        return self.estimates["intercept"] + rows.X @ self.estimates["coef"]

    @property
    def sds(self) -> Values:
        """The posterior sd or standard error, for the parameters that have one."""
        raise self.lacks("standard deviations")

    @property
    def cov(self) -> np.ndarray:
        raise self.lacks("covariance")

    def intervals(self, level: float) -> dict[str, Intervals]:
        raise self.lacks("intervals")

    def predictive(self, rows: Rows, noise: bool) -> Parts:
        """The distribution of y at each row, or of its mean, in parts that fit in memory."""
        raise self.lacks("predictive distribution")

    @property
    def chains(self) -> Chains:
        raise self.lacks("draws")

    def sample(self, rows: Rows, noise: bool, rng: np.random.Generator) -> np.ndarray:
        """Joint predictive draws, (draws, rows)."""
        raise self.lacks("draws")

    def log_likelihood(self, rows: Rows) -> np.ndarray:
        """The log density of one copy of each training row at each draw, (draws, rows)."""
        raise self.lacks("draws")

    def total_log_likelihood(self) -> np.ndarray:
        """The log density of all the training rows together, at each draw."""
        raise self.lacks("draws")

    def lacks(self, what: str) -> UnsupportedError:
        return UnsupportedError(
            f"This fit has no {what}. For the whole posterior, fit again with method='nuts'."
        )


class Smoothed(NamedTuple):
    """For each training row. An error is `y - fitted`, scaled to the noise of a row of weight 1."""

    fitted: np.ndarray
    errors: np.ndarray
    leverage: np.ndarray


class Collapsed(Posterior):
    """A posterior whose regression function is integrated out, given the other parameters.

    Its `log_likelihood` is that of each row given all the others, and it needs no draws for that.
    """

    def smoothed(self) -> Smoothed:
        """The training rows as the function fits them, at the other parameters' estimates."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Point(Posterior):
    """One value for each parameter, and no spread."""

    has_spread: ClassVar[bool] = False

    values: Values

    @property
    def estimates(self) -> Values:
        return self.values
