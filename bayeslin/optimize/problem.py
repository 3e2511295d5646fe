"""The problem that every optimizer solves, and the conditions that its solution meets."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

EPS = float(np.finfo(float).eps)
TOLERANCE = 1e-12

Iterates = Iterator[tuple[np.ndarray, np.ndarray]]  # each w, with the smooth part's gradient


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimize `|b - A @ w|^2 / 2 + l2 |w|^2 / 2 + l1 |w|_1`. All but the last term is smooth."""

    A: np.ndarray
    b: np.ndarray
    l1: float
    l2: float
    tol: float = TOLERANCE

    def value(self, w: np.ndarray) -> float:
        residual = self.b - self.A @ w
        return float((residual @ residual + self.l2 * w @ w) / 2 + self.l1 * np.abs(w).sum())

    def gradient(self, w: np.ndarray) -> np.ndarray:
        """The gradient of the smooth part."""
        return (self.A @ w - self.b) @ self.A + self.l2 * w

    def curve(self, step: np.ndarray) -> np.ndarray:
        """The Hessian times a step, which is how much that step changes the gradient."""
        return (self.A @ step) @ self.A + self.l2 * step

    def steepest(self, w: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """The smallest subgradient, which is zero at the minimum and only there.

        At w = 0 the slope of |w| is anything from -1 to 1, and cancels what it can.
        """
        return np.where(w == 0, soft_threshold(gradient, self.l1), gradient + self.l1 * np.sign(w))

    def allowance(self, w: np.ndarray) -> np.ndarray:
        """How near zero each element of `steepest` must be: `tol`, in its units, or rounding."""
        rounding = 4 * EPS * (self.lengths @ np.abs(w))
        return self.lengths * (self.tol * np.linalg.norm(self.b) + rounding)

    def is_solved(self, w: np.ndarray, gradient: np.ndarray) -> bool:
        slack = 4 * EPS * (self.l1 + self.l2 * np.abs(w))
        return bool(np.all(np.abs(self.steepest(w, gradient)) <= self.allowance(w) + slack))

    @cached_property
    def lengths(self) -> np.ndarray:
        """The length of each column."""
        return np.sqrt(np.einsum("ij,ij->j", self.A, self.A))

    @cached_property
    def curvature(self) -> float:
        """The Hessian's largest eigenvalue. One over it is a step that always descends."""
        A = self.A
        cross = A @ A.T if A.shape[0] < A.shape[1] else A.T @ A
        return float(np.linalg.eigvalsh(cross).max(initial=0)) + self.l2 or 1.0

    def with_penalties(self, l1: float, l2: float) -> Problem:
        """The same data under other penalties, keeping what was worked out about them."""
        other = Problem(self.A, self.b, l1, l2, self.tol)
        vars(other)["lengths"] = self.lengths
        return other


def soft_threshold(x: np.ndarray, by: np.ndarray | float) -> np.ndarray:
    """Move x towards zero and stop there: the v that minimizes `(v - x)^2 / 2 + by * |v|`."""
    return x - x.clip(-by, by)
