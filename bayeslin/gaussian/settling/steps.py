"""What the data decide about a linear model before any method computes with it."""

from dataclasses import replace

from bayeslin.gaussian.named_modes import residual_sd
from bayeslin.gaussian.priors import with_normal_prior
from bayeslin.gaussian.robust.resistant import resistant_fit
from bayeslin.gaussian.robust.weighted import weighted
from bayeslin.gaussian.settling.default_prior import with_wide_priors
from bayeslin.gaussian.settling.held_sigma import with_held_sigma
from bayeslin.gaussian.settling.repeats import without_repeats
from bayeslin.gaussian.settling.weakness import warn_if_not_weak
from bayeslin.gaussian.system import model_with, system_of
from bayeslin.model.families.noise import Noise
from bayeslin.model.hyperparameters import Hyper
from bayeslin.model.linear import LinearModel


def settled_model(model: LinearModel, sigma: Hyper | None) -> LinearModel:
    """The model without misleading repeats, and with its wide priors and Huber's sigma.

    `sigma` is as the user gave it. Each step rests on a Gaussian system, so a model that is not a
    line plus noise is left as it is.
    """
    if not model.is_line_plus_noise:
        return model
    model = _with_sigma_guess(without_repeats(model, sigma))
    if model.prior.rest.is_weak:
        warn_if_not_weak(system := system_of(model))
        model = model_with(system)
    if model.prior.widens and model.likelihood.is_normal:
        return model_with(with_wide_priors(model))
    if model.prior.widens:  # outliers must have no say in which effects are large
        resistant = resistant_fit(model).fit
        without_outliers = weighted(model, resistant.weights, sigma=resistant.marginal.priors.sigma)
        model = replace(model, coefficients=with_wide_priors(without_outliers).model.coefficients)
    holds_sigma = isinstance(model.likelihood, Noise) and model.likelihood.holds_sigma
    return with_held_sigma(model) if holds_sigma and sigma is None else model


def _with_sigma_guess(model: LinearModel) -> LinearModel:
    """The model with a first estimate of sigma, if it has named priors, whose system needs one."""
    if not model.coefficients.named or "sigma" in model.fixed:
        return model
    if not model.likelihood.is_normal:
        return replace(model, sigma_guess=resistant_fit(model).first_sigma)
    return replace(
        model, sigma_guess=residual_sd(with_normal_prior(model), 1e-6) or model.sigma_guess
    )
