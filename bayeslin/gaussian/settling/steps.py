"""What the data decide about a linear model before any method computes with it."""

from dataclasses import replace

from bayeslin.gaussian.robust.resistant import resistant_fit
from bayeslin.gaussian.robust.weighted import weighted
from bayeslin.gaussian.settling.default_prior import widened
from bayeslin.gaussian.settling.held_sigma import with_held_sigma
from bayeslin.gaussian.settling.repeats import without_repeats
from bayeslin.gaussian.system import model_with
from bayeslin.model.hyperparameters import Hyper
from bayeslin.model.linear import LinearModel


def settled_model(model: LinearModel, has_default_prior: bool, sigma: Hyper) -> LinearModel:
    """The model without misleading repeats, and with its wide priors and Huber's sigma."""
    model = without_repeats(model, sigma)
    if has_default_prior and model.has_normal_noise:
        return model_with(widened(model))
    if has_default_prior:  # outliers must have no say in which effects are large
        resistant = resistant_fit(model).fit
        found = widened(weighted(model, resistant.weights, sigma=resistant.marginal.priors.sigma))
        priors = found.model.priors._replace(sigma=model.priors.sigma)
        model = replace(model, priors=priors, basis=found.model.basis)
    return with_held_sigma(model)
