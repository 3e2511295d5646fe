"""Turn the posterior under the named priors' stand-ins into the exact one, at any sigma and tau.

Let b hold the named coefficients, in prior sds from their prior means. A system that was made at
`sigma_guess` gives each of them the precision `(sigma_guess / sigma)^2`, where the right one is 1.
What is missing is a normal factor in b, so the posterior changes by an update of low rank.

The update only ever adds precision, since taking some away would magnify rounding errors. So it is
exact where sigma is above the guess, and the guess must be far below any likely sigma.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayeslin.gaussian.spectrum import Spectrum

MAX_UPDATED = 32  # named columns: each value of tau costs an eigendecomposition of that size
LOW_SIGMA = 1e-3  # of a first estimate. Sigma's posterior has next to no mass below it


class Update(NamedTuple):
    """The change at some nodes that share a penalty. The last three are (nodes, named columns).

    The latent vector is `V.T @ w` followed by the free columns' noise. Its mean moves by
    `cov @ shift`, and its covariance falls by `cov @ diag(narrowing) @ cov.T`. A draw's deviation
    d from the old mean moves by `cov @ (rescaling * (d @ loadings))`.
    """

    nodes: np.ndarray
    cov: np.ndarray  # with b along its principal axes, over sigma^2
    loadings: np.ndarray  # of b along those axes
    shift: np.ndarray
    narrowing: np.ndarray
    rescaling: np.ndarray


class NamedUpdate(NamedTuple):
    """`b = base + along @ (V.T @ w) + on_noise @ noise`, where the noise has sd sigma."""

    base: np.ndarray
    along: np.ndarray
    on_noise: np.ndarray
    spectrum: Spectrum
    sigma_guess: float

    def _stand_in(self, k: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Under ridge penalties k: b's principal axes, its variances over sigma^2, and its mean."""
        (_, values, projection, _), count = self.spectrum, len(self.base)
        spread = 1 / (values**2 + k[..., None])
        products = (self.along[:, None] * self.along).reshape(count**2, -1)
        cov = (spread @ products.T).reshape(
            *k.shape, count, count
        ) + self.on_noise @ self.on_noise.T
        variances, axes = np.linalg.eigh(cov)
        mean = self.base + (spread * values * projection) @ self.along.T
        return axes, np.maximum(variances, 1e-300), np.einsum("...i,...ij->...j", mean, axes)

    def _growth(self, sigma: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The missing precision, and the factor by which it raises b's along each axis."""
        missing = np.maximum(1 - (self.sigma_guess / sigma[..., None]) ** 2, 0)
        return missing, 1 + missing * sigma[..., None] ** 2 * variances

    def log_ratio(self, sigma: np.ndarray, k: np.ndarray) -> np.ndarray:
        """The log evidence under the named priors, less that under their stand-ins."""
        _, variances, mean = self._stand_in(np.asarray(k))
        missing, growth = self._growth(sigma, variances)
        misfit = np.sum(np.log(growth) + missing * mean**2 / growth, axis=-1)
        return len(self.base) * np.log(np.maximum(sigma / self.sigma_guess, 1)) - misfit / 2

    def at(self, sigma: np.ndarray, k: np.ndarray) -> Iterator[Update]:
        """The updates for these nodes, each of which has a sigma and a ridge penalty."""
        penalties, which = np.unique(k, return_inverse=True)
        for j, (axes, variances, mean) in enumerate(zip(*self._stand_in(penalties), strict=True)):
            nodes, spread = np.flatnonzero(which == j), 1 / (self.spectrum.values**2 + penalties[j])
            loadings = np.hstack([self.along, self.on_noise]).T @ axes
            cov = np.append(spread, np.ones(self.on_noise.shape[1]))[:, None] * loadings
            missing, growth = self._growth(sigma[nodes], variances)
            gain = sigma[nodes, None] ** 2 * missing / growth
            rescaling = (growth**-0.5 - 1) / variances
            yield Update(
                nodes, cov, loadings, -gain * mean, gain * sigma[nodes, None] ** 2, rescaling
            )
