"""OWL-QN (Andrew and Gao 2007): L-BFGS within one orthant at a time, where |w| is smooth."""

from collections import deque

import numpy as np

from bayeslin.optimize.problem import Iterates, Problem

MEMORY = 20


def iterates(problem: Problem, w: np.ndarray) -> Iterates:
    memory: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=MEMORY)
    while True:
        gradient = problem.gradient(w)
        yield w, gradient
        slope = problem.steepest(w, gradient)
        orthant = np.where(w == 0, -np.sign(slope), np.sign(w)) * (problem.l1 > 0)
        moving = (w != 0) | (slope != 0)
        direction = -_inverse_hessian(slope, memory, moving, 1 / problem.curvature)
        for length in 0.5 ** np.arange(60):
            new = w + length * direction
            new[new * orthant < 0] = 0  # a coefficient that would change sign stops at zero
            step = new - w
            bend = problem.curve(step)
            # Inside the orthant the objective changes by exactly slope @ step + step @ bend / 2.
            if slope @ step < 0 and step @ bend / 2 <= -0.9999 * (slope @ step):
                break
        else:
            return
        memory.append((step, bend))
        w = new


def _inverse_hessian(
    slope: np.ndarray,
    memory: deque[tuple[np.ndarray, np.ndarray]],
    moving: np.ndarray,
    safe_step: float,
) -> np.ndarray:
    """The two-loop recursion, over the coefficients that are not held at zero."""
    pairs = [(step * moving, bend * moving) for step, bend in memory]
    pairs = [
        (step, bend) for step, bend in pairs if step @ bend > 1e-14 * (step @ step) / safe_step
    ]
    shares = []
    for step, bend in reversed(pairs):
        shares.append(step @ slope / (step @ bend))
        slope = slope - shares[-1] * bend
    if not pairs:
        return safe_step * slope
    step, bend = pairs[-1]
    result = slope * (step @ bend) / (bend @ bend)
    for (step, bend), share in zip(pairs, reversed(shares), strict=True):
        result += (share - bend @ result / (step @ bend)) * step
    return result
