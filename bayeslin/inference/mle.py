"""Maximum likelihood. Under normal noise it is least squares, but for sigma."""

from dataclasses import replace

import numpy as np

from bayeslin.errors import warn
from bayeslin.gaussian.robust.reweighting import COLLAPSED, Settled, posterior_near, settle
from bayeslin.gaussian.robust.weighted import weighted
from bayeslin.gaussian.system import system_of
from bayeslin.inference import ols
from bayeslin.inference.options import Run
from bayeslin.model.linear import LinearModel
from bayeslin.posteriors.base import Point
from bayeslin.posteriors.classical import Classical
from bayeslin.posteriors.robust_estimate import RobustEstimate


def fit(model: LinearModel, run: Run) -> Point:
    """Sigma^2 is RSS / n. The errors and intervals stay the exact ones of least squares."""
    if not model.likelihood.is_normal:
        return _robust(model)
    found = ols.fit(model, run)
    if not isinstance(found, Classical) or "sigma" in model.fixed:
        return found
    return replace(
        found, values=found.values | {"sigma": found.noise_sd * np.sqrt(found.dof / model.n)}
    )


def _robust(model: LinearModel) -> Point:
    """The errors are those of least squares, with a stand-in for sigma."""
    settled = settle(model, likeliest=True)
    intercept, coef = system_of(settled.reweighted()).coefficients(np.empty(0))
    values = {"intercept": intercept, "coef": coef, "sigma": settled.sigma} | settled.values
    if settled.collapsed:
        warn(COLLAPSED)
        return Point(model, values | {"sigma": 0.0}, notes=settled.notes)
    if (dof := system_of(model).dof) <= 0:
        return Point(model, values, notes=("No rows are left to estimate errors from.",))
    if settled.noise.is_log_concave:
        spread, weights = _spread(settled, dof), np.ones(len(settled.z))
    else:
        # Under heavy tails the maximum passes close to many rows, so their residuals over the
        # posterior tell the noise better. A far row says nothing, however far out its x is.
        spread = _spread(posterior_near(settled), model.n)
        weights = settled.weights / np.average(settled.weights, weights=model.design.rows.counts)
    errors = ols.least_squares(system_of(weighted(model, weights, sigma=spread)))
    assert isinstance(errors, Classical)
    shared = (errors.root, errors.centre, errors.level_sd, spread, dof)
    return RobustEstimate(model, values, *shared, notes=settled.notes)


def _spread(settled: Settled, dof: float) -> float:
    """Huber's (1981) formula, from each row's pull on the fit and the slope of that pull."""
    model = settled.model

    def pull(z: np.ndarray) -> np.ndarray:
        return z * settled.noise.row_weights(z, **settled.values)

    z, share = settled.rms, model.design.rows.counts / model.n
    slopes = (pull(z + 1e-6) - pull(z - 1e-6)) / 2e-6
    slope = share @ slopes
    correction = 1 + (1 - dof / model.n) * (share @ slopes**2 / slope**2 - 1)
    return correction * settled.sigma * np.sqrt(share @ pull(z) ** 2 * model.n / dof) / slope
