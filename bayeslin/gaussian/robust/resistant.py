"""A fit of high breakdown: the one that most rows agree on, wherever the others lie.

As in least trimmed squares (Rousseeuw and Van Driessen 2006), a few starts are each refitted to
the half of the rows that they suit best, and the closest of these fits takes back every row that
is not far from it. Here the starts are deterministic and the fits are ridge regressions. Many
columns can follow a row to wherever it lies, so a row is judged by how well the others predict it.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import lgamma
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.repeats import distinct_rows
from bayeslin.data.rows import Rows
from bayeslin.data.scaling import weighted_median
from bayeslin.gaussian.priors import priors_of
from bayeslin.gaussian.robust.weighted import WeightedFit, deviation, rounding
from bayeslin.gaussian.system import system_of
from bayeslin.model.distributions import standard as dist
from bayeslin.model.families.normal import NormalNoise
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.base import LinearPrior
from bayeslin.model.priors.elastic_net import Normal

FAR = 3.0  # in sds of the held-out residuals
HALVING_STEPS = 3
MAX_STEPS = 10
SEARCHED_ROWS = 500  # and five more for each column
LEFT_OUT = 1e-18  # a weight of 0 could leave a rare level with no rows
TINY = 1e-300


class Resistant(NamedTuple):
    """The fit, the rows that it leaves out as `far`, and the noise's sd in the others."""

    fit: WeightedFit
    far: np.ndarray
    sigma: float

    @property
    def first_sigma(self) -> float:
        """A sigma to start iterating from. If most rows lie on a plane, it is the others' error."""
        floor = rounding(self.fit.rows)
        return max(self.sigma if self.sigma > floor else np.abs(self.fit.residuals).mean(), floor)

    @property
    def is_wide(self) -> bool:
        """Whether the columns are enough to pass through all the rows that are not far."""
        system, far = self.fit.marginal.system, self.fit.rows.counts @ self.far
        return bool(np.count_nonzero(system.spectrum.values) >= system.dof - far)


# Settling a model and fitting it need the same resistant fit, unless more columns have become free.
_found: WeakKeyDictionary[Design, tuple[list[int], Resistant]] = WeakKeyDictionary()


def resistant_fit(model: LinearModel) -> Resistant:
    """Whatever the model's prior is, the columns that it shrinks get a ridge of learned tau."""
    design, free = model.design, priors_of(model).free.tolist()
    if design not in _found or _found[design][0] != free:
        _found[design] = free, _search(model)
    return _found[design][1]


