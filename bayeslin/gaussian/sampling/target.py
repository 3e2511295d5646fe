"""What NUTS samples: coordinates made for a Gaussian system, corrected to the real model.

Two things fall outside a Gaussian system: a prior on the intercept, and robust noise. For each,
the system holds a normal stand-in, which shapes the coordinates. The density swaps it back.
"""

from typing import Any, NamedTuple

import numpy as np

from bayeslin.gaussian.robust.reweighting import Settled
from bayeslin.gaussian.sampling.coordinates import Axis, Coordinates, Unfolded
from bayeslin.gaussian.sampling.local_modes import centred_on_best_mode
from bayeslin.gaussian.sampling.local_scales import LocalCoordinates, local_coordinates
from bayeslin.gaussian.sampling.start import guided, locate
from bayeslin.gaussian.scale_mixture import Mixing
from bayeslin.gaussian.system import Anchor, System, system_of
from bayeslin.model.hyperparameters import Hyper, is_fixed, log_prior
from bayeslin.model.likelihoods import Noise
from bayeslin.model.namespace import namespace

Form = Coordinates | LocalCoordinates


class Robust(NamedTuple):
    """The rows and their likelihood. `X` has the shrunk columns, then the free, less `centre`."""

    noise: Noise
    axes: dict[str, Axis]
    X: np.ndarray
    centre: np.ndarray
    y: np.ndarray
    root_weights: np.ndarray
    counts: np.ndarray

    def values(self, position: Any) -> tuple[dict[str, Any], Any]:
        """The likelihood's hyperparameters, and the log prior density of their coordinates."""
        values, total = {}, 0.0
        for i, name in enumerate(sorted(self.axes)):
            values[name], density = self.axes[name].at(self.noise.hypers[name], position[..., i])
            total += density
        return values, total


class Target(NamedTuple):
    """A position has the likelihood's hyperparameters first, and then those of `form`."""

    form: Form
    anchor: Anchor
    robust: Robust | None

    @property
    def size(self) -> int:
        return self.form.size + (len(self.robust.axes) if self.robust else 0)

    @property
    def sampled_size(self) -> int:
        """The coordinates after these are independent standard normals, and need no sampler."""
        plain = self.robust is None and is_fixed(self.form.priors.intercept)
        if plain and isinstance(self.form, LocalCoordinates):
            return self.form.scales_size
        return self.size

    def split(self, position: Any) -> tuple[Any, dict[str, Any], Any]:
        """The position of `form`, the likelihood's hyperparameters, and their log density."""
        if self.robust is None:
            return position, {}, 0.0
        xp, first, family = namespace(position), len(self.robust.axes), self.robust.noise.family
        values, total = self.robust.values(position)
        x_sigma, (central, _) = position[..., first], self.robust.values(0 * position)
        if not is_fixed(self.form.priors.sigma):
            shift = family.sigma_shift(**values) - family.sigma_shift(**central)
            x_sigma = x_sigma + shift / self.form.sigma_axis.width
        return xp.concatenate([x_sigma[..., None], position[..., first + 1 :]], -1), values, total

    def log_density(self, position: Any) -> Any:
        position, values, total = self.split(position)
        state, priors = self.form.unfold(position), self.form.priors
        intercept, *coef = self.form.unshrunk.parts(priors, state.w, state.sigma * state.noise)
        total += state.log_density
        if not is_fixed(priors.intercept):
            total += log_prior(priors.intercept, intercept)
        if self.robust is not None:
            return total + self._robust_swap(self.robust, state, intercept, coef, values)
        if not is_fixed(priors.intercept):
            total += self.anchor.weight * ((intercept - self.anchor.value) / state.sigma) ** 2 / 2
        return total

    def _robust_swap(
        self, rows: Robust, state: Unfolded, intercept: Any, parts: Any, values: Any
    ) -> Any:
        """The real log likelihood less the system's, which includes the anchor."""
        coef = namespace(intercept).concatenate(parts)
        residual = rows.y - (intercept + rows.centre @ coef) - rows.X @ coef
        real = rows.noise.family.log_density(residual * rows.root_weights / state.sigma, **values)
        noise = state.noise[1:] if self.form.priors.intercept is False else state.noise
        wide = parts[1] / self.form.priors.widths / state.sigma  # rows that the prior keeps
        system = state.rss / state.sigma**2 + noise @ noise - wide @ wide
        return (rows.counts * real).sum() + system / 2


