"""L-BFGS, by SciPy: Newton's method, with the curvature learned from the last few gradients."""

import numpy as np

from bayeslin.optimize.problem import Iterates, Problem

ROUND = 500  # iterations between fresh starts


def iterates(problem: Problem, w: np.ndarray) -> Iterates:
    """A line search compares values, which stop differing at half the digits of the answer.

    So SciPy is given the change in the objective since w, and started afresh where it stalls.
    """
    gradient = problem.gradient(w)
    yield w, gradient
    while moves := _round(problem, gradient):
        start = w
        for move in moves:
            w = start + move
            gradient = problem.gradient(w)
            yield w, gradient


def _round(problem: Problem, gradient: np.ndarray) -> list[np.ndarray]:
    """The moves from a point with this gradient. SciPy sees them in units of a safe step."""
    from scipy.optimize import minimize

    size = np.linalg.norm(gradient)
    slope, unit = gradient / size, size / problem.curvature

    def change(move: np.ndarray) -> tuple[float, np.ndarray]:
        bend = problem.curve(move) / problem.curvature
        return move @ (slope + bend / 2), slope + bend

    moves: list[np.ndarray] = []
    minimize(
        change,
        np.zeros(len(slope)),
        method="L-BFGS-B",
        jac=True,
        callback=lambda move: moves.append(unit * move),
        options={"maxiter": ROUND, "maxcor": 20, "ftol": 0, "gtol": 1e-8},
    )
    return moves
