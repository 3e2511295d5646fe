"""BFGS within a box, which can begin with the curvature of a cheaper problem.

SciPy's L-BFGS-B cannot. It also needs the gradient at every trial point and climbs known peaks
again, so with it a search can take twice as long.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayeslin.gp.search.objective import Objective

LONGEST_STEP = 2.0  # in a logarithm
SAME_PEAK = 0.25  # two points whose logarithms differ by less are on one peak


class Peak(NamedTuple):
    """A climb, from start to end. `curvature` estimates minus the Hessian at the end."""

    value: float
    trail: list[np.ndarray]
    curvature: np.ndarray
    converged: bool

    @property
    def logs(self) -> np.ndarray:
        return self.trail[-1]


def climb(
    objective: Objective,
    logs: np.ndarray,
    curvature: np.ndarray | None,
    tolerance: float,
    max_iter: int,
    known: Sequence[Peak] = (),
) -> Peak:
    """Go uphill until less than `tolerance` is left to gain, or a known peak is reached."""
    value, gradient = objective(logs)
    slope, trail = gradient(), [logs]
    H = np.diag(np.maximum(np.abs(slope), 2.0)) if curvature is None else curvature
    gain = 0.0 if curvature is not None else np.inf
    for _ in range(max_iter):
        for peak in known:
            if value <= peak.value and np.abs(logs - peak.logs).max() < SAME_PEAK:
                return peak
        step = _direction(objective, logs, slope, H)
        # The last gain guards against an estimate of the curvature that is still too high.
        if not slope @ step / 2 > tolerance * (1 if gain < 100 * tolerance else 1e-3):
            return Peak(value, trail, H, True)
        step *= min(1.0, LONGEST_STEP / np.abs(step).max())
        while True:
            ahead = np.clip(logs + step, objective.lower, objective.upper)
            reached, gradient = objective(ahead)
            promised = slope @ step
            if reached > value + 1e-4 * max(slope @ (ahead - logs), 0):
                break
            if promised < tolerance or np.abs(step).max() < 1e-7:  # rounding error has taken over
                return Peak(value, trail, H, True)
            step *= np.clip(promised / (2 * (promised + value - reached)), 0.1, 0.5)
        new_slope = gradient()
        H = _updated(H, ahead - logs, slope - new_slope)
        gain, value, logs, slope = reached - value, reached, ahead, new_slope
        trail.append(logs)
    return Peak(value, trail, H, False)


def _direction(
    objective: Objective, logs: np.ndarray, slope: np.ndarray, H: np.ndarray
) -> np.ndarray:
    """Newton's step in the coordinates that no bound holds."""
    low, high = logs <= objective.lower, logs >= objective.upper
    free = ~(low & (slope < 0) | high & (slope > 0))
    while True:
        step = np.zeros(len(logs))
        step[free] = np.linalg.solve(H[np.ix_(free, free)] + 1e-9 * np.eye(free.sum()), slope[free])
        blocked = low & (step < 0) | high & (step > 0)
        if not blocked.any():
            return step
        free &= ~blocked


def _updated(H: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The BFGS update, with Powell's damping to keep it positive definite."""
    expected = H @ step
    believed, seen = step @ expected, step @ change
    if not believed > 0:
        return H
    if seen < 0.2 * believed:
        share = 0.8 * believed / (believed - seen)
        change = share * change + (1 - share) * expected
    return H - np.outer(expected, expected) / believed + np.outer(change, change) / (step @ change)


def measured_curvature(objective: Objective, logs: np.ndarray, least: float) -> np.ndarray:
    """Minus the Hessian, from differences of the gradient, with no eigenvalue under `least`."""
    steps = np.where(logs + 1e-3 < objective.upper, 1e-3, -1e-3)
    here = objective(logs)[1]()
    H = np.array([here - objective(logs + step)[1]() for step in np.diag(steps)]) / steps[:, None]
    values, vectors = np.linalg.eigh(np.nan_to_num(H + H.T, posinf=0, neginf=0) / 2)
    return vectors * np.maximum(np.abs(values), least) @ vectors.T
