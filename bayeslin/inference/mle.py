"""Maximum likelihood. Under normal noise it is least squares, but for sigma."""

from dataclasses import replace

import numpy as np

from bayeslin.errors import warn
from bayeslin.inference import ols
from bayeslin.inference.options import Run
from bayeslin.inference.reweighting import COLLAPSED, settle
from bayeslin.model.linear import LinearModel
from bayeslin.model.system import system_of
from bayeslin.results.classical import Classical
from bayeslin.results.posterior import Point
from bayeslin.results.robust_estimate import RobustEstimate


def fit(model: LinearModel, run: Run) -> Point:
    """Sigma^2 is RSS / n. The errors and intervals stay the exact ones of least squares."""
    if not model.has_normal_noise:
        return _robust(model)
    found = ols.fit(model, run)
    if not isinstance(found, Classical) or "sigma" in model.fixed:
        return found
    return replace(
        found, values=found.values | {"sigma": found.noise_sd * np.sqrt(found.dof / model.n)}
    )


def _robust(model: LinearModel) -> Point:
    """The errors are those of least squares, with Huber's (1981) stand-in for sigma."""
    settled = settle(model, likeliest=True)
    intercept, coef = system_of(settled.reweighted()).coefficients(np.empty(0))
    values = {"intercept": intercept, "coef": coef, "sigma": settled.sigma} | settled.values
    if settled.collapsed:
        warn(COLLAPSED)
        return Point(settled.model, values | {"sigma": 0.0}, notes=settled.notes)
    if (dof := system_of(model).dof) <= 0:
        return Point(settled.model, values, notes=("No rows are left to estimate errors from.",))

    def pull(z: np.ndarray) -> np.ndarray:
        return z * model.likelihood.row_weights(z, **settled.values)

    z, share = settled.z, model.design.rows.counts / model.n
    slopes = (pull(z + 1e-6) - pull(z - 1e-6)) / 2e-6
    slope = share @ slopes
    correction = 1 + (1 - dof / model.n) * (share @ slopes**2 / slope**2 - 1)
    spread = correction * settled.sigma * np.sqrt(share @ pull(z) ** 2 * model.n / dof) / slope
    errors = ols.least_squares(
        system_of(replace(model, priors=model.priors._replace(sigma=spread)))
    )
    assert isinstance(errors, Classical)
    shared = (errors.root, errors.centre, errors.level_sd, spread, dof)
    return RobustEstimate(settled.model, values, *shared, notes=settled.notes)
