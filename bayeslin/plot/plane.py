"""The likelihood and the prior of two coefficients, with all else held at the fit's estimates.

A coefficient moves as the prior's own column does: an interaction, for one, is centred.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from bayeslin.checks.inputs import noise_values
from bayeslin.data.compression import equivalent_rows
from bayeslin.errors import InputError, UnsupportedError, listing
from bayeslin.gaussian.priors import noise_of
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.base import Column
from bayeslin.model.priors.density import Penalty
from bayeslin.model.terms.coefficients import on_basis
from bayeslin.optimize import active
from bayeslin.optimize.minimize import minimize
from bayeslin.optimize.problem import Problem
from bayeslin.plot import style
from bayeslin.plot.marginals import CoefficientPrior, centres_of
from bayeslin.plot.parameters import largest, model_with_columns
from bayeslin.results.fit import Fit

MAX_TERMS = 20_000_000  # rows times grid points; past it, the likelihood is interpolated
REWEIGHTINGS = 50


def pair_of(fit: Fit, columns: Column | Iterable[Column] | None) -> np.ndarray:
    """The positions of two columns: those named, or the two with the largest effects."""
    varies = model_with_columns(fit).scaling.varies
    if columns is None:
        pair = np.sort(largest(fit)[:2])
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
    model: LinearModel
    pair: np.ndarray
    loadings: np.ndarray  # how far each coefficient moves with that of the prior's own column
    A: np.ndarray
    z: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, fit: Fit, pair: np.ndarray) -> Plane:
        model = model_with_columns(fit)
        _require_plane(fit, model, pair)
        design, term = model.design, model.coefficients
        rows = equivalent_rows(design.moments) if model.likelihood.is_normal else design.rows
        moves = term.from_basis((np.arange(term.size) == pair[:, None]).astype(float))
        if not (loadings := moves[[0, 1], pair]).all():
            raise UnsupportedError(
                "The prior acts on the levels, and not on these contrasts. Name other columns."
            )
        moves = moves.T / loadings
        # A flat intercept moves with the coefficients, so that the line turns about the centre.
        centre = model.scaling.centre @ moves * model.intercept.is_flat
        scale = np.sqrt(rows.weights) / fit.sigma
        A = (rows.X @ moves - centre) * scale[:, None]
        z = (rows.y - fit.posterior.mean(rows)) * scale
        return cls(fit, model, pair, loadings, A, z, rows.counts)

    @cached_property
    def origin(self) -> np.ndarray:
        return self.fit.coef[self.pair]

    @cached_property
    def shrunk(self) -> np.ndarray:
        return np.isin(self.pair, self.model.coefficients.shrunk)

    @cached_property
    def widths(self) -> np.ndarray:
        """The prior sd of a column that has a wide or a named prior, and otherwise infinity."""
        term = self.model.coefficients
        found = np.full(term.size, np.inf)
        for _, columns, prior in term.unshrunk_priors(self.fit.posterior.estimates):
            if normal := prior.as_normal():
                found[columns] = normal[1]
        return found[self.pair] * np.abs(self.loadings)

    @property
    def has_prior(self) -> np.ndarray:
        return self.shrunk | np.isfinite(self.widths)

    @cached_property
    def centre(self) -> np.ndarray:
        """Where the prior of the two is highest."""
        offsets = on_basis(self.fit.posterior.estimates) - centres_of(self.model.coefficients)
        return self.origin - self.loadings * offsets[self.pair]

    @cached_property
    def unit(self) -> np.ndarray:
        """The prior acts on `(coef - centre) * unit`."""
        term, unit = self.model.coefficients, self.model.basis_scale.copy()
        unit[term.shrunk] = term.unit
        return unit[self.pair] / np.abs(self.loadings)

    def log_likelihood(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """On the grid of these values of the two coefficients, (v, u)."""
        # With normal noise it is quadratic, and with many rows nearly so: a spline loses nothing.
        side = 5 if self.model.likelihood.is_normal else int((MAX_TERMS / len(self.z)) ** 0.5)
        if min(len(u), len(v)) > (side := int(np.clip(side, 5, 100))):
            few_u, few_v = np.linspace(u[0], u[-1], side), np.linspace(v[0], v[-1], side)
            logs = self.log_likelihood(few_u, few_v)
            return scipy.interpolate.RectBivariateSpline(few_v, few_u, logs)(v, u)
        across = self.z - np.outer(u - self.origin[0], self.A[:, 0])
        noise, values = noise_of(self.model), noise_values(self.fit)
        residuals = (across - step * self.A[:, 1] for step in v - self.origin[1])
        return np.array([noise.log_density(z, **values) @ self.counts for z in residuals])

    def log_prior(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """On the same grid. A free column's prior is flat."""
        term, estimates = self.model.coefficients, self.fit.posterior.estimates
        first, second = (
            CoefficientPrior(term, j, j, estimates).log_prob(x)
            for j, x in zip(self.pair, (u, v), strict=True)
        )
        return first + second[:, None]

    def log_posterior(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return self.log_likelihood(u, v) + self.log_prior(u, v)

    def _weighted(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A and b of the least-squares problem with the log likelihood's slope at coef."""
        z = self.z - self.A @ (coef - self.origin)
        weights = noise_of(self.model).row_weights(z, **noise_values(self.fit))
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
        loc, unit = self.centre, self.unit
        coef, shrunk = self.origin, self.shrunk & bool(l1 or l2)
        for _ in range(REWEIGHTINGS):
            A, b = self._weighted(coef)
            if l1 or l2:  # a wide or a named prior acts as one more row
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
        """The posterior's peak, or None under a prior that is no penalty, such as the horseshoe."""
        density, estimates = self.model.coefficients.density, self.fit.posterior.estimates
        if not isinstance(density, Penalty):
            return None
        return self._peak(*map(float, density.rates(self.fit.sigma, estimates.get("tau", 1.0))))


def _require_plane(fit: Fit, model: LinearModel, pair: np.ndarray) -> None:
    if not model.is_line_plus_noise:
        raise UnsupportedError(
            "Contours need a line plus noise, and this model has another likelihood or a special "
            "term. Use bl.plot.prior_posterior."
        )
    if not fit.sigma or model.prior.principal_components:
        raise UnsupportedError(
            "An exact fit, or one with components=, has no density over two coefficients. "
            "Give sigma=, or leave components out."
        )
    for named in model.coefficients.named:
        if np.isin(pair, named.columns).any() and not named.prior.as_normal():
            raise UnsupportedError(
                f"Contours show a prior by name only if it is normal, and that on {named.name!r} "
                "is not. Name two other columns, or use bl.plot.prior_posterior."
            )
