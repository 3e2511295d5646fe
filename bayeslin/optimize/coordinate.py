"""Coordinate descent: solve for one coefficient at a time, holding the others."""

from itertools import count

import numpy as np

from bayeslin.optimize.active import Columns, improve
from bayeslin.optimize.problem import Iterates, Problem

PATIENCE = 50  # sweeps


def iterates(problem: Problem, w: np.ndarray) -> Iterates:
    """An iteration is one sweep over the coefficients that are not zero, or want to leave it."""
    columns, squares = np.ascontiguousarray(problem.A.T), problem.lengths**2
    w, cache = w.copy(), Columns(problem.A)
    for sweep in count(1):
        gradient = problem.gradient(w)
        yield w, gradient
        if sweep % PATIENCE == 0:
            # Correlated columns make the sweeps zigzag. Jump to where they are heading.
            w = improve(problem, cache, w, gradient)
            continue
        residual = problem.b - problem.A @ w
        for j in np.flatnonzero((w != 0) | (np.abs(gradient) > problem.l1)):
            alone = columns[j] @ residual + squares[j] * w[j]
            best = np.sign(alone) * max(abs(alone) - problem.l1, 0) / (squares[j] + problem.l2)
            residual -= (best - w[j]) * columns[j]
            w[j] = best
