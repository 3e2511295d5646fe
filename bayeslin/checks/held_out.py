"""The log density of each row given all the others, with no draws-by-rows array."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bayeslin.checks.importance import (
    MIN_DRAWS,
    affordable,
    good_k,
    log_sum,
    psis,
    require_draws,
)
from bayeslin.checks.inputs import count_of, thinned
from bayeslin.checks.integrated import given_local_scales, given_scales, has_local_scales
from bayeslin.data.rows import Rows, blocks
from bayeslin.errors import InputError
from bayeslin.posteriors.conjugate import Conjugate
from bayeslin.posteriors.draws import LinearDraws
from bayeslin.results.fit import Fit
from bayeslin.results.tree import work_of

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
    if fit.model.kind == "gp":
        return _of_process(fit, rows)
    require_draws(fit.posterior)
    if fit.sigma == 0:
        raise InputError(
            "The model fits y exactly, so every row's density is infinite. Give sigma= to compare."
        )
    found = _smoothed(fit, rows) if len(rows) <= MAX_SMOOTHED else _screened(fit, rows)
    if not (np.any(found.k > good_k(found.draws)) and fit.is_mcmc and has_local_scales(fit.model)):
        return found
    again = np.flatnonzero((found.k > DOUBTFUL_K) | (found.lpd - found.elpd > DOUBTFUL_GAP))
    assert isinstance(fit.posterior, LinearDraws)
    outside, inside = given_local_scales(fit.posterior, rows.take(again))
    found.elpd[again], found.lpd[again], found.k[again] = _scores(
        outside, inside, rows.counts[again]
    )
    note = f"The coefficients are integrated out for {len(again):,} of the rows."
    return found._replace(draws=len(outside), notes=[*found.notes, note])


def _densities(posterior: Any, most: int, rows: Rows) -> Iterator[tuple[Any, Any, np.ndarray]]:
    """By blocks of rows: the log densities to reweight, those in sample, and the counts."""
    few = thinned(posterior, most)
    for part in blocks(len(rows), 8 * count_of(few) + rows.X.shape[1]):  # so it stays in the cache
        some = rows.take(part)
        if isinstance(posterior, Conjugate):
            yield *given_scales(posterior, few, some), some.counts
        else:
            yield (logs := few.log_likelihood(some)), logs, some.counts


def _scores(outside: np.ndarray, inside: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """elpd, lpd and k. A row that cannot be predicted from the others has an infinite k."""
    lost = np.isnan(outside).any(axis=0)
    outside = np.where(lost, inside, outside)
    log_weights, k = psis(outside, counts)
    lpd = log_sum(inside) - np.log(len(inside))
    return np.array([log_sum(log_weights + outside), lpd, np.where(lost, np.inf, k)])


def _smoothed(fit: Fit, rows: Rows) -> HeldOut:
    draws = count_of(fit.posterior)
    elpd, lpd, k = np.hstack([_scores(*part) for part in _densities(fit.posterior, draws, rows)])
    return HeldOut(elpd, lpd, k, draws, [])


def _screened(fit: Fit, rows: Rows) -> HeldOut:
    """Plain importance sampling from a few draws, and smoothing only where it is needed."""
    most = SCREENING_SCALES if isinstance(fit.posterior, Conjugate) else SCREENING_DRAWS
    parts, draws = [], min(count_of(fit.posterior), most)
    for outside, inside, counts in _densities(fit.posterior, draws, rows):
        share = np.minimum(counts, 1)
        kept = log_sum((1 - share) * outside) if np.any(share < 1) else np.log(draws)
        parts.append([kept - log_sum(-share * outside), log_sum(inside), outside.var(axis=0)])
    elpd, total, variance = np.hstack(parts)
    lpd, k = total - np.log(draws), np.full(len(rows), np.nan)
    variance[np.isnan(variance)] = np.inf
    chosen = np.argsort(-variance)[: max(np.sum(variance >= INFLUENTIAL), ALWAYS_SMOOTHED)]
    better = _smoothed(fit, rows.take(chosen))
    k[chosen] = better.k
    # The errors of one set of draws cancel over the rows, so few are replaced.
    large = variance[chosen] >= INFLUENTIAL
    elpd[chosen[large]], lpd[chosen[large]] = better.elpd[large], better.lpd[large]
    note = (
        f"Every row is scored, from a subsample of {draws} draws. The {len(chosen):,} most "
        "influential also have a Pareto k, from all the draws."
    )
    return HeldOut(elpd, lpd, k, better.draws, [note])


def _of_process(fit: Fit, rows: Rows) -> HeldOut:
    """The function is integrated out exactly, and any draws of the rest are reweighted."""
    posterior, notes = fit.posterior, []
    if posterior.has_draws:
        require_draws(posterior)
        posterior = affordable(posterior, work_of(fit.model))
        if posterior is not fit.posterior:
            notes.append(f"It uses a subsample of {count_of(posterior):,} of the draws.")
    elif not fit.model.is_conjugate:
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