def _search(model: LinearModel) -> Resistant:
    ridge = _sharing_counts(as_ridge(model))
    rows = ridge.design.rows
    # On large data the search reads only some rows, which are spread evenly over the ranks of y.
    step = max(len(rows) // (SEARCHED_ROWS + 5 * rows.X.shape[1]), 1)
    some = np.argsort(rows.y)[step // 2 :: step]
    sample = _of_rows(ridge, some)
    best = min((_best_half(sample, distances) for distances in _starts(sample)), key=_spread)
    weights = np.zeros(len(rows))  # a row that was not searched had no say in the fit
    weights[some] = best.weights
    now = Resistant(replace(best, rows=rows, weights=weights), weights < 1, _spread(best))
    for _ in range(MAX_STEPS):
        before, now = now, _grown(ridge, now)
        if abs(now.sigma - before.sigma) <= 0.01 * now.sigma:
            break
    plain = WeightedFit.of(ridge, np.ones(len(rows)))
    if _stand_out(now, plain):
        return now
    return Resistant(plain, np.zeros(len(rows), dtype=bool), plain.sigma)


def _sharing_counts(model: LinearModel) -> LinearModel:
    """Let the copies of a row count as one, or each would vouch for the others.

    If most rows are copies, the data are discrete, and their counts are what says who agrees.
    """
    rows = model.design.rows
    distinct = distinct_rows(rows, model.scaling.scale)
    if distinct.totals.max() <= 1 or 2 * len(distinct.first) < model.n:
        return model
    shared = replace(rows, counts=rows.counts / np.maximum(distinct.totals, 1)[distinct.which])
    return replace(model, design=Design(model.design.encoder, shared), n=shared.counts.sum())


def _stand_out(now: Resistant, plain: WeightedFit) -> bool:
    """Whether leaving out the far rows shrinks the RSS by more than any choice would by chance.

    Under normal noise, the share of the RSS that remains has a beta distribution. The test is
    Chernoff's bound on its tail, times the number of ways to choose the rows (Bonferroni).
    """
    counts, whole = plain.rows.counts, plain.marginal
    far, n, dof = counts @ now.far, counts.sum(), whole.system.dof
    if not 0 < far < dof or whole.collapses:
        return False
    expected, ratio = 1 - far / dof, now.fit.sigma / whole.residual_sd(now.fit.tau)
    share = np.clip(expected * ratio**2, TINY, expected)
    tail = ((dof - far) * np.log(share / expected) + far * np.log((1 - share) / (1 - expected))) / 2
    # Both sums are taken at one tau, which suits all the rows less well than their own tau does.
    tail += whole.log_evidence(plain.tau) - whole.log_evidence(now.fit.tau)
    # There are fewer ways if the rows are also among the furthest out in X, or if n is so large
    # that few sets of rows lie beyond any one slab around a plane.
    furthest = counts @ (plain.leverage >= plain.leverage[now.far].min())
    slabs = (len(whole.spectrum.values) + n - dof + 2) * np.log(n)
    choices = min(_log_choices(n, far), np.log(n) + _log_choices(furthest, far), slabs)
    return bool(tail + choices < np.log(0.05))


def _log_choices(total: float, chosen: float) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)


def _grown(model: LinearModel, now: Resistant) -> Resistant:
    """Take back the rows that are near the fit, and leave out those that are far."""
    rows = model.design.rows
    # Where few rows are left to tell the noise's sd, a row must lie further to stand out.
    dof = rows.counts @ ((1 - now.fit.leverage) * ~now.far)
    limit = max(FAR * now.sigma * (1 + 4 / max(dof, 1)), rounding(rows))
    fit = WeightedFit.of(model, _discounts(now.fit, limit, now.sigma))
    z = np.abs(_held_out(fit))
    far = z > max(limit, z.min())
    return Resistant(fit, far, float(np.average(z**2, weights=_informative(fit) * ~far) ** 0.5))


def as_ridge(model: LinearModel) -> LinearModel:
    """The model of the same rows and free columns, with normal noise and a plain ridge prior."""
    design, term = model.design, model.coefficients
    prior: LinearPrior = model.prior
    if not prior.is_flat:
        prior = Normal(free=prior.flat_columns(design.encoder).tolist())
    # Only where no rows are left to learn sigma from is the model's own sigma needed.
    sigma = None if system_of(model).dof > 0 else model.hypers["sigma"]
    intercept = dist.Flat() if model.intercept.is_present else 0.0
    ridge = LinearModel.build(design, prior, NormalNoise(), intercept, sigma, True)
    # The default prior is a ridge already, and keeps the columns that it has widened.
    return (
        replace(ridge, coefficients=term, sigma_guess=model.sigma_guess)
        if len(term.wide)
        else ridge
    )


def _starts(model: LinearModel) -> Iterator[np.ndarray]:
    """Several measures of how outlying each row is. Outliers seldom hide from all of them."""
    rows = model.design.rows
    plain = WeightedFit.of(model, np.ones(len(rows)))

    def offsets(values: np.ndarray) -> np.ndarray:
        return np.abs(values - weighted_median(values, rows.counts))

    yield offsets(rows.y)
    yield np.abs(_held_out(plain))
    # How far out a row is in any one column. Indicators have no spread, and are left out.
    spread = weighted_median(offsets(rows.X), rows.counts)
    yield np.max(offsets(rows.X)[:, spread > 0] / spread[spread > 0], axis=1, initial=0)
    yield offsets(_most_skewed(rows))


def _most_skewed(rows: Rows) -> np.ndarray:
    """The rows along the direction in which [X, y] is most skewed, by power iteration.

    A cluster that breaks only the columns' correlations stands out there, and in no one column.
    """
    table, root = np.column_stack([rows.X, rows.y]), np.sqrt(rows.counts)[:, None]
    table = root * (table - np.average(table, axis=0, weights=rows.counts))
    U, values, _ = np.linalg.svd(table / (np.abs(table).max(axis=0) + TINY), full_matrices=False)
    white = U[:, values > 1e-10 * values[0]] / root
    along = np.linalg.norm(white, axis=1)
    for _ in range(MAX_STEPS):
        along = white @ (rows.counts * along**2 @ white)
        along /= np.abs(along).max() + TINY
    return along


def _best_half(model: LinearModel, distances: np.ndarray) -> WeightedFit:
    """Fit the half of the rows with the least distances, and then the half that suits each fit."""
    # It is half of the rows that remain once each unshrunk column has taken one.
    rows, share = model.design.rows, 1 - max(system_of(model).dof, 0) / model.n / 2
    quantile = partial(np.quantile, q=share, weights=rows.counts, method="inverted_cdf")
    near = distances <= quantile(distances)
    # Tau is learned once, since rows that are chosen for fitting well would drive it ever higher.
    tau = WeightedFit.of(_of_rows(model, np.flatnonzero(near)), np.ones(near.sum())).tau
    fit = WeightedFit.of(model, np.where(near, 1.0, LEFT_OUT), tau=tau)
    for _ in range(HALVING_STEPS):
        limit = quantile(np.abs(_held_out(fit)))
        fit = WeightedFit.of(model, _discounts(fit, limit, limit / FAR), tau=tau)
    return fit


def _of_rows(model: LinearModel, positions: np.ndarray) -> LinearModel:
    rows = model.design.rows.take(positions)
    return replace(model, design=Design(model.design.encoder, rows), n=float(rows.counts.sum()))


def _discounts(fit: WeightedFit, limit: float, size: float) -> np.ndarray:
    """Weights that leave each row beyond the limit with a held-out error of only this size."""
    floor = rounding(fit.rows)
    errors = np.maximum(np.abs(fit.residuals) / (1 - fit.leverage), floor)
    is_far = np.abs(_held_out(fit)) > max(limit, floor)
    return np.where(is_far, (max(size, floor) / errors) ** 2, 1.0)


def _held_out(fit: WeightedFit) -> np.ndarray:
    """Each row's error under the fit of the other rows, scaled to have the sd of the noise."""
    kept = 1 - fit.leverage
    return fit.residuals / np.sqrt(kept * (kept + fit.variances))


def _informative(fit: WeightedFit) -> np.ndarray:
    """The counts, but nearly 0 for a row that the others say nothing of, such as a lone level."""
    return fit.rows.counts * np.where(fit.variances < 1e9 * (1 - fit.leverage), 1.0, LEFT_OUT)


def _spread(fit: WeightedFit) -> float:
    return deviation(_held_out(fit), _informative(fit))
