"""NumPyro's No-U-Turn sampler, in coordinates that a model's Gaussian system gives."""

import numpy as np

from bayeslin.errors import InputError
from bayeslin.gaussian.priors import priors_of
from bayeslin.gaussian.sampling.existence import sampled_system
from bayeslin.gaussian.sampling.local_modes import check_modes
from bayeslin.gaussian.sampling.local_scales import LocalCoordinates
from bayeslin.gaussian.sampling.target import Target, parameters, target_of
from bayeslin.gaussian.system import System
from bayeslin.inference.engines import hamiltonian
from bayeslin.inference.engines.convergence import check_convergence
from bayeslin.inference.options import Run, Sampling
from bayeslin.model.hyperparameters import is_fixed, log_prior
from bayeslin.model.linear import LinearModel
from bayeslin.posteriors.base import Chains
from bayeslin.posteriors.draws import LinearDraws


def fit(
    model: LinearModel,
    run: Run,
    *,
    draws: int = 1000,
    chains: int = 4,
    warmup: int = 200,
    target_accept: float | None = None,
) -> LinearDraws:
    accept = _default_accept(model) if target_accept is None else target_accept
    plan, rng = Sampling.checked(draws, chains, warmup, accept), np.random.default_rng(run.seed)
    system, settled = sampled_system(model)
    system, target = target_of(system, settled, plan.target_accept)
    starts = _starts(system, target, plan.chains, rng)[:, : target.sampled_size]
    positions, stats = hamiltonian.sample(target, starts, plan, rng, run.progress)
    if left := target.size - target.sampled_size:
        positions = np.dstack([positions, rng.standard_normal((plan.chains, plan.draws, left))])
    found = Chains(parameters(system, target, positions), stats)
    notes = settled.notes if settled else ()
    if isinstance(target.form, LocalCoordinates):
        notes += check_modes(target.form, found.values["coef"])
    return LinearDraws(model, found, notes=(*notes, *check_convergence(model, found)))


def _default_accept(model: LinearModel) -> float:
    """Where tau rests on few columns, its density has a cliff that needs shorter steps."""
    return (
        0.8
        if is_fixed(priors_of(model).tau)
        else max(0.8, 1 - 0.025 * len(model.coefficients.shrunk))
    )


def _starts(system: System, target: Target, chains: int, rng: np.random.Generator) -> np.ndarray:
    """A draw from the guiding normal for each chain, inside the range of the intercept's prior."""
    intercept = system.priors.intercept
    tries = rng.standard_normal((50 * chains if intercept.has_prior else chains, target.size))
    if isinstance(form := target.form, LocalCoordinates):
        first = target.size - form.size
        tries[:, first : first + form.scales_size] = form.first_scales(len(tries), rng)
    if not intercept.has_prior:
        return tries
    inside = np.isfinite(log_prior(intercept.prior, parameters(system, target, tries)["intercept"]))
    if inside.sum() < chains:
        raise InputError(
            "The data put the intercept (the mean at x = 0) outside the range of its prior. "
            "Give it a wider prior, or intercept=True."
        )
    return tries[inside][:chains]
