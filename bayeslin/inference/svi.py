"""The linear model's NumPyro program under a guide: a point, or a normal approximation."""

from dataclasses import replace

import numpy as np

from bayeslin.data.compression import equivalent_rows
from bayeslin.errors import InputError, UnsupportedError, canonical, flag, positive, whole
from bayeslin.gaussian.marginal import Marginal
from bayeslin.gaussian.objective import Objective, with_columns_exposed
from bayeslin.gaussian.sampling.existence import sampled_system
from bayeslin.gaussian.system import System
from bayeslin.inference.engines.delta import Sites, find_mode
from bayeslin.inference.engines.variational import approximate
from bayeslin.inference.map import MAX_ITER, check_solution, checked_iterations, posed
from bayeslin.inference.options import Run, Sampling
from bayeslin.methods import has_normal_intercept
from bayeslin.model.hyperparameters import bounds, is_fixed
from bayeslin.model.linear import LinearModel, Priors, on_basis
from bayeslin.model.priors.shrinkage import Shrinkage
from bayeslin.model.program import linear_program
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
    if not has_normal_intercept(model):
        raise UnsupportedError(
            "A mode needs a flat or Normal prior on the intercept. "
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
    site, (shrunk, free) = ("w", (every, every[:0])) if penalty else ("free", (every[:0], every))
    density = Shrinkage("penalty", problem.l1 / (penalty or 1), penalty)
    priors = Priors(density, shrunk, free, np.ones(len(shrunk)), 0.0 * shrunk, False, 1.0, 1.0)
    # Each coefficient gets its own step, unless that would pick another of many equal solutions.
    squares = problem.lengths**2 + problem.l2
    if objective.is_limit and not problem.l1:
        squares = np.full(columns, squares.max())
    scaled = replace(problem, A=problem.A / np.sqrt(squares), l2=problem.l2 / squares.min())
    found = find_mode(
        linear_program,
        (priors, problem.A, problem.b, np.ones(rows), np.ones(rows)),
        start={"w": w[shrunk], "free": w[free]},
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
    """A guide that is normal in the coefficients, log sigma and log tau."""
    if getattr(model.prior, "components", None):
        raise UnsupportedError(
            f"guide={guide!r} does not take components=. Use method='conjugate', which is exact."
        )
    system, settled = sampled_system(model)
    moments, priors = system.model.design.moments, model.priors
    # Measured from the data's centre, a flat intercept is independent of the coefficients.
    origin = moments.mean * (priors.intercept is True)
    start, scale = _start(system)
    if settled:
        rows, noise = model.design.rows, model.likelihood.noise()
        rows = replace(rows, X=rows.X - origin[:-1], y=rows.y - origin[-1])
        learned = [name for name, hyper in noise.hypers.items() if not is_fixed(hyper)]
        start |= {name: settled.values[name] for name in learned}
        scale |= dict.fromkeys(learned, min(4 / model.n**0.5, 0.5))
    else:
        rows, noise = equivalent_rows(replace(moments, mean=moments.mean - origin)), None
    values, notes = approximate(
        linear_program,
        (priors, model.to_basis(rows.X), rows.y, rows.weights, rows.counts, noise),
        start,
        scale,
        guide,
        np.random.default_rng(seed),
        draws=plan.chains * plan.draws,
        batch=int(np.clip(2 ** int(np.log2(2**23 / len(rows))), 1, 256)),
        max_iter=max_iter,
    )
    found = model.coefficients(values["coef"])
    shift = origin[-1] - found["coef"] @ origin[:-1]
    found = {"intercept": values.get("intercept", 0.0) + shift} | found
    for name, hyper in model.hypers.items():
        found[name] = np.full(len(shift), hyper) if is_fixed(hyper) else values[name]
    shaped = {name: v.reshape(plan.chains, plan.draws, *v.shape[1:]) for name, v in found.items()}
    return LinearDraws(
        model, Chains(shaped, {}), notes=(*(settled.notes if settled else ()), *notes)
    )


def _start(system: System) -> tuple[Sites, Sites]:
    """Each site's value under the normal prior of equal variance, and its sd given the others."""
    model, marginal = system.model, Marginal(system)
    priors, moments = model.priors, model.design.moments
    sigma, tau = marginal.best()
    k = float(marginal.penalty(sigma, tau))
    w = system.spectrum.ridge(k)
    values = system.values(w)
    spread = np.linalg.norm(model.to_basis(moments.root[:, :-1])[:, priors.free], axis=0)
    offset = model.to_basis(moments.mean[:-1] - model.scaling.centre)[priors.free]
    start: Sites = {"w": w, "free": on_basis(values)[priors.free]}
    scale: Sites = {
        "w": sigma / np.sqrt(np.sum(system.A**2, axis=0) + k),
        "free": sigma / np.hypot(spread, np.sqrt(moments.weight) * offset),
        "intercept": sigma / np.sqrt(moments.weight),
        "sigma": (2 * model.n + 2 * len(w)) ** -0.5,
        "tau": (2 + 2 * len(w)) ** -0.5,
    }
    if priors.intercept is not False:
        start["intercept"] = 0.0 if priors.intercept is True else values["intercept"]
    for name, value in (("sigma", sigma), ("tau", tau)):
        if not is_fixed(hyper := getattr(priors, name)):
            lower, upper = bounds(hyper)
            margin = 0.01 * min(value, upper - lower)
            start[name] = np.clip(value, lower + margin, upper - margin)
    return start, scale
