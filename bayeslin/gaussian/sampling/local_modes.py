"""The modes of a global-local prior's scales, where chains start, and a check that they met.

Two columns that matter only through their small difference need huge coefficients at once, and no
sampler walks there from zero. So the density of the scales, with the coefficients integrated out,
is climbed from no effects, from ridge regression and from least squares.
"""

from dataclasses import replace

import numpy as np

from bayeslin.errors import doubted
from bayeslin.gaussian.marginal import MINOR_MODE, Marginal
from bayeslin.gaussian.priors import with_normal_prior
from bayeslin.gaussian.sampling.local_scales import LOCAL_WIDTH, LocalCoordinates
from bayeslin.gaussian.system import System
from bayeslin.model.hyperparameters import is_fixed

MAX_ITER = 200
STEP = 1e-5  # of a finite difference
SEVERAL_MODES = (
    "The posterior has several modes that the chains cannot cross between, so the draws do not "
    "weigh them correctly. Columns that nearly repeat each other are the usual cause: replace "
    "such a pair by one of them and their difference, or list them in free=."
)


def centred_on_best_mode(form: LocalCoordinates, system: System) -> LocalCoordinates:
    """The same coordinates with the highest mode at zero, and a start in each that rivals it."""
    peaks = sorted((_climb(form, at) for at in _guesses(form, system)), key=lambda peak: -peak[0])
    height, best = peaks[0]
    # A minor mode gives way to the best one, so that the compiled program keeps its shape.
    offsets = [(at - best) * (value - height > np.log(MINOR_MODE)) for value, at in peaks]
    return form._replace(
        hypers=form.hypers.moved(best[:3]),
        local_centre=form.local_centre + LOCAL_WIDTH * best[3:],
        starts=np.array([offsets[0], *sorted(offsets[1:], key=np.linalg.norm, reverse=True)]),
    )


def _guesses(form: LocalCoordinates, system: System) -> list[np.ndarray]:
    """The scales that suit ridge regression at a heavy penalty, its own, and almost none."""
    marginal, spectrum = (
        Marginal(replace(system, model=with_normal_prior(system.model))),
        system.spectrum,
    )
    (sigma, tau), squares = marginal.best(), spectrum.values[spectrum.values > 0] ** 2
    own, (_, _, usual_slab) = float(marginal.penalty(sigma, tau)), form.hypers.at(np.zeros(3))[0]
    guesses = []
    for k in (squares.max(initial=own), own, squares.min(initial=own) / 100):
        if not is_fixed(form.priors.sigma):
            sigma = np.sqrt(spectrum.penalized_rss(k) / max(system.dof, 1))
        w = spectrum.ridge(k)
        sizes = np.sqrt(w**2 + sigma**2 * spectrum.variances(k))
        tau = 0.2 * np.median(sizes) / form.mixing.common(sigma, 1.0)
        position = form.hypers.near((sigma, tau, max(sizes.max(), usual_slab)))
        # Only a column that stands out starts with a large local scale.
        common = form.mixing.common(*form.hypers.at(position)[0][:2])
        log_local = np.log(np.maximum(np.abs(w) / common / 3, 1))
        guesses.append(np.append(position, (log_local - form.local_centre) / LOCAL_WIDTH))
    return guesses


def _climb(form: LocalCoordinates, start: np.ndarray) -> tuple[float, np.ndarray]:
    """The log density and the position of the mode that is uphill from this start."""
    from scipy.optimize import minimize

    def loss(position: np.ndarray) -> tuple[float, np.ndarray]:
        try:
            value, gradient = log_density_and_gradient(form, position)
        except np.linalg.LinAlgError:  # scales so large that rounding error decides
            value, gradient = np.nan, position
        return (-value, -gradient) if np.isfinite(value + gradient.sum()) else (1e30, 0 * position)

    with np.errstate(all="ignore"):
        options = {"maxiter": MAX_ITER, "gtol": 0.02, "ftol": 0.0}
        found = minimize(loss, start, method="L-BFGS-B", jac=True, options=options)
    return -float(found.fun), found.x


def log_density_and_gradient(
    form: LocalCoordinates, position: np.ndarray
) -> tuple[float, np.ndarray]:
    """The evidence has a closed-form gradient in the log sds, and the rest takes differences."""
    steps = np.zeros((5, len(position)))
    steps[1:4, :3], steps[4, 3:] = STEP * np.eye(3), STEP  # each local scale acts on its own column
    (sigmas, _, _), sds, priors = form.scales(position + steps)
    ridge, sigma, sd = form.ridge, sigmas[0], sds[0]
    evidence, w = ridge.solve(sd, sigma, np.zeros(ridge.noise_size))
    decided = ridge.decided(sd, sigma)
    by_sd = (w / sd) ** 2 - decided
    by_sigma = np.sum((ridge.b - w @ ridge.columns) ** 2) / sigma**2 + decided.sum() - ridge.dof
    growth = np.log(sds[1:] / sd)
    hypers = growth[:3] @ by_sd + np.log(sigmas[1:4] / sigma) * by_sigma + priors[1:4] - priors[0]
    log_local = form.local_centre + LOCAL_WIDTH * position[3:]
    local = form.mixing.log_prob_of_local(
        log_local + LOCAL_WIDTH * STEP
    ) - form.mixing.log_prob_of_local(log_local)
    return float(evidence + priors[0]), np.append(hypers, growth[3] * by_sd + local) / STEP


def check_modes(form: LocalCoordinates, draws: np.ndarray) -> tuple[str, ...]:
    """Warn if chains that began in different modes kept to separate values in `draws` of coef."""
    if np.abs(form.starts).max() < 1 or draws.shape[1] < 100:
        return ()
    lower, upper = np.quantile(draws, [0.05, 0.95], axis=1)
    if np.all(lower.max(axis=0) <= upper.min(axis=0)):
        return ()
    return doubted(SEVERAL_MODES)
