"""A Gaussian process's hyperparameters by NumPyro's SVI: their mode, or an approximation."""

import jax.numpy as jnp
import numpy as np
import numpyro

from bayeslin.errors import InputError, canonical, flag, whole
from bayeslin.gp.blas_threads import one_thread
from bayeslin.gp.model import GPModel
from bayeslin.gp.posteriors import GPPoint
from bayeslin.gp.search.objective import Objective, has_mode_in_logs
from bayeslin.gp.search.peaks import point_at
from bayeslin.gp.target import (
    WhitenedProgram,
    completed,
    posterior_of,
    require_spread,
    whitened_program,
)
from bayeslin.inference.engines.delta import find_mode
from bayeslin.inference.engines.variational import approximate
from bayeslin.inference.options import Run
from bayeslin.model.distributions import standard as dist
from bayeslin.posteriors.base import Chains, Posterior

TOLERANCE = 1e-4  # of the gradient, in posterior sds
PARTICLES = 32


def fit(
    model: GPModel,
    run: Run,
    *,
    guide: str = "delta",
    draws: int = 1000,
    max_iter: int = 1000,
    history: bool = False,
) -> Posterior:
    guide = canonical("guide", guide, ["delta", "diagonal", "full"])
    draws, max_iter = whole("draws", draws, 4), whole("max_iter", max_iter)
    if flag("history", history) and guide != "delta":
        raise InputError("history goes with guide='delta'. Leave it out.")
    if model.is_conjugate:
        return point_at(Objective.of(model, "mode"), [np.empty(0)], history, None)
    if guide == "delta":
        return _mode(Objective.of(model, "mode"), run.seed, max_iter, history)
    require_spread(model)
    target = whitened_program(Objective.of(model, "logs"), run.seed, diagonal=guide == "diagonal")
    rng, size = np.random.default_rng(run.seed), len(target.root)
    with one_thread():
        positions, notes = approximate(
            target,
            np.zeros(size),
            np.ones(size),
            guide,
            rng,
            draws=draws,
            particle_count=max(PARTICLES, 4 * size),
            batch=1,  # batched LAPACK calls can deadlock JAX's thread pool
            max_iter=max_iter,
        )
    learned = target.values(positions[None])[0]
    return posterior_of(model, Chains(completed(model, learned, (1, draws), rng), {}), notes)


def _mode(objective: Objective, seed: int, max_iter: int, history: bool) -> GPPoint:
    target = whitened_program(objective, seed)
    start, step = ({"position": np.full(len(target.root), value)} for value in (0.0, 1.0))
    found = find_mode(_whitened, (target,), start, step, None, TOLERANCE, max_iter, history)
    positions = found.values["position"][None] if found.trail is None else found.trail
    trail = np.log(target.vector(positions)[0])
    fault = f"SVI has not converged after {max_iter} steps. Raise max_iter=, or use 'map'."
    return point_at(objective, list(trail), history, None if found.converged else fault)


def _whitened(target: WhitenedProgram) -> None:
    """`gp_program`, reached through the target's coordinates."""
    position = numpyro.sample("position", dist.Flat().numpyro().expand([len(target.root)]))
    values = target.values(position)[0]
    log_jacobian = sum(
        has_mode_in_logs(target.hypers[n]) * jnp.log(v).sum() for n, v in values.items()
    )
    with numpyro.handlers.block():
        density = target.log_joint(values)
    numpyro.factor("density", density + log_jacobian)
