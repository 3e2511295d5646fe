"""Titsias's (2009) collapsed bound, in time linear in the rows and with no array of their size.

With `L L'` the kernel among the inducing points, `A = inv(L) K(inducing, X)` gives features
whose coefficients are standard normal. The bound is the evidence of that linear model, less a
charge for the variance that the features miss. The constant mean is one more feature.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas, lapack

from bayeslin.gp.exact import Exact, Projection, cholesky, covariance, solve, strips, total
from bayeslin.gp.kernels.base import Kernel
from bayeslin.gp.observations import JITTER, LOG_2PI, Observed
from bayeslin.model.namespace import Values

BLOCK_CELLS = 2**18


def condition(data: Observed, kernel: Kernel, sigma: float) -> Exact | Sparse:
    """The posterior of the function, through the inducing points if there are any."""
    return (Exact if data.inducing is None else Sparse)(data, kernel, sigma)


def _mirrored(lower: np.ndarray) -> np.ndarray:
    return np.tril(lower) + np.tril(lower, -1).T


class Sparse:
    """The counterpart of `Exact`. Its `log_evidence` is the bound."""

    def __init__(self, data: Observed, kernel: Kernel, sigma: float) -> None:
        self.data, self.kernel, self.sigma, self.support = data, kernel, sigma, data.support
        level, m = data.level, len(self.support)
        self.variances, self._diagonal_pullback = kernel.linearize(data.X, None)
        self.noise = data.noise(sigma, self.variances)
        K = covariance(kernel, self.support, self.support)
        self.L = cholesky(K + (JITTER * K.diagonal().mean() + 1e-300) * np.eye(m))
        gram, self.missed = np.zeros((m + 2, m + 2), order="F"), np.empty(len(data.y))
        for part, features in self._features():
            A = features[:-1]
            self.missed[part] = self.variances[part] - np.einsum("ij,ij->j", A, A)
            scaled = np.vstack([features, data.y[part]]) / np.sqrt(self.noise[part])
            gram = blas.dsyrk(1.0, scaled, beta=1.0, c=gram, lower=True, overwrite_c=True)
        self.B = _mirrored(gram[:-1, :-1]) + np.diag(np.append(np.ones(m), level.precision))
        self.root = cholesky(self.B.copy())
        pull = level.precision * level.mean
        whitened = solve(self.root, gram[-1, :-1] + np.append(np.zeros(m), pull))
        self.coef = solve(self.root, whitened, transposed=True)
        misfit = gram[-1, -1] + pull * level.mean - whitened @ whitened
        misfit += np.sum(self.missed / self.noise)
        volume = 2 * np.log(self.root.diagonal()).sum() + np.log(self.noise).sum()
        volume += (len(data.y) - 1) * LOG_2PI
        self.log_evidence = float(level.constant + data.within(sigma) - (misfit + volume) / 2)

    def _with_level(self, cross: np.ndarray) -> np.ndarray:
        features = np.full((len(cross) + 1, cross.shape[1]), self.data.level.present, order="F")
        features[:-1] = solve(self.L, cross)
        return features

    def _features(self) -> Iterator[tuple[slice, np.ndarray]]:
        for part in strips(len(self.data.y), len(self.support), BLOCK_CELLS):
            yield part, self._with_level(covariance(self.kernel, self.data.X[part], self.support).T)

    def project(self, cross: np.ndarray) -> Projection:
        features = self._with_level(cross)
        mean = np.einsum("i,ij->j", self.coef, features)
        return Projection(mean, features[:-1], solve(self.root, features))

    def _alpha(self, part: slice, features: np.ndarray) -> np.ndarray:
        return (self.data.y[part] - np.einsum("i,ij->j", self.coef, features)) / self.noise[part]

    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        alpha, variance = np.empty((2, len(self.data.y)))
        for part, features in self._features():
            alpha[part] = self._alpha(part, features)
            variance[part] = np.sum(solve(self.root, features) ** 2, axis=0)
        return alpha, (1 - variance / self.noise) / self.noise, np.maximum(self.missed, 0)

    def gradient(self) -> Values:
        """The slope of the bound in the log of each parameter."""
        data, kernel, Z, coef = self.data, self.kernel, self.support, self.coef[:-1]
        cov = _mirrored(lapack.dpotri(self.root, lower=True)[0])
        pieces, slope = [], np.empty(len(data.y))
        for part, features in self._features():
            noise, alpha = self.noise[part], self._alpha(part, features)
            spread = blas.dgemm(1.0, cov.T, features)
            variance = np.einsum("ij,ij->j", spread, features) + self.missed[part]
            slope[part] = (alpha**2 + (variance / noise - 1) / noise) / 2
            in_features = (features[:-1] - spread[:-1]) / noise + np.outer(alpha, coef).T
            W, X = solve(self.L, in_features, transposed=True).T, data.X[part]
            pieces += [kernel.linearize(X[some], Z)[1](W[some]) for some in strips(*W.shape)]
        inner = np.outer(coef, coef) + (cov + self.B)[:-1, :-1] - 2 * np.eye(len(Z))
        W = -solve(self.L, solve(self.L, inner, transposed=True).T, transposed=True) / 2
        W += JITTER * W.diagonal().mean() * np.eye(len(Z))
        sigma, slope = data.noise_pullback(self.sigma, self.variances, slope)
        pieces += [kernel.linearize(Z, Z)[1](W), self._diagonal_pullback(slope - 0.5 / self.noise)]
        return total(kernel, pieces) | {"sigma": sigma}
