"""NUTS on the NumPyro program itself, for any model that has no Gaussian system."""

import numpy as np

from bayeslin.inference.engines import hamiltonian
from bayeslin.inference.engines.convergence import check_convergence
from bayeslin.inference.general.start import draws_at, starts_of
from bayeslin.inference.general.whitening import whitened
from bayeslin.inference.options import Run, Sampling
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
    target_accept: float = 0.95,
) -> LinearDraws:
    plan = Sampling.checked(draws, chains, warmup, target_accept)
    rng, starts = np.random.default_rng(run.seed), starts_of(model)
    target, notes = whitened(starts, rng)
    first = rng.standard_normal((plan.chains, len(target.centre)))
    z, stats = hamiltonian.sample(target, first, plan, rng, run.progress, target.reference_density)
    found = Chains(draws_at(model, target.target, target.position(z)), stats)
    return LinearDraws(
        model, found, notes=(*starts[0].notes, *notes, *check_convergence(model, found))
    )
