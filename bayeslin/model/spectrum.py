"""Rotate a least-squares problem so that ridge regression acts on each direction alone."""

from typing import Any, NamedTuple

import numpy as np

from bayeslin.model.namespace import namespace

ROUNDING = 5e-15
GRAM_CONDITION = 1e3  # as far as the cross-products, which square it, leave ten digits


class Spectrum(NamedTuple):
    """`|b - A @ w|^2 = rss + |projection - values * (V.T @ w)|^2`.

    `V` is (columns, directions) and orthonormal. For wide data it has fewer directions than
    columns, and the data say nothing about the rest. In the methods, `k` is a ridge penalty:
    a number, or an array that gives the result its leading axes.
    """

    V: np.ndarray
    values: np.ndarray
    projection: np.ndarray
    rss: float

    def shrinkage(self, k: Any) -> Any:
        """The fraction of each direction that ridge regression removes."""
        k = namespace(k, self.values).asarray(k)[..., None]
        return k / (self.values**2 + k)

    def penalized_rss(self, k: Any) -> Any:
        """The least `RSS + k |w|^2`."""
        return self.rss + self.shrinkage(k) @ self.projection**2

    def log_evidence(self, sigma: Any, k: Any, dof: float) -> Any:
        """The log density of b when w is Normal(0, sigma / sqrt(k))."""
        volume = np.log(self.shrinkage(k)).sum(-1) - dof * np.log(2 * np.pi * sigma**2)
        return (volume - self.penalized_rss(k) / sigma**2) / 2

    def ridge(self, k: float) -> np.ndarray:
        """The w that minimizes `RSS + k |w|^2`: the posterior mean."""
        return self.V @ (self.values * self.projection / (self.values**2 + k))

    def variances(self, k: float) -> np.ndarray:
        """The posterior variance of each w, over sigma^2."""
        squares = self.V**2
        inside = squares @ (1 / (self.values**2 + k))
        if self.V.shape[0] == self.V.shape[1]:
            return inside
        return inside + np.maximum(1 - squares.sum(axis=1), 0) / k


def spectrum_of(A: np.ndarray, b: np.ndarray) -> Spectrum:
    """The singular value decomposition, by the much faster cross-products where they are safe."""
    rows, columns = A.shape
    if min(rows, columns) > 30:
        squares, vectors = np.linalg.eigh(A @ A.T if rows < columns else A.T @ A)
        if squares[0] * GRAM_CONDITION**2 > squares[-1]:
            values = np.sqrt(squares)
            if rows < columns:
                return Spectrum(((vectors / values).T @ A).T, values, vectors.T @ b, 0.0)
            return _projected(A @ (vectors / values), values, vectors, b)
    U, values, Vt = np.linalg.svd(A, full_matrices=False)
    # Dependent columns leave values of rounding size, which a huge tau could use to fit the noise.
    values[values < ROUNDING * values.max(initial=0)] = 0
    return _projected(U, values, Vt.T, b)


def _projected(U: np.ndarray, values: np.ndarray, V: np.ndarray, b: np.ndarray) -> Spectrum:
    projection = U.T @ b
    left = b - U @ projection
    return Spectrum(V, values, projection, float(left @ left) if len(b) > len(values) else 0.0)
