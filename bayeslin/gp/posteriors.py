"""Predictions of a Gaussian process, at one setting of its hyperparameters or over draws."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from bayeslin.data.rows import Rows, blocks
from bayeslin.errors import InputError
from bayeslin.gp.blas_threads import threads_for
from bayeslin.gp.exact import Projection, covariance, normal_draws
from bayeslin.gp.kernels.standard import Linear
from bayeslin.gp.model import GPModel
from bayeslin.gp.observations import LOG_2PI, distinct
from bayeslin.gp.sparse import Sparse, condition
from bayeslin.model.namespace import Values
from bayeslin.posteriors.base import Collapsed, Intervals, Parts, Smoothed
from bayeslin.posteriors.classical import intervals_of
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.mixture import Mixture, normal_or_t

POINT_DRAWS = 1000
COMPONENTS = 256  # the draws of the hyperparameters that a prediction averages over
MAX_JOINT = 10_000  # distinct rows in a joint sample: their covariance takes 800 MB


class GPHistory(NamedTuple):
    """Each iteration of the search on all the rows, the start included.

    `objective` is minus the log of what is maximized, and `values` has each learned
    hyperparameter by name, as (iterations, ...).
    """

    objective: np.ndarray
    values: Values


class Curve:
    """The posterior of `intercept + f`, given a value for every hyperparameter."""

    def __init__(self, model: GPModel, values: Values) -> None:
        self.model, self.sigma = model, float(values["sigma"])
        self.kernel = model.kernel.at(values)
        try:
            with threads_for(model.data):
                self.solved = condition(model.data, self.kernel, self.sigma)
        except np.linalg.LinAlgError:
            raise InputError(
                f"The covariance of {self.kernel} overflows or is singular on these rows. "
                "Leave its parameters out to have them learned, or rescale X and y."
            ) from None

    def _project(self, X: np.ndarray) -> Projection:
        with threads_for(self.model.data):
            return self.solved.project(covariance(self.kernel, X, self.solved.support).T)

    def marginals(self, X: np.ndarray) -> np.ndarray:
        """The mean and the variance at these rows, as (2, rows)."""
        X, found = X - self.model.origin, np.empty((2, len(X)))
        for part in blocks(len(X), min(len(self.solved.support), 2000)) if len(X) else ():
            prior = self.kernel.linearize(X[part], None)[0]
            found[:, part] = self._moments(prior, self._project(X[part]))
        return found

    def _moments(self, prior: np.ndarray | float, projected: Projection) -> np.ndarray:
        return np.array([self.model.offset + projected.mean, projected.variance(prior)])

    def intercept(self) -> tuple[float, float]:
        """Its mean and sd. Where x was shifted, the linear terms carry it back to x = 0."""
        zero, support = -self.model.origin[None], self.solved.support
        cross, prior = np.zeros((len(support), 1)), 0.0
        for term in self.kernel.terms():
            if isinstance(term, Linear):
                cross += term.linearize(support, zero)[0]
                prior += term.linearize(zero, None)[0]
        mean, variance = self._moments(prior, self.solved.project(cross))[:, 0]
        return float(mean), float(np.sqrt(variance))

    def sample(self, rows: Rows, noise: bool, draws: int, rng: np.random.Generator) -> np.ndarray:
        if not len(rows):
            return np.empty((draws, 0))
        X, where = distinct(self.model.shifted(rows))
        if len(X) > MAX_JOINT:
            raise InputError(
                f"A joint sample of a Gaussian process takes at most {MAX_JOINT:,} distinct rows, "
                f"but got {len(X):,}. Use predict, or sample fewer rows at a time."
            )
        mean, explained, added = self._project(X)
        cov = covariance(self.kernel, X, X).T
        cov = blas.dsyrk(-1.0, explained, beta=1.0, c=cov, trans=True, lower=True, overwrite_c=True)
        f = normal_draws(cov, draws, rng) + rng.standard_normal((draws, len(added))) @ added
        y = (self.model.offset + mean + f)[:, where]
        if noise:
            y += self.sigma / np.sqrt(rows.weights) * rng.standard_normal(y.shape)
        return y

    def smoothed(self) -> Smoothed:
        model, rows, data = self.model, self.model.design.rows, self.model.data
        where = _observations(model, rows)
        alpha, precision, missed = (part[where] for part in self.solved.leave_one_out())
        noise, share = self.solved.noise[where], rows.weights / data.weights[where]
        fitted = model.offset + data.y[where] - noise * alpha
        leverage = np.clip(share * (1 - noise * precision), 0, 1)
        weights = rows.weights / (1 + (1 - leverage) * missed * share / noise)
        # Where jitter is most of the noise, the residuals are only rounding error.
        is_exact = np.all(noise * data.weights[where] > 2 * self.sigma**2) or not model.y_varies
        return Smoothed(fitted, (rows.y - fitted) * np.sqrt(weights) * (not is_exact), leverage)

    def leave_one_out(self, rows: Rows, where: np.ndarray) -> np.ndarray:
        """The log density of one copy of each row, given all the others.

        Row i went into the observation `where[i]`. Rasmussen and Williams (2006), 5.4.2, is
        extended here to take out only part of an observation.
        """
        data, noise = self.model.data, self.solved.noise[where]
        with threads_for(data):
            alpha, precision, missed = (part[where] for part in self.solved.leave_one_out())
        own = noise * data.weights[where] / rows.weights
        removed = own / np.minimum(rows.counts, 1)
        kept = np.maximum(1 - noise / removed + noise / removed * noise * precision, 1e-100)
        residual = (rows.y - self.model.offset - data.y[where] + noise * alpha) / kept
        variance = np.maximum(noise * (1 - noise * precision), 0) / kept + missed + own
        return -(residual**2 / variance + np.log(variance) + LOG_2PI) / 2


def _mixture(curves: Iterable[Curve], X: np.ndarray, weights: np.ndarray, noise: bool) -> Mixture:
    means, variances = [], []
    for curve in curves:
        mean, variance = curve.marginals(X)
        means.append(mean)
        variances.append(variance + noise * curve.sigma**2 / weights)
    return Mixture(normal_or_t(np.column_stack(means), np.sqrt(np.column_stack(variances))))


def _observations(model: GPModel, rows: Rows) -> np.ndarray:
    """The position in `model.data` of each of these training rows."""
    return distinct(np.vstack([model.data.X, model.shifted(rows)]))[1][len(model.data.y) :]


@dataclass(frozen=True, eq=False)
class GPPoint(Collapsed):
    """The function and the intercept, given one value for each hyperparameter."""

    model: GPModel
    values: Values
    intercept_sd: float

    @cached_property
    def _curve(self) -> Curve:
        return Curve(self.model, self.values)

    def __getstate__(self) -> dict[str, object]:
        """The factorization is large, and is made again when it is needed."""
        return {name: value for name, value in vars(self).items() if name != "_curve"}

    @classmethod
    def at(cls, model: GPModel, values: Values, notes: tuple[str, ...] = ()) -> GPPoint:
        curve = Curve(model, values)
        intercept, sd = curve.intercept()
        extras = {"kernel": curve.kernel, "log_evidence": curve.solved.log_evidence}
        notes = (*notes, *numerical_notes(curve))
        point = cls(model, {"intercept": intercept} | values, sd, extras=extras, notes=notes)
        vars(point)["_curve"] = curve
        return point

    @property
    def estimates(self) -> Values:
        return self.values

    @property
    def sds(self) -> Values:
        return {"intercept": self.intercept_sd}

    def intervals(self, level: float) -> dict[str, Intervals]:
        mean, sd = np.full((1, 1), self.values["intercept"]), np.full((1, 1), self.intercept_sd)
        return {"intercept": intervals_of(Mixture(normal_or_t(mean, sd)), level)}

    def mean(self, rows: Rows) -> np.ndarray:
        return self._curve.marginals(np.asarray(rows.X))[0]

    def predictive(self, rows: Rows, noise: bool) -> Parts:
        for part in blocks(*rows.X.shape):
            yield part, _mixture([self._curve], rows.X[part], rows.weights[part], noise)

    def sample(self, rows: Rows, noise: bool, rng: np.random.Generator) -> np.ndarray:
        return self._curve.sample(rows, noise, POINT_DRAWS, rng)

    def log_likelihood(self, rows: Rows) -> np.ndarray:
        return self._curve.leave_one_out(rows, _observations(self.model, rows))[None]

    def smoothed(self) -> Smoothed:
        return self._curve.smoothed()


def numerical_notes(curve: Curve) -> list[str]:
    """Say so where jitter or too few inducing points have changed the answer."""
    solved, data, notes = curve.solved, curve.model.data, []
    if np.any(solved.noise > 1.001 * curve.sigma**2 / data.weights):
        floor = np.sqrt(data.noise(0.0, solved.variances).max())
        notes.append(
            f"The noise is close to rounding error, so jitter with an sd of up to {floor:.2g} "
            "stands in for it."
        )
    if isinstance(solved, Sparse):
        share = np.mean(solved.missed * data.weights) / np.mean(solved.noise * data.weights)
        more = " More of them would sharpen the fit." * bool(share > 0.1)
        notes.append(
            f"The inducing points miss variance equal to {max(share, 0):.1%} of the noise's.{more}"
        )
    return notes


@dataclass(frozen=True, eq=False)
class GPDraws(Draws, Collapsed):
    """The function, averaged over draws of the hyperparameters."""

    model: GPModel

    def _curves(self, which: Iterable[int]) -> Iterator[Curve]:
        return (Curve(self.model, {name: v[i] for name, v in self.flat.items()}) for i in which)

    def _groups(self, most: int) -> list[np.ndarray]:
        """The draws in runs, each of which its first draw stands for."""
        draws = self.chains.count
        return np.array_split(np.arange(draws), min(most, draws))

    def mean(self, rows: Rows) -> np.ndarray:
        return np.concatenate([mixture.mean for _, mixture in self.predictive(rows, noise=False)])

    def predictive(self, rows: Rows, noise: bool) -> Parts:
        for part in blocks(len(rows), COMPONENTS):
            curves = self._curves(group[0] for group in self._groups(COMPONENTS))
            yield part, _mixture(curves, rows.X[part], rows.weights[part], noise)

    def sample(self, rows: Rows, noise: bool, rng: np.random.Generator) -> np.ndarray:
        groups = self._groups(COMPONENTS if len(rows) <= 1000 else COMPONENTS // 8)
        found = np.empty((self.chains.count, len(rows)))
        for group, curve in zip(groups, self._curves(g[0] for g in groups), strict=True):
            found[group] = curve.sample(rows, noise, len(group), rng)
        return found

    def log_likelihood(self, rows: Rows) -> np.ndarray:
        where = _observations(self.model, rows)
        curves = self._curves(range(self.chains.count))
        return np.array([curve.leave_one_out(rows, where) for curve in curves])

    def total_log_likelihood(self) -> np.ndarray:
        curves = self._curves(range(self.chains.count))
        return np.array([curve.solved.log_evidence for curve in curves])

    def smoothed(self) -> Smoothed:
        return Curve(self.model, self.estimates).smoothed()
