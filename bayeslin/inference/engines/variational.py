"""A normal approximation to the posterior of any NumPyro program, by maximizing the ELBO.

The ELBO's expectation is taken over one fixed set of particles, with exactly the mean and
covariance of a standard normal. That leaves no noise: L-BFGS can tell when it has finished,
and a posterior that is normal is found exactly.
"""

import warnings
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import jax
import numpy as np
from jax.flatten_util import ravel_pytree

from bayeslin.errors import ConvergenceWarning, InputError, warn
from bayeslin.inference.engines.delta import Sites, flattened, name_of
from bayeslin.inference.runtime.compiling import compiled, on_device

WORST_PARETO_K = 0.7  # above this, a guide misses much of the posterior (Yao et al. 2018)
WORST_WIDENING = 1.3  # a 95% interval that should be this much wider covers 87%
MAX_FULL = 2000  # parameters under a full guide, whose every step costs their cube

Energy = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, Sites]]


def approximate(
    program: Callable[..., None],
    args: tuple[Any, ...],
    start: Sites,
    scale: Sites,
    guide: str,
    rng: np.random.Generator,
    draws: int = 4000,
    particles: int = 512,
    batch: int = 256,
    max_iter: int = 1000,
) -> tuple[Sites, tuple[str, ...]]:
    """Draws of every site from the best "diagonal" or "full" guide, and notes on its faults.

    `start` is near the posterior, and `scale` is a rough sd of each unconstrained value. The
    program is evaluated at `batch` particles at once.
    """
    sd = flattened(start, scale)
    if guide == "full" and len(sd) > MAX_FULL:
        raise InputError(
            f"guide='full' takes up to {MAX_FULL:,} parameters, and this model has {len(sd):,}. "
            "Use guide='diagonal', or method='nuts'."
        )
    fixed = (name_of(program), on_device(args), start)
    centre = compiled(_unconstrained, *fixed)(*fixed)
    evaluate = compiled(_energies, *fixed, np.zeros((batch, len(sd))))

    def energy(x: np.ndarray) -> Any:
        padded = np.resize(x, (-(-len(x) // batch), batch, len(sd)))
        parts = [evaluate(*fixed, part) for part in padded]
        return jax.tree.map(lambda *found: np.concatenate(found)[: len(x)], *parts)

    z = _particles(max(particles, 4 * len(sd) * (guide == "full")), len(sd), rng)
    if not np.all(np.isfinite(energy(centre + z * sd)[0])):
        raise InputError("The priors rule out where the data point. Give wider ones.")
    root = _whitened(energy, centre, np.diag(sd), z) if guide == "full" else sd
    centre, root, converged = _maximized(energy, centre, root, z, max_iter)

    z = rng.standard_normal((max(draws, 1000), len(sd)))
    energies, gradients, values = energy(centre + _times(z, root))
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
    for note in notes:
        warn(note, ConvergenceWarning)
    return {site: value[:draws] for site, value in values.items()}, tuple(notes)


def pareto_k(log_ratios: np.ndarray) -> float:
    """How heavy the tail of posterior over guide is, at draws from the guide."""
    from arviz_stats.base import array_stats

    log_ratios = np.nan_to_num(log_ratios - np.nanmax(log_ratios), nan=-1e300, neginf=-1e300)
    if np.quantile(log_ratios, 0.5) > -np.log(10):  # no draw matters ten times the usual
        return 0.0
    with warnings.catch_warnings(action="ignore"):
        return float(np.nan_to_num(array_stats.psislw(-log_ratios)[1], nan=np.inf, posinf=np.inf))


def _widening(z: np.ndarray, gradients: np.ndarray) -> float:
    """The most that an sd grows under the average Hessian's inverse, correlations included."""
    if 4 * z.shape[1] > len(z) or not np.all(np.isfinite(gradients)):
        return 1.0
    hessian = np.linalg.solve(z.T @ z, z.T @ gradients)
    return float(np.sqrt(np.abs(np.diag(np.linalg.pinv((hessian + hessian.T) / 2))).max()))


def _particles(count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Normal draws in opposite pairs, of unit variance and, if they are enough, uncorrelated."""
    z = rng.standard_normal((count // 2, size))
    z = np.linalg.qr(z)[0] if len(z) >= size else z
    return np.vstack([z, -z]) / np.sqrt(np.mean(z**2, axis=0))


def _times(z: np.ndarray, root: np.ndarray) -> np.ndarray:
    """Apply a square root of the covariance to each row. A vector is a diagonal one."""
    return z * root if root.ndim == 1 else z @ root.T


def _whitened(energy: Energy, centre: np.ndarray, root: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Turn and stretch the root until the average curvature is near 1 in every direction."""
    last = root
    for _ in range(20):
        hessian = (energy(centre + z @ root.T)[1] @ root).T @ z / len(z)  # by Stein's identity
        if not np.all(np.isfinite(hessian)):
            return last
        curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        if np.all((curvatures > 0.5) & (curvatures < 2)):
            break
        last, root = root, root @ axes / np.sqrt(np.maximum(np.abs(curvatures), 0.1))
    return root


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
        energies, gradients, _ = energy(mean + _times(z, spread))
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


def _unconstrained(name: str, args: Any, start: Sites) -> Any:
    from numpyro.infer.util import unconstrain_fn

    return ravel_pytree(unconstrain_fn(resolve_name(name), args, {}, start))[0]


def _energies(name: str, args: Any, like: Sites, positions: Any) -> Any:
    """At each position: minus the log density, Jacobian included, its gradient, and the sites."""
    from numpyro.infer.util import constrain_fn, potential_energy

    program, unravel = resolve_name(name), ravel_pytree(like)[1]

    def at(x: Any) -> Any:
        found = jax.value_and_grad(lambda v: potential_energy(program, args, {}, unravel(v)))(x)
        return *found, constrain_fn(program, args, {}, unravel(x), return_deterministic=True)

    return jax.vmap(at)(positions)
