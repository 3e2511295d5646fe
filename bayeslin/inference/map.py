"""The posterior mode, by an optimizer of penalized least squares."""

import numpy as np

from bayeslin.errors import (
    InputError,
    UnsupportedError,
    canonical,
    doubted,
    flag,
    listing,
    positive,
    whole,
)
from bayeslin.gaussian.marginal import Marginal
from bayeslin.gaussian.objective import Objective, objective_of, with_columns_exposed
from bayeslin.gaussian.robust.reweighting import robust_objective
from bayeslin.inference.options import Run
from bayeslin.model.linear import LinearModel
from bayeslin.optimize import active, coordinate, gradient, lbfgs, newton, owlqn, proximal
from bayeslin.optimize.minimize import Solution, minimize
from bayeslin.optimize.problem import TOLERANCE
from bayeslin.posteriors.base import Point
from bayeslin.posteriors.mode import mode_at

SOLVERS = {
    "auto": active,
    "coordinate": coordinate,
    "proximal": proximal,
    "owlqn": owlqn,
    "lbfgs": lbfgs,
    "newton": newton,
    "gradient": gradient,
}
HANDLE_L1 = ("auto", "coordinate", "proximal", "owlqn")
MAX_ITER = 100_000
MAX_RECORDED = 50_000_000  # iterations times columns in a history: 400 MB


def fit(
    model: LinearModel,
    run: Run,
    *,
    solver: str = "auto",
    history: bool = False,
    tol: float = TOLERANCE,
    max_iter: int = MAX_ITER,
    step: float | None = None,
) -> Point:
    solver, history = canonical("solver", solver, SOLVERS), flag("history", history)
    tol, max_iter = positive("tol", tol), checked_iterations(model, max_iter, history)
    if model.coefficients.density.rates(1.0, 1.0)[0] > 0 and solver not in HANDLE_L1:
        raise UnsupportedError(
            f"solver={solver!r} needs a smooth objective, and the L1 term of {model.prior} has a "
            f"kink at zero. Choose from {listing(HANDLE_L1)}."
        )
    if step is not None and solver != "gradient":
        raise InputError("Only solver='gradient' takes a step. Choose it, or leave step out.")
    options = {} if step is None else {"step": positive("step", step)}
    model, objective, notes = posed(model)
    if history or solver != "auto":
        objective = with_columns_exposed(objective)
    found = solve(objective, solver, tol, max_iter, history, None, **options)
    notes += check_solution(found, f"solver={solver!r}")
    return mode_at(model, objective, found.w, found.trail, notes)


def posed(model: LinearModel) -> tuple[LinearModel, Objective, tuple[str, ...]]:
    """The penalized least squares that the mode solves, with any notes on how it was set."""
    if model.likelihood.is_normal:
        return model, objective_of(model), ()
    settled, objective = robust_objective(model, lambda each, start: solve(each, start=start).w)
    return settled.model, objective._replace(noise=tuple(settled.values.items())), settled.notes


def solve(
    objective: Objective,
    solver: str = "auto",
    tol: float = TOLERANCE,
    max_iter: int = MAX_ITER,
    history: bool = False,
    start: np.ndarray | None = None,
    **options: float,
) -> Solution:
    """The shrunk coefficients at the mode. A `start` near it saves time under an L1 term."""
    problem = objective.problem(tol)
    if solver == "auto" and not problem.l1:
        if problem.l2 and not history:
            return Solution(Marginal(objective.system).spectrum.ridge(problem.l2), True, 1)
        solver = "newton"
    start = start if start is not None and problem.l1 else np.zeros(problem.A.shape[1])
    return minimize(problem, SOLVERS[solver].iterates(problem, start, **options), max_iter, history)


def checked_iterations(model: LinearModel, max_iter: int, history: bool) -> int:
    """The most iterations: fewer than were asked for, if their history would fill the memory."""
    room = MAX_RECORDED // max(len(model.design.encoder.names), 1)
    return min(whole("max_iter", max_iter), room) if history else whole("max_iter", max_iter)


def check_solution(found: Solution, optimizer: str) -> tuple[str, ...]:
    """Warn if the mode was not reached, and return the warning as a note for the summary."""
    if found.converged:
        return ()
    message = (
        f"{optimizer} has not converged after {found.iterations:,} iterations: the gradient is "
        "not yet zero. Correlated or unscaled columns slow it. Try method='map' with "
        "solver='auto' and standardize=True, a larger max_iter=, or a looser tol=."
    )
    return doubted(message)
