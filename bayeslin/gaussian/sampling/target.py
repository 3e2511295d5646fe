"""What NUTS samples: coordinates made for a Gaussian system, corrected to the real model.

Three things fall outside a Gaussian system: a prior on the intercept, a named prior whose sd does
not follow sigma, and robust noise. For each, the system holds a normal stand-in, which shapes the
coordinates. The density swaps it back.
"""

from typing import NamedTuple

import numpy as np

from bayeslin.gaussian.priors import Priors, priors_of
from bayeslin.gaussian.robust.reweighting import Settled
from bayeslin.gaussian.sampling.coordinates import Axis, Coordinates, Unfolded
from bayeslin.gaussian.sampling.local_modes import centred_on_best_mode
from bayeslin.gaussian.sampling.local_scales import LocalCoordinates, local_coordinates
from bayeslin.gaussian.sampling.start import guided, locate
from bayeslin.gaussian.system import Anchor, System, system_of
from bayeslin.model.distributions import standard as dist
from bayeslin.model.families.noise import Noise
from bayeslin.model.hyperparameters import Hyper, is_fixed, log_prior
from bayeslin.model.namespace import Array, namespace
from bayeslin.model.priors.density import GlobalLocal

Form = Coordinates | LocalCoordinates


class Robust(NamedTuple):
    """The rows and their likelihood. `X` has the shrunk columns, then the free, less `centre`."""

    noise: Noise
    hypers: dict[str, Hyper]
    axes: dict[str, Axis]
    X: np.ndarray
    centre: np.ndarray
    y: np.ndarray
    root_weights: np.ndarray
    counts: np.ndarray

    def values(self, position: Array) -> tuple[dict[str, Array], Array]:
        """The likelihood's hyperparameters, and the log prior density of their coordinates."""
        values, total = {}, 0.0
        for i, name in enumerate(sorted(self.axes)):
            values[name], density = self.axes[name].at(self.hypers[name], position[..., i])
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
        priors = self.form.priors
        is_plain = not (self.robust or priors.intercept.has_prior or len(priors.named_sds))
        if is_plain and isinstance(self.form, LocalCoordinates):
            return self.form.scales_size
        return self.size

    def split(self, position: Array) -> tuple[Array, dict[str, Array], Array]:
        """The position of `form`, the likelihood's hyperparameters, and their log density."""
        if self.robust is None:
            return position, {}, 0.0
        xp, first, family = namespace(position), len(self.robust.axes), self.robust.noise
        values, total = self.robust.values(position)
        x_sigma, (central, _) = position[..., first], self.robust.values(0 * position)
        if not is_fixed(self.form.priors.sigma):
            shift = family.sigma_shift(**values) - family.sigma_shift(**central)
            x_sigma = x_sigma + shift / self.form.sigma_axis.width
        return xp.concatenate([x_sigma[..., None], position[..., first + 1 :]], -1), values, total

    def log_density(self, position: Array) -> Array:
        position, values, total = self.split(position)
        state, priors = self.form.unfold(position), self.form.priors
        intercept, *coef = self.form.unshrunk.parts(priors, state.w, state.sigma * state.noise)
        total += state.log_density
        if len(priors.named_sds):
            total += _named_swap(priors, coef[1], state.sigma)
        if priors.intercept.has_prior:
            total += log_prior(priors.intercept.prior, intercept)
        if self.robust is not None:
            return total + self._robust_swap(self.robust, state, intercept, coef, values)
        if priors.intercept.has_prior:
            total += self.anchor.weight * ((intercept - self.anchor.value) / state.sigma) ** 2 / 2
        return total

    def _robust_swap(
        self, rows: Robust, state: Unfolded, intercept: Array, parts: Array, values: Array
    ) -> Array:
        """The real log likelihood less the system's, which includes the anchor."""
        coef = namespace(intercept).concatenate(parts)
        residual = rows.y - (intercept + rows.centre @ coef) - rows.X @ coef
        real = rows.noise.log_density(residual * rows.root_weights / state.sigma, **values)
        priors = self.form.priors
        noise = state.noise if priors.intercept.is_present else state.noise[1:]
        kept = (parts[1] - priors.means) / priors.widths / state.sigma  # the priors' own rows
        system = state.rss / state.sigma**2 + noise @ noise - kept @ kept
        return (rows.counts * real).sum() + system / 2


def _named_swap(priors: Priors, free: Array, sigma: Array) -> Array:
    """The log density of the named priors, less that of their stand-ins."""
    named = slice(-len(priors.named_sds), None)
    coef, means = free[named], priors.means[named]
    stand_in = dist.Normal(means, sigma * priors.widths[named])
    return (dist.Normal(means, priors.named_sds).log_prob(coef) - stand_in.log_prob(coef)).sum()


def target_of(system: System, settled: Settled | None, accept: float) -> tuple[System, Target]:
    """The target, with the system that turns its positions back into coefficients."""

    def form_of(system: System) -> Form:
        if isinstance(system.priors.density, GlobalLocal):
            return centred_on_best_mode(local_coordinates(system), system)
        return guided(system, accept)

    target = Target(form_of(system), Anchor(), None)
    if (intercept := system.priors.intercept).has_prior:
        noise = np.random.default_rng(0).standard_normal((100, target.size))
        noise[:, :2] = 0
        flat = parameters(system, target, np.vstack([noise, -noise]))
        level, sd_per_sigma = flat["intercept"].mean(), flat["intercept"].std() / flat["sigma"][0]
        for _ in range(4):  # a prior that the data contradict raises sigma, and so its own weight
            sigma = float(target.form.sigma_axis.at(target.form.priors.sigma, 0.0)[0])
            anchor = _anchor(intercept.prior, level, sigma * sd_per_sigma, sigma)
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
    model, noise, priors = settled.model, settled.noise, priors_of(settled.model)
    rows, columns = model.design.rows, np.concatenate([priors.shrunk, priors.free])

    def axis_of(name: str) -> Axis:
        """The axis of one hyperparameter, from its posterior given the residuals."""
        hyper = priors.noise[name]
        axis = Axis.around(hyper, settled.values[name], 0.3)

        def density(x: float) -> float:
            value, prior = axis.at(hyper, x)
            values = settled.values | {name: value}
            shift = noise.sigma_shift(**values) - noise.sigma_shift(**settled.values)
            shift *= not is_fixed(model.hypers["sigma"])
            return prior + rows.counts @ (
                noise.log_density(settled.z / np.exp(shift), **values) - shift
            )

        return axis if is_fixed(hyper) else axis.moved(*locate(np.vectorize(density)))

    centre = model.coefficients.to_basis(model.scaling.centre)[columns]
    X = np.ascontiguousarray(model.coefficients.to_basis(rows.X)[:, columns]) - centre
    axes = {name: axis_of(name) for name in priors.noise}
    return Robust(noise, priors.noise, axes, X, centre, rows.y, np.sqrt(rows.weights), rows.counts)


def parameters(system: System, target: Target, positions: np.ndarray) -> dict[str, np.ndarray]:
    """The model's parameters in the user's units, at positions with any leading axes."""
    flat, values, _ = target.split(positions.reshape(-1, positions.shape[-1]))
    w, noise, scales = target.form.values(flat)
    found = system.values(w, scales["sigma"][:, None] * noise)
    found |= {name: scales[name] for name in system.model.hypers} | values
    return {name: v.reshape(positions.shape[:-1] + v.shape[1:]) for name, v in found.items()}
