"""The log density of each row given all the others, with no draws-by-rows array."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayeslin.checks.importance import (
    MIN_DRAWS,
    affordable,
    good_k,
    log_sum,
    psis,
    require_draws,
)
from bayeslin.checks.inputs import is_exact, thinned
from bayeslin.checks.integrated import given_local_scales, has_local_scales
from bayeslin.data.rows import Rows, blocks
from bayeslin.errors import InputError
from bayeslin.posteriors.base import Collapsed, Posterior
from bayeslin.posteriors.draws import Draws
from bayeslin.results.fit import Fit

MAX_SMOOTHED = 2_000  # rows: beyond them, only the influential ones get every draw
SCREENING_DRAWS = 256
SCREENING_SCALES = 64  # as precise as those, where only sigma and tau are drawn
INFLUENTIAL = 0.25  # the variance of a row's log density, from which its weights need smoothing
ALWAYS_SMOOTHED = 200  # the most influential rows, whose k is found in any case
DOUBTFUL_K = 0.5  # beyond this, the weights have no variance
DOUBTFUL_GAP = 0.1  # between a row's log density in sample and out: about its leverage


class HeldOut(NamedTuple):
    """For one copy of each row: its log density out of sample and in it, and its Pareto k."""

    elpd: np.ndarray
    lpd: np.ndarray
    k: np.ndarray
    draws: int
    notes: list[str]


def held_out(fit: Fit) -> HeldOut:
    rows = fit.model.design.rows
    if isinstance(fit.posterior, Collapsed):
        return _of_collapsed(fit.posterior, rows)
    posterior = require_draws(fit.posterior)
    if is_exact(fit):
        raise InputError(
            "The model fits y exactly, so every row's density is infinite. Give sigma= to compare."
        )
    found = _smoothed(posterior, rows) if len(rows) <= MAX_SMOOTHED else _screened(posterior, rows)
    if not (np.any(found.k > good_k(found.draws)) and fit.is_mcmc and has_local_scales(fit.model)):
        return found
    again = np.flatnonzero((found.k > DOUBTFUL_K) | (found.lpd - found.elpd > DOUBTFUL_GAP))
    outside, inside = given_local_scales(posterior, rows.take(again))
    found.elpd[again], found.lpd[again], found.k[again] = _scores(
        outside, inside, rows.counts[again]
    )
    note = f"The coefficients are integrated out for {len(again):,} of the rows."
    return found._replace(draws=len(outside), notes=[*found.notes, note])


def _densities(posterior: Draws, most: int, rows: Rows) -> Iterator[tuple[np.ndarray, ...]]:
    """By blocks of rows: the log densities to reweight, those in sample, and the counts."""
    few = thinned(posterior, most)
    width = 8 * few.chains.count + rows.X.shape[1]  # so that a block stays in the cache
    for part in blocks(len(rows), width):
        some = rows.take(part)
        yield *posterior.leave_one_out(few, some), some.counts


def _scores(outside: np.ndarray, inside: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """elpd, lpd and k. A row that cannot be predicted from the others has an infinite k."""
    lost = np.isnan(outside).any(axis=0)
    outside = np.where(lost, inside, outside)
    log_weights, k = psis(outside, counts)
    lpd = log_sum(inside) - np.log(len(inside))
    return np.array([log_sum(log_weights + outside), lpd, np.where(lost, np.inf, k)])


def _smoothed(posterior: Draws, rows: Rows) -> HeldOut:
    draws = posterior.chains.count
    elpd, lpd, k = np.hstack([_scores(*part) for part in _densities(posterior, draws, rows)])
    return HeldOut(elpd, lpd, k, draws, [])


def _screened(posterior: Draws, rows: Rows) -> HeldOut:
    """Plain importance sampling from a few draws, and smoothing only where it is needed."""
    most = SCREENING_SCALES if posterior.integrates_coefficients else SCREENING_DRAWS
    parts, draws = [], min(posterior.chains.count, most)
    for outside, inside, counts in _densities(posterior, draws, rows):
        share = np.minimum(counts, 1)
        kept = log_sum((1 - share) * outside) if np.any(share < 1) else np.log(draws)
        parts.append([kept - log_sum(-share * outside), log_sum(inside), outside.var(axis=0)])
    elpd, total, variance = np.hstack(parts)
    lpd, k = total - np.log(draws), np.full(len(rows), np.nan)
    variance[np.isnan(variance)] = np.inf
    chosen = np.argsort(-variance)[: max(np.sum(variance >= INFLUENTIAL), ALWAYS_SMOOTHED)]
    better = _smoothed(posterior, rows.take(chosen))
    k[chosen] = better.k
    # The errors of one set of draws cancel over the rows, so few are replaced.
    large = variance[chosen] >= INFLUENTIAL
    elpd[chosen[large]], lpd[chosen[large]] = better.elpd[large], better.lpd[large]
    note = (
        f"Every row is scored, from a subsample of {draws} draws. The {len(chosen):,} most "
        "influential also have a Pareto k, from all the draws."
    )
    return HeldOut(elpd, lpd, k, better.draws, [note])


def _of_collapsed(posterior: Posterior, rows: Rows) -> HeldOut:
    """The function is integrated out exactly, and any draws of the rest are reweighted."""
    model, notes = posterior.model, []
    if posterior.has_draws:
        every = require_draws(posterior)
        posterior = affordable(every, model.work_per_draw)
        if posterior is not every:
            notes.append(f"It uses a subsample of {posterior.chains.count:,} of the draws.")
    elif model.hypers.keys() - model.fixed:
        notes.append(
            "The kernel and sigma were tuned on all the rows and are held there, which flatters "
            "the fit a little. method='nuts' allows for that."
        )
    outside, lpd = posterior.log_likelihood(rows), np.empty(len(rows))
    log_weights, k = psis(outside, rows.counts)
    few = thinned(posterior, MIN_DRAWS) if posterior.has_draws else posterior
    for part, mixture in few.predictive(rows, True):
        lpd[part] = mixture.log_density(rows.y[part])
    return HeldOut(log_sum(log_weights + outside), lpd, k, len(outside), notes)
