"""A normal approximation to the posterior of any density, by maximizing the ELBO.

The ELBO's expectation is taken over one fixed set of particles, with exactly the mean and
covariance of a standard normal. That leaves no noise: L-BFGS can tell when it has finished,
and a posterior that is normal is found exactly.
"""

import warnings

import numpy as np

from bayeslin.errors import InputError, doubted
from bayeslin.inference.engines.normal_fit import (
    Energy,
    LogDensity,
    energy_of,
    fitted_normal,
    particles,
)

WORST_PARETO_K = 0.7  # above this, a guide misses much of the posterior (Yao et al. 2018)
WORST_WIDENING = 1.3  # a 95% interval that should be this much wider covers 87%
HARMLESS_DISTANCE = 0.12  # the total variation between two normals whose sds differ by about that
MAX_FULL = 2000  # parameters under a full guide, whose every step costs their cube


def approximate(
    target: LogDensity,
    centre: np.ndarray,
    sd: np.ndarray,
    guide: str,
    rng: np.random.Generator,
    draws: int = 4000,
    particle_count: int = 512,
    batch: int = 256,
    max_iter: int = 1000,
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Positions drawn from the best "diagonal" or "full" guide, and notes on its faults.

    `centre` is near the posterior, and `sd` is a rough sd of each coordinate. The density is
    evaluated at `batch` particles at once.
    """
    if guide == "full" and len(sd) > MAX_FULL:
        raise InputError(
            f"guide='full' takes up to {MAX_FULL:,} parameters, and this model has {len(sd):,}. "
            "Use guide='diagonal', or method='nuts'."
        )
    energy = energy_of(target, len(sd), batch)
    z = particles(max(particle_count, 4 * len(sd) * (guide == "full")), len(sd), rng)
    if not np.all(np.isfinite(energy(centre + z * sd)[0])):
        raise InputError("The priors rule out where the data point. Give wider ones.")
    root = sd
    if guide == "full":
        centre, root, _ = fitted_normal(energy, centre, np.diag(sd), z)
    centre, root, converged = _maximized(energy, centre, root, z, max_iter)

    z = rng.standard_normal((max(draws, 1000), len(sd)))
    positions = centre + _times(z, root)
    energies, gradients = energy(positions)
    notes, faults = [], []
    if not converged:
        notes.append(f"The guide has not converged in {max_iter} iterations. Raise max_iter=.")
    if (k := pareto_k(np.sum(z**2, axis=1) / 2 - energies)) > WORST_PARETO_K:
        faults.append(f"Pareto k is {k:.2f}, above {WORST_PARETO_K}")
    if guide != "full" and (ratio := _widening(z, gradients * root)) > WORST_WIDENING:
        faults.append(f"correlations would make some sd about {ratio:.1f} times as large")
    if faults:
        better = "guide='full' or " * (guide != "full")
        notes.append(
            f"The {guide} guide is a poor approximation ({'; '.join(faults)}), so its intervals "
            f"may be too narrow. Use {better}method='nuts'."
        )
    return positions[:draws], doubted(*notes)


def pareto_k(log_ratios: np.ndarray) -> float:
    """How heavy the tail of posterior over guide is, at draws from the guide, or else 0."""
    from arviz_stats.base import array_stats

    log_ratios = np.nan_to_num(log_ratios - np.nanmax(log_ratios), nan=-1e300, neginf=-1e300)
    # A far tail can be heavy and yet hold too little mass to move an interval.
    ratios = np.exp(log_ratios)
    if np.mean(np.abs(ratios / ratios.mean() - 1)) / 2 < HARMLESS_DISTANCE:
        return 0.0
    with warnings.catch_warnings(action="ignore"):
        return float(np.nan_to_num(array_stats.psislw(-log_ratios)[1], nan=np.inf, posinf=np.inf))


def _widening(z: np.ndarray, gradients: np.ndarray) -> float:
    """The most that an sd grows under the average Hessian's inverse, correlations included."""
    if 4 * z.shape[1] > len(z) or not np.all(np.isfinite(gradients)):
        return 1.0
    hessian = np.linalg.solve(z.T @ z, z.T @ gradients)
    return float(np.sqrt(np.abs(np.diag(np.linalg.pinv((hessian + hessian.T) / 2))).max()))


def _times(z: np.ndarray, root: np.ndarray) -> np.ndarray:
    """Apply a square root of the covariance to each row. A vector is a diagonal one."""
    return z * root if root.ndim == 1 else z @ root.T


def _maximized(
    energy: Energy, centre: np.ndarray, root: np.ndarray, z: np.ndarray, max_iter: int
) -> tuple[np.ndarray, np.ndarray, bool]:
    """The best guide `centre + root @ (shift + factor @ z)`, with `factor` triangular."""
    from scipy.optimize import minimize

    size, full = len(centre), root.ndim == 2
    below = np.tril_indices(size if full else 0, -1)
    baseline = energy(centre + _times(z, root))[0].mean()

    def guide(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shift, factor = theta[:size], np.exp(theta[size : 2 * size])
        if not full:
            return centre + root * shift, root * factor
        factor = np.diag(factor)
        factor[below] = theta[2 * size :]
        return centre + root @ shift, root @ factor

    def negative_elbo(theta: np.ndarray) -> tuple[float, np.ndarray]:
        (mean, spread), log_sd = guide(theta), theta[size : 2 * size]
        energies, gradients = energy(mean + _times(z, spread))
        if not np.isfinite(energies.sum() + gradients.sum()):
            return 1e6, np.zeros(len(theta))  # the line search steps back
        gradients = _times(gradients, root.T)
        on_sd = np.mean(gradients * z, axis=0) * np.exp(log_sd) - 1
        on_rest = (gradients.T @ z)[below] / len(z) if full else []
        value = energies.mean() - baseline - log_sd.sum()  # the entropy is the sum of log_sd
        return value, np.concatenate([gradients.mean(axis=0), on_sd, on_rest])

    options = {"maxiter": max_iter, "maxfun": 50 * max_iter, "ftol": 1e-9, "gtol": 1e-3}
    theta = np.zeros(2 * size + len(below[0]))
    with np.errstate(all="ignore"):
        found = minimize(negative_elbo, theta, method="L-BFGS-B", jac=True, options=options)
    # A kink can stop the line search early, and then the gradient says if it matters.
    return *guide(found.x), bool(found.success or np.abs(found.jac).max() < 0.05)
