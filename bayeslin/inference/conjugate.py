"""The exact posterior under a flat or normal prior. It needs no sampler, and no JAX."""

from dataclasses import replace

import numpy as np

from bayeslin.errors import warn
from bayeslin.gaussian.marginal import EXACT_FIT, Marginal, log_mass
from bayeslin.gaussian.named_update import LOW_SIGMA
from bayeslin.gaussian.priors import is_gaussian_given_scales, priors_of
from bayeslin.gaussian.system import Anchor, system_of
from bayeslin.inference.options import Run, Sampling
from bayeslin.model.hyperparameters import is_fixed
from bayeslin.model.linear import LinearModel
from bayeslin.posteriors.conjugate import Conjugate
from bayeslin.posteriors.scales import Scales


def fit(model: LinearModel, run: Run, *, draws: int = 1000, chains: int = 4) -> Conjugate:
    if not is_gaussian_given_scales(model):  # a named prior is then updated at each sigma
        model = replace(model, sigma_guess=LOW_SIGMA * model.sigma_guess)
    plan, priors = Sampling.checked(draws, chains), priors_of(model)
    anchor = Anchor.of(priors.intercept, priors.sigma) if is_fixed(priors.sigma) else None
    system = system_of(model, anchor)
    system.require_independent()
    marginal = Marginal(system)
    marginal.require_rows()
    notes: tuple[str, ...] = ()
    extras = {}
    if marginal.collapses:
        sigma, tau, df = marginal.limit()
        scales = Scales(np.array([sigma]), np.array([tau]), np.ones(1), df, None, marginal)
        warn(EXACT_FIT)
        notes = (EXACT_FIT,)
    else:
        scales, evidence = _integrated(marginal)
        evidence += system.log_volume + model.design.moments.log_weights / 2
        evidence -= log_mass(priors.sigma) + log_mass(priors.tau)
        if anchor and is_fixed(priors.sigma):
            evidence += np.log(anchor.weight / (2 * np.pi * priors.sigma**2)) / 2
        if len(priors.shrunk) or not (len(priors.free) or model.prior.is_flat):
            extras["log_evidence"] = float(evidence)
    shape = (plan.chains, plan.draws)
    return Conjugate(
        model, system, marginal.spectrum, scales, shape, run.seed, extras=extras, notes=notes
    )


def _integrated(marginal: Marginal) -> tuple[Scales, float]:
    """Quadrature over tau, and at each tau over sigma, with the log of the whole integral."""
    priors, grid, df = marginal.priors, None, np.inf
    if is_fixed(priors.tau):
        tau, mass = np.array([priors.tau]), np.ones(1)
        evidence = marginal.log_evidence(tau)[0]
    else:
        grid = marginal.tau_grid()
        (tau, mass), evidence = _without_tail(grid.nodes, grid.mass), grid.log_integral
    if is_fixed(priors.sigma):
        sigma = np.full(len(tau), priors.sigma)
    elif marginal.is_scale_free:
        sigma, df = marginal.residual_sd(tau), marginal.system.dof
    else:
        inner = marginal.sigma_grid(tau)
        sigma, mass = inner.nodes.ravel(), (mass[:, None] * inner.mass).ravel()
        tau = np.repeat(tau, inner.u.shape[1])
    kept = mass > 1e-15
    return Scales(sigma[kept], tau[kept], mass[kept], df, grid, marginal), float(evidence)


def _without_tail(tau: np.ndarray, mass: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One node for all those far below the median, which most are if tau may well be zero.

    There the posterior is linear in tau squared, and every node adds to a prediction's cost.
    """
    count = np.searchsorted(tau, 1e-4 * tau[np.searchsorted(np.cumsum(mass), 0.5)])
    if not (total := mass[:count].sum()):
        return tau, mass
    typical = np.sqrt(mass[:count] @ tau[:count] ** 2 / total)
    return np.append(typical, tau[count:]), np.append(total, mass[count:])
