"""Newton's method: step to the bottom of the local parabola.

The objective is a parabola, so one step solves it. Any more only mend rounding errors.
"""

import numpy as np

from bayeslin.optimize.problem import EPS, Iterates, Problem


def iterates(problem: Problem, w: np.ndarray) -> Iterates:
    yield w, problem.gradient(w)
    # The Hessian is V (values^2 + l2) V'. Along no other direction does w ever move from zero.
    U, values, Vt = np.linalg.svd(problem.A, full_matrices=False)
    seen = values > 100 * EPS * values.max(initial=0)
    U, values, Vt = U[:, seen], values[seen], Vt[seen]
    for _ in range(10):
        slope = values * ((problem.A @ w - problem.b) @ U) + problem.l2 * (Vt @ w)
        w = w - (slope / (values**2 + problem.l2)) @ Vt
        yield w, problem.gradient(w)
