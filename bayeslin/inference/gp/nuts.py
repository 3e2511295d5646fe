"""Draws of a Gaussian process's hyperparameters by NumPyro's No-U-Turn sampler."""

import numpy as np

from bayeslin.inference import hamiltonian
from bayeslin.inference.convergence import check_convergence
from bayeslin.inference.gp.objective import Objective
from bayeslin.inference.gp.target import completed, posterior_of, require_spread, target_of
from bayeslin.inference.options import Run, Sampling
from bayeslin.model.blas_threads import one_thread
from bayeslin.model.gp import GPModel
from bayeslin.results.gp import GPDraws
from bayeslin.results.posterior import Chains

# Few rows may fit both noise and a short wiggle. That bend needs short steps, which are cheap.
# With many, the posterior is close to normal, and each step is costly.
FEW_ROWS, MANY_ROWS = 60, 200


def fit(
    model: GPModel,
    run: Run,
    *,
    draws: int = 1000,
    chains: int = 4,
    warmup: int = 200,
    target_accept: float | None = None,
) -> GPDraws:
    if target_accept is None:
        rows = len(model.data.y)
        target_accept = 0.98 if rows <= FEW_ROWS else 0.9 if rows <= MANY_ROWS else 0.8
    plan = Sampling.checked(draws, chains, warmup, target_accept)
    require_spread(model)
    rng, shape = np.random.default_rng(run.seed), (plan.chains, plan.draws)
    if model.is_conjugate:
        return posterior_of(model, Chains(completed(model, {}, shape, rng), {}), ())
    target = target_of(Objective.of(model, "logs"), run.seed)
    starts = rng.standard_normal((plan.chains, len(target.root)))
    with one_thread():  # the chains have the cores
        positions, stats = hamiltonian.sample(target, starts, plan, rng, run.progress)
    found = Chains(completed(model, target.values(positions)[0], shape, rng), stats)
    return posterior_of(model, found, check_convergence(model, found))
