"""Gradient descent: walk downhill, by a fixed multiple of the slope."""

import numpy as np

from bayeslin.errors import InputError
from bayeslin.optimize.problem import Iterates, Problem


def iterates(problem: Problem, w: np.ndarray, step: float | None = None) -> Iterates:
    """Each step multiplies the error along an eigenvector by `1 - step * eigenvalue`."""
    limit = 2 / problem.curvature
    if step is not None and step >= limit:
        raise InputError(
            f"Gradient descent diverges with step={step:g}: on these data every step must be "
            f"below {limit:.3g}. The objective is a sum over the rows, so a textbook's learning "
            "rate is step times their number. Give a smaller step, or leave it out for a safe one."
        )
    step = step or limit / 2
    while True:
        gradient = problem.gradient(w)
        yield w, gradient
        w = w - step * gradient
