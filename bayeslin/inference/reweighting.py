"""Robust noise as normal noise with row weights, found by iterating until they settle.

Student's t and Huber's density each lie above a normal one that touches them at the current
residual. Weighted least squares therefore climbs them, and its fixed point is their maximum.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayeslin.errors import ConvergenceWarning, warn
from bayeslin.inference.pilot import deviation, median, pilot, residuals_at, ridge_of, weighted
from bayeslin.model.hyperparameters import Hyper, ScaleFree, bounds, is_fixed, log_prior
from bayeslin.model.linear import LinearModel, with_normal_prior
from bayeslin.model.marginal import Marginal
from bayeslin.model.objective import Objective, objective_of, objective_on
from bayeslin.optimize import active
from bayeslin.optimize.minimize import minimize

MANY_COLUMNS = 0.25  # as a share of the rows: from here on, a pilot fit sets the scales
GROSS = 5.0  # in sigmas
SETTLED = 1e-8  # in sigmas
MOST_ROUNDS = 2000
LIKELIEST = (1.0, 1000.0)  # where maximum likelihood seeks df: near 0 it has no maximum
COLLAPSED = (
    "So many rows lie exactly on one plane that sigma collapses to 0, and the others are "
    "ignored. State the noise with sigma=, or use likelihood='normal'."
)
FITS_OUTLIERS = (
    "With so many columns, the horseshoe can fit the outliers, and Huber's tails are too light to "
    "stop it. Use likelihood='student_t'."
)


class Settled(NamedTuple):
    """Sigma, tau and the likelihood's `values`, with the standardized residuals z there."""

    model: LinearModel  # with sigma filled in, if the likelihood holds it
    sigma: float
    tau: float
    values: dict[str, float]
    z: np.ndarray
    notes: tuple[str, ...] = ()

    @property
    def collapsed(self) -> bool:
        return COLLAPSED in self.notes

    def reweighted(self, **changes: Hyper) -> LinearModel:
        """The model with normal noise that touches this one at z, with these priors changed."""
        weights = self.model.likelihood.row_weights(self.z, **self.values)
        return weighted(self.model, weights, **changes)


def settle(model: LinearModel, likeliest: bool = False) -> Settled:
    """Iterate under the normal prior of equal variance. `likeliest` ignores default priors."""
    rows, guide = model.design.rows, with_normal_prior(model)
    # Start from the median, so that a gross outlier never has a say.
    residuals = (rows.y - median(rows.y, rows.counts)) * np.sqrt(rows.weights)
    size = np.abs(rows.y) * np.sqrt(rows.weights)
    floor = 1e-12 * (median(size, rows.counts) or size.max() or 1.0)
    sigma = deviation(residuals, rows.counts) or float(np.abs(residuals).mean()) or floor
    stated, tau, far = guide.priors.sigma, guide.priors.tau, 0.0
    many = len(guide.priors.shrunk) + len(guide.priors.free) > MANY_COLUMNS * model.n
    if many and (first := pilot(guide, residuals, sigma)).sigma > floor:
        sigma, tau, far, residuals = first
        stated = sigma if stated is None else stated
    hypers = model.likelihood.hypers()
    values = {n: h if is_fixed(h) else float(np.clip(4.0, *bounds(h))) for n, h in hypers.items()}
    now = Settled(model, sigma, 1.0, values, residuals / sigma)
    for _ in range(MOST_ROUNDS):
        weights = model.likelihood.row_weights(now.z, **now.values)
        marginal = ridge_of(guide, weights, sigma=now.sigma if stated is None else stated, tau=tau)
        sigma, best_tau = marginal.best()
        w = _coefficients(marginal, sigma, best_tau, sets_sigma=stated is None)
        before, residuals = residuals, residuals_at(model, marginal.system, w)
        if stated is None:
            sigma = deviation(residuals, rows.counts)
        elif likeliest and isinstance(stated, ScaleFree):
            sigma *= np.sqrt(marginal.system.dof / model.n)
        if marginal.collapses or (sigma <= floor and (stated is None or not is_fixed(stated))):
            now = now._replace(sigma=floor, tau=best_tau, z=residuals / floor, notes=(COLLAPSED,))
            break
        moved = np.abs(residuals - before).max() + abs(sigma - now.sigma)
        now = now._replace(sigma=sigma, tau=best_tau, z=residuals / sigma)
        now = now._replace(values=_noise_values(now, likeliest))
        if moved <= max(SETTLED * sigma, floor / 100, _jitter(model) * sigma):
            break
    else:
        now = now._replace(notes=_unsettled())
    return _held(now, far) if model.likelihood.holds_sigma else now


