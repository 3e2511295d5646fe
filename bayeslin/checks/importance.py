"""Reweight the draws of a fit, in place of fitting again."""

import numpy as np
from arviz_stats.base import array_stats

from bayeslin.checks.inputs import thinned
from bayeslin.errors import InputError
from bayeslin.posteriors.base import Posterior
from bayeslin.posteriors.draws import Draws

MIN_DRAWS = 25  # Pareto smoothing fits the largest fifth of them, and needs five
MAX_WORK = 3e10  # multiplications, over all the draws that each need a factorization
MIN_FACTORED = 100


def psis(
    log_likelihood: np.ndarray, counts: np.ndarray | float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """ArviZ's Pareto-smoothed log weights for leaving out one copy of each row, and their k.

    `log_likelihood` and the weights are (draws, rows), and each row's weights sum to 1. Where
    the draws all agree there is nothing to reweight, and k is 0.
    """
    draws, rows = log_likelihood.shape
    by_row = np.ascontiguousarray((log_likelihood * np.minimum(counts, 1)).T)
    log_weights, k = np.full((rows, draws), -np.log(draws)), np.zeros(rows)
    for i in np.flatnonzero(np.ptp(by_row, axis=1) > 1e-9):
        try:
            with np.errstate(all="ignore"):
                log_weights[i], k[i] = array_stats.psislw(by_row[i])  # which negates them itself
        except ValueError:  # the largest weights are tied, as a stuck chain leaves them
            log_weights[i], k[i] = -by_row[i] - log_sum(-by_row[i]), np.inf
    return log_weights.T, np.where(np.isnan(k), np.inf, k)


def log_sum(logs: np.ndarray) -> np.ndarray:
    """The log of the sum over the draws. SciPy's `logsumexp` takes several times as long."""
    top = logs.max(axis=0)
    return top + np.log(np.exp(logs - top).sum(axis=0))


def good_k(draws: int) -> float:
    """The largest Pareto k that this many draws can bear (Vehtari and others, 2024)."""
    return min(1 - 1 / np.log10(draws), 0.7) if draws >= MIN_DRAWS else 0.7


def require_draws(posterior: Posterior) -> Draws:
    """The posterior, once it is known to have enough draws to reweight."""
    if (draws := posterior.chains.count) < MIN_DRAWS:
        raise InputError(f"{draws} draws are too few to reweight. Fit again with draws=1000.")
    assert isinstance(posterior, Draws)
    return posterior


def affordable(posterior: Posterior, work: float) -> Draws:
    """The posterior with fewer draws, where each costs many multiplications."""
    return thinned(posterior, max(int(MAX_WORK / max(work, 1)), MIN_FACTORED))
