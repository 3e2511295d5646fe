"""A posterior mode, and the route that an optimizer took to it."""

from typing import Any, NamedTuple

import numpy as np

from bayeslin.errors import warn
from bayeslin.gaussian.marginal import EXACT_FIT
from bayeslin.gaussian.objective import Objective
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.density import Penalty
from bayeslin.posteriors.base import Point


class History(NamedTuple):
    """Each iteration of an optimizer, the start included, in the units of the data.

    `objective` is `RSS/2 + penalty * (a * L1 + (1-a) * L2^2 / 2)`, and `coef` is
    (iterations, columns). The intercept and the free columns take their best values throughout.
    Under robust noise the row weights are settled first, and RSS holds them. Without an L1 term
    the objective is a parabola, which the default solver finishes in one step.
    """

    objective: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray


def mode_at(
    model: LinearModel,
    objective: Objective,
    w: np.ndarray,
    trail: np.ndarray | None = None,
    notes: tuple[str, ...] = (),
) -> Point:
    """The result whose shrunk coefficients are w."""
    system, problem, sigma = objective.system, objective.problem(), objective.sigma
    if sigma is None:  # the root of the penalized RSS over the degrees of freedom
        sigma = np.sqrt(2 * problem.value(w) / max(system.dof, 1))
    rounding = model.scaling.y_rounding * model.design.moments.mean_weight**0.5
    if objective.is_limit or (sigma <= rounding and "sigma" not in model.fixed):
        warn(EXACT_FIT)
        sigma, notes = 0.0, (*notes, EXACT_FIT)
    values = system.values(w) | {"sigma": sigma}
    values |= {"tau": objective.tau} if "tau" in model.hypers else {}
    values |= dict(objective.noise)
    penalty, density = objective.l1 + objective.l2, model.coefficients.density
    extras: dict[str, Any] = {"penalty": penalty, "l1_ratio": objective.l1 / (penalty or 1)}
    if isinstance(density, Penalty) and density.form == "penalty":
        extras = {"penalty": density.strength, "l1_ratio": density.l1_ratio}
    if trail is not None:
        intercepts, coefs = system.coefficients(trail)
        extras["history"] = History(np.array([problem.value(v) for v in trail]), coefs, intercepts)
    if penalty:
        solved = "The mode of penalty={penalty:.4g}, l1_ratio={l1_ratio:.4g}.".format(**extras)
        notes = (solved, *notes)
    return Point(model, values, extras=extras, notes=notes)
