"""Draws of a Gaussian process's hyperparameters by NumPyro's No-U-Turn sampler."""

import numpy as np

from bayeslin.errors import whole
from bayeslin.gp.blas_threads import one_thread
from bayeslin.gp.model import GPModel
from bayeslin.gp.posteriors import GPDraws
from bayeslin.gp.search.objective import Objective
from bayeslin.gp.target import completed, posterior_of, require_spread, whitened_program
from bayeslin.inference.engines import hamiltonian
from bayeslin.inference.engines.convergence import check_convergence
from bayeslin.inference.options import Run, Sampling
from bayeslin.posteriors.base import Chains

# Few rows may fit both noise and a short wiggle. That bend needs many short steps, which are
# cheap. With many rows, the posterior is close to normal, and each step is costly.
DEFAULTS = ((30, 0.995, 4), (60, 0.98, 1), (200, 0.9, 1), (np.inf, 0.8, 1))  # rows, accept, thin


def fit(
    model: GPModel,
    run: Run,
    *,
    draws: int = 1000,
    chains: int = 4,
    warmup: int = 200,
    target_accept: float | None = None,
    thin: int | None = None,
) -> GPDraws:
    """Each kept draw is `thin` transitions."""
    accept, usual = next(rest for most, *rest in DEFAULTS if len(model.data.y) <= most)
    plan = Sampling.checked(
        draws, chains, warmup, accept if target_accept is None else target_accept
    )
    thin = whole("thin", usual if thin is None else thin)
    require_spread(model)
    rng, shape = np.random.default_rng(run.seed), (plan.chains, plan.draws)
    if model.is_conjugate:
        return posterior_of(model, Chains(completed(model, {}, shape, rng), {}), ())
    target = whitened_program(Objective.of(model, "logs"), run.seed)
    starts = rng.standard_normal((plan.chains, len(target.root)))
    with one_thread():  # the chains have the cores
        longer = plan._replace(draws=plan.draws * thin)
        positions, every = hamiltonian.sample(
            target, starts, longer, rng, run.progress, target.reference_density
        )
    stats = {name: values[:, ::thin] for name, values in every.items()}
    stats["diverging"] = every["diverging"].reshape(*shape, thin).any(axis=-1)
    found = Chains(completed(model, target.values(positions[:, ::thin])[0], shape, rng), stats)
    return posterior_of(model, found, check_convergence(model, found))
