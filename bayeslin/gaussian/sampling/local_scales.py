"""Coordinates for a scale-mixture prior, with the coefficients integrated out."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayeslin.gaussian.marginal import Marginal
from bayeslin.gaussian.priors import Priors, with_normal_prior
from bayeslin.gaussian.sampling.coordinates import Axis, Unfolded
from bayeslin.gaussian.sampling.ridge import Ridge
from bayeslin.gaussian.sampling.start import locate
from bayeslin.gaussian.system import System, Unshrunk
from bayeslin.model.hyperparameters import Hyper, is_fixed
from bayeslin.model.namespace import Array, namespace
from bayeslin.model.priors.density import ScaleMixture

NAMES = ("sigma", "tau", "slab")
LOCAL_WIDTH = np.pi / 2  # the sd of the logarithm of a half-Cauchy


class Hypers(NamedTuple):
    """The priors and the axes of sigma, tau and the slab."""

    priors: tuple[Hyper, ...]
    axes: tuple[Axis, ...]

    def at(self, position: Array) -> tuple[tuple[Array, ...], Array]:
        """Their values, and the log prior density of the position.

        Tau's coordinate is that of sigma * tau, which the data decide better.
        """
        sigma_axis, tau_axis, slab_axis = self.axes
        values, densities = zip(
            sigma_axis.at(self.priors[0], position[..., 0]),
            tau_axis.at(self.priors[1], position[..., 1], self._shift(position[..., 0])),
            slab_axis.at(self.priors[2], position[..., 2]),
            strict=True,
        )
        return values, sum(densities)

    def near(self, values: tuple[float, ...]) -> np.ndarray:
        """A position at about these values, as far as the priors allow them."""
        logs = [
            axis.centre if is_fixed(prior) else Axis.around(prior, value, 1.0).centre
            for prior, axis, value in zip(self.priors, self.axes, values, strict=True)
        ]
        position = np.array(
            [(u - a.centre) / a.width for u, a in zip(logs, self.axes, strict=True)]
        )
        position[1] -= self._shift(position[0]) / self.axes[1].width
        return position

    def moved(self, position: np.ndarray) -> Hypers:
        """The same, with zero at this position."""
        means = position + np.array([0, self._shift(position[0]) / self.axes[1].width, 0])
        moves = zip(self.priors, self.axes, means, strict=True)
        return self._replace(axes=tuple(a if is_fixed(p) else a.moved(x, 1.0) for p, a, x in moves))

    def _shift(self, x_sigma: Array) -> Array:
        return 0.0 if is_fixed(self.priors[0]) else -self.axes[0].width * x_sigma


class LocalCoordinates(NamedTuple):
    """A position is [sigma, tau, slab, the log local scales], then any noise for the draw of w.

    Nothing here depends on w, so the horseshoe's funnels are gone. The noise is needed only
    where the likelihood is not the normal one that was integrated.
    """

    priors: Priors
    ridge: Ridge
    mixing: ScaleMixture
    hypers: Hypers
    local_centre: np.ndarray
    unshrunk: Unshrunk
    starts: np.ndarray  # (a few, scales): the modes from which the chains start in turn

    @property
    def sigma_axis(self) -> Axis:
        return self.hypers.axes[0]

    @property
    def scales_size(self) -> int:
        return 3 + len(self.local_centre)

    @property
    def size(self) -> int:
        return self.scales_size + self.ridge.noise_size + 1 + self.unshrunk.root.shape[1]

    def first_scales(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The scales of this many chains, scattered too little to slide out of their modes."""
        starts = np.resize(self.starts, (count, self.scales_size))
        return starts + 0.5 * rng.standard_normal(starts.shape)

    def scales(self, position: Array) -> tuple[tuple[Array, ...], Array, Array]:
        """The hyperparameters, each coefficient's prior sd, and the log prior density."""
        values, total = self.hypers.at(position[..., :3])
        log_local = self.local_centre + LOCAL_WIDTH * position[..., 3 : self.scales_size]
        sd = self.mixing.sd(
            namespace(log_local).exp(log_local), *(value[..., None] for value in values)
        )
        return values, sd, total + self.mixing.log_prob_of_local(log_local).sum(-1)

    def values(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, dict[str, Array]]:
        """w, the unshrunk terms' noise and the hyperparameters, at (draws, coordinates)."""
        values, sds, _ = self.scales(positions)
        noise, rest = np.hsplit(positions[:, self.scales_size :], [self.ridge.noise_size])
        w = [self.ridge.solve(*draw)[1] for draw in zip(sds, values[0], noise, strict=True)]
        return np.array(w), rest, dict(zip(NAMES, values, strict=True))

    def unfold(self, position: Array) -> Unfolded:
        """One position, with or without its noise, and its log density. JAX traces this."""
        xp, first = namespace(position), self.ridge.noise_size
        noise = xp.concatenate([position[self.scales_size :], xp.zeros(self.size - len(position))])
        (sigma, _, _), sd, total = self.scales(position)
        evidence, w = self.ridge.solve(sd, sigma, noise[:first])
        rss = xp.sum((self.ridge.b - w @ self.ridge.columns) ** 2)
        return Unfolded(total + evidence - noise @ noise / 2, w, noise[first:], rss, sigma)


def local_coordinates(system: System) -> LocalCoordinates:
    """Coordinates centred on what ridge regression suggests."""
    priors, mixing = system.priors, system.priors.density
    assert isinstance(mixing, ScaleMixture)
    marginal = Marginal(replace(system, model=with_normal_prior(system.model)))
    sigma, tau = marginal.best()
    k = float(marginal.penalty(sigma, tau))
    ridge = marginal.spectrum.ridge(k)
    sizes = np.sqrt(ridge**2 + sigma**2 * marginal.spectrum.variances(k))
    axes = (
        _axis(priors.sigma, sigma, (2 * max(system.dof, 1)) ** -0.5),
        _axis(priors.tau, tau, 0.5),
        _axis(priors.slab, sizes.max(initial=sigma), 3.0),
    )
    hypers = Hypers((priors.sigma, priors.tau, priors.slab), axes)
    centre, starts = np.zeros(len(ridge)), np.zeros((1, 3 + len(ridge)))
    return LocalCoordinates(
        priors, Ridge.of(system), mixing, hypers, centre, system.unshrunk, starts
    )


def _axis(hyper: Hyper, guess: float, width: float) -> Axis:
    """An axis that weighs the guess against the prior."""
    axis = Axis.around(hyper, guess, width)
    if is_fixed(hyper):
        return axis
    return axis.moved(*locate(lambda x: axis.at(hyper, x)[1] - x**2 / 2))
