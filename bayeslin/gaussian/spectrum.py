"""Rotate a least-squares problem so that ridge regression acts on each direction alone."""

from typing import NamedTuple

import numpy as np

from bayeslin.model.namespace import Array, namespace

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

    def shrinkage(self, k: Array) -> Array:
        """The fraction of each direction that ridge regression removes."""
        k = namespace(k, self.values).asarray(k)[..., None]
        return k / (self.values**2 + k)

    def penalized_rss(self, k: Array) -> Array:
        """The least `RSS + k |w|^2`."""
        return self.rss + self.shrinkage(k) @ self.projection**2

    def log_evidence(self, sigma: Array, k: Array, dof: float) -> Array:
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
    if min(A.shape) > 30 and (quick := _by_cross_products(A, b)):
        return quick
    U, values, Vt = np.linalg.svd(A, full_matrices=False)
    # Dependent columns leave values of rounding size, which a huge tau could use to fit the noise.
    values[values < ROUNDING * values.max(initial=0)] = 0
    return _projected(U, values, Vt.T, b)


def _by_cross_products(A: np.ndarray, b: np.ndarray) -> Spectrum | None:
    """The spectrum if each direction is either strong or, as among a category's levels, null."""
    is_wide = A.shape[0] < A.shape[1]
    short = A if is_wide else A.T
    squares, vectors = np.linalg.eigh(short @ short.T)
    weak = int(np.sum(squares * GRAM_CONDITION**2 <= squares[-1]))
    if weak == len(squares) or np.any(squares[:weak] > 10 * ROUNDING * squares[-1]):
        return None
    null, strong, values = vectors[:, :weak], vectors[:, weak:], np.sqrt(squares[weak:])
    other = ((strong / values).T @ short).T
    if weak:  # the cross-products cannot tell small from zero, so measure these on A itself
        left = null.T @ short
        leak = left @ other
        if np.abs(left - leak @ other.T).max() > ROUNDING * values[-1]:
            return None
        null = null - strong @ (leak / values).T
    if is_wide:
        return Spectrum(other, values, strong.T @ b, float(np.sum((b @ null) ** 2)))
    _, _, projection, rss = _projected(other, values, strong, b)
    values, projection = np.append(np.zeros(weak), values), np.append(np.zeros(weak), projection)
    return Spectrum(np.hstack([null, strong]), values, projection, rss)


def _projected(U: np.ndarray, values: np.ndarray, V: np.ndarray, b: np.ndarray) -> Spectrum:
    projection = U.T @ b
    left = b - U @ projection
    return Spectrum(V, values, projection, float(left @ left) if len(b) > len(values) else 0.0)
