"""The log density of each row given all the others, with no draws-by-rows array."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from bayeslin.checks.importance import FEWEST_DRAWS, affordable, count_of, enough, psis, thinned
from bayeslin.checks.residuals import PINNED
from bayeslin.data.rows import Rows, blocks
from bayeslin.errors import InputError
from bayeslin.model.likelihoods import NormalNoise
from bayeslin.results.conjugate import Conjugate
from bayeslin.results.fit import Fit

MOST_SMOOTHED = 2_000  # rows: beyond them, only the influential ones get every draw
SCREENING_DRAWS = 256
INFLUENTIAL = 0.25  # the variance of a row's log density, from which its weights need smoothing
ALWAYS_SMOOTHED = 200  # the most influential rows, whose k is found in any case

Densities = Callable[[Rows], tuple[np.ndarray, np.ndarray]]


class HeldOut(NamedTuple):
    """For one copy of each row: its log density out of sample and in it, and its Pareto k."""

    elpd: np.ndarray
    lpd: np.ndarray
    k: np.ndarray
    draws: int
    notes: list[str]


def held_out(fit: Fit) -> HeldOut:
    rows, posterior = fit.model.design.rows, fit.posterior
    if fit.model.kind == "gp":
        return _of_process(fit, rows)
    draws = enough(count_of(posterior))
    if fit.sigma == 0:
        raise InputError(
            "The model fits y exactly, so every row's density is infinite. Give sigma= to compare."
        )
    found, notes = np.full((3, len(rows)), np.nan), []
    chosen, width = np.arange(len(rows)), rows.X.shape[1]
    if len(rows) > MOST_SMOOTHED:
        variance, few = np.empty(len(rows)), _densities(posterior, SCREENING_DRAWS)
        for part in blocks(len(rows), 8 * SCREENING_DRAWS + width):  # these stay in the cache
            some = rows.take(part)
            outside, inside = few(some)
            share = np.minimum(some.counts, 1)
            found[0, part] = -_log_mean(-share * outside)
            if np.any(share < 1):
                found[0, part] += _log_mean((1 - share) * outside)
            found[1, part], variance[part] = _log_mean(inside), outside.var(axis=0)
        variance[np.isnan(variance)] = np.inf
        bar = min(INFLUENTIAL, np.sort(variance)[-ALWAYS_SMOOTHED])
        chosen = np.flatnonzero(variance > bar)
        screened = found[:2].copy()
        notes.append(
            f"Every row is scored, from a subsample of {min(draws, SCREENING_DRAWS)} draws. The "
            f"{len(chosen):,} most influential also have a Pareto k, from all the draws."
        )
    every = _densities(posterior, draws)
    for part in blocks(len(chosen), draws + width):
        some = rows.take(chosen[part])
        found[:, chosen[part]] = _smoothed(*every(some), some.counts)
    if len(rows) > MOST_SMOOTHED:  # the errors of one set of draws cancel over the rows
        found[:2] = np.where(variance < INFLUENTIAL, screened, found[:2])
    return HeldOut(found[0], found[1], found[2], draws, notes)


def _log_mean(values: np.ndarray) -> np.ndarray:
    top = values.max(axis=0)
    return top + np.log(np.exp(values - top).mean(axis=0))


def _smoothed(outside: np.ndarray, inside: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A row whose density is NaN cannot be predicted from the others: its k is infinite."""
    lost = np.isnan(outside).any(axis=0)
    outside = np.where(lost, inside, outside)
    log_weights, k = psis(outside, counts)
    elpd = logsumexp(log_weights + outside, axis=0)
    return np.array([elpd, _log_mean(inside), np.where(lost, np.inf, k)])


def _densities(posterior: Any, most: int) -> Densities:
    """At each draw, the log densities to reweight and those in sample, each (draws, rows)."""
    few = thinned(posterior, most)
    if isinstance(posterior, Conjugate):
        return _integrated(posterior, few.flat["sigma"], few.flat.get("tau", 1.0))
    return lambda rows: (few.log_likelihood(rows),) * 2


def _integrated(posterior: Conjugate, sigma: np.ndarray, tau: Any) -> Densities:
    """Given sigma and tau, ridge regression leaves a row out in closed form.

    Only those two are then reweighted, which stays reliable with more columns than rows.
    """
    mean, variance, _ = posterior._given(sigma, tau)
    relative, log_sigma = variance / sigma[:, None] ** 2, np.log(sigma)[:, None]

    def densities(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        at, root = posterior._at(np.asarray(rows.X)), np.sqrt(rows.weights)
        z = (rows.y - at.base - mean @ at.along.T) * root / sigma[:, None]
        leverage = (relative @ at.along.T**2 + at.unshrunk) * rows.weights
        left = 1 - np.minimum(rows.counts, 1) * leverage
        left[:, left.max(axis=0) < PINNED] = np.nan
        left = np.maximum(left, 1e-14)

        def density(z: np.ndarray, spread: np.ndarray) -> np.ndarray:
            found = NormalNoise().log_density(z / np.sqrt(spread))
            return found - np.log(spread) / 2 - log_sigma + np.log(root)

        return density(z / left, 1 + leverage / left), density(z, 1 + leverage)

    return densities


def _of_process(fit: Fit, rows: Rows) -> HeldOut:
    """The function is integrated out exactly, and any draws of the rest are reweighted."""
    posterior, notes = fit.posterior, []
    if posterior.has_draws:
        enough(count_of(posterior))
        posterior = affordable(posterior)
        if posterior is not fit.posterior:
            notes.append(f"It uses a subsample of {count_of(posterior):,} of the draws.")
    elif not fit.model.is_conjugate:
        notes.append(
            "The kernel and sigma were tuned on all the rows and are held there, which flatters "
            "the fit a little. method='nuts' allows for that."
        )
    outside, lpd = posterior.log_likelihood(rows), np.empty(len(rows))
    log_weights, k = psis(outside, rows.counts)
    few = thinned(posterior, FEWEST_DRAWS) if posterior.has_draws else posterior
    for part, mixture in few.predictive(rows, True):
        lpd[part] = mixture.log_density(rows.y[part])
    return HeldOut(logsumexp(log_weights + outside, axis=0), lpd, k, len(outside), notes)
