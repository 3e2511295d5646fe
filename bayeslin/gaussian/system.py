"""The linear model with normal noise, as a least-squares problem in the shrunk coefficients.

The free coefficients and the intercept are normal given the shrunk ones, so they are projected
out here, and put back by `Unshrunk`. A normal prior on a free coefficient acts as one more row.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayeslin.data.scaling import tolerance_of
from bayeslin.errors import InputError, listing
from bayeslin.gaussian.named_update import MAX_UPDATED, NamedUpdate
from bayeslin.gaussian.priors import Priors, priors_of
from bayeslin.gaussian.spectrum import Spectrum, spectrum_of
from bayeslin.model.hyperparameters import is_fixed
from bayeslin.model.linear import LinearModel
from bayeslin.model.namespace import Array
from bayeslin.model.terms.intercept import Intercept


class Anchor(NamedTuple):
    """A normal prior on the intercept, as strong as `weight` rows at x = 0 with y = `value`."""

    value: float = 0.0
    weight: float = 0.0

    @classmethod
    def of(cls, intercept: Intercept, sigma: float) -> Anchor | None:
        """The same as this intercept's normal prior at this sigma, or None if it has none."""
        normal = intercept.as_normal()
        return cls(normal[0], (sigma / normal[1]) ** 2) if normal else None


class Unshrunk(NamedTuple):
    """The free coefficients and the intercept, given the shrunk ones w.

    With `noise` drawn from Normal(0, sigma), one more number than `root` has columns:
    `free = mean - slope @ w + root @ noise[1:]`, and
    `intercept = level - centre @ coef + intercept_sd * noise[0]`, on the prior's columns.
    """

    mean: np.ndarray
    slope: np.ndarray
    root: np.ndarray
    level: float
    centre: np.ndarray
    intercept_sd: float

    def parts(self, priors: Priors, w: Array, noise: Array) -> tuple[Array, Array, Array]:
        """The intercept, the shrunk and the free coefficients. Leading axes are draws."""
        shrunk = priors.loc + w / priors.unit
        free = self.mean - w @ self.slope.T + noise[..., 1:] @ self.root.T
        offset = shrunk @ self.centre[priors.shrunk] + free @ self.centre[priors.free]
        return self.level - offset + self.intercept_sd * noise[..., 0], shrunk, free


class Affine(NamedTuple):
    """Some quantities `base + along @ (V.T @ w)`, plus noise that is independent of that.

    V is the spectrum's. The noise's variance is `unseen` times the prior's, for the part of w
    outside V, plus `unshrunk` times sigma^2. `on_noise` has the loadings of the free columns'
    share of that.
    """

    base: np.ndarray
    along: np.ndarray
    unseen: np.ndarray
    unshrunk: np.ndarray
    on_noise: np.ndarray


