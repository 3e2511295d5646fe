"""Ridge regression with a further weight on each row: the step that every robust fit repeats."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.rows import Rows, blocks
from bayeslin.data.scaling import weighted_median
from bayeslin.gaussian.marginal import Marginal
from bayeslin.gaussian.system import System, system_of
from bayeslin.model.families.normal import NormalNoise
from bayeslin.model.hyperparameters import Hyper
from bayeslin.model.linear import LinearModel

MAD_OF_NORMAL = 0.6744897501960817


@dataclass(frozen=True, eq=False)
class WeightedFit:
    """The closed form of a model whose rows have these further `weights`, at its best scales."""

    rows: Rows
    weights: np.ndarray
    marginal: Marginal
    sigma: float
    tau: float

    @classmethod
    def of(cls, model: LinearModel, weights: np.ndarray, **changes: Hyper) -> WeightedFit:
        marginal = Marginal(system_of(weighted(model, weights, **changes)))
        marginal.require_rows()
        return cls(model.design.rows, weights, marginal, *marginal.best())

    @property
    def penalty(self) -> float:
        return float(self.marginal.penalty(self.sigma, self.tau))

    @cached_property
    def residuals(self) -> np.ndarray:
        w = self.marginal.spectrum.ridge(self.penalty)
        return residuals_at(self.rows, self.marginal.system, w)

    @cached_property
    def variances(self) -> np.ndarray:
        """The posterior variance of each fitted value, over that of the row's own noise."""
        system, k = self.marginal.system, self.penalty
        spread = 1 / (system.spectrum.values**2 + k)
        fitted = (system.fitted(self.rows.X[part]) for part in blocks(*self.rows.X.shape))
        parts = [at.along**2 @ spread + at.unseen / k + at.unshrunk for at in fitted]
        return np.concatenate(parts) * self.rows.weights

    @property
    def leverage(self) -> np.ndarray:
        """How far each row's fitted value follows one copy of its own y."""
        return np.minimum(self.variances * self.weights, 1 - 1e-12)


def weighted(model: LinearModel, weights: np.ndarray, **changes: Hyper) -> LinearModel:
    """The model with normal noise, its rows' weights times these, and these priors changed."""
    rows = model.design.rows
    design = Design(model.design.encoder, replace(rows, weights=rows.weights * weights))
    hypers = {"sigma": model.family_hypers["sigma"]}
    normal = replace(model, design=design, likelihood=NormalNoise(), family_hypers=hypers)
    return normal.with_hypers(**changes) if changes else normal


def residuals_at(rows: Rows, system: System, w: np.ndarray) -> np.ndarray:
    """The rows' residuals under these shrunk coefficients, scaled to weight 1."""
    intercept, coef = system.coefficients(w)
    return (rows.y - intercept - rows.X @ coef) * np.sqrt(rows.weights)


def rounding(rows: Rows) -> float:
    """The size at or below which a residual is only rounding error."""
    size = np.abs(rows.y) * np.sqrt(rows.weights)
    return 1e-12 * float(weighted_median(size, rows.counts) or size.max() or 1.0)


def deviation(residuals: np.ndarray, counts: np.ndarray) -> float:
    """The median absolute residual, scaled to match a normal's sd."""
    return float(weighted_median(np.abs(residuals), counts)) / MAD_OF_NORMAL
