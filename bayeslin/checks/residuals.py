"""Residuals on one scale, whatever the weight and the leverage of their rows."""

from dataclasses import dataclass, field, replace

import numpy as np
import scipy

from bayeslin.checks.inputs import line_plus_noise, noise_family, noise_values
from bayeslin.data.rows import Rows, blocks
from bayeslin.gaussian.priors import is_gaussian_given_scales
from bayeslin.gaussian.spectrum import spectrum_of
from bayeslin.gaussian.system import System, system_of
from bayeslin.model.families.noise import Noise
from bayeslin.model.linear import LinearModel
from bayeslin.model.namespace import Values
from bayeslin.model.priors.density import Penalty
from bayeslin.model.terms.coefficients import on_basis
from bayeslin.posteriors.base import Collapsed
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.integrated import PINNED
from bayeslin.results.fit import Fit

MAX_SIGNAL = 1e7  # of the prior's variance to the noise's, so that residuals keep their digits


@dataclass(frozen=True, eq=False)
class Residuals:
    """For each training row, `z = sqrt(weight) * (y - fitted) / (scale * sqrt(1 - leverage))`.

    That is also the error of predicting the row from the others, over its sd. If the model is
    right, z follows the likelihood at `values`. `scale` is the sigma that suits the residuals
    best, and is 0 for an exact fit.
    """

    rows: Rows
    fitted: np.ndarray
    z: np.ndarray
    leverage: np.ndarray
    scale: float
    values: Values

    @property
    def informative(self) -> np.ndarray:
        """False for a row that the model fits by construction, such as a level seen once."""
        return self.leverage < 1 - PINNED


@dataclass(frozen=True, eq=False)
class Smoother:
    """Ridge regression with a penalty for each column. Its hat matrix is `Q @ Q.T`.

    A system that shrinks no column needs nothing more, and is least squares.
    """

    system: System
    w: np.ndarray = field(default_factory=lambda: np.empty(0))
    directions: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # from w to Q

    @classmethod
    def of(cls, model: LinearModel, variances: np.ndarray) -> Smoother:
        """Each shrunk coefficient has a normal prior, of this variance over sigma^2."""
        system = system_of(model)
        sizes = variances * np.sum(system.A**2, axis=0)
        excess = sizes.sum() / len(system.A) / MAX_SIGNAL
        sd = np.sqrt(variances / max(excess, 1))
        spectrum = spectrum_of(system.A * sd, system.b)
        directions = sd[:, None] * spectrum.V / np.sqrt(spectrum.values**2 + 1)
        return cls(system, sd * spectrum.ridge(1.0), directions)

    def basis(self, rows: Rows) -> np.ndarray:
        """Q at these rows."""
        priors, unshrunk = self.system.priors, self.system.unshrunk
        X = self.system.centred(np.asarray(rows.X))
        free = X[:, priors.free]
        shrunk = self.system.loadings(X)[0] @ self.directions if len(self.w) else X[:, :0]
        level = np.full(len(rows), unshrunk.intercept_sd)
        parts = np.column_stack([level, free @ unshrunk.root, shrunk])
        return parts * np.sqrt(rows.weights[:, None])

    def at(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The fitted value and the leverage of one copy of each row."""
        unshrunk, coef = self.system.unshrunk, on_basis(self.system.values(self.w))
        fitted, leverage = np.empty((2, len(rows)))
        for part in blocks(*rows.X.shape):
            some = rows.take(part)
            fitted[part] = unshrunk.level + self.system.centred(np.asarray(some.X)) @ coef
            leverage[part] = np.sum(self.basis(some) ** 2, axis=1)
        return fitted, leverage


def standardized_residuals(fit: Fit) -> Residuals:
    """The residuals of any fit, standardized by weight and leverage.

    For least squares, `z` holds the internally studentized residuals.

    Examples
    --------
    >>> import bayeslin as bl
    >>> line = bl.fit([1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8], method="ols")
    >>> standardized_residuals(line).leverage.round(2)
    array([0.7, 0.3, 0.3, 0.7])
    """
    if isinstance(fit.posterior, Collapsed):
        return _standardized(fit, *fit.posterior.smoothed())
    return residuals_of(fit, smoother_of(fit))


def smoother_of(fit: Fit) -> Smoother:
    """The ridge regression that acts on the rows most nearly as this linear fit does."""
    model = line_plus_noise(fit)
    term = model.coefficients
    if term.named and fit.sigma > 0:  # their weight beside the rows depends on sigma
        model = replace(model, sigma_guess=fit.sigma)
    if not len(term.shrunk):
        return Smoother(system_of(model))
    size = np.abs(term.w_at(fit.posterior.estimates))
    sigma = max(fit.sigma, model.scaling.y_rounding, 1e-100)
    if fit.penalty:  # the quadratic that touches the penalty at the mode has the same mode
        a = fit.l1_ratio
        variances = size / (a + (1 - a) * size) if a else np.ones(len(size))
        return Smoother.of(model, variances / fit.penalty)
    if isinstance(term.density, Penalty) and term.density.l1_ratio == 0 and fit.sigma > 0:
        variance = term.density.variance(sigma, fit.posterior.estimates.get("tau", 1.0))
        return Smoother.of(model, np.full(len(size), min(variance / sigma**2, 1e100)))
    spread = 0.0
    if isinstance(fit.posterior, Draws):
        spread = term.w_at(fit.posterior.flat).std(axis=0)
    return Smoother.of(model, np.minimum((size**2 + spread**2) / sigma**2, 1e100))


def residuals_of(fit: Fit, smoother: Smoother) -> Residuals:
    """The smoother's residuals, or the fit's own with the smoother's leverage.

    The fit's own are needed under robust noise, and where the smoother only stands in for a
    prior by name.
    """
    model = fit.model
    rows = model.design.rows
    fitted, leverage = smoother.at(rows)
    if smoother.system.dependent:  # the solution of least norm keeps fewer digits
        leverage[leverage > 1 - 1e3 * PINNED] = 1
    if not is_gaussian_given_scales(smoother.system.model):
        fitted = fit.posterior.mean(rows)
    errors = rows.y - fitted
    if fit.sigma == 0 or np.sqrt(np.mean(errors**2)) <= smoother.system.model.scaling.y_rounding:
        errors = 0 * errors
    return _standardized(fit, fitted, errors * np.sqrt(rows.weights), leverage)


def _standardized(
    fit: Fit, fitted: np.ndarray, errors: np.ndarray, leverage: np.ndarray
) -> Residuals:
    rows, likelihood, values = fit.model.design.rows, noise_family(fit), noise_values(fit)
    left = np.where(leverage < 1 - PINNED, 1 - leverage, 0.0)
    z = np.divide(errors, np.sqrt(left), out=np.zeros(len(left)), where=left > 0)
    found = Residuals(rows, fitted, z, np.minimum(leverage, 1), 0.0, values)
    if not z.any():
        return found
    scale = _best_scale(likelihood, values, z, rows.counts * left)
    return replace(found, z=z / scale, scale=scale)


def _best_scale(likelihood: Noise, values: Values, z: np.ndarray, weights: np.ndarray) -> float:
    """The scale of highest likelihood."""
    rms = float(np.sqrt(np.average(z**2, weights=weights)))
    if likelihood.is_normal:
        return rms

    def loss(shift: float) -> float:
        each = likelihood.log_density(z / (rms * np.exp(shift)), **values)
        return shift - float(np.average(each, weights=weights))

    return rms * float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-25, 2)).x))
