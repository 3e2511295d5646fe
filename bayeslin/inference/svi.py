"""The linear model's NumPyro program under a guide: a point, or a normal approximation."""

from dataclasses import replace

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.errors import InputError, UnsupportedError, canonical, flag, positive, whole
from bayeslin.gaussian.objective import Objective, has_mode, with_columns_exposed
from bayeslin.inference.engines.delta import find_mode
from bayeslin.inference.engines.variational import approximate
from bayeslin.inference.general.start import batch_size, draws_at, start_of
from bayeslin.inference.map import MAX_ITER, check_solution, checked_iterations, posed
from bayeslin.inference.options import Run, Sampling
from bayeslin.model.families.normal import NormalNoise
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.elastic_net import penalty_density
from bayeslin.model.program import Program, linear_program
from bayeslin.model.terms.coefficients import Coefficients
from bayeslin.optimize.minimize import Solution
from bayeslin.optimize.problem import TOLERANCE
from bayeslin.posteriors.base import Chains, Posterior
from bayeslin.posteriors.draws import LinearDraws
from bayeslin.posteriors.mode import mode_at

GUIDES = ("delta", "diagonal", "full")


def fit(
    model: LinearModel,
    run: Run,
    *,
    guide: str = "delta",
    history: bool = False,
    tol: float | None = None,
    max_iter: int | None = None,
    draws: int | None = None,
    chains: int | None = None,
) -> Posterior:
    guide, history = canonical("guide", guide, GUIDES), flag("history", history)
    if guide != "delta":
        if history or tol is not None:
            raise InputError("history and tol go with guide='delta'. Leave them out.")
        plan = Sampling.checked(1000 if draws is None else draws, 4 if chains is None else chains)
        most = whole("max_iter", 1000 if max_iter is None else max_iter)
        return variational(model, guide, plan, most, run.seed)
    if draws is not None or chains is not None:
        raise InputError("A delta guide is one point, with no draws. For draws, give guide='full'.")
    if not has_mode(model):
        raise UnsupportedError(
            "A mode needs a flat or Normal prior on the intercept, and by name. "
            "This model has guide='full', guide='diagonal' and method='nuts'."
        )
    tol = positive("tol", TOLERANCE if tol is None else tol)
    most = checked_iterations(model, MAX_ITER if max_iter is None else max_iter, history)
    model, objective, notes = posed(model)
    objective = with_columns_exposed(objective)
    found = solve(objective, tol, most, history)
    return mode_at(model, objective, found.w, found.trail, (*notes, *check_solution(found, "SVI")))


def solve(objective: Objective, tol: float, max_iter: int, history: bool) -> Solution:
    """The shrunk coefficients at the mode. The program sees the system's rows, and sigma = 1."""
    problem = objective.problem(tol)
    (rows, columns), penalty = problem.A.shape, problem.l1 + problem.l2
    w, every = np.zeros(columns), np.arange(columns)
    if problem.is_solved(w, problem.gradient(w)):
        return Solution(w, True, 0, w[None] if history else None)
    density = penalty_density("penalty", penalty, problem.l1 / (penalty or 1))
    site, shrunk, flat = ("w", every, every[:0]) if penalty else ("flat", every[:0], every)
    term = Coefficients(density, shrunk, np.ones(len(shrunk)), 0.0 * shrunk, flat=flat)
    data = Rows(problem.A, problem.b, np.ones(rows), np.ones(rows), None)
    # Each coefficient gets its own step, unless that would pick another of many equal solutions.
    squares = problem.lengths**2 + problem.l2
    if objective.is_limit and not problem.l1:
        squares = np.full(columns, squares.max())
    scaled = replace(problem, A=problem.A / np.sqrt(squares), l2=problem.l2 / squares.min())
    found = find_mode(
        linear_program,
        (Program((term,), NormalNoise(), {"sigma": 1.0}), data),
        start={site: w},
        step={site: 1 / (scaled.curvature * squares)},
        l1={site: problem.l1},
        tol=float(tol * np.linalg.norm(problem.b) / np.sqrt(scaled.curvature)),
        max_iter=max_iter,
        history=history,
    )
    return Solution(found.values[site] + 0.0, found.converged, found.iterations, found.trail)


def variational(
    model: LinearModel, guide: str, plan: Sampling, max_iter: int, seed: int
) -> LinearDraws:
    """A guide that is normal in the coefficients, and in the logarithms of sigma and tau."""
    target, centre, sd, first_notes = start_of(model)
    positions, notes = approximate(
        target,
        centre,
        sd,
        guide,
        np.random.default_rng(seed),
        draws=plan.chains * plan.draws,
        batch=batch_size(target.rows),
        max_iter=max_iter,
    )
    values = draws_at(model, target, positions.reshape(plan.chains, plan.draws, -1))
    return LinearDraws(model, Chains(values, {}), notes=(*first_notes, *notes))