def target_of(system: System, settled: Settled | None, accept: float) -> tuple[System, Target]:
    """The target, with the system that turns its positions back into coefficients."""

    def form_of(system: System) -> Form:
        if system.model.is_horseshoe:
            mixing = Mixing("half_cauchy", system.model.priors.density)
            return centred_on_best_mode(local_coordinates(system, mixing), system)
        return guided(system, accept)

    target = Target(form_of(system), Anchor(), None)
    if not is_fixed(prior := system.model.priors.intercept):
        noise = np.random.default_rng(0).standard_normal((100, target.size))
        noise[:, :2] = 0
        flat = parameters(system, target, np.vstack([noise, -noise]))
        level, sd_per_sigma = flat["intercept"].mean(), flat["intercept"].std() / flat["sigma"][0]
        for _ in range(4):  # a prior that the data contradict raises sigma, and so its own weight
            sigma = float(target.form.sigma_axis.at(target.form.priors.sigma, 0.0)[0])
            anchor = _anchor(prior, level, sigma * sd_per_sigma, sigma)
            system = system_of(system.model, anchor)
            target = Target(form_of(system), anchor, None)
    return system, target._replace(robust=_robust(settled) if settled else None)


def _anchor(prior: Hyper, level: float, sd: float, sigma: float) -> Anchor:
    """The normal prior that gives the intercept the mean and sd that its real prior does."""
    mean, ratio = locate(lambda x: log_prior(prior, level + sd * x) - x**2 / 2)
    precision = 1 / ratio**2 - 1
    if precision < 0.01:
        return Anchor(level, 0.0)
    return Anchor(level + sd * mean * (1 + 1 / precision), precision * (sigma / sd) ** 2)


def _robust(settled: Settled) -> Robust:
    model, noise = settled.model, settled.model.likelihood.noise()
    rows, columns = model.design.rows, np.concatenate([model.priors.shrunk, model.priors.free])

    def axis_of(name: str) -> Axis:
        """The axis of one hyperparameter, from its posterior given the residuals."""
        axis, hyper = Axis.around(noise.hypers[name], settled.values[name], 0.3), noise.hypers[name]

        def density(x: float) -> float:
            value, prior = axis.at(hyper, x)
            values = settled.values | {name: value}
            shift = noise.family.sigma_shift(**values) - noise.family.sigma_shift(**settled.values)
            shift *= not is_fixed(model.priors.sigma)
            return prior + rows.counts @ (
                noise.family.log_density(settled.z / np.exp(shift), **values) - shift
            )

        return axis if is_fixed(hyper) else axis.moved(*locate(np.vectorize(density)))

    centre = model.to_basis(model.scaling.centre)[columns]
    X = np.ascontiguousarray(model.to_basis(rows.X)[:, columns]) - centre
    axes = {name: axis_of(name) for name in noise.hypers}
    return Robust(noise, axes, X, centre, rows.y, np.sqrt(rows.weights), rows.counts)


def parameters(system: System, target: Target, positions: np.ndarray) -> dict[str, np.ndarray]:
    """The model's parameters in the user's units, at positions with any leading axes."""
    flat, values, _ = target.split(positions.reshape(-1, positions.shape[-1]))
    w, noise, scales = target.form.values(flat)
    found = system.values(w, scales["sigma"][:, None] * noise)
    found |= {name: scales[name] for name in system.model.hypers} | values
    return {name: v.reshape(positions.shape[:-1] + v.shape[1:]) for name, v in found.items()}
