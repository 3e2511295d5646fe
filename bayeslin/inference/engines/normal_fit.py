"""Fit a normal distribution to a density by Newton's method, with derivatives averaged over it.

Averaging over particles, and not taking the derivatives at a mode, copes with kinks and with
hierarchical priors, whose joint mode may be at a scale of zero.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import jax
import numpy as np

from bayeslin.errors import InputError
from bayeslin.inference.runtime.compiling import compiled, on_device
from bayeslin.model.namespace import Array

MAX_ROUNDS = 200
MAX_HALVINGS = 30

# At each row of some positions: minus the log density, and its gradient.
Energy = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class LogDensity(Protocol):
    """A tuple of arrays that is a density of one unbounded vector, up to a constant."""

    def log_density(self, position: Array) -> Array: ...


def energy_of(target: LogDensity, size: int, batch: int) -> Energy:
    """The compiled energy, which is evaluated at `batch` positions at once."""
    target = on_device(target)
    evaluate = compiled(_energies, target, np.zeros((batch, size)))

    def energy(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        padded = np.resize(x, (-(-len(x) // batch), batch, size))
        values, gradients = zip(*(evaluate(target, part) for part in padded), strict=True)
        return np.concatenate(values)[: len(x)], np.concatenate(gradients)[: len(x)]

    return energy


def _energies(target: LogDensity, positions: Array) -> tuple[Array, Array]:
    return jax.vmap(jax.value_and_grad(lambda x: -target.log_density(x)))(positions)


def particles(count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Normal draws in opposite pairs, of unit variance and, if they are enough, uncorrelated."""
    z = rng.standard_normal((count // 2, size))
    z = np.linalg.qr(z)[0] if len(z) >= size else z
    return np.vstack([z, -z]) / np.sqrt(np.mean(z**2, axis=0))


class NormalFit(NamedTuple):
    """`Normal(centre, root @ root.T)`, with a lower bound on the log of the mass that it covers."""

    centre: np.ndarray
    root: np.ndarray
    log_mass: float


def fitted_normal(energy: Energy, centre: np.ndarray, root: np.ndarray, z: np.ndarray) -> NormalFit:
    """The centre and root at which the average gradient is near 0 and the curvature near 1.

    Each round takes a Newton step, and shortens it until the evidence lower bound rises.
    """

    def evaluated(centre: np.ndarray, root: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus that bound, and the gradient at each particle in the normal's own coordinates."""
        energies, gradients = energy(centre + z @ root.T)
        if not (np.isfinite(energies).all() and np.isfinite(gradients).all()):
            return np.inf, gradients
        return energies.mean() - np.linalg.slogdet(root)[1], gradients @ root

    loss, gradients = evaluated(centre, root)
    if loss == np.inf:
        raise InputError("The priors rule out where the data point. Give wider ones.")
    for _ in range(MAX_ROUNDS):
        hessian = gradients.T @ z / len(z)  # by Stein's identity
        curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        curvatures = np.maximum(np.abs(curvatures), 0.1)  # so that a flat direction grows gradually
        step = -axes @ (gradients.mean(axis=0) @ axes / curvatures)
        if np.abs(np.log(curvatures)).max() < 0.3 and np.abs(step).max() < 0.1:
            break
        for share in 0.5 ** np.arange(MAX_HALVINGS):
            trial = (
                centre + share * root @ step,
                root @ (axes * curvatures ** (-share / 2)) @ axes.T,
            )
            trial_loss, trial_gradients = evaluated(*trial)
            if trial_loss < loss:
                break
        else:
            break
        (centre, root), gain = trial, loss - trial_loss
        loss, gradients = trial_loss, trial_gradients
        if gain < 0.01:
            break
    return NormalFit(centre, root, -loss)
