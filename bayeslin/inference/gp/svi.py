"""A Gaussian process's hyperparameters by NumPyro's SVI: their mode, or an approximation."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro

from bayeslin.errors import ConvergenceWarning, warn, whole
from bayeslin.inference.delta import find_mode
from bayeslin.inference.gp.objective import Objective, jacobian
from bayeslin.inference.gp.target import Target, completed, posterior_of, require_spread, target_of
from bayeslin.inference.options import Run
from bayeslin.inference.variational import approximate
from bayeslin.model.blas_threads import one_thread
from bayeslin.model.gp import GPModel
from bayeslin.model.program import flat
from bayeslin.model.resolve import canonical
from bayeslin.results.gp import GPPoint
from bayeslin.results.posterior import Chains, Posterior

TOLERANCE = 1e-4  # of the gradient, in posterior sds
PARTICLES = 32


def fit(
    model: GPModel, run: Run, *, guide: str = "delta", draws: int = 1000, max_iter: int = 1000
) -> Posterior:
    guide = canonical("guide", guide, ["delta", "diagonal", "full"])
    draws, max_iter = whole("draws", draws, 4), whole("max_iter", max_iter)
    if model.is_conjugate:
        return GPPoint.at(model, model.hypers)
    if guide == "delta":
        return _mode(model, run, max_iter)
    require_spread(model)
    target = target_of(Objective.of(model, "logs"), run.seed, diagonal=guide == "diagonal")
    rng, size = np.random.default_rng(run.seed), len(target.root)
    with one_thread():
        values, notes = approximate(
            _whitened,
            (target, False),
            {"position": np.zeros(size)},
            {"position": np.ones(size)},
            guide,
            rng,
            draws=draws,
            particles=max(PARTICLES, 4 * size),
            batch=1,
            max_iter=max_iter,
        )
    learned = target.values(values["position"][None])[0]
    return posterior_of(model, Chains(completed(model, learned, (1, draws), rng), {}), notes)


def _mode(model: GPModel, run: Run, max_iter: int) -> GPPoint:
    target = target_of(Objective.of(model, "mode"), run.seed)
    start, step = ({"position": np.full(len(target.root), value)} for value in (0.0, 1.0))
    found = find_mode(_whitened, (target, True), start, step, tol=TOLERANCE, max_iter=max_iter)
    notes: tuple[str, ...] = ()
    if not found.converged:
        notes = (f"SVI has not converged after {max_iter} steps. Raise max_iter=, or use 'map'.",)
        warn(notes[0], ConvergenceWarning)
    learned = target.values(found.values["position"])[0]
    return GPPoint.at(model, model.hypers | {name: v[()] for name, v in learned.items()}, notes)


def _whitened(target: Target, for_mode: bool) -> None:
    """The program of `model.gp_program`, reached through the target's coordinates."""
    position = numpyro.sample("position", flat().expand([len(target.root)]))
    values, log_jacobian = target.values(position)
    if for_mode:
        terms: Any = (jacobian(target.hypers[n]) * jnp.log(v).sum() for n, v in values.items())
        log_jacobian = sum(terms)
    with numpyro.handlers.block():
        density = target.log_joint(values)
    numpyro.factor("density", density + log_jacobian)
