"""Robust noise as normal noise with row weights, found by iterating until they settle.

Student's t and Huber's density each lie above a normal one that touches them at a given residual.
Weighted least squares therefore climbs them. Touching each row at its root mean square residual
over the posterior (variational Bayes) keeps many columns from explaining the noise away, and
gives a lower bound on the mass of the mode that is reached. Student's t can have several modes,
so the climb starts both from a fit of high breakdown and from plain ridge regression.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayeslin.errors import (
    UnsupportedError,
    counted,
    doubted,
    listing,
    warn,
)
from bayeslin.gaussian.marginal import MINOR_MODE
from bayeslin.gaussian.objective import Objective, objective_of
from bayeslin.gaussian.priors import noise_of, priors_of, with_normal_prior
from bayeslin.gaussian.robust.resistant import Resistant, resistant_fit
from bayeslin.gaussian.robust.weighted import WeightedFit, residuals_at, rounding, weighted
from bayeslin.gaussian.system import system_of
from bayeslin.model.distributions.standard import ScaleFree
from bayeslin.model.families.noise import Noise
from bayeslin.model.hyperparameters import Hyper, bounds, is_fixed, log_prior
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.density import GlobalLocal

SETTLED = 1e-9  # in sigmas
ROUGHLY_SETTLED = 1e-3  # near enough to a mode to weigh it
MAX_ROUNDS = 2000
MAX_DF = 1000.0  # under maximum likelihood
COLLAPSED = (
    "So many rows lie exactly on one plane that sigma collapses to 0, and the others are "
    "ignored. State the noise with sigma=, or use likelihood='normal'."
)
HELD = "Sigma is held fixed. Unless sigma= gave it, it is a robust sd of the residuals."


class Settled(NamedTuple):
    """Sigma, tau and the likelihood's `values`, with the standardized residuals z there."""

    model: LinearModel
    sigma: float
    tau: float
    values: dict[str, float]
    z: np.ndarray
    z_sd: np.ndarray | float = 0.0  # over the posterior of the coefficients
    log_mass: float = -np.inf  # up to a constant that all modes share
    converged: bool = False
    collapsed: bool = False
    notes: tuple[str, ...] = ()

    @property
    def noise(self) -> Noise:
        return noise_of(self.model)

    @property
    def rms(self) -> np.ndarray:
        return np.hypot(self.z, self.z_sd)

    @property
    def weights(self) -> np.ndarray:
        return self.noise.row_weights(self.rms, **self.values)

    def reweighted(self, **changes: Hyper) -> LinearModel:
        """The model with normal noise that touches this one here, with these priors changed."""
        return weighted(self.model, self.weights, **changes)

    def noted(self, *notes: str) -> Settled:
        return self._replace(notes=(*self.notes, *notes))


def settle(model: LinearModel, likeliest: bool = False) -> Settled:
    """The mode of most mass under the normal prior of equal variance.

    `likeliest` ignores the default priors, and ends at a maximum of the likelihood.
    """
    return _settle(model, resistant_fit(model), likeliest)


def _settle(model: LinearModel, resistant: Resistant, likeliest: bool) -> Settled:
    system_of(model).require_independent()
    is_held = noise_of(model).holds_sigma and "sigma" in model.fixed
    is_global_local = isinstance(model.coefficients.density, GlobalLocal)
    is_flexible = resistant.is_wide and (is_global_local or not is_fixed(priors_of(model).tau))
    if is_held and is_flexible and (far := model.design.rows.counts @ resistant.far):
        raise UnsupportedError(
            f"So many columns can fit the {counted(far, 'outlier')}, and Huber's tails are too "
            "light to stop them. Use likelihood='student_t'."
        )
    # Heavy tails keep the first start away from the outliers, and light ones keep the second near.
    starts = [_start(model, resistant.fit, resistant.first_sigma, df=2.5)]
    if not noise_of(model).is_log_concave:
        plain = WeightedFit.of(with_normal_prior(model), np.ones(len(model.design.rows)))
        starts.append(_start(model, plain, plain.sigma, df=30.0))
    modes = [_climb(start, likeliest, ROUGHLY_SETTLED) for start in starts]
    best, *others = sorted(modes, key=lambda mode: -mode.log_mass)
    best = _climb(best, likeliest, SETTLED)
    if best.collapsed:
        return best._replace(notes=(COLLAPSED,))
    if is_held:
        best = best._replace(notes=(HELD,))
    if not best.converged:
        return _unsettled(best)
    if any(_is_rival(best, other) for other in others):
        return best.noted(
            *doubted(
                "The posterior has several modes, which take different rows for outliers, and this "
                "fit describes only the largest. See its outliers with fit.discounted(), and "
                "correct or drop the rows that are wrong, or add a column that tells the two "
                "groups apart."
            ),
        )
    if not _is_pulled(best, resistant):
        return best
    warn(message := _pulled_message(model, resistant))
    return best.noted(message)


