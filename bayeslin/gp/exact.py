"""A Gaussian process given its hyperparameters: Rasmussen and Williams (2006), 2.2, 2.7, 5.4."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from bayeslin.gp.kernels.base import Kernel
from bayeslin.gp.observations import LOG_2PI, Observed
from bayeslin.model.namespace import Values

STRIP_CELLS = 2**15  # a kernel is evaluated in strips that stay in the processor's cache


class Projection(NamedTuple):
    """The function at new rows, whose covariance is `K - explained' explained + added' added`.

    K is the prior's covariance. The data explain part of it, and the uncertainty of the constant
    mean and of any inducing values adds to what is left.
    """

    mean: np.ndarray
    explained: np.ndarray
    added: np.ndarray

    def variance(self, prior: np.ndarray | float) -> np.ndarray:
        left = np.maximum(prior - np.einsum("ij,ij->j", self.explained, self.explained), 0)
        return left + np.einsum("ij,ij->j", self.added, self.added)


def strips(rows: int, width: int, cells: int = STRIP_CELLS) -> Iterator[slice]:
    step = max(cells // max(width, 1), 16)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def covariance(kernel: Kernel, A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """The kernel between the rows of A and of B, with no other array of that size."""
    K = np.empty((len(A), len(B)))
    for part in strips(*K.shape):
        K[part] = kernel.linearize(A[part], B)[0]
    return K


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower factor, in place, from the upper triangle of a C-ordered matrix."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True, clean=False)
    if failed or not np.isfinite(factor.diagonal()).all():
        raise np.linalg.LinAlgError("The covariance matrix is not positive definite.")
    return factor


def solve(factor: np.ndarray, right: np.ndarray, transposed: bool = False) -> np.ndarray:
    """`inv(factor) @ right`, or the same with the factor transposed."""
    columns = right[:, None] if right.ndim == 1 else right
    return blas.dtrsm(1.0, factor, columns, lower=True, trans_a=transposed).reshape(right.shape)


def normal_draws(cov: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """Draws with mean 0, (draws, rows). The covariance may be singular, and is overwritten."""
    factor, order, rank, _ = lapack.dpstrf(cov, lower=True, overwrite_a=True)
    found = np.empty((draws, len(cov)))
    found[:, order - 1] = rng.standard_normal((draws, rank)) @ np.tril(factor[:, :rank]).T
    return found


def total(kernel: Kernel, pieces: Iterable[list[Values]]) -> Values:
    """The sum of several pullbacks, by the names of the parameters."""
    by_leaf = zip(*pieces, strict=True)
    return kernel.by_name([{n: sum(p[n] for p in parts) for n in parts[0]} for parts in by_leaf])


class Exact:
    """The posterior of the function, with the constant mean b integrated out too.

    With `L L' = K + noise`, whitening by L turns b into a least-squares problem.
    """

    def __init__(self, data: Observed, kernel: Kernel, sigma: float) -> None:
        self.data, self.kernel, self.sigma, self.support = data, kernel, sigma, data.X
        X, level, n = data.X, data.level, len(data.y)
        self.variances, self._diagonal_pullback = kernel.linearize(X, None)
        self.noise = data.noise(sigma, self.variances)
        K = np.zeros((n, n))
        for part in self._strips():
            K[part, part.start :] = kernel.linearize(X[part], X[part.start :])[0]
        K.flat[:: n + 1] += self.noise
        self.L = cholesky(K)
        self.ones, y = solve(self.L, np.column_stack([np.full(n, level.present), data.y])).T
        self.precision = self.ones @ self.ones + level.precision
        self.b = (self.ones @ y + level.precision * level.mean) / self.precision
        self.residual = y - self.b * self.ones
        misfit = self.residual @ self.residual + level.precision * (self.b - level.mean) ** 2
        volume = 2 * np.log(self.L.diagonal()).sum() + np.log(self.precision) + (n - 1) * LOG_2PI
        self.log_evidence = float(level.constant + data.within(sigma) - (misfit + volume) / 2)

    def _strips(self) -> Iterator[slice]:
        n = len(self.data.y)
        return strips(n, n, min(STRIP_CELLS, 70 * n))

    def project(self, cross: np.ndarray) -> Projection:
        """From the kernel between `support` and new rows."""
        explained = solve(self.L, cross)
        unexplained = self.data.level.present - np.einsum("i,ij->j", self.ones, explained)
        mean = self.data.level.present * self.b + np.einsum("i,ij->j", self.residual, explained)
        return Projection(mean, explained, unexplained[None] / np.sqrt(self.precision))

    @cached_property
    def _unwhitened(self) -> np.ndarray:
        """Two columns: `alpha = inv(K + noise) (y - b)`, and what b's uncertainty takes off it."""
        whitened = np.column_stack([self.residual, self.ones / np.sqrt(self.precision)])
        return solve(self.L, whitened, transposed=True)

    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Alpha, the diagonal of y's precision, and any variance that the support misses."""
        inverse = np.tril(lapack.dtrtri(self.L, lower=True)[0])
        alpha, level = self._unwhitened.T
        return alpha, np.einsum("ij,ij->j", inverse, inverse) - level**2, np.zeros(len(alpha))

    def gradient(self) -> Values:
        """The slope of the log evidence in the log of each parameter. This uses up the factor.

        The slope in K is `(alpha alpha' - precision of y) / 2`, which each kernel pulls back.
        """
        X, columns = self.data.X, self._unwhitened
        W = lapack.dpotri(self.L, lower=True, overwrite_c=True)[0]
        del self.L
        W = blas.dsyrk(1.0, columns, beta=-1.0, c=W, lower=True, overwrite_c=True).T
        sigma, slope = self.data.noise_pullback(self.sigma, self.variances, W.diagonal() / 2)
        pieces = [self._diagonal_pullback(slope + W.diagonal() / 2)]
        for part in self._strips():
            # Each pair above the diagonal stands for its mirror image too.
            pullback = self.kernel.linearize(X[part], X[part.start :])[1]
            W[part, part] = np.triu(W[part, part], 1)
            pieces.append(pullback(W[part, part.start :]))
        return total(self.kernel, pieces) | {"sigma": sigma}
