"""The rows as a Gaussian process sees them: one observation at each distinct x."""

from typing import NamedTuple

import numpy as np

from bayeslin.data.rows import Rows, blocks
from bayeslin.errors import UnsupportedError
from bayeslin.model.hyperparameters import Hyper, is_fixed
from bayeslin.model.namespace import Array, namespace

LOG_2PI = float(np.log(2 * np.pi))
JITTER = 1e-11  # the least noise variance at a point, as a share of the kernel's variance there
CANDIDATES = 20_000  # the rows, at most, among which inducing points are placed


class ConstantMean(NamedTuple):
    """The constant mean `present * b`, with `b ~ Normal(mean, 1 / sqrt(precision))`.

    A precision of 0 is the flat prior. `constant` is the log of b's density at its mean.
    """

    present: float
    mean: float
    precision: float
    constant: float

    @classmethod
    def of(cls, intercept: Hyper, offset: float) -> ConstantMean:
        """The intercept's prior, for a y that is measured from `offset`."""
        if is_fixed(intercept):
            return cls(0.0, 0.0, 1.0, -LOG_2PI / 2)  # an idle standard normal
        if not intercept.is_proper:
            return cls(1.0, 0.0, 0.0, 0.0)
        if (normal := intercept.as_normal()) is None:
            raise UnsupportedError(
                "A Gaussian process integrates its intercept out, so that prior must be normal, "
                f"but got {intercept}. Give Normal(loc, scale), True or False."
            )
        loc, scale = normal
        return cls(1.0, loc - offset, scale**-2, -np.log(scale) - LOG_2PI / 2)


class Observed(NamedTuple):
    """Rows that share an x are merged into their weighted mean, which loses nothing.

    What the rows say beyond those means concerns only sigma, and `repeats`, `scatter` and
    `log_weights` keep it.
    """

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray  # the sum of weight * count
    repeats: np.ndarray  # the sum of the counts, less 1
    scatter: np.ndarray  # the weighted sum of squares about y
    log_weights: np.ndarray  # the sum of count * log(weight), less the log of `weights`
    level: ConstantMean
    inducing: np.ndarray | None
    reference: float  # the jitter takes the kernel's variance to be at least this

    @property
    def support(self) -> np.ndarray:
        """The points among which the kernel's matrix is factored."""
        return self.X if self.inducing is None else self.inducing

    def take(self, which: np.ndarray) -> Observed:
        by_row = set(self._fields) - {"level", "inducing", "reference"}
        return self._replace(**{name: getattr(self, name)[which] for name in by_row})

    def within(self, sigma: Array) -> Array:
        """The log density of the rows, given the means at each x."""
        spread = self.repeats.sum() * (LOG_2PI + 2 * namespace(sigma).log(sigma))
        return (self.log_weights.sum() - spread - self.scatter.sum() / sigma**2) / 2

    @property
    def jitter(self) -> float:
        """Rounding error grows with the rows, and past 1,000 so does the jitter, up to 1e-6."""
        return min(JITTER * max(len(self.y) / 1000, 1), 1e-6)

    def noise(self, sigma: Array, variances: Array) -> Array:
        """The noise variance of each y, kept smoothly above the jitter."""
        hypot = namespace(sigma, variances).hypot
        return hypot(sigma**2 / self.weights, self.jitter * hypot(variances, self.reference))

    def noise_pullback(
        self, sigma: float, variances: np.ndarray, slope: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """From the slope in `noise`, the slopes in log sigma (with `within`) and in `variances`."""
        noise, own = self.noise(sigma, variances), sigma**2 / self.weights
        within = self.scatter.sum() / sigma**2 - self.repeats.sum()
        jittered = self.jitter * variances / noise
        return 2 * np.sum(slope * own * (own / noise)) + within, slope * self.jitter * jittered


def distinct(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows in sorted order, and the position of each row among them.

    `np.unique(X, axis=0)` takes nearly twice as long.
    """
    order = np.lexsort(X.T[::-1])
    ordered = X[order]
    first = np.concatenate([[True], np.any(ordered[1:] != ordered[:-1], axis=1)])[: len(X)]
    where = np.empty(len(X), dtype=int)
    where[order] = np.cumsum(first) - 1
    return ordered[first], where


def merged(rows: Rows, origin: np.ndarray, offset: float, level: ConstantMean) -> Observed:
    """The rows, with x measured from `origin` and y from `offset`."""
    X, where = distinct(rows.X - origin)
    each, y = rows.weights * rows.counts, rows.y - offset
    weights = np.bincount(where, each)
    means = np.bincount(where, each * y) / weights
    return Observed(
        X,
        means,
        weights,
        np.bincount(where, rows.counts) - 1,
        np.bincount(where, each * (y - means[where]) ** 2),
        np.bincount(where, rows.counts * np.log(rows.weights)) - np.log(weights),
        level,
        inducing=None,
        reference=0.0,
    )


def spread_out(X: np.ndarray, unit: np.ndarray, count: int) -> np.ndarray:
    """Points that cover the rows: each farthest from those before, then a few k-means steps."""
    from scipy.spatial.distance import cdist

    if count >= len(X):
        return X
    some = np.random.default_rng(0).permutation(len(X))[: max(CANDIDATES, 4 * count)]
    Z = X[some] / unit
    chosen, gap = [0], np.full(len(Z), np.inf)
    while len(chosen) < count:
        gap = np.minimum(gap, cdist(Z[chosen[-1:]], Z, "sqeuclidean")[0])
        chosen.append(int(gap.argmax()))
    centres = Z[chosen]
    for _ in range(4):
        parts = [cdist(Z[part], centres, "sqeuclidean").argmin(1) for part in blocks(len(Z), count)]
        nearest, totals = np.concatenate(parts), centres.copy()
        np.add.at(totals, nearest, Z)
        centres = totals / (1 + np.bincount(nearest, minlength=count)[:, None])
    return centres * unit
