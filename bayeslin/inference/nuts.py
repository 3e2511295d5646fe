"""Draws from the linear model's posterior by NumPyro's No-U-Turn sampler."""

import numpy as np

from bayeslin.errors import InputError
from bayeslin.inference import hamiltonian
from bayeslin.inference.convergence import check_convergence
from bayeslin.inference.coordinates import Coordinates
from bayeslin.inference.options import Run, Sampling
from bayeslin.inference.start import parameters, prepare
from bayeslin.model.hyperparameters import is_fixed, log_prior
from bayeslin.model.linear import LinearModel
from bayeslin.model.system import System, system_of
from bayeslin.results.draws import LinearDraws
from bayeslin.results.posterior import Chains


def fit(
    model: LinearModel,
    run: Run,
    *,
    draws: int = 1000,
    chains: int = 4,
    warmup: int = 200,
    target_accept: float = 0.85,
) -> LinearDraws:
    plan = Sampling.checked(draws, chains, warmup, target_accept)
    system = system_of(model)
    require_posterior(system)
    system, form = prepare(system, plan.target_accept)
    rng = np.random.default_rng(run.seed)
    positions, stats = hamiltonian.sample(
        form, _starts(system, form, plan, rng), plan, rng, run.progress
    )
    found = Chains(parameters(system, form, positions), stats)
    return LinearDraws(model, found, notes=check_convergence(model, found))


def require_posterior(system: System) -> None:
    """Refuse data that leave no posterior to draw from."""
    system.require_independent()
    sigma = system.model.priors.sigma
    if not is_fixed(sigma) and system.is_exact and log_prior(sigma, np.float64(1e-100)) > -1e4:
        raise InputError(
            "The model fits y exactly, so sigma collapses to 0 and there is nothing to sample. "
            "Use method='conjugate' for that limit, or state the noise with sigma=."
        )


def _starts(
    system: System, form: Coordinates, plan: Sampling, rng: np.random.Generator
) -> np.ndarray:
    """A draw from the guiding normal for each chain, inside the range of the intercept's prior."""
    if is_fixed(form.priors.intercept):
        return rng.standard_normal((plan.chains, form.size))
    tries = rng.standard_normal((50 * plan.chains, form.size))
    inside = np.isfinite(
        log_prior(form.priors.intercept, parameters(system, form, tries)["intercept"])
    )
    if inside.sum() < plan.chains:
        raise InputError(
            "The data put the intercept (the mean at x = 0) outside the range of its prior. "
            "Give it a wider prior, or intercept=True."
        )
    return tries[inside][: plan.chains]
