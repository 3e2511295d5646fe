"""Fit the sampler's coordinates to the data, so that it starts inside the posterior."""

from collections.abc import Callable

import numpy as np

from bayeslin.inference.coordinates import Axis, Coordinates
from bayeslin.model.hyperparameters import Hyper, bounds, is_fixed, log_prior
from bayeslin.model.spectrum import spectrum_of
from bayeslin.model.system import Anchor, System, system_of

GRID = np.linspace(-6, 6, 49)


def prepare(system: System, target_accept: float) -> tuple[System, Coordinates]:
    """The coordinates, with the system that turns their positions back into coefficients."""
    form = _guided(system, Anchor(), target_accept)
    if is_fixed(form.priors.intercept):
        return system, form
    level, sd_per_sigma = _intercept_from_data(system, form)
    for _ in range(4):  # a prior that the data contradict raises sigma, and so its own weight
        sigma = float(form.scales(0.0, 0.0)[0])
        anchor = _anchor(form.priors.intercept, level, sigma * sd_per_sigma, sigma)
        system = system_of(system.model, anchor)
        form = _guided(system, anchor, target_accept)
    return system, form


def _guided(system: System, anchor: Anchor, target_accept: float) -> Coordinates:
    """Find sigma, tau and a normal prior for each column that acts as the real prior does."""
    priors, columns = system.model.priors, system.A.shape[1]
    guess = np.sqrt(system.b @ system.b / max(system.dof, 1)) or 1.0
    form = Coordinates(
        priors,
        system.unshrunk,
        anchor,
        system.dof,
        stretch=np.ones(columns),
        spectrum=system.spectrum,
        sigma_axis=Axis(np.log(guess), 1.0, *bounds(priors.sigma)),
        tau_axis=Axis(np.log(_neutral_tau(system)), 4.0, *bounds(priors.tau)),
        follow=0.5,
        reference=guess**2 * max(system.dof, 1),
        rounding=np.ones(columns),
    )
    for _ in range(20):
        form = _centred(form)
        sigma, tau, _ = form.scales(0.0, 0.0)
        l1, l2 = priors.density.rates(sigma, tau)
        if l1 == 0 or not columns:
            return _centred(form)
        mean = form.stretch * form.spectrum.ridge(form.penalty(sigma, tau))
        variance = (form.stretch * sigma) ** 2 * form.spectrum.variances(form.penalty(sigma, tau))
        # The normal prior that pulls as hard on average: its precision is l2 + l1 E|w| / E[w^2].
        precision = l2 + l1 * np.sqrt(mean**2 + variance * 2 / np.pi) / (mean**2 + variance)
        stretch = np.sqrt(priors.density.precision(sigma, tau) / precision)
        if np.abs(np.log(stretch / form.stretch)).max() < 0.02:
            break
        form = form._replace(stretch=stretch, spectrum=spectrum_of(system.A * stretch, system.b))
    # Rounding within h of 0 adds about h^3 / (l1 * sd) a column to the energy error's variance.
    # Keep their sum well under the variance that the acceptance rate allows.
    allowed = 20 * (1 - target_accept) ** 2
    return _centred(form)._replace(rounding=np.cbrt(allowed * l1 * np.sqrt(variance) / columns))


def _neutral_tau(system: System) -> float:
    """The tau at which an average column moves y about as much as the noise does."""
    squares = np.sum(system.spectrum.values**2)
    weight = system.model.design.moments.weight
    return float(np.sqrt(weight * system.A.shape[1] / squares)) if squares else 1.0


def _centred(form: Coordinates) -> Coordinates:
    """Move tau's axis, then sigma's, onto their posterior under the guiding normal prior."""

    def marginal(x_sigma: np.ndarray, x_tau: np.ndarray) -> np.ndarray:
        sigma, tau, prior = form.scales(x_sigma, x_tau)
        return prior + form.spectrum.log_evidence(sigma, form.penalty(sigma, tau), form.dof)

    def moved(axis: Axis, mean: float, sd: float) -> Axis:
        return axis._replace(centre=axis.centre + axis.width * mean, width=axis.width * sd)

    if not is_fixed(form.priors.tau):
        axis = moved(form.tau_axis, *locate(lambda x: marginal(0 * x, x)))
        rss = float(
            form.spectrum.penalized_rss(form.penalty(1.0, axis.at(form.priors.tau, 0.0)[0]))
        )
        rss = rss or form.reference
        centre = form.sigma_axis.centre + form.follow * np.log(rss / form.reference)
        sigma_axis = form.sigma_axis._replace(centre=centre)
        form = form._replace(tau_axis=axis, sigma_axis=sigma_axis, reference=rss)
    if not is_fixed(form.priors.sigma):
        axis = moved(form.sigma_axis, *locate(lambda x: marginal(x, 0 * x)))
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


def _intercept_from_data(system: System, form: Coordinates) -> tuple[float, float]:
    """The intercept's mean, and its sd over sigma, if its own prior were flat."""
    noise = np.random.default_rng(0).standard_normal((100, form.size))
    noise[:, :2] = 0
    values = parameters(system, form, np.vstack([noise, -noise]))
    return values["intercept"].mean(), values["intercept"].std() / values["sigma"][0]


def _anchor(prior: Hyper, level: float, sd: float, sigma: float) -> Anchor:
    """The normal prior that gives the intercept the mean and sd that its real prior does."""
    mean, ratio = locate(lambda x: log_prior(prior, level + sd * x) - x**2 / 2)
    precision = 1 / ratio**2 - 1
    if precision < 0.01:
        return Anchor(level, 0.0)
    return Anchor(level + sd * mean * (1 + 1 / precision), precision * (sigma / sd) ** 2)


def parameters(system: System, form: Coordinates, positions: np.ndarray) -> dict[str, np.ndarray]:
    """The intercept, coef, sigma and tau at these positions, in the user's units."""
    x_sigma, x_tau, noise, z = form.split(positions)
    sigma, tau, _ = form.scales(x_sigma, x_tau)
    w = form.shrunk(z, sigma, tau)[0]
    intercept, coef = system.coefficients(w, sigma[..., None] * noise)
    found = {"intercept": intercept, "coef": coef, "sigma": sigma}
    return found | {"tau": tau} if system.model.has_tau else found
