"""The sigma at which a sampler's or a mode's Gaussian system should hold the named priors.

A system takes a prior as one more row, whose weight is sigma^2 over the prior's variance. That is
exact at any one sigma, so the best sigma is found by trying several. Where a named prior and the
data conflict, sigma's posterior can have two peaks: a low one at which the data win, and a high one
at which the prior wins and the misfit counts as noise.
"""

from dataclasses import replace

import numpy as np

from bayeslin.errors import ConvergenceWarning, warn
from bayeslin.gaussian.marginal import MINOR_MODE, Marginal
from bayeslin.gaussian.priors import (
    has_gaussian_system,
    is_gaussian_given_scales,
    priors_of,
    with_normal_prior,
)
from bayeslin.gaussian.system import system_of
from bayeslin.model.distributions.standard import ScaleFree
from bayeslin.model.hyperparameters import bounds, is_fixed, log_prior
from bayeslin.model.linear import LinearModel

TRIED = 7  # values of sigma, between which each peak is then refined


def at_best_sigma(model: LinearModel) -> LinearModel:
    """The model with `sigma_guess` at the highest peak, if that is where its system is exact."""
    if is_gaussian_given_scales(model) or not (
        has_gaussian_system(model) and model.likelihood.is_normal
    ):
        return model
    (height, best), *others = sorted(_peaks(with_normal_prior(model)), reverse=True)
    if others and others[0][0] - height > np.log(MINOR_MODE):
        warn(
            "The priors that are given by name conflict with the data, so the posterior has two "
            f"modes, with sigma near {best:.3g} and {others[0][1]:.3g}. This fit may show only "
            "the first. Widen those priors, or state the noise with sigma=.",
            ConvergenceWarning,
        )
    return replace(model, sigma_guess=best)


def residual_sd(model: LinearModel, weight: float) -> float:
    """What the residuals say of sigma, if the named priors count this much more. 0 if nothing."""
    if len(priors_of(model).free) >= model.n - 1:
        return 0.0
    guess = weight * model.typical_values()["sigma"]
    tried = replace(model.with_hypers(sigma=ScaleFree()), sigma_guess=guess)
    system = system_of(tried)
    # The priors' own rows say nothing of the noise.
    return Marginal(replace(system, dof=system.dof - len(system.priors.named_sds))).best()[0]


def _peaks(model: LinearModel) -> list[tuple[float, float]]:
    """The log density of log sigma at each of its peaks, with the sigma there."""
    from scipy.optimize import minimize_scalar

    prior, typical = model.hypers["sigma"], model.typical_values()["sigma"]

    def loss(log_sigma: float) -> float:
        sigma = np.exp(log_sigma)
        marginal = Marginal(system_of(model.with_hypers(sigma=sigma)))
        is_known = is_fixed(tau := marginal.priors.tau)
        evidence = marginal.log_evidence(tau) if is_known else marginal.tau_grid().log_integral
        return -float(evidence + marginal.system.log_volume + log_prior(prior, sigma) + log_sigma)

    ends = (
        max(residual_sd(model, 1e-6) / 2, 1e-8 * typical),
        2 * max(residual_sd(model, 1e3), typical),
    )
    low, high = np.log(np.clip(ends, *bounds(prior)))
    logs = np.linspace(low + 1e-9, high - 1e-9, TRIED)
    losses = np.pad([loss(each) for each in logs], 1, constant_values=np.inf)
    peaks = []
    for j in np.flatnonzero((losses[1:-1] <= losses[:-2]) & (losses[1:-1] < losses[2:])).tolist():
        around = sorted(logs[[max(j - 1, 0), min(j + 1, TRIED - 1)]].tolist())
        found = minimize_scalar(loss, bounds=around, options={"xatol": 1e-3})
        peaks.append((-found.fun, float(np.exp(found.x))))
    return peaks
