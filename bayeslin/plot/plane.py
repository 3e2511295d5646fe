"""The likelihood and the prior of two coefficients, with all else held at the fit's estimates.

A coefficient moves as the prior's own column does: an interaction, for one, is centred.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy

from bayeslin.checks.inputs import noise_values
from bayeslin.data.compression import equivalent_rows
from bayeslin.errors import InputError, UnsupportedError, listing
from bayeslin.gaussian.priors import priors_of
from bayeslin.model.terms.coefficients import on_basis
from bayeslin.optimize import active
from bayeslin.optimize.minimize import minimize
from bayeslin.optimize.problem import Problem
from bayeslin.plot import style
from bayeslin.plot.parameters import largest, require_coefficients
from bayeslin.plot.priors import loadings_of, log_coef_prior
from bayeslin.results.fit import Fit

MAX_TERMS = 20_000_000  # rows times grid points; past it, the likelihood is interpolated
REWEIGHTINGS = 50


def pair_of(fit: Fit, columns: Any) -> np.ndarray:
    """The positions of two columns: those named, or the two with the largest effects."""
    varies = require_coefficients(fit).model.scaling.varies
    if columns is None:
        pair = np.sort(largest(fit, np.flatnonzero(varies))[:2])
    else:
        pair = fit.model.design.encoder.positions(style.listed(columns))
    if len(pair) != 2 or not varies[pair].all():
        got = listing(fit.names[j] for j in pair) or "none"
        raise InputError(
            f"This plot needs two columns that vary, but got {got}. "
            "Name two with columns=, or use bl.plot.prior_posterior for one."
        )
    return pair


@dataclass(frozen=True, eq=False)
class Plane:
    """The noise of each row, in units of its scale, is `z - A @ (coef - fit.coef[pair])`."""

    fit: Fit
    pair: np.ndarray
    A: np.ndarray
    z: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, fit: Fit, pair: np.ndarray) -> "Plane":
        model = fit.model
        if not fit.sigma or model.prior.principal_components:
            raise UnsupportedError(
                "An exact fit, or one with components=, has no density over two coefficients. "
                "Give sigma=, or leave components out."
            )
        design = model.design
        rows = equivalent_rows(design.moments) if model.likelihood.is_normal else design.rows
        # A flat intercept moves with the coefficients, so that the line turns about the centre.
        moves = model.coefficients.from_basis(
            (np.arange(len(model.basis_names)) == pair[:, None]).astype(float)
        )
        if not (loadings := moves[[0, 1], pair]).all():
            raise UnsupportedError(
                "The prior acts on the levels, and not on these contrasts. Name other columns."
            )
        moves = moves.T / loadings
        centre = model.scaling.centre @ moves * (model.intercept.is_flat)
        scale = np.sqrt(rows.weights) / fit.sigma
        columns = rows.X @ moves
        z = (rows.y - fit.posterior.mean(rows)) * scale
        return cls(fit, pair, (columns - centre) * scale[:, None], z, rows.counts)

    @cached_property
    def origin(self) -> np.ndarray:
        return self.fit.coef[self.pair]

    @cached_property
    def shrunk(self) -> np.ndarray:
        return np.isin(self.pair, self.fit.model.coefficients.shrunk)

    @cached_property
    def widths(self) -> np.ndarray:
        """The prior sd of a column that has a wide one, and otherwise infinity."""
        priors, found = priors_of(self.fit.model), np.full(len(self.fit.model.basis_names), np.inf)
        found[priors.free] = priors.widths * self.fit.sigma
        return found[self.pair] * np.abs(self._loadings)

    @property
    def has_prior(self) -> np.ndarray:
        return self.shrunk | np.isfinite(self.widths)

    @cached_property
    def _loadings(self) -> np.ndarray:
        return np.array([loadings_of(self.fit.model, j)[j] for j in self.pair])

    @cached_property
    def placing(self) -> tuple[np.ndarray, np.ndarray]:
        """The prior acts on `(coef - loc) * unit`. This gives loc and unit for the two."""
        model = self.fit.model
        loc, unit = np.zeros(len(model.basis_scale)), model.basis_scale.copy()
        loc[model.coefficients.shrunk], unit[model.coefficients.shrunk] = (
            model.coefficients.loc,
            model.coefficients.unit,
        )
        held = self.origin - self._loadings * on_basis(self.fit.posterior.estimates)[self.pair]
        return held + loc[self.pair], unit[self.pair] / np.abs(self._loadings)

    def log_likelihood(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """On the grid of these values of the two coefficients, (v, u)."""
        # With normal noise it is quadratic, and with many rows nearly so: a spline loses nothing.
        side = 5 if self.fit.model.likelihood.is_normal else int((MAX_TERMS / len(self.z)) ** 0.5)
        if min(len(u), len(v)) > (side := int(np.clip(side, 5, 100))):
            few_u, few_v = np.linspace(u[0], u[-1], side), np.linspace(v[0], v[-1], side)
            logs = self.log_likelihood(few_u, few_v)
            return scipy.interpolate.RectBivariateSpline(few_v, few_u, logs)(v, u)
        across = self.z - np.outer(u - self.origin[0], self.A[:, 0])
        noise = partial(self.fit.model.likelihood.log_density, **noise_values(self.fit))
        return np.array(
            [noise(across - s * self.A[:, 1]) @ self.counts for s in v - self.origin[1]]
        )

    def log_prior(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """On the same grid. A free column's prior is flat."""
        model, estimates = self.fit.model, self.fit.posterior.estimates
        first, second = (
            log_coef_prior(model, j, x, estimates, j) if is_proper else np.zeros(len(x))
            for j, x, is_proper in zip(self.pair, (u, v), self.has_prior, strict=True)
        )
        return first + second[:, None]

    def log_posterior(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return self.log_likelihood(u, v) + self.log_prior(u, v)

    def _weighted(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A and b of the least-squares problem with the log likelihood's slope at coef."""
        z = self.z - self.A @ (coef - self.origin)
        weights = self.fit.model.likelihood.row_weights(z, **noise_values(self.fit))
        root = np.sqrt(self.counts * weights)
        factor = np.linalg.qr(np.column_stack([self.A, self.z]) * root[:, None], mode="r")
        return factor[:, :2], factor[:, 2] + factor[:, :2] @ self.origin

    @cached_property
    def information(self) -> np.ndarray:
        """About the curvature of minus the log likelihood, (2, 2)."""
        A = self._weighted(self.origin)[0]
        return A.T @ A

    def _peak(self, l1: float, l2: float) -> np.ndarray:
        """The least of minus the log likelihood plus a penalty, by reweighted least squares."""
        (loc, unit), coef, shrunk = self.placing, self.origin, self.shrunk & bool(l1 or l2)
        for _ in range(REWEIGHTINGS):
            A, b = self._weighted(coef)
            if l1 or l2:  # a wide prior acts as one more row
                A, b = np.vstack([A, np.diag(1 / self.widths)]), np.append(b, loc / self.widths)
            A, b, w = A / unit, b - A @ loc, np.zeros(2)
            inverse = np.linalg.pinv(A[:, ~shrunk])
            rest = np.eye(len(b)) - A[:, ~shrunk] @ inverse
            if shrunk.any():
                problem = Problem(rest @ A[:, shrunk], rest @ b, l1, l2)
                w[shrunk] = minimize(problem, active.iterates(problem, w[shrunk]), 1000).w
            w[~shrunk] = inverse @ (b - A @ w)
            coef, step = loc + w / unit, loc + w / unit - coef
            if step @ self.information @ step < 1e-8:
                break
        return coef

    @cached_property
    def mle(self) -> np.ndarray | None:
        """The likelihood's peak, or None where one column repeats the other."""
        (a, b), (_, c) = self.information
        return self._peak(0.0, 0.0) if b**2 < (1 - 1e-10) * a * c else None

    @cached_property
    def mode(self) -> np.ndarray | None:
        """The posterior's peak, or None under the horseshoe, whose density has poles."""
        density, estimates = self.fit.model.coefficients.density, self.fit.posterior.estimates
        if not isinstance(density, Shrinkage):
            return None
        return self._peak(*map(float, density.rates(self.fit.sigma, estimates.get("tau", 1.0))))
