"""Run an optimizer until the optimality conditions hold."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from bayeslin.optimize.problem import Iterates, Problem


class Solution(NamedTuple):
    """The last iterate. `trail` holds them all, from the start, if it was asked for."""

    w: np.ndarray
    converged: bool
    iterations: int
    trail: np.ndarray | None = None


def minimize(
    problem: Problem, iterates: Iterates, max_iter: int, history: bool = False
) -> Solution:
    """Follow `iterates`, whose first is the start."""
    trail, iterations = [], -1
    for w, gradient in islice(iterates, max_iter + 1):
        iterations += 1
        if history:
            trail.append(w.copy())
        if converged := problem.is_solved(w, gradient):
            break
    return Solution(w + 0.0, converged, iterations, np.array(trail) if history else None)
