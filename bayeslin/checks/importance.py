"""Reweight the draws of a fit, in place of fitting again."""

from dataclasses import replace
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from bayeslin.errors import InputError
from bayeslin.results.conjugate import Conjugate
from bayeslin.results.draws import LinearDraws
from bayeslin.results.posterior import Chains
from bayeslin.results.tree import work_of

FEWEST_DRAWS = 25  # Pareto smoothing fits the largest fifth of them, and needs five
GP_WORK = 3e10  # multiplications, over all the draws of a Gaussian process
FEWEST_GP_DRAWS = 100


def psis(log_likelihood: np.ndarray, counts: Any = 1.0) -> tuple[np.ndarray, np.ndarray]:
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
                log_weights[i], k[i] = array_stats.psislw(by_row[i])
        except ValueError:  # the largest weights are tied, as a stuck chain leaves them
            log_weights[i], k[i] = -by_row[i] - np.logaddexp.reduce(-by_row[i]), np.inf
    return log_weights.T, np.where(np.isnan(k), np.inf, k)


def good_k(draws: int) -> float:
    """The largest Pareto k that this many draws can bear (Vehtari and others, 2024)."""
    return min(1 - 1 / np.log10(draws), 0.7) if draws >= FEWEST_DRAWS else 0.7


def count_of(posterior: Any) -> int:
    """The number of draws. A fit that has none raises the error that names a method."""
    return int(posterior.chains.values["sigma"].size)


def enough(draws: int) -> int:
    if draws < FEWEST_DRAWS:
        raise InputError(f"{draws} draws are too few to reweight. Fit again with draws=1000.")
    return draws


def thinned(posterior: Any, most: int) -> Any:
    """The same posterior with at most this many draws, evenly spaced."""
    total = count_of(posterior)
    if total <= most:
        return posterior
    kept = np.arange(most) * total // most
    drawn = Chains({name: draws[kept][None] for name, draws in posterior.flat.items()}, {})
    if isinstance(posterior, Conjugate):
        return LinearDraws(posterior.model, drawn)
    return replace(posterior, drawn=drawn)


def affordable(posterior: Any) -> Any:
    """A Gaussian process is factored again at each draw, so a large one keeps fewer."""
    return thinned(posterior, max(int(GP_WORK / work_of(posterior.model)), FEWEST_GP_DRAWS))
