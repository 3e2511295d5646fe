"""The linear model with normal noise, as a least-squares problem in the shrunk coefficients.

The free coefficients and the intercept are normal given the shrunk ones, so they are projected
out here, and put back by `Unshrunk`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayeslin.errors import InputError, listing
from bayeslin.model.hyperparameters import is_fixed
from bayeslin.model.linear import LinearModel
from bayeslin.model.spectrum import Spectrum, spectrum_of


class Anchor(NamedTuple):
    """A normal prior on the intercept, as strong as `weight` rows at x = 0 with y = `value`."""

    value: float = 0.0
    weight: float = 0.0

    @classmethod
    def of(cls, prior: Any, sigma: float) -> "Anchor":
        """The same as a NumPyro `Normal`, at this sigma."""
        return cls(float(prior.loc), (sigma / float(prior.scale)) ** 2)


class Unshrunk(NamedTuple):
    """The free coefficients and the intercept, given the shrunk ones w.

    With `noise` drawn from Normal(0, sigma), one more number than `root` has columns:
    `free = mean - slope @ w + root @ noise[1:]`, and
    `intercept = level - centre @ coef + intercept_sd * noise[0]`.
    """

    mean: np.ndarray
    slope: np.ndarray
    root: np.ndarray
    level: float
    centre: np.ndarray
    intercept_sd: float

    def parts(self, priors: Any, w: Any, noise: Any) -> tuple[Any, Any, Any]:
        """The intercept, the shrunk and the free coefficients. Leading axes are draws."""
        shrunk = priors.loc + w / priors.unit
        free = self.mean - w @ self.slope.T + noise[..., 1:] @ self.root.T
        offset = shrunk @ self.centre[priors.shrunk] + free @ self.centre[priors.free]
        return self.level - offset + self.intercept_sd * noise[..., 0], shrunk, free


class Affine(NamedTuple):
    """Some quantities `base + along @ (V.T @ w)`, plus noise that is independent of that.

    V is the spectrum's. The noise's variance is `unseen` times the prior's, for the part of w
    outside V, plus `unshrunk` times sigma^2.
    """

    base: np.ndarray
    along: np.ndarray
    unseen: np.ndarray
    unshrunk: np.ndarray


@dataclass(frozen=True, eq=False)
class System:
    """`RSS = |b - A @ w|^2` once the unshrunk terms take their best values.

    `A` has no more rows than the model has columns, plus two. Integrating the unshrunk terms
    out leaves a likelihood of `(2 pi sigma^2) ^ (-dof / 2) * exp(-RSS / (2 sigma^2))`, times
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
    def spectrum(self) -> Spectrum:
        return spectrum_of(self.A, self.b)

    def coefficients(self, w: np.ndarray, noise: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The intercept and coef in the user's units. Without noise, the best ones given w."""
        priors = self.model.priors
        if noise is None:
            noise = np.zeros((*w.shape[:-1], 1 + self.unshrunk.root.shape[1]))
        intercept, shrunk, free = self.unshrunk.parts(priors, w, noise)
        coef = np.zeros((*w.shape[:-1], len(self.unshrunk.centre)))
        coef[..., priors.shrunk], coef[..., priors.free] = shrunk, free
        return intercept, coef

    def loadings(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How the fitted values at these rows follow w, and their other variance over sigma^2."""
        priors, unshrunk = self.model.priors, self.unshrunk
        X = X - unshrunk.centre
        on_w = X[:, priors.shrunk] / priors.unit - X[:, priors.free] @ unshrunk.slope
        return on_w, unshrunk.intercept_sd**2 + np.sum((X[:, priors.free] @ unshrunk.root) ** 2, 1)

    def fitted(self, X: np.ndarray) -> Affine:
        """The regression function at these rows."""
        (on_w, noise), unshrunk = self.loadings(X), self.unshrunk
        along, base = on_w @ self.spectrum.V, self._base
        offset = (X - unshrunk.centre) @ base if base.any() else np.zeros(len(X))
        unseen = self._unseen(np.einsum("ij,ij->i", on_w, on_w), along)
        return Affine(unshrunk.level + offset, along, unseen, noise)

    def slopes(self) -> Affine:
        """The coefficients, in the user's units."""
        priors, unshrunk, V = self.model.priors, self.unshrunk, self.spectrum.V
        length, noise = np.zeros((2, len(unshrunk.centre)))
        along = np.zeros((len(length), V.shape[1]))
        along[priors.shrunk], along[priors.free] = V / priors.unit[:, None], -unshrunk.slope @ V
        length[priors.shrunk], length[priors.free] = priors.unit**-2, (unshrunk.slope**2).sum(1)
        noise[priors.free] = np.sum(unshrunk.root**2, axis=1)
        return Affine(self._base, along, self._unseen(length, along), noise)

    @cached_property
    def _base(self) -> np.ndarray:
        """The coefficients at w = 0."""
        return self.coefficients(np.zeros(self.A.shape[1]))[1]

    def _unseen(self, length: np.ndarray, along: np.ndarray) -> np.ndarray:
        if along.shape[1] == self.A.shape[1]:
            return np.zeros(len(along))
        return np.maximum(length - np.einsum("ij,ij->i", along, along), 0)

    @cached_property
    def is_exact(self) -> bool:
        """Whether the data are fitted with no error, so that a learned sigma collapses to 0."""
        model = self.model
        rounding = model.scaling.y_rounding**2 * model.design.moments.weight
        if self.b @ self.b <= rounding:
            return True
        if model.priors.density.form != "scale" and is_fixed(model.priors.tau):
            return False  # the prior shrinks by a fixed amount, which leaves a residual
        values, projection = self.spectrum.values, self.spectrum.projection
        null = values <= model.scaling.tolerance * values.max(initial=0)
        left = self.spectrum.rss + np.sum(projection[null] ** 2)
        return bool(left <= rounding and self.dof > np.sum(~null))

    def require_independent(self) -> None:
        if self.dependent:
            raise InputError(
                f"The columns {listing(self.dependent)} are linearly dependent, so a flat prior "
                "gives them no posterior. Drop some, or shrink them with prior='normal'."
            )


def system_of(model: LinearModel, anchor: Anchor | None = None) -> System:
    moments, priors = model.design.moments, model.priors
    anchor = anchor or Anchor(0.0, np.inf if priors.intercept is False else 0.0)
    # The share of the intercept that the data decide: 1 if it is flat, 0 if there is none.
    share = moments.weight / (moments.weight + anchor.weight)
    root = moments.root
    if share < 1:
        row = np.append(moments.mean[:-1], moments.mean[-1] - anchor.value)
        root = np.vstack([root, np.sqrt(moments.weight * (1 - share)) * row])

    everything = len(priors.shrunk) == root.shape[1] - 1
    A = root[:, :-1] if everything else root[:, priors.shrunk]
    b = root[:, -1] - A @ priors.loc if priors.loc.any() else root[:, -1].copy()
    if np.any(priors.unit != 1):
        A = A * (1 / priors.unit)
    basis, free_root, log_volume, dependent = _free_directions(model, root[:, priors.free])
    on_A, on_b = basis.T @ A, basis.T @ b
    if basis.shape[1]:
        A, b = A - basis @ on_A, b - basis @ on_b

    unshrunk = Unshrunk(
        mean=free_root @ on_b,
        slope=free_root @ on_A,
        root=free_root,
        level=float(anchor.value + share * (moments.mean[-1] - anchor.value)),
        centre=share * moments.mean[:-1],
        intercept_sd=float(np.sqrt(share / moments.weight)),
    )
    if share > 0:
        log_volume += np.log(unshrunk.intercept_sd)
    dof = moments.n - basis.shape[1] - (share > 0)
    return System(model, A, b, dof, log_volume, unshrunk, dependent)


def _free_directions(
    model: LinearModel, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float, tuple[str, ...]]:
    """An orthonormal basis of the free columns, and the map from it back to coefficients."""
    free, scaling = model.priors.free, model.scaling
    components = getattr(model.prior, "components", None)
    scale = scaling.spread[free]
    if components:
        scale = scaling.scale[free] if model.standardize else np.ones(len(free))
    U, values, Vt = np.linalg.svd(columns / scale, full_matrices=False)
    rank = int(np.sum(values > scaling.tolerance * values.max(initial=0)))
    if components and components > rank:
        raise InputError(f"components={components}, but the columns span only {rank}. Give fewer.")
    kept = components or rank
    V = Vt[:kept].T
    root = V / values[:kept] / scale[:, None]
    dependent: tuple[str, ...] = ()
    if not components and rank < len(free):
        tangled = free[np.sum(V**2, axis=1) < 1 - 1e-10]
        dependent = tuple(model.design.encoder.names[j] for j in tangled)
        # Of all the solutions, keep the shortest in the user's units, as a pseudo-inverse does.
        span = np.linalg.qr(V * scale[:, None])[0]
        root = span @ (span.T @ root)
    log_volume = -float(np.log(values[:kept]).sum() + np.log(scale).sum())
    return U[:, :kept], root, log_volume, dependent
