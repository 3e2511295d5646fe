"""Fit the sampler's coordinates to the data, so that it starts inside the posterior."""

from collections.abc import Callable

import numpy as np

from bayeslin.gaussian.marginal import Marginal
from bayeslin.gaussian.sampling.coordinates import Axis, Coordinates
from bayeslin.gaussian.spectrum import spectrum_of
from bayeslin.gaussian.system import System
from bayeslin.model.hyperparameters import is_fixed

GRID = np.linspace(-6, 6, 49)


def guided(system: System, target_accept: float) -> Coordinates:
    """Find sigma, tau and a normal prior for each column that acts as the real prior does."""
    priors, columns, marginal = system.priors, system.A.shape[1], Marginal(system)
    sigma, tau = marginal.best()
    form = Coordinates(
        priors._replace(density=priors.density.generic()),
        system.unshrunk,
        system.dof,
        prior_scale=np.ones(columns),
        spectrum=system.spectrum,
        sigma_axis=Axis.around(priors.sigma, sigma, (2 * max(system.dof, 1)) ** -0.5),
        tau_axis=Axis.around(priors.tau, tau, 0.5),
        follow=0.5,
        reference=float(system.spectrum.penalized_rss(marginal.penalty(sigma, tau))) or 1.0,
        rounding=np.ones(columns),
    )
    for _ in range(20):
        form = _centred(form)
        sigma, tau, _ = form.scales(0.0, 0.0)
        l1, l2 = priors.density.rates(sigma, tau)
        if l1 == 0 or not columns:
            return _centred(form)
        mean = form.prior_scale * form.spectrum.ridge(form.penalty(sigma, tau))
        variance = (form.prior_scale * sigma) ** 2 * form.spectrum.variances(
            form.penalty(sigma, tau)
        )
        # The normal prior that pulls as hard on average: its precision is l2 + l1 E|w| / E[w^2].
        precision = l2 + l1 * np.sqrt(mean**2 + variance * 2 / np.pi) / (mean**2 + variance)
        prior_scale = np.sqrt(priors.density.precision(sigma, tau) / precision)
        if np.abs(np.log(prior_scale / form.prior_scale)).max() < 0.02:
            break
        form = form._replace(
            prior_scale=prior_scale, spectrum=spectrum_of(system.A * prior_scale, system.b)
        )
    # Rounding within h of 0 adds about h^3 / (l1 * sd) a column to the energy error's variance.
    # Keep their sum well under the variance that the acceptance rate allows.
    allowed = 20 * (1 - target_accept) ** 2
    return _centred(form)._replace(rounding=np.cbrt(allowed * l1 * np.sqrt(variance) / columns))


def _centred(form: Coordinates) -> Coordinates:
    """Move tau's axis, then sigma's, onto their posterior under the guiding normal prior."""

    def marginal(x_sigma: np.ndarray, x_tau: np.ndarray) -> np.ndarray:
        sigma, tau, prior = form.scales(x_sigma, x_tau)
        return prior + form.spectrum.log_evidence(sigma, form.penalty(sigma, tau), form.dof)

    if not is_fixed(form.priors.tau):
        axis = form.tau_axis.moved(*locate(lambda x: marginal(0 * x, x)))
        rss = float(
            form.spectrum.penalized_rss(form.penalty(1.0, axis.at(form.priors.tau, 0.0)[0]))
        )
        rss = rss or form.reference
        centre = form.sigma_axis.centre + form.follow * np.log(rss / form.reference)
        sigma_axis = form.sigma_axis._replace(centre=centre)
        form = form._replace(tau_axis=axis, sigma_axis=sigma_axis, reference=rss)
    if not is_fixed(form.priors.sigma):
        axis = form.sigma_axis.moved(*locate(lambda x: marginal(x, 0 * x)))
        # Sigma follows the RSS only as far as the data, and not its prior, decide it.
        form = form._replace(sigma_axis=axis, follow=float(min(axis.width**2 * form.dof, 0.5)))
    return form


def locate(log_density: Callable[[np.ndarray], np.ndarray]) -> tuple[float, float]:
    """The mean and sd of a density of one number, by a grid that slides and zooms onto it."""
    centre, width = 0.0, 1.0
    for _ in range(60):
        grid = centre + width * GRID
        with np.errstate(all="ignore"):
            logs = np.nan_to_num(log_density(grid), nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
        if logs.max() == -np.inf or logs.argmax() in (0, len(GRID) - 1):
            centre, width = grid[logs.argmax()] if logs.max() > -np.inf else centre, 2 * width
            continue
        mass = np.exp(logs - logs.max())
        centre = np.average(grid, weights=mass)
        sd = np.sqrt(np.average((grid - centre) ** 2, weights=mass))
        if 0.3 * width < sd < 1.5 * width:
            return float(centre), float(sd)
        width = max(sd, width / 16)
    return float(centre), float(width)
