"""The check that every sampled fit gets, by the same R-hat and ESS as ArviZ gives the summary."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from bayeslin.data.rows import blocks
from bayeslin.errors import doubted
from bayeslin.model.base import Model
from bayeslin.posteriors.base import Chains

# Among hundreds of healthy coefficients, the worst R-hat passes the usual 1.01 by chance.
# Chains that disagree by less than this still show in the ESS.
WORST_R_HAT = 1.05


def check_convergence(model: Model, chains: Chains) -> tuple[str, ...]:
    """Warn if the draws cannot be trusted, and return the warning as a note for the summary."""
    names = model.learned
    labels = [label for name in names for label in model.labels(name)]
    draws = np.concatenate([np.atleast_3d(chains.values[name]) for name in names], axis=2)
    total = draws.shape[0] * draws.shape[1]
    found = [split_statistics(draws[..., part]) for part in blocks(len(labels), total)]
    r_hat, ess = np.concatenate(found, axis=1)

    faults, remedies = [], []
    if divergences := int(np.sum(chains.stats.get("diverging", 0))):
        faults.append(f"{divergences} of {total} draws diverged")
        remedies.append("target_accept=0.99")
    if r_hat.max() > WORST_R_HAT:
        faults.append(f"R-hat is {r_hat.max():.2f} for {labels[r_hat.argmax()]!r}")
        remedies.append("a longer warmup=")
    if ess.min() < np.clip(total / 10, 100, 400):
        faults.append(f"the effective sample size is {ess.min():.0f} for {labels[ess.argmin()]!r}")
        remedies.append(f"draws={max(4 * draws.shape[1], 1000)}")
    if not faults:
        return ()
    message = (
        f"The sampler has not converged: {'; '.join(faults)}. "
        f"Try {', '.join(remedies)} or more informative priors."
    )
    return doubted(message)


def split_statistics(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rank-normalized split R-hat and the bulk ESS, for draws of (chain, draw, parameter).

    These are the definitions of Vehtari et al. 2021, and a test shows that they equal ArviZ's.
    Importing ArviZ for them would take longer than most fits.
    """
    n = draws.shape[1] // 2
    r_hat, ess = np.ones(draws.shape[2]), np.full(draws.shape[2], np.inf)
    # A constant, such as the coefficient of a constant column, has nothing to converge to.
    varies = np.any(draws != draws[:1, :1], axis=(0, 1))
    halves = np.concatenate([draws[:, :n], draws[:, -n:]]).transpose(2, 0, 1)[varies]
    if varies.any():
        bulk = _normal_scores(halves)
        tails = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
        r_hat[varies], ess[varies] = np.maximum(_r_hat(bulk), _r_hat(tails)), _ess(bulk)
    return r_hat, ess


def _normal_scores(halves: np.ndarray) -> np.ndarray:
    """The normal quantile of each draw's rank among its parameter's. Ties share their mean rank."""
    scores = np.empty((len(halves), halves[0].size))
    for row, values in zip(scores, halves.reshape(scores.shape), strict=True):
        _, group, ties = np.unique(values, return_inverse=True, return_counts=True)
        twice_the_rank = 2 * np.cumsum(ties) - ties + 1
        row[:] = _quantiles(len(values))[twice_the_rank - 2][group]
    return scores.reshape(halves.shape)


@lru_cache(maxsize=1)
def _quantiles(count: int) -> np.ndarray:
    """Blom's normal scores for the ranks 1, 1.5, 2 and so on, up to `count`."""
    shares = (np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4)
    return np.array(list(map(NormalDist().inv_cdf, shares.tolist())))


def _variances(halves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each parameter's variance within the half-chains, and its variance overall."""
    n, within = halves.shape[2], halves.var(axis=2, ddof=1).mean(axis=1) + 1e-300
    return within, within * (n - 1) / n + halves.mean(axis=2).var(axis=1, ddof=1)


def _r_hat(halves: np.ndarray) -> np.ndarray:
    within, overall = _variances(halves)
    return np.sqrt(overall / within)


def _ess(halves: np.ndarray) -> np.ndarray:
    """Geyer's estimate: the autocorrelations are summed in pairs, until a pair is not positive."""
    n, total, (within, overall) = halves.shape[2], halves[0].size, _variances(halves)
    spectrum = np.fft.rfft(halves - halves.mean(axis=2, keepdims=True), 2 * n)
    autocovariance = np.fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=1))[:, :n] / n
    correlation = 1 - (within[:, None] - autocovariance) / overall[:, None]
    correlation[:, 0] = 1
    pairs = (correlation[:, : n - 1 : 2] + correlation[:, 1::2])[:, : max(n - 3, 0) // 2]
    kept = np.minimum.accumulate(np.maximum(pairs, 0), axis=1)
    following = correlation[np.arange(len(kept)), 2 * np.count_nonzero(kept, axis=1)]
    time = 2 * kept.sum(axis=1) - 1 + np.maximum(following, 0)
    return total / np.maximum(time, 1 / np.log10(total))
