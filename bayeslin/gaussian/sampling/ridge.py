"""The model given a normal prior sd for each coefficient, as a scale mixture has them.

It is ridge regression, so the coefficients integrate out.
"""

from importlib import import_module
from typing import NamedTuple

import numpy as np

from bayeslin.gaussian.system import System
from bayeslin.model.namespace import Array, namespace


class Ridge(NamedTuple):
    """`b ~ Normal(A @ w, sigma)` with `w ~ Normal(0, sd)`, solved in the smaller dimension."""

    columns: Array  # A transposed, so that each column of A lies together in memory
    b: Array
    dof: float
    gram: Array  # A.T @ A, or None for wide data

    @classmethod
    def of(cls, system: System) -> Ridge:
        A = system.A
        gram = A.T @ A if len(A) >= A.shape[1] else None
        return cls(np.ascontiguousarray(A.T), system.b, system.dof, gram)

    @property
    def noise_size(self) -> int:
        return len(self.columns) + (len(self.b) if self.gram is None else 0)

    def solve(self, sd: Array, sigma: Array, noise: Array) -> tuple[Array, Array]:
        """The log density of b up to a constant, and the draw of w that this normal noise gives."""
        xp = namespace(sd, sigma)
        linalg = import_module("scipy.linalg" if xp is np else "jax.scipy.linalg")
        ratio, b = sd / sigma, self.b / sigma

        def factor(matrix: Array) -> Array:
            return linalg.cholesky(xp.eye(len(matrix)) + matrix, lower=True, check_finite=False)

        def divide(lower: Array, vectors: Array, transposed: bool = False) -> Array:
            keywords = {"lower": True, "trans": int(transposed), "check_finite": False}
            return linalg.solve_triangular(lower, vectors, **keywords)

        if self.gram is None:
            # Correct a draw from the prior by the data that it misses (Bhattacharya et al. 2016).
            scaled = ratio[:, None] * self.columns
            prior, error = noise[: len(sd)], noise[len(sd) :]
            lower = factor(scaled.T @ scaled)
            misfit = xp.sum(divide(lower, b) ** 2)
            missed = divide(lower, divide(lower, b - prior @ scaled - error), True)
            unit = prior + scaled @ missed
        else:
            lower = factor(ratio[:, None] * self.gram * ratio)
            half = divide(lower, ratio * (self.columns @ b))
            mean, unit = divide(lower, half, True), divide(lower, half + noise, True)
            misfit = xp.sum((b - (ratio * mean) @ self.columns) ** 2) + mean @ mean
        volume = xp.log(xp.diagonal(lower)).sum() + self.dof * xp.log(sigma)
        return -volume - misfit / 2, sd * unit

    def decided(self, sd: np.ndarray, sigma: float) -> np.ndarray:
        """The share of each coefficient's prior variance that the data remove, in NumPy."""
        ratio = sd / sigma
        if self.gram is not None:
            return 1 - np.diag(np.linalg.inv(np.eye(len(sd)) + ratio[:, None] * self.gram * ratio))
        scaled = ratio[:, None] * self.columns
        return np.sum(scaled @ np.linalg.inv(np.eye(len(self.b)) + scaled.T @ scaled) * scaled, 1)