def _start(model: LinearModel, fit: WeightedFit, sigma: float, df: float) -> Settled:
    """This fit, with this sigma and df wherever the model leaves them to be learned."""
    hypers = priors_of(model).noise
    values = {n: h if is_fixed(h) else float(np.clip(df, *bounds(h))) for n, h in hypers.items()}
    sigma = given if is_fixed(given := model.hypers["sigma"]) else sigma
    return Settled(model, sigma, fit.tau, values, fit.residuals / sigma)


def _climb(now: Settled, likeliest: bool, tolerance: float) -> Settled:
    """Update the coefficients, sigma, tau and the likelihood's values until they stop moving."""
    model, guide = now.model, with_normal_prior(now.model)
    floor, tolerance = rounding(model.design.rows), max(tolerance, _jitter(model))
    for _ in range(MAX_ROUNDS):
        fit = WeightedFit.of(guide, now.weights)
        sigma, log_mass = fit.sigma, _log_mass(now, fit, likeliest)
        if likeliest and isinstance(model.hypers["sigma"], ScaleFree):
            sigma *= np.sqrt(fit.marginal.system.dof / model.n)
        if fit.marginal.collapses or sigma <= floor:
            z = fit.residuals / floor
            return Settled(model, floor, fit.tau, now.values, z, log_mass=np.inf, collapsed=True)
        moved = np.abs(fit.residuals - now.z * now.sigma).max() + abs(sigma - now.sigma)
        z_sd = 0.0 if likeliest else np.sqrt(fit.variances)
        now = Settled(model, sigma, fit.tau, now.values, fit.residuals / sigma, z_sd, log_mass)
        now = now._replace(values=_noise_values(now, fit.marginal.system.dof, likeliest))
        if moved <= max(tolerance * sigma, floor / 100):
            return now._replace(converged=True)
    return now


def posterior_near(likeliest: Settled) -> Settled:
    """The posterior around a maximum of the likelihood, with the likelihood's values fixed."""
    fixed = likeliest.model.with_hypers(**likeliest.values)
    return _climb(likeliest._replace(model=fixed), False, ROUGHLY_SETTLED)


def _log_mass(now: Settled, fit: WeightedFit, likeliest: bool) -> float:
    """The evidence of the weighted fit, and each row's density over the normal that touches it."""
    model, system = now.model, fit.marginal.system
    if likeliest:  # which goes by height alone
        logs = now.noise.log_density(now.z, **now.values) - np.log(now.sigma)
        return float(model.design.rows.counts @ logs)
    gaps = now.noise.log_density(now.rms, **now.values) + fit.weights * now.rms**2 / 2
    total = fit.marginal.spectrum.log_evidence(fit.sigma, fit.penalty, system.dof)
    total += system.log_volume + model.design.rows.counts @ gaps
    values = {"sigma": fit.sigma, "tau": fit.tau} | now.values
    for name, hyper in (system.model.hypers | priors_of(model).noise).items():
        if not is_fixed(hyper):
            total += log_prior(hyper, np.float64(values[name])) + np.log(values[name])
    return float(total)


def _is_rival(best: Settled, other: Settled) -> bool:
    """Whether the other mode has mass, and lies over five sds of the narrower one away."""
    gap = (best.z * best.sigma - other.z * other.sigma) / min(best.sigma, other.sigma)
    weights = best.model.design.rows.counts * np.minimum(best.weights, other.weights)
    return bool(other.log_mass - best.log_mass > np.log(MINOR_MODE) and weights @ gap**2 > 5**2)


