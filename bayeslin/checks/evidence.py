"""What the checks of the assumptions read, and what each of them returns."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from keyword import iskeyword
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from bayeslin.checks.inputs import copies, noise_family, response_columns
from bayeslin.checks.least_squares import flat_system
from bayeslin.checks.residuals import (
    Residuals,
    Smoother,
    residuals_of,
    smoother_of,
    standardized_residuals,
)
from bayeslin.data.design import Design
from bayeslin.data.rows import Rows
from bayeslin.model.linear import LinearModel
from bayeslin.results.fit import Fit

ALPHA = 0.01  # each check's chance of a false alarm, so that all six stay under one in ten
MAX_ROWS = 10_000  # enough to find, many times over, the least departure that matters
WIDE = 0.75  # with more terms a row than this, least squares leaves too little of the noise
CLIP = 4.0  # in robust sds, so that one outlier cannot pass for a pattern
OK, FLAGGED, NOT_APPLICABLE = "ok", "flagged", "does not apply"
BINARY = (
    "y takes only two values, so its noise is neither normal nor even. Read the coefficients as "
    "average changes in a probability, and the intervals as rough. For the probability of one "
    "row, use a logistic regression, such as scikit-learn's LogisticRegression."
)


class Finding(NamedTuple):
    """A row of the table. `p_value` allows for every column or row that was tried."""

    verdict: str
    evidence: str
    p_value: float = np.nan
    at_fault: tuple[Hashable, ...] = ()
    next_step: str = ""


def judged(
    p: float, matters: bool, evidence: str, at_fault: Sequence[Hashable] = (), next_step: str = ""
) -> Finding:
    """A flag needs a departure that is both beyond chance and large enough to matter."""
    p = min(float(p), 1.0)
    if p < ALPHA and matters:
        return Finding(FLAGGED, evidence, p, tuple(at_fault), next_step)
    return Finding(OK, evidence + " That is too little to matter." * (p < ALPHA), p)


def typed(column: str) -> str:
    """How a formula refers to this column of the table."""
    return column if column.isidentifier() and not iskeyword(column) else f"`{column}`"


@dataclass(frozen=True, eq=False)
class Evidence:
    """The residuals of a fit, and a sample of its rows.

    The assumptions concern the noise, and a strong prior leaves signal in the residuals. So
    wherever the rows allow it, the residuals are those of least squares.
    """

    fit: Fit

    @cached_property
    def rows(self) -> Rows:
        return self.fit.model.design.rows

    @property
    def is_robust(self) -> bool:
        return not self.fit.model.likelihood.is_normal

    @property
    def is_curve(self) -> bool:
        """Whether this is a Gaussian process that can bend."""
        return self.fit.model.can_bend

    @property
    def has_intercept(self) -> bool:
        return self.fit.model.learns_level

    @cached_property
    def is_wide(self) -> bool:
        """Whether only the prior makes the residuals usable."""
        model = self.fit.model
        if not isinstance(model, LinearModel) or len(self.fit.names) + 1 <= WIDE * model.n:
            return False
        term = model.coefficients
        return bool(len(term.shrunk) or (term.named and not len(term.flat)))

    @cached_property
    def is_binary(self) -> bool:
        """Whether y takes only two values, which no transform can make any more normal."""
        y = self.rows.y
        return bool(np.all((y == y.min()) | (y == y.max())))

    @property
    def transformed(self) -> str:
        """A left side that pulls in large values of y, or "" if y allows none or has one."""
        name, least = self.fit.model.design.encoder.response, self.rows.y.min()
        if response_columns(self.fit) != [name] or self.is_binary or least < 0:
            return ""
        return f"{'log' if least > 0 else 'sqrt'}({typed(name)})"

    @property
    def or_transform(self) -> str:
        return f" Or model {self.transformed} in a formula." if self.transformed else ""

    @cached_property
    def is_sorted(self) -> bool:
        """Whether the rows were sorted by y. Along a steep trend, the fitted values follow it."""
        steps, fitted = np.diff(self.rows.y), np.diff(self.residuals.fitted)
        is_trend = fitted.any() and (np.all(fitted >= 0) or np.all(fitted <= 0))
        return bool((np.all(steps >= 0) or np.all(steps <= 0)) and not is_trend)

    @cached_property
    def least_squares(self) -> Smoother:
        return Smoother(flat_system(self.fit.model.design, self.has_intercept))

    @cached_property
    def smoother(self) -> Smoother:
        return smoother_of(self.fit) if self.is_wide else self.least_squares

    @cached_property
    def residuals(self) -> Residuals:
        if self.is_curve:
            return standardized_residuals(self.fit)
        found = residuals_of(self.fit, self.smoother)
        if found.informative.all() or not found.scale:
            return found
        # Least squares passes through a row such as a level seen once. Only a prior can judge it.
        own = standardized_residuals(self.fit)
        return replace(found, z=np.where(found.informative, found.z, own.z))

    @cached_property
    def dof(self) -> float:
        """The residual degrees of freedom."""
        return float(self.rows.counts @ (1 - self.residuals.leverage))

    @cached_property
    def scores(self) -> np.ndarray:
        """The residuals carried to the normal scale through the likelihood's distribution."""
        z, values = self.residuals.z, self.residuals.values
        if not self.is_robust:
            return z
        tail = np.maximum(noise_family(self.fit).cdf(-np.abs(z), **values), 1e-300)
        return -np.sign(z) * special.ndtri(tail)

    @cached_property
    def tamed(self) -> np.ndarray:
        """The scores with the wildest pulled in."""
        typical = stats.median_abs_deviation(self.scores[self.positions], scale="normal")
        centre, limit = np.median(self.scores[self.positions]), CLIP * max(typical, 0.1)
        return np.clip(self.scores, centre - limit, centre + limit)

    @cached_property
    def errors(self) -> np.ndarray:
        """The tamed scores, with the variance `1 - leverage` that a residual has."""
        return self.tamed * np.sqrt(1 - self.residuals.leverage)

    @cached_property
    def positions(self) -> np.ndarray:
        """The rows of the sample, in order, each as often as it is counted."""
        return copies(self.rows.counts, self.most, self.fit.seed)

    @property
    def most(self) -> int:
        return MAX_ROWS if self.is_curve else max(MAX_ROWS, 2 * len(self.fit.names))

    @property
    def is_sampled(self) -> bool:
        return round(self.fit.model.n) > self.most

    @cached_property
    def sample(self) -> Rows:
        some = self.rows.take(self.positions)
        return replace(some, X=np.asarray(some.X), counts=np.ones(len(some)))

    @cached_property
    def basis(self) -> np.ndarray:
        """Q on the sample, whose residuals then have the covariance `I - Q @ Q.T`."""
        whole = not self.is_sampled and np.all(self.rows.counts % 1 == 0)
        smoother = self.smoother if whole or self.is_wide else self.refit(self.sample)
        return smoother.basis(self.sample)

    def refit(self, rows: Rows) -> Smoother:
        """Least squares on other rows."""
        design = Design(self.fit.model.design.encoder, rows)
        return Smoother(flat_system(design, self.has_intercept))
