"""Proximal gradient: a gradient step on the smooth part, then soft thresholding for the L1 term.

With momentum it is FISTA (Beck and Teboulle 2009). The momentum is dropped whenever it points
uphill (O'Donoghue and Candes 2015).
"""

import numpy as np

from bayeslin.optimize.problem import Iterates, Problem, soft_threshold


def iterates(problem: Problem, w: np.ndarray) -> Iterates:
    step, gradient = 1 / problem.curvature, problem.gradient(w)
    ahead, gradient_ahead, run = w, gradient, 0
    while True:
        yield w, gradient
        new = soft_threshold(ahead - step * gradient_ahead, step * problem.l1)
        new_gradient = problem.gradient(new)
        run = 0 if (ahead - new) @ (new - w) > 0 else run + 1
        momentum = run / (run + 3)
        # The gradient is linear in w, so it moves ahead in the same way.
        ahead = new + momentum * (new - w)
        gradient_ahead = new_gradient + momentum * (new_gradient - gradient)
        w, gradient = new, new_gradient