def _is_pulled(best: Settled, resistant: Resistant) -> bool:
    """Whether the rows that the resistant fit leaves out have inflated sigma or tilted the fit."""
    model, rows = best.model, best.model.design.rows
    if not resistant.far.any() or resistant.sigma <= rounding(rows):
        return False
    # Refitting under the same prior tells the outliers' pull from the prior's.
    without = WeightedFit.of(with_normal_prior(model), best.weights * resistant.fit.weights)
    # Outliers on one side always shift the intercept a little, so only the tilt is measured.
    roots, gap = np.sqrt(rows.weights), best.z * best.sigma - without.residuals
    gap -= roots * np.average(gap / roots, weights=rows.counts * without.weights * rows.weights)
    squares = rows.counts @ (gap**2 / (1 + without.variances))
    is_large = squares > model.n * (resistant.sigma / 2) ** 2
    is_beyond_chance = squares > best.sigma**2 * (2 * rows.counts @ without.leverage + 10)
    is_inflated = "sigma" not in model.fixed and best.sigma > 3 * resistant.sigma
    return bool(is_large and (is_beyond_chance or is_inflated))


def _pulled_message(model: LinearModel, resistant: Resistant) -> str:
    rows = model.design.rows
    worst = np.argsort(-np.abs(resistant.fit.residuals) * resistant.far)[: resistant.far.sum()]
    named = listing(rows.take(worst).index, 5)
    heavier = "'student_t'" if noise_of(model).is_log_concave else "bl.StudentT(df=1)"
    return (
        "Most rows agree on another fit. Outliers can pull even a robust fit away if they are "
        f"many, or lie far out among the columns, and these rows did: {named}. Correct or drop "
        f"them if they are wrong, or try the heavier tails of likelihood={heavier}. If they are "
        "many and real, the model may lack a log or a term, which bl.check looks for."
    )


def robust_objective(
    model: LinearModel, solve: Callable[[Objective, np.ndarray | None], np.ndarray]
) -> tuple[Settled, Objective]:
    """The weighted problem whose solution is the mode. `solve` takes one and a start."""
    # A mode needs tau set first. Outliers would drive it to fit them, or to fit nothing.
    resistant, w = resistant_fit(model), None
    tau = WeightedFit.of(model, resistant.fit.weights).tau
    given_tau = model.with_hypers(tau=tau)
    now = _settle(given_tau, resistant, likeliest=False)._replace(model=model)
    for _ in range(MAX_ROUNDS):
        objective = objective_of(now.reweighted(sigma=now.sigma, tau=now.tau))
        w = solve(objective, w)
        z = residuals_at(model.design.rows, objective.system, w) / now.sigma
        before, now = now.rms, now._replace(z=z, z_sd=0.0)
        if now.collapsed or np.all(np.abs(now.rms - before) <= SETTLED * (1 + before)):
            break
    else:
        now = _unsettled(now)
    if now.collapsed:
        warn(COLLAPSED)
    return now, objective


def _jitter(model: LinearModel) -> float:
    """How far a numerical search for a hyperparameter moves the residuals by itself."""
    searched = any(not is_fixed(h) and not isinstance(h, ScaleFree) for h in model.hypers.values())
    return 1e-6 if searched else 0.0


def _unsettled(now: Settled) -> Settled:
    return now.noted(
        *doubted(
            f"The row weights have not converged after {MAX_ROUNDS:,} rounds. "
            "Fix sigma= or the likelihood's df=, or use method='nuts'."
        ),
    )


def _noise_values(now: Settled, dof: float, likeliest: bool) -> dict[str, float]:
    """Each learned hyperparameter of the likelihood, at the mode of its logarithm given z."""
    model, values, rms = now.model, dict(now.values), now.rms
    counts = model.design.rows.counts
    for name, hyper in priors_of(model).noise.items():
        if is_fixed(hyper):
            continue
        from scipy.optimize import minimize_scalar

        def loss(u: float, name: str = name, hyper: Hyper = hyper) -> float:
            prior = 0.0 if likeliest else log_prior(hyper, np.exp(u)) + u
            return -prior - counts @ now.noise.log_density(rms, **values | {name: np.exp(u)})

        # At df = p / (n - p) the likelihood has no maximum, as a fit through p rows is unbounded.
        min_df = np.clip(2 * (model.n - dof) / max(dof, 1), 1, MAX_DF / 2)
        ends = np.log((min_df, MAX_DF) if likeliest else np.clip(bounds(hyper), 0.05, 1e4))
        best = minimize_scalar(loss, bounds=ends, options={"xatol": 1e-9})
        values[name] = float(np.exp(best.x))
    return values
