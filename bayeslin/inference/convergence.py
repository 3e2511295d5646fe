"""The quick check that every sampled fit gets. `Fit.summary` gives ArviZ's fuller statistics."""

from typing import Any

import numpy as np

from bayeslin.data.rows import blocks
from bayeslin.errors import ConvergenceWarning, warn
from bayeslin.results.posterior import Chains

# Among hundreds of healthy coefficients, the worst R-hat passes the usual 1.01 by chance.
# Chains that disagree by less than this still show in the ESS.
WORST_R_HAT = 1.05


def check_convergence(model: Any, chains: Chains) -> tuple[str, ...]:
    """Warn if the draws cannot be trusted, and return the warning as a note for the summary."""
    names = [name for name in chains.values if name not in model.fixed]
    labels = [label for name in names for label in model.labels(name)]
    # The hyperparameters are positive, with tails that only their logarithms tame.
    parts = [
        chains.values[n] if n in ("intercept", "coef") else np.log(chains.values[n]) for n in names
    ]
    draws = np.concatenate([np.atleast_3d(part) for part in parts], axis=2)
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
    warn(message, ConvergenceWarning)
    return (message,)


def split_statistics(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split R-hat and the ESS of the mean, for draws of (chain, draw, parameter).

    These are the definitions of Vehtari et al. 2021, without ranks. Importing a library for
    them would take longer than most fits.
    """
    n = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :n], draws[:, -n:]]).transpose(2, 0, 1).copy()
    means = halves.mean(axis=2)
    spectrum = np.fft.rfft(halves - means[..., None], 2 * n)
    autocovariance = np.fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=1))[:, :n] / n
    # A constant, such as the coefficient of a constant column, has nothing to converge to.
    constant = np.all(draws == 0, axis=(0, 1))
    within = autocovariance[:, 0] * n / (n - 1) + 1e-300
    overall = within * (n - 1) / n + means.var(axis=1, ddof=1)
    correlation = 1 - (within[:, None] - autocovariance) / overall[:, None]
    correlation[:, 0] = 1
    pairs = correlation[:, : n - 1 : 2] + correlation[:, 1::2]
    time = 2 * np.minimum.accumulate(np.maximum(pairs, 0), axis=1).sum(axis=1) - 1
    ess = halves[0].size / np.maximum(time, 1 / np.log10(halves[0].size))
    return np.where(constant, 1, np.sqrt(overall / within)), np.where(constant, np.inf, ess)
