"""The modes along a range of penalties, each started from the last, and their cross-validation."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayeslin.data.arrays import as_numbers
from bayeslin.data.compression import Moments
from bayeslin.data.design import Design
from bayeslin.errors import ConvergenceWarning, InputError, UnsupportedError, warn
from bayeslin.gaussian.objective import MIN_L1, objective_on
from bayeslin.gaussian.system import System, system_of
from bayeslin.inference.folds import folds_of
from bayeslin.inference.map import MAX_ITER
from bayeslin.model.families.normal import NormalNoise
from bayeslin.model.hyperparameters import Hyper
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.base import Prior
from bayeslin.model.priors.elastic_net import ElasticNet
from bayeslin.optimize import active
from bayeslin.optimize.problem import Problem
from bayeslin.posteriors.base import Point
from bayeslin.posteriors.mode import mode_at

PENALTIES = 100


class Modes(NamedTuple):
    """The mode at each penalty. `validation` has the errors, their sds and the best mode."""

    penalties: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray
    model: LinearModel
    l1_ratio: float
    validation: tuple[np.ndarray, np.ndarray, Point] | None = None


def path_of(
    design: Design,
    prior: Prior,
    penalties: Any,
    cv: Any,
    intercept: Hyper,
    standardize: bool,
    seed: int,
) -> Modes:
    if not isinstance(prior, ElasticNet) or any(
        strength is not None for strength in (prior.tau, prior.scale, prior.penalty)
    ):
        raise UnsupportedError(
            f"A path varies the penalty, so it cannot use the prior {prior}. Give 'laplace', "
            "'normal' or 'elastic_net' with no tau, scale or penalty, and the values in penalties=."
        )
    penalties, a = None if penalties is None else _checked(penalties), prior.l1_ratio

    def system_for(data: Design, penalty: float = 1.0) -> System:
        given = replace(prior, penalty=penalty)
        return system_of(
            LinearModel.build(data, given, NormalNoise(), intercept, None, standardize)
        )

    folds = None if cv is None else folds_of(design, cv, seed)
    system = system_for(design)
    system.require_independent()
    penalties = default_penalties(system, a) if penalties is None else penalties
    w = modes(system, penalties, a)
    intercepts, coef = system.coefficients(w)
    found = Modes(penalties, coef, intercepts, system.model, a)
    if folds is None:
        return found

    errors, weights = [], []
    for train, test in folds:
        part = system_for(Design(design.encoder, train))
        share = train.weight / design.moments.weight
        errors.append(_error(test, *part.coefficients(modes(part, share * penalties, a))))
        weights.append(test.weight)
    error = np.average(errors, axis=0, weights=weights)
    variance = np.average((errors - error) ** 2, axis=0, weights=weights) / max(len(errors) - 1, 1)
    best = np.lexsort((-penalties, error))[0]
    stated = replace(prior, penalty=float(penalties[best]))
    term = replace(system.model.coefficients, density=stated.density("penalty", penalties[best]))
    model = replace(system.model, prior=stated, coefficients=term)
    mode = mode_at(model, objective_on(replace(system, model=model)), w[best])
    return found._replace(validation=(error, np.sqrt(variance), mode))


def default_penalties(system: System, l1_ratio: float) -> np.ndarray:
    """From where every coefficient is zero, or nearly so, down towards least squares."""
    A, wide = system.A, system.dof <= system.A.shape[1]
    if l1_ratio == 0:
        squares = system.spectrum.values**2
        typical = squares.sum() / max(min(system.dof, len(squares)), 1) or 1.0
        return np.geomspace(100 * squares.max(initial=typical), 1e-4 * typical, PENALTIES)
    largest = np.abs(system.b @ A).max(initial=0) or 1.0
    # A tiny L1 share would spend the whole range on coefficients that are all but zero.
    first = largest / max(l1_ratio, 1e-3)
    last = largest * (1e-2 if wide else 1e-3)
    if l1_ratio < 1:  # the L2 term does not follow the units of y, and must fade too
        last = min(last, 1e-2 * np.sum(A**2) / max(A.shape[1], 1) / (1 - l1_ratio) or last)
    return np.geomspace(first, last, PENALTIES)


def modes(system: System, penalties: np.ndarray, l1_ratio: float) -> np.ndarray:
    """The shrunk coefficients at each penalty, (penalties, columns)."""
    if l1_ratio == 0:
        (V, values, projection, _), seen = system.spectrum, system.seen
        return (seen * values * projection / (values**2 + penalties[:, None] + ~seen)) @ V.T
    problem, columns = Problem(system.A, system.b, 0.0, 0.0), active.Columns(system.A)
    found = np.zeros((len(penalties), system.A.shape[1]))
    w, gradient = np.zeros(found.shape[1]), -system.b @ system.A
    least = MIN_L1 * np.abs(gradient).max(initial=0) * (system.dof < len(w))
    unsolved = []
    for at in np.argsort(-penalties):
        l1, l2 = max(penalties[at] * l1_ratio, least), penalties[at] * (1 - l1_ratio)
        gradient, problem = gradient + (l2 - problem.l2) * w, problem.with_penalties(l1, l2)
        steps = active.iterates(problem, w, gradient, columns)
        for _, (w, gradient) in zip(range(MAX_ITER), steps, strict=False):
            if problem.is_solved(w, gradient):
                break
        else:
            unsolved.append(penalties[at])
        found[at] = w
    if unsolved:
        warn(
            f"The path has not converged at {len(unsolved)} penalties, from {max(unsolved):.3g} "
            "down. Give larger penalties=, or drop columns that nearly repeat others.",
            ConvergenceWarning,
        )
    return found


def _error(test: Moments, intercept: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """The weighted mean squared error: the residuals' variance plus their squared mean."""
    scatter = np.sum((test.root[:, -1] - coef @ test.root[:, :-1].T) ** 2, axis=1)
    return scatter / test.weight + (test.mean[-1] - intercept - coef @ test.mean[:-1]) ** 2


def _checked(penalties: Any) -> np.ndarray:
    array = np.array(as_numbers("penalties", penalties), ndmin=1)
    if array.ndim > 1 or not len(array) or not np.all(np.isfinite(array) & (array >= 0)):
        raise InputError(f"penalties must be a list of numbers, zero or more, not {penalties!r}.")
    return array
