"""The linear model with normal noise, as penalized least squares.

At any sigma and tau, minus the log posterior density of the shrunk coefficients is
`(RSS / 2 + sigma^2 * (l1 |w| + l2 w^2 / 2)) / sigma^2` and a constant. The mode minimizes it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayeslin.gaussian.marginal import Marginal
from bayeslin.gaussian.named_modes import at_best_sigma
from bayeslin.gaussian.priors import has_gaussian_system
from bayeslin.gaussian.system import Anchor, System, system_of
from bayeslin.model.hyperparameters import is_fixed
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.density import Penalty
from bayeslin.model.priors.elastic_net import penalty_density
from bayeslin.optimize.problem import TOLERANCE, Problem

MIN_L1 = 1e-9  # of the penalty that removes every column: nearly 0, but it still breaks ties


class Objective(NamedTuple):
    """A system with sigma and tau set. `sigma` is None where the mode does not depend on it."""

    system: System
    sigma: float | None
    tau: float
    l1: float
    l2: float
    is_limit: bool = False  # whether the fit is exact, so that sigma has gone to 0
    noise: tuple[tuple[str, float], ...] = ()  # a robust likelihood's hyperparameters

    def problem(self, tol: float = TOLERANCE) -> Problem:
        return Problem(self.system.A, self.system.b, self.l1, self.l2, tol)


def has_mode(model: LinearModel) -> bool:
    """Whether the mode solves a penalized least-squares problem."""
    intercept = model.intercept
    is_normal = not intercept.has_prior or intercept.as_normal() is not None
    return (
        has_gaussian_system(model) and is_normal and isinstance(model.coefficients.density, Penalty)
    )


def objective_of(model: LinearModel) -> Objective:
    """Set sigma and tau first. A joint mode would send every coefficient to zero."""
    if model.coefficients.named and "sigma" not in model.fixed:  # whose system is exact only there
        model = model.with_hypers(sigma=at_best_sigma(model).sigma_guess)
    system, intercept = system_of(model), model.intercept
    system.require_independent()
    if not intercept.has_prior:
        return objective_on(system)
    sigma = Marginal(system).best()[0]
    for _ in range(200):  # the intercept's prior counts for more rows as sigma grows
        system = system_of(model, Anchor.of(intercept, sigma))
        sigma, before = Marginal(system).best()[0], sigma
        if abs(sigma - before) <= 1e-7 * sigma:
            break
    return objective_on(system)._replace(sigma=sigma)


def objective_on(system: System) -> Objective:
    """The penalties that the prior amounts to on this system, learned if they are not given."""
    priors, marginal = system.priors, Marginal(system)
    if priors.density.form == "penalty":
        sigma = priors.sigma if is_fixed(priors.sigma) else None
        return Objective(system, sigma, 1.0, *priors.density.rates(1.0, 1.0))
    marginal.require_rows()
    sigma, tau = marginal.best()
    l1, l2 = (
        sigma**2 * rate * bool(len(priors.shrunk)) for rate in priors.density.rates(sigma, tau)
    )
    if (
        l1
        and marginal.collapses
        and np.count_nonzero(marginal.spectrum.values) < len(priors.shrunk)
    ):
        l1 = max(l1, MIN_L1 * np.abs(system.b @ system.A).max())
    return Objective(system, sigma, tau, float(l1), float(l2), marginal.collapses)


def with_columns_exposed(objective: Objective) -> Objective:
    """Under a flat prior, hand the optimizer the columns, which the system has already solved."""
    model = objective.system.model
    term, flat = model.coefficients, model.coefficients.flat
    if len(term.shrunk) or model.prior.principal_components:
        return objective
    unit = model.scaling.scale[flat] if model.standardize else np.ones(len(flat))
    unpenalized = penalty_density("penalty", 0.0, 0.0)
    exposed = replace(
        term, density=unpenalized, shrunk=flat, flat=flat[:0], unit=unit, loc=0 * unit
    )
    anchor = Anchor.of(model.intercept, objective.sigma or 1)
    return objective._replace(system=system_of(replace(model, coefficients=exposed), anchor))
