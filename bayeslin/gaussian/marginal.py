"""The posterior of sigma and tau under a normal prior, with the coefficients integrated out.

For another prior it is that of the normal prior of equal variance. After one decomposition of
the data, each value of sigma and tau costs a sum over the directions.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeslin.data.rows import blocks
from bayeslin.errors import InputError
from bayeslin.gaussian.priors import Priors
from bayeslin.gaussian.spectrum import Spectrum
from bayeslin.gaussian.system import System
from bayeslin.model.distributions.quadrature import Grid, integrate, mode
from bayeslin.model.distributions.standard import ScaleFree
from bayeslin.model.distributions.stated import PositivePart
from bayeslin.model.hyperparameters import Hyper, bounds, is_fixed, log_prior
from bayeslin.model.namespace import Array

MINOR_MODE = 0.01  # a mode with less than this share of the best one's mass is ignored
EXACT_FIT = (
    "The model fits y exactly, so this is the limit as sigma goes to 0. "
    "If the data have noise that these rows do not show, state it with sigma=."
)


@dataclass(frozen=True, eq=False)
class Marginal:
    """The methods take sigma and tau as numbers, or as arrays that broadcast."""

    system: System

    @property
    def priors(self) -> Priors:
        return self.system.priors

    @cached_property
    def collapses(self) -> bool:
        """Whether the fit is exact, and sigma's prior lets it go to 0."""
        sigma = self.priors.sigma
        if is_fixed(sigma) or not self.system.is_exact:
            return False
        return bool(log_prior(sigma, np.float64(1e-100)) > -1e4)

    @cached_property
    def spectrum(self) -> Spectrum:
        """The system's, except that an exact fit must not divide by its rounding errors."""
        spectrum = self.system.spectrum
        if not self.collapses:
            return spectrum
        seen = self.system.seen
        return Spectrum(spectrum.V, spectrum.values * seen, spectrum.projection * seen, 0.0)

    @property
    def _follows_sigma(self) -> bool:
        """Whether the prior's sd is a multiple of sigma, so that k is the same at every sigma."""
        density = self.priors.density
        return density.form == "tau" or (
            density.form == "penalty" and not density.rates(1.0, 1.0)[0]
        )

    @property
    def is_scale_free(self) -> bool:
        """Whether sigma integrates by hand."""
        follows = self._follows_sigma or not len(self.priors.shrunk)
        return isinstance(self.priors.sigma, ScaleFree) and follows

    def require_rows(self) -> None:
        if self.system.dof <= 0 and isinstance(self.priors.sigma, ScaleFree):
            raise InputError(
                f"With n_samples = {self.system.model.n:g}, no rows are left to learn sigma from. "
                "Give more rows, shrink more of the columns, or state the noise with sigma=."
            )

    def penalty(self, sigma: Array, tau: Array) -> Array:
        """k, the ridge penalty: sigma^2 over the prior's variance."""
        return sigma**2 / self.priors.density.variance(sigma, tau) + 0 * tau

    def residual_sd(self, tau: Array) -> Array:
        """The root of the penalized RSS over the degrees of freedom, if `is_scale_free`."""
        return np.sqrt(self.spectrum.penalized_rss(self.penalty(1.0, tau)) / self.system.dof)

    def log_evidence(self, tau: Array) -> Array:
        """The log density of the data given tau, with an unknown sigma integrated out."""
        sigma, dof = self.priors.sigma, self.system.dof
        if is_fixed(sigma):
            return self.spectrum.log_evidence(sigma, self.penalty(sigma, tau), dof)
        if not self.is_scale_free:
            return self.sigma_grid(tau).log_integral
        k = self.penalty(1.0, tau)
        volume = np.log(self.spectrum.shrinkage(k)).sum(-1)
        fit = dof * np.log(np.pi * self.spectrum.penalized_rss(k))
        return (volume - fit) / 2 + math.lgamma(dof / 2) - np.log(2)

    def tau_grid(self) -> Grid:
        return integrate(self._log_tau, self._neutral_tau, *bounds(self.priors.tau))

    def sigma_grid(self, tau: Array) -> Grid:
        """Sigma's posterior at each tau."""
        tau = np.asarray(tau)[..., None]
        guess = np.full(tau.shape[:-1], self._largest_sigma)
        return integrate(lambda x: self._log_sigma(x, tau), guess, *bounds(self.priors.sigma))

    def best(self) -> tuple[float, float]:
        """Sigma and tau: the mode of log tau's marginal posterior, and of log sigma's there."""
        if self.collapses:
            return self.limit()[:2]
        sigma, tau = self.priors.sigma, self.priors.tau
        if not is_fixed(tau):
            tau = mode(self._log_tau, self._neutral_tau, *bounds(tau))
        if self.is_scale_free:
            sigma = self.residual_sd(tau)
        elif not is_fixed(sigma):
            sigma = mode(lambda x: self._log_sigma(x, tau), self._largest_sigma, *bounds(sigma))
        return float(sigma), float(tau)

    def limit(self) -> tuple[float, float, float]:
        """Sigma, tau and the degrees of freedom of the coefficients, in an exact fit.

        Rounding error stands in for sigma = 0. The prior's sd stays finite as tau grows: the
        coefficients that the data fix are a sample from it, and the rest follow Student's t.
        """
        sigma, tau = max(self.system.model.scaling.y_rounding, 1e-60), self.priors.tau
        sigma *= self.system.model.design.moments.mean_weight**0.5
        if is_fixed(tau):
            return sigma, tau, np.inf
        seen = self.spectrum.values > 0
        size = np.linalg.norm(self.spectrum.projection[seen] / self.spectrum.values[seen])
        df = seen.sum() + 1.0
        unit = np.sqrt(self.priors.density.variance(sigma, 1.0))
        tau = float(max(size / np.sqrt(df) / unit, self._neutral_tau))
        return sigma, tau, df if 1 < seen.sum() < len(self.spectrum.V) else np.inf

    def _log_tau(self, tau: np.ndarray) -> np.ndarray:
        return log_prior(self.priors.tau, tau) + self.log_evidence(tau)

    def _log_sigma(self, sigma: np.ndarray, tau: Array) -> np.ndarray:
        spectrum, dof = self.spectrum, self.system.dof
        if self._follows_sigma:
            found = spectrum.log_evidence(sigma, self.penalty(1.0, tau), dof)
        else:
            parts = [sigma[..., part] for part in blocks(sigma.shape[-1], len(spectrum.values))]
            found = np.concatenate(
                [spectrum.log_evidence(x, self.penalty(x, tau), dof) for x in parts], axis=-1
            )
        if (update := self.system.named_update) and not isinstance(self.priors.sigma, ScaleFree):
            found += update.log_ratio(
                sigma, self.penalty(1.0 if self._follows_sigma else sigma, tau)
            )
        return log_prior(self.priors.sigma, sigma) + found

    @property
    def _largest_sigma(self) -> float:
        return float(np.sqrt(self.system.b @ self.system.b / max(self.system.dof, 1))) or 1.0

    @property
    def _neutral_tau(self) -> float:
        """The tau at which an average column moves y about as much as the noise does."""
        squares = np.sum(self.spectrum.values**2)
        weight = self.system.model.design.moments.weight
        return float(np.sqrt(weight * len(self.spectrum.V) / squares)) if squares else 1.0


def log_mass(hyper: Hyper) -> float:
    """The log of a prior's mass above zero, by which one that reaches below is divided."""
    if not isinstance(hyper, PositivePart):
        return 0.0
    return float(integrate(lambda x: log_prior(hyper, x), 1.0, *bounds(hyper)).log_integral)