@dataclass(frozen=True, eq=False)
class System:
    """`RSS = |b - A @ w|^2` once the unshrunk terms take their best values.

    However many rows the data have, `A` has about one for each column. Integrating the unshrunk
    terms out leaves a likelihood of `(2 pi sigma^2) ^ (-dof / 2) * exp(-RSS / (2 sigma^2))`, times
    `exp(log_volume)` and the weights' constant.
    """

    model: LinearModel
    A: np.ndarray
    b: np.ndarray
    dof: float
    log_volume: float
    unshrunk: Unshrunk
    dependent: tuple[str, ...]  # free columns that the data cannot tell apart

    @cached_property
    def priors(self) -> Priors:
        return priors_of(self.model)

    @cached_property
    def spectrum(self) -> Spectrum:
        return spectrum_of(self.A, self.b)

    def coefficients(self, w: np.ndarray, noise: Array = None) -> tuple[np.ndarray, np.ndarray]:
        """The intercept and coef in the user's units. Without noise, the best ones given w."""
        found = self.values(w, noise)
        return found["intercept"], found["coef"]

    def values(self, w: np.ndarray, noise: Array = None) -> dict[str, np.ndarray]:
        """The same by name, as a posterior keeps them."""
        intercept, coef = self._on_basis(w, noise)
        return {"intercept": intercept} | self.model.coefficients.values_of(coef)

    def _on_basis(self, w: np.ndarray, noise: Array = None) -> tuple[np.ndarray, np.ndarray]:
        if noise is None:
            noise = np.zeros((*w.shape[:-1], 1 + self.unshrunk.root.shape[1]))
        intercept, shrunk, free = self.unshrunk.parts(self.priors, w, noise)
        return intercept, self._placed(shrunk, free)

    def _placed(self, shrunk: Array, free: Array) -> np.ndarray:
        """Values for all the prior's columns, along the last axis."""
        priors = self.priors
        leading = np.broadcast_shapes(np.shape(shrunk)[:-1], np.shape(free)[:-1])
        coef = np.zeros((*leading, len(self.unshrunk.centre)))
        coef[..., priors.shrunk], coef[..., priors.free] = shrunk, free
        return coef

    def centred(self, X: np.ndarray) -> np.ndarray:
        """The prior's columns at these rows, measured from the centre."""
        return self.model.coefficients.to_basis(X) - self.unshrunk.centre

    def loadings(self, centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How the fitted values at these rows follow w, and the free columns' noise."""
        priors, unshrunk = self.priors, self.unshrunk
        free = centred[:, priors.free]
        return centred[:, priors.shrunk] / priors.unit - free @ unshrunk.slope, free @ unshrunk.root

    def fitted(self, X: np.ndarray) -> Affine:
        """The regression function at these rows."""
        centred = self.centred(X)
        on_w, on_noise = self.loadings(centred)
        along, base = on_w @ self.spectrum.V, self._base
        offset = centred @ base if base.any() else np.zeros(len(X))
        unseen = self.unseen(np.einsum("ij,ij->i", on_w, on_w), along)
        noise = self.unshrunk.intercept_sd**2 + np.sum(on_noise**2, axis=1)
        return Affine(self.unshrunk.level + offset, along, unseen, noise, on_noise)

    def slopes(self) -> Affine:
        """The coefficients, in the user's units."""
        model, unshrunk, V = self.model, self.unshrunk, self.spectrum.V
        along = model.coefficients.from_basis(
            self._placed(V.T / model.coefficients.unit, -(unshrunk.slope @ V).T)
        ).T
        on_noise = model.coefficients.from_basis(self._placed(0.0, unshrunk.root.T)).T
        base, unseen = (
            model.coefficients.from_basis(self._base),
            self.unseen(self._squared_loadings(), along),
        )
        return Affine(base, along, unseen, np.sum(on_noise**2, axis=1), on_noise)

    @cached_property
    def named_update(self) -> NamedUpdate | None:
        """What makes the named priors exact at any sigma. None if there is no need, or too many."""
        priors, unshrunk, sds = self.priors, self.unshrunk, self.priors.named_sds
        if is_fixed(priors.sigma) or not 0 < len(sds) <= MAX_UPDATED:
            return None
        named = slice(-len(sds), None)
        return NamedUpdate(
            base=(unshrunk.mean - priors.means)[named] / sds,
            along=-unshrunk.slope[named] @ self.spectrum.V * self.seen / sds[:, None],
            on_noise=unshrunk.root[named] / sds[:, None],
            spectrum=self.spectrum,
            sigma_guess=self.model.sigma_guess,
        )

    def moments_at(self, k: float) -> tuple[np.ndarray, np.ndarray]:
        """Under the ridge penalty k, the mean of each of the prior's coefficients, and its variance
        over sigma^2."""
        spectrum, unshrunk, unit = self.spectrum, self.unshrunk, self.model.coefficients.unit
        free = (unshrunk.slope @ spectrum.V) ** 2 @ (1 / (spectrum.values**2 + k))
        variance = self._placed(spectrum.variances(k) / unit**2, free + (unshrunk.root**2).sum(1))
        return self._on_basis(spectrum.ridge(k))[1], variance

    def _squared_loadings(self) -> np.ndarray:
        """For each coefficient, the squared length of its loadings on w, which are never formed."""
        model, unit, slope = self.model, self.model.coefficients.unit, self.unshrunk.slope
        if model.coefficients.basis is None:
            return self._placed(unit**-2, np.sum(slope**2, axis=1))
        free = model.coefficients.from_basis(self._placed(0.0, np.eye(len(slope))))
        through_free = model.coefficients.from_basis(
            self._placed(-2 * slope / unit, slope @ slope.T)
        )
        return model.coefficients.basis.matrix**2 @ self._placed(unit**-2, 0.0) + (
            free * through_free
        ).sum(0)

    @cached_property
    def _base(self) -> np.ndarray:
        """The coefficients of the prior's columns at w = 0."""
        return self._on_basis(np.zeros(self.A.shape[1]))[1]

    def unseen(self, length: np.ndarray, along: np.ndarray) -> np.ndarray:
        """The part of each squared `length` of loadings on w that lies outside the spectrum."""
        if along.shape[1] == self.A.shape[1]:
            return np.zeros(len(along))
        # A large tau would magnify the rounding error of this difference.
        left = length - np.einsum("ij,ij->i", along, along)
        return np.where(left > 1e-9 * length, left, 0.0)

    @cached_property
    def is_exact(self) -> bool:
        """Whether the data are fitted with no error, so that a learned sigma collapses to 0."""
        priors = priors_of(self.model)
        if self.b @ self.b <= self._rounding:
            return True
        if priors.density.form != "scale" and is_fixed(priors.tau):
            return False  # the prior shrinks by a fixed amount, which leaves a residual
        return self.leaves_no_residual and self.dof > self.rank

    @cached_property
    def seen(self) -> np.ndarray:
        """For each direction of the spectrum, whether it is more than the rounding of X."""
        model, (V, values, *_) = self.model, self.spectrum
        if np.all(seen := values > model.scaling.tolerance * values.max(initial=0)):
            return seen  # as is usual, each is above the rounding error of every column
        origins = (
            model.coefficients.to_basis(model.scaling.centre)[model.coefficients.shrunk]
            / model.coefficients.unit
        )
        return _is_seen(values, V, origins * np.sqrt(model.design.moments.weight))

    @property
    def rank(self) -> int:
        return int(self.seen.sum())

    @property
    def leaves_no_residual(self) -> bool:
        """Whether least squares on all the columns fits y to within rounding."""
        spectrum = self.spectrum
        return bool(spectrum.rss + np.sum(spectrum.projection[~self.seen] ** 2) <= self._rounding)

    @property
    def _rounding(self) -> float:
        return self.model.scaling.y_rounding**2 * self.model.design.moments.weight

    def require_independent(self) -> None:
        if self.dependent:
            has_spline = any(name.startswith(("cr(", "cs(", "cc(")) for name in self.dependent)
            hint = " A cr, cs or cc spline spans the intercept: give it constraints='center'."
            raise InputError(
                f"The columns {listing(self.dependent)} are linearly dependent, so a flat prior "
                "gives them no posterior. Drop some, or shrink them with prior='normal'."
                + hint
                * has_spline
            )


def system_of(model: LinearModel, anchor: Anchor | None = None) -> System:
    if anchor is None and (known := vars(model).pop("system", None)):
        return known
    moments, priors = model.design.moments, priors_of(model)
    anchor = anchor or Anchor(0.0, 0.0 if priors.intercept.is_present else np.inf)
    # The share of the intercept that the data decide: 1 if it is flat, 0 if there is none.
    share = moments.weight / (moments.weight + anchor.weight)
    root = moments.root
    if share < 1:
        row = np.append(moments.mean[:-1], moments.mean[-1] - anchor.value)
        root = np.vstack([root, np.sqrt(moments.weight * (1 - share)) * row])

    X, y = model.coefficients.to_basis(root[:, :-1]), root[:, -1]
    widths, proper = priors.widths[priors.is_proper], priors.free[priors.is_proper]
    if len(widths):
        X = np.vstack([X, np.zeros((len(widths), X.shape[1]))])
        X[len(root) + np.arange(len(widths)), proper] = 1 / widths
        y = np.append(y, priors.means[priors.is_proper] / widths)

    A = X if len(priors.shrunk) == X.shape[1] else X[:, priors.shrunk]
    b = y - A @ priors.loc if priors.loc.any() else y.copy()
    if np.any(priors.unit != 1):
        A = A * (1 / priors.unit)
    basis, free_root, log_volume, dependent = _free_directions(
        model, priors.free, X[:, priors.free]
    )
    on_A, on_b = basis.T @ A, basis.T @ b
    if basis.shape[1]:
        A, b = A - basis @ on_A, b - basis @ on_b

    unshrunk = Unshrunk(
        mean=free_root @ on_b,
        slope=free_root @ on_A,
        root=free_root,
        level=float(anchor.value + share * (moments.mean[-1] - anchor.value)),
        centre=share * model.coefficients.to_basis(moments.mean[:-1]),
        intercept_sd=float(np.sqrt(share / moments.weight)),
    )
    if share > 0:
        log_volume += np.log(unshrunk.intercept_sd)
    dof = moments.n + len(widths) - basis.shape[1] - (share > 0)
    return System(model, A, b, dof, log_volume - np.log(widths).sum(), unshrunk, dependent)


def model_with(system: System) -> LinearModel:
    """The system's model, holding it for the next `system_of`, which saves a decomposition."""
    vars(system.model)["system"] = system
    return system.model


def _is_seen(values: np.ndarray, V: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """Which singular values are more than rounding. `origins` is the length that centring took.

    A column far from its origin has lost digits, which blurs only the directions that use it.
    """
    largest = values.max(initial=0)
    return values > largest * tolerance_of(np.linalg.norm(V.T * origins, axis=1) / (largest or 1))


def _free_directions(
    model: LinearModel, free: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float, tuple[str, ...]]:
    """An orthonormal basis of the free columns, and the map from it back to coefficients."""
    scaling = model.scaling
    components = model.prior.principal_components
    scale = np.linalg.norm(columns, axis=0) / np.sqrt(model.design.moments.weight)
    scale[scale == 0] = 1  # a robust fit tries some of the rows, which may lack a level
    if components:
        scale = scaling.scale[free] if model.standardize else np.ones(len(free))
    U, values, Vt = np.linalg.svd(columns / scale, full_matrices=False)
    origins = model.coefficients.to_basis(scaling.centre)[free] / scale
    is_seen = _is_seen(values, Vt.T, origins * np.sqrt(model.design.moments.weight))
    is_seen |= not len(model.coefficients.flat)  # a wide prior decides what the rows cannot
    U, values, Vt, rank = U[:, is_seen], values[is_seen], Vt[is_seen], int(is_seen.sum())
    if components and components > rank:
        raise InputError(f"components={components}, but the columns span only {rank}. Give fewer.")
    kept = components or rank
    V = Vt[:kept].T
    root = V / values[:kept] / scale[:, None]
    dependent: tuple[str, ...] = ()
    if not components and rank < len(free):
        tangled = free[np.sum(V**2, axis=1) < 1 - 1e-10]
        dependent = tuple(model.basis_names[j] for j in tangled)
        # Of all the solutions, keep the shortest in the user's units, as a pseudo-inverse does.
        span = np.linalg.qr(V * scale[:, None])[0]
        root = span @ (span.T @ root)
    log_volume = -float(np.log(values[:kept]).sum() + np.log(scale).sum())
    return U[:, :kept], root, log_volume, dependent
