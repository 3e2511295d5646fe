"""The linear model in coordinates where its posterior is close to standard normal.

Under a normal prior, the coefficients given sigma and tau are ridge regression plus normal
noise. A position holds that noise, in sds, and the coefficients are rebuilt from it:

    w = V @ (ridge(k) + sigma * z / sqrt(values^2 + k))

So z follows sigma and tau wherever they go, and no funnel forms. The density is exactly that
of `model.program`, times the Jacobian. The normal prior only guides the choice of coordinates.
"""

from typing import NamedTuple

import numpy as np

from bayeslin.gaussian.priors import Priors
from bayeslin.gaussian.spectrum import Spectrum
from bayeslin.gaussian.system import Unshrunk
from bayeslin.model.distributions.base import bounded
from bayeslin.model.hyperparameters import Hyper, bounds, is_fixed
from bayeslin.model.namespace import Array, namespace


class Axis(NamedTuple):
    """A coordinate x for a positive hyperparameter. Far from its bounds, it is the logarithm."""

    centre: float
    width: float
    lower: float
    upper: float

    @classmethod
    def around(cls, hyper: Hyper, guess: float, width: float) -> Axis:
        """An axis whose zero is near the guess."""
        lower, upper = bounds(hyper)
        room = min(max(guess - lower, 0.05 * guess), upper - lower)
        return cls(float(np.log(room)), width, lower, upper)

    def moved(self, mean: float, sd: float) -> Axis:
        """The axis on which a coordinate of this mean and sd is standard."""
        return self._replace(centre=self.centre + self.width * mean, width=self.width * sd)

    def at(self, hyper: Hyper, x: Array, shift: Array = 0.0) -> tuple[Array, Array]:
        """The hyperparameter's value, and the log prior density of x.

        A fixed hyperparameter leaves its coordinate idle, as a standard normal.
        """
        if is_fixed(hyper):
            return hyper + 0 * x, -(x**2) / 2
        value, log_jacobian = bounded(self.centre + self.width * x + shift, self.lower, self.upper)
        return value, hyper.log_prob(value) + log_jacobian


class Unfolded(NamedTuple):
    """What a position stands for, and its log density if the noise is normal."""

    log_density: Array
    w: Array
    noise: Array  # of the intercept and the free columns, in sigmas
    rss: Array  # at their best values
    sigma: Array


class Coordinates(NamedTuple):
    """A position is [sigma, tau, the intercept's noise, the free columns' noise, z]."""

    priors: Priors
    unshrunk: Unshrunk
    dof: float
    prior_scale: np.ndarray  # each column's guiding prior sd, relative to the common one
    spectrum: Spectrum  # of the columns times their `prior_scale`
    sigma_axis: Axis
    tau_axis: Axis
    follow: float  # how far log sigma follows the log of the penalized RSS as tau moves
    reference: float  # the penalized RSS at the centre of tau's axis
    rounding: np.ndarray  # how far from 0 the gradient of |w| is rounded off, in units of 1/l1

    @property
    def size(self) -> int:
        return 3 + self.unshrunk.root.shape[1] + len(self.prior_scale)

    def penalty(self, sigma: Array, tau: Array) -> Array:
        """k, the ridge penalty of the guiding normal prior."""
        return sigma**2 * self.priors.density.precision(sigma, tau)

    def scales(self, x_sigma: Array, x_tau: Array) -> tuple[Array, Array, Array]:
        """Sigma, tau, and the log prior density of their two coordinates."""
        tau, tau_density = self.tau_axis.at(self.priors.tau, x_tau)
        shift = 0.0
        if not is_fixed(self.priors.tau) and not is_fixed(self.priors.sigma):
            rss = self.spectrum.penalized_rss(self.penalty(1.0, tau))
            shift = self.follow * namespace(tau).log(rss / self.reference + 1e-300)
        sigma, sigma_density = self.sigma_axis.at(self.priors.sigma, x_sigma, shift)
        return sigma, tau, sigma_density + tau_density

    def shrunk(self, z: Array, sigma: Array, tau: Array) -> tuple[Array, Array, Array]:
        """The shrunk coefficients w, their RSS, and the log Jacobian of the map from z."""
        xp, (V, values, projection, rss) = namespace(z), self.spectrum
        k, sigma = self.penalty(sigma, tau)[..., None], sigma[..., None]
        precision = values**2 + k
        ridge, sd = values * projection / precision, sigma / xp.sqrt(precision)
        log_jacobian = xp.log(sd).sum(-1)
        if unseen := V.shape[0] - V.shape[1]:
            # Wide data leave directions that only the prior decides.
            along, prior_sd = z @ V, sigma / xp.sqrt(k)
            w = xp.inner(ridge + (sd - prior_sd) * along, V) + prior_sd * z
            log_jacobian += unseen * xp.log(prior_sd[..., 0])
        else:
            along = z
            w = xp.inner(ridge + sd * z, V)  # not `@ V.T`, for which XLA copies V every time
        residual = projection * k / precision - values * sd * along
        return self.prior_scale * w, rss + (residual**2).sum(-1), log_jacobian

    def split(self, position: Array) -> tuple[Array, Array, Array, Array]:
        first = self.size - len(self.prior_scale)
        return position[..., 0], position[..., 1], position[..., 2:first], position[..., first:]

    def values(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, dict[str, Array]]:
        """w, the unshrunk terms' noise and the hyperparameters, at (draws, coordinates)."""
        x_sigma, x_tau, noise, z = self.split(positions)
        sigma, tau, _ = self.scales(x_sigma, x_tau)
        return self.shrunk(z, sigma, tau)[0], noise, {"sigma": sigma, "tau": tau}

    def unfold(self, position: Array) -> Unfolded:
        """One position, with its log posterior density up to a constant. JAX traces this."""
        xp = namespace(position)
        x_sigma, x_tau, noise, z = self.split(position)
        sigma, tau, total = self.scales(x_sigma, x_tau)
        w, rss, log_jacobian = self.shrunk(z, sigma, tau)
        total += log_jacobian - self.dof * xp.log(sigma) - rss / (2 * sigma**2) - noise @ noise / 2
        return Unfolded(total + self._log_prior(w, sigma, tau), w, noise, rss, sigma)

    def _log_prior(self, w: Array, sigma: Array, tau: Array) -> Array:
        """The exact density of w, with the gradient of one whose kink at 0 is rounded off.

        The kink would force tiny steps. NUTS weighs the points of a trajectory by the exact
        density, so the draws stay exact whichever gradient steers it.
        """
        xp, density = namespace(w), self.priors.density
        exact = density.distribution(sigma, tau).log_prob(w).sum()
        if xp is np:  # NumPy takes no gradient
            return exact
        from jax.lax import stop_gradient

        size = density.rates(sigma, tau)[0] * xp.abs(w)
        excess = (xp.maximum(self.rounding - size, 0) ** 2 / (2 * self.rounding)).sum()
        return exact - (excess - stop_gradient(excess))
