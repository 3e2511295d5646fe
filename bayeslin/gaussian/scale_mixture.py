"""Priors as normals of random scale: `w_j ~ Normal(0, s * local_j)`, with a law for `local_j`.

Given the local scales the model is ridge regression, so the coefficients integrate out.
"""

from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from bayeslin.gaussian.system import System
from bayeslin.model.namespace import namespace
from bayeslin.model.priors.horseshoe import LocalShrinkage
from bayeslin.model.priors.shrinkage import Shrinkage


class Mixing(NamedTuple):
    """The law of the local scales: "constant" (normal), "rayleigh" (Laplace) or "half_cauchy"."""

    law: str
    density: Any

    @classmethod
    def of(cls, density: Any) -> "Mixing | None":
        """The prior as a scale mixture, if it is one of these three."""
        if isinstance(density, LocalShrinkage):
            return cls("half_cauchy", density)
        if isinstance(density, Shrinkage) and density.l1_ratio in (0, 1):
            return cls("rayleigh" if density.l1_ratio else "constant", density)
        return None

    def common(self, sigma: Any, tau: Any) -> Any:
        """s, the scale that all the coefficients share."""
        if self.law == "half_cauchy":
            return self.density.common(sigma, tau)
        l1, l2 = self.density.rates(sigma, tau)
        return 1 / l1 if self.law == "rayleigh" else l2**-0.5

    def sd(self, log_local: Any, sigma: Any, tau: Any, slab: Any) -> Any:
        local = namespace(log_local).exp(log_local)
        if self.law == "half_cauchy":
            return self.density.sd(local, sigma, tau, slab)
        return self.common(sigma, tau) * local

    def log_prob(self, log_local: Any) -> Any:
        """The density of the logarithm of a local scale, up to a constant."""
        xp = namespace(log_local)
        if self.law == "rayleigh":
            return 2 * log_local - xp.exp(2 * log_local) / 2
        return -xp.logaddexp(log_local, -log_local)


class Ridge(NamedTuple):
    """`b ~ Normal(A @ w, sigma)` with `w ~ Normal(0, sd)`, solved in the smaller dimension."""

    columns: Any  # A transposed, so that each column of A lies together in memory
    b: Any
    dof: float
    gram: Any  # A.T @ A, or None for wide data

    @classmethod
    def of(cls, system: System) -> "Ridge":
        A = system.A
        gram = A.T @ A if len(A) >= A.shape[1] else None
        return cls(np.ascontiguousarray(A.T), system.b, system.dof, gram)

    @property
    def noise_size(self) -> int:
        return len(self.columns) + (len(self.b) if self.gram is None else 0)

    def solve(self, sd: Any, sigma: Any, noise: Any) -> tuple[Any, Any]:
        """The log density of b up to a constant, and the draw of w that this normal noise gives."""
        xp = namespace(sd, sigma)
        linalg = import_module("scipy.linalg" if xp is np else "jax.scipy.linalg")
        ratio, b = sd / sigma, self.b / sigma

        def factor(matrix: Any) -> Any:
            return linalg.cholesky(xp.eye(len(matrix)) + matrix, lower=True, check_finite=False)

        def divide(lower: Any, vectors: Any, transposed: bool = False) -> Any:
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