def _coefficients(marginal: Marginal, sigma: float, tau: float, sets_sigma: bool) -> np.ndarray:
    """Ridge regression, unless its residuals are to set sigma under an L1 `penalty`.

    There the normal of equal variance shrinks harder as sigma falls, and the two would seesaw.
    """
    system, density = marginal.system, marginal.priors.density
    if not (sets_sigma and density.form == "penalty" and density.l1_ratio > 0):
        return marginal.spectrum.ridge(float(marginal.penalty(sigma, tau)))
    problem = objective_on(system).problem()
    return minimize(problem, active.iterates(problem, np.zeros(system.A.shape[1])), MOST_ROUNDS).w


def _held(now: Settled, far: float) -> Settled:
    """Fix the scales that outliers would inflate, as they do unless the tails are very heavy."""
    model, priors, notes = now.model, now.model.priors, list(now.notes)
    if priors.sigma is None:
        priors = priors._replace(sigma=now.sigma)
        notes.append("Sigma is the residuals' scaled median absolute deviation, held fixed.")
    gross = far and np.abs(now.z).max() > GROSS
    if gross and len(priors.shrunk) + len(priors.free) >= model.n - far - 1:
        if model.is_horseshoe:
            notes.append(FITS_OUTLIERS)
            warn(FITS_OUTLIERS)
        elif model.has_tau and getattr(model.prior, "tau", None) is None:
            priors = priors._replace(tau=now.tau)
            notes.append("So many columns could fit the outliers, so tau is set without them.")
    return now._replace(model=replace(model, priors=priors), notes=tuple(notes))


def robust_objective(
    model: LinearModel, solve: Callable[[Objective, np.ndarray | None], np.ndarray]
) -> tuple[Settled, Objective]:
    """The weighted problem whose solution is the mode. `solve` takes one and a start."""
    now, w = settle(model), None
    for _ in range(MOST_ROUNDS):
        objective = objective_of(now.reweighted(sigma=now.sigma, tau=now.tau))
        w = solve(objective, w)
        before, now = now.z, now._replace(z=residuals_at(model, objective.system, w) / now.sigma)
        if now.collapsed or np.all(np.abs(now.z - before) <= SETTLED * (1 + np.abs(before))):
            break
    else:
        now = now._replace(notes=(*now.notes, *_unsettled()))
    if now.collapsed:
        warn(COLLAPSED)
    return now, objective


def _jitter(model: LinearModel) -> float:
    """How far a numerical search for a hyperparameter moves the residuals by itself."""
    searched = any(not is_fixed(h) and not isinstance(h, ScaleFree) for h in model.hypers.values())
    return 1e-6 if searched else 0.0


def _unsettled() -> tuple[str, ...]:
    message = (
        f"The row weights have not converged after {MOST_ROUNDS:,} rounds. "
        "Fix sigma= or the likelihood's df=, or use method='nuts'."
    )
    warn(message, ConvergenceWarning)
    return (message,)


def _noise_values(now: Settled, likeliest: bool) -> dict[str, float]:
    """Each learned hyperparameter of the likelihood, at the mode of its logarithm given z."""
    likelihood, counts, values = (
        now.model.likelihood,
        now.model.design.rows.counts,
        dict(now.values),
    )
    for name, hyper in likelihood.hypers().items():
        if is_fixed(hyper):
            continue
        from scipy.optimize import minimize_scalar

        def loss(u: float, name: str = name, hyper: Hyper = hyper) -> float:
            prior = 0.0 if likeliest else log_prior(hyper, np.exp(u)) + u
            return -prior - counts @ likelihood.log_density(now.z, **values | {name: np.exp(u)})

        ends = np.log(LIKELIEST if likeliest else np.clip(bounds(hyper), 0.05, 1e4))
        best = minimize_scalar(loss, bounds=ends, options={"xatol": 1e-9})
        values[name] = float(np.exp(best.x))
    return values
