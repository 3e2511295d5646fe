"""Least squares, with classical standard errors."""

import numpy as np

from bayeslin.errors import listing, warn
from bayeslin.gaussian.system import System, system_of
from bayeslin.inference.options import Run
from bayeslin.model.hyperparameters import is_fixed
from bayeslin.model.linear import LinearModel
from bayeslin.posteriors.base import Point
from bayeslin.posteriors.classical import Classical


def fit(model: LinearModel, run: Run) -> Point:
    found = least_squares(system_of(model))
    for note in found.notes:
        warn(note)
    return found


def least_squares(system: System) -> Point:
    """The solution, with `sigma^2 = RSS / (n - rank)` unless sigma is known."""
    model, unshrunk = system.model, system.unshrunk
    intercept, coef = system.coefficients(np.empty(0))
    notes = []
    if system.dependent:
        notes.append(
            f"The columns {listing(system.dependent)} are linearly dependent, so least squares is "
            "not unique: this is the solution of least norm. Drop some, or use a prior."
        )
    sigma, dof = model.hypers["sigma"], np.inf
    if not is_fixed(sigma):
        dof = system.dof
        sigma = 0.0 if dof <= 0 or system.is_exact else np.sqrt(system.b @ system.b / dof)
    values = {"intercept": intercept, "coef": coef, "sigma": sigma}
    if dof <= 0:
        notes.append("No rows are left to estimate sigma, so there are no errors. Use a prior.")
        return Point(model, values, notes=tuple(notes))
    if sigma == 0:
        notes.append("The model fits y exactly, so sigma and every standard error are 0.")
    root, level_sd = sigma * unshrunk.root, sigma * unshrunk.intercept_sd
    everywhere = np.zeros((len(coef), root.shape[1]))
    everywhere[model.coefficients.flat] = root
    return Classical(
        model, values, everywhere, unshrunk.centre, level_sd, sigma, dof, notes=tuple(notes)
    )
