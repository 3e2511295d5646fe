"""Robust noise as normal noise with row weights, found by iterating until they settle.

Student's t and Huber's density each lie above a normal one that touches them at the current
residual. Weighted least squares therefore climbs them, and its fixed point is their maximum.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.rows import blocks
from bayeslin.errors import ConvergenceWarning, warn
from bayeslin.model.hyperparameters import Hyper, ScaleFree, bounds, is_fixed, log_prior
from bayeslin.model.likelihoods import NormalNoise
from bayeslin.model.linear import LinearModel, with_normal_prior
from bayeslin.model.marginal import Marginal
from bayeslin.model.objective import Objective, objective_of
from bayeslin.model.system import System, system_of

MAD_OF_NORMAL = 0.6744897501960817
MANY_COLUMNS = 0.25  # as a share of the rows: from here on, residuals are held out
SETTLED = 1e-8  # in sigmas
MOST_ROUNDS = 2000
LIKELIEST = (1.0, 1000.0)  # where maximum likelihood seeks df: near 0 it has no maximum
COLLAPSED = (
    "So many rows lie exactly on one plane that sigma collapses to 0, and the others are "
    "ignored. State the noise with sigma=, or use likelihood='normal'."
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
        model, rows = self.model, self.model.design.rows
        weights = rows.weights * model.likelihood.row_weights(self.z, **self.values)
        design = Design(model.design.encoder, replace(rows, weights=weights))
        priors = model.priors._replace(**changes)
        return replace(model, design=design, likelihood=NormalNoise(), priors=priors)

    def residuals(self, system: System, w: np.ndarray) -> np.ndarray:
        """The rows' residuals under these shrunk coefficients, scaled to weight 1."""
        rows, (intercept, coef) = self.model.design.rows, system.coefficients(w)
        return (rows.y - intercept - rows.X @ coef) * np.sqrt(rows.weights)


def settle(model: LinearModel, likeliest: bool = False) -> Settled:
    """Iterate under the normal prior of equal variance. `likeliest` ignores default priors."""
    rows, stated = model.design.rows, model.priors.sigma
    # Start from the median, so that a gross outlier never has a say.
    residuals = (rows.y - _median(rows.y, rows.counts)) * np.sqrt(rows.weights)
    size = np.abs(rows.y) * np.sqrt(rows.weights)
    floor = 1e-12 * (_median(size, rows.counts) or size.max() or 1.0)
    sigma = _deviation(residuals, rows.counts) or float(np.abs(residuals).mean()) or floor
    hypers = model.likelihood.hypers()
    values = {n: h if is_fixed(h) else float(np.clip(4.0, *bounds(h))) for n, h in hypers.items()}
    now = Settled(model, sigma, 1.0, values, residuals / sigma)
    for _ in range(MOST_ROUNDS):
        guide = with_normal_prior(now.reweighted(sigma=now.sigma if stated is None else stated))
        system = system_of(guide)
        system.require_independent()
        marginal = Marginal(system)
        marginal.require_rows()
        sigma, tau = marginal.best()
        k = float(marginal.penalty(sigma, tau))
        before, residuals = residuals, now.residuals(system, marginal.spectrum.ridge(k))
        if stated is None:
            many = len(guide.priors.shrunk) + len(guide.priors.free) > MANY_COLUMNS * model.n
            sigma = _deviation(residuals / (1 - _leverage(system, k) if many else 1), rows.counts)
        elif likeliest and isinstance(stated, ScaleFree):
            sigma *= np.sqrt(system.dof / model.n)
        if marginal.collapses or (sigma <= floor and (stated is None or not is_fixed(stated))):
            now = now._replace(sigma=floor, tau=tau, z=residuals / floor, notes=(COLLAPSED,))
            break
        moved = np.abs(residuals - before).max() + abs(sigma - now.sigma)
        now = now._replace(sigma=sigma, tau=tau, z=residuals / sigma)
        now = now._replace(values=_noise_values(now, likeliest))
        if moved <= max(SETTLED * sigma, floor / 100, _jitter(model) * sigma):
            break
    else:
        now = now._replace(notes=_unsettled())
    if stated is None:
        note = "Sigma is the residuals' scaled median absolute deviation, held fixed."
        held = replace(model, priors=model.priors._replace(sigma=now.sigma))
        now = now._replace(model=held, notes=(*now.notes, note))
    return now


def robust_objective(
    model: LinearModel, solve: Callable[[Objective, np.ndarray | None], np.ndarray]
) -> tuple[Settled, Objective]:
    """The weighted problem whose solution is the mode. `solve` takes one and a start."""
    now, w = settle(model), None
    for _ in range(MOST_ROUNDS):
        objective = objective_of(now.reweighted(sigma=now.sigma, tau=now.tau))
        w = solve(objective, w)
        before, now = now.z, now._replace(z=now.residuals(objective.system, w) / now.sigma)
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


def _median(values: np.ndarray, counts: np.ndarray) -> float:
    """The median of the values, each repeated by its count."""
    if np.all(counts == counts[0]):
        return float(np.median(values))
    order = np.argsort(values)
    below = np.cumsum(counts[order])
    middle = [np.searchsorted(below, below[-1] / 2, side) for side in ("left", "right")]
    return float(values[order][middle].mean())


def _deviation(residuals: np.ndarray, counts: np.ndarray) -> float:
    return _median(np.abs(residuals), counts) / MAD_OF_NORMAL


def _leverage(system: System, k: float) -> np.ndarray:
    """How far each row's fitted value follows one copy of its own y, under the ridge penalty k."""
    rows = system.model.design.rows
    parts = [system.fitted_variance(rows.X[part], k) for part in blocks(*rows.X.shape)]
    return np.minimum(np.concatenate(parts) * rows.weights, 1 - 1e-12)
