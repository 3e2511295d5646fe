"""A first fit that sets sigma and tau under robust noise, where the columns are many.

Many columns can follow a row part of the way to wherever it lies. Its residual then says little,
and weights made from it would drive tau to fit the outliers, or to fit nothing. So each row is
judged by how well the others predict it, and only the far ones are discounted.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.rows import blocks
from bayeslin.model.hyperparameters import HalfStudentT, Hyper, ScaleFree
from bayeslin.model.likelihoods import NormalNoise
from bayeslin.model.linear import LinearModel
from bayeslin.model.marginal import Marginal
from bayeslin.model.system import System, system_of

MAD_OF_NORMAL = 0.6744897501960817
FAR = 3.0  # in sds of the held-out residuals
ROUNDS = 8


class Pilot(NamedTuple):
    """`sigma` is the standardized held-out residuals' deviation. `far` counts the outliers."""

    sigma: float
    tau: float
    far: float
    residuals: np.ndarray


def pilot(model: LinearModel, residuals: np.ndarray, spread: float) -> Pilot:
    """Ridge regression, starting from these residuals and their robust sd."""
    rows, sigma, stated = model.design.rows, spread, model.priors.sigma
    if stated is None:
        stated = HalfStudentT(3.0, spread) if model.prior.ignores_sigma else ScaleFree()
    far, held_out = np.abs(residuals) > FAR * spread, residuals
    for _ in range(ROUNDS):
        # A far row gets the weight at which it is as surprising as any other.
        weights = np.where(far, sigma / np.maximum(np.abs(held_out), sigma), 1.0) ** 2
        marginal = ridge_of(model, weights, sigma=stated)
        likeliest, tau = marginal.best()
        system, k = marginal.system, float(marginal.penalty(likeliest, tau))
        residuals = residuals_at(model, system, marginal.spectrum.ridge(k))
        leverage = _leverage(system, k)
        held_out = residuals / (1 - leverage)
        z = held_out / np.sqrt(1 + leverage / (1 - leverage) / weights)
        if marginal.collapses or not (sigma := deviation(z, rows.counts)):
            return Pilot(0.0, tau, 0.0, residuals)
        before, far = far, np.abs(z) > FAR * sigma
        if not (before.any() or far.any()):
            break
    return Pilot(sigma, tau, float(rows.counts @ far), residuals)


def weighted(model: LinearModel, weights: np.ndarray, **changes: Hyper) -> LinearModel:
    """The model with normal noise, its rows' weights times these, and these priors changed."""
    rows = model.design.rows
    design = Design(model.design.encoder, replace(rows, weights=rows.weights * weights))
    priors = model.priors._replace(**changes)
    return replace(model, design=design, likelihood=NormalNoise(), priors=priors)


def ridge_of(model: LinearModel, weights: np.ndarray, **changes: Hyper) -> Marginal:
    """The closed form of that weighted model, under the normal prior of equal variance."""
    system = system_of(weighted(model, weights, **changes))
    system.require_independent()
    marginal = Marginal(system)
    marginal.require_rows()
    return marginal


def residuals_at(model: LinearModel, system: System, w: np.ndarray) -> np.ndarray:
    """The rows' residuals under these shrunk coefficients, scaled to weight 1."""
    rows, (intercept, coef) = model.design.rows, system.coefficients(w)
    return (rows.y - intercept - rows.X @ coef) * np.sqrt(rows.weights)


def median(values: np.ndarray, counts: np.ndarray) -> float:
    """The median of the values, each repeated by its count."""
    if np.all(counts == counts[0]):
        return float(np.median(values))
    order = np.argsort(values)
    below = np.cumsum(counts[order])
    middle = [np.searchsorted(below, below[-1] / 2, side) for side in ("left", "right")]
    return float(values[order][middle].mean())


def deviation(residuals: np.ndarray, counts: np.ndarray) -> float:
    """The median absolute residual, scaled to match a normal's sd."""
    return median(np.abs(residuals), counts) / MAD_OF_NORMAL


def _leverage(system: System, k: float) -> np.ndarray:
    """How far each row's fitted value follows one copy of its own y, under the ridge penalty k."""
    rows, spread = system.model.design.rows, 1 / (system.spectrum.values**2 + k)
    fitted = (system.fitted(rows.X[part]) for part in blocks(*rows.X.shape))
    parts = [at.along**2 @ spread + at.unseen / k + at.unshrunk for at in fitted]
    return np.minimum(np.concatenate(parts) * rows.weights, 1 - 1e-12)
