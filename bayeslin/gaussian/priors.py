"""Find the Gaussian system in a linear model: whether it has one, and its priors in that form."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayeslin.model.distributions.standard import HalfStudentT
from bayeslin.model.families.noise import Noise
from bayeslin.model.hyperparameters import Hyper, is_fixed
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.density import Density, GlobalLocal
from bayeslin.model.priors.elastic_net import penalty_density
from bayeslin.model.terms.intercept import Intercept


class Priors(NamedTuple):
    """The prior of every parameter, as numbers that compiled code can take as arguments.

    `density` acts on `w = (coef[shrunk] - loc) * unit`. Each `free` coefficient is
    `Normal(mean, sigma * width)`, which is flat where the width is infinite. The last of them
    have named priors, whose sds do not follow sigma: for those this is only a stand-in, unless
    sigma is fixed.
    """

    density: Density
    shrunk: np.ndarray
    unit: np.ndarray
    loc: np.ndarray
    free: np.ndarray
    means: np.ndarray
    widths: np.ndarray
    named_sds: np.ndarray
    intercept: Intercept
    sigma: Hyper
    tau: Hyper  # 1 where the prior has none
    slab: Hyper  # infinite where the prior has none
    noise: dict[str, Hyper]  # the likelihood's other parameters, such as df

    @property
    def is_proper(self) -> np.ndarray:
        """For each free column, whether its prior is proper."""
        return np.isfinite(self.widths)


def has_gaussian_system(model: LinearModel) -> bool:
    """Whether the fast routes apply: to a line plus noise, if any named priors are normal."""
    named = model.coefficients.named
    return model.is_line_plus_noise and all(each.prior.as_normal() for each in named)


def is_gaussian_given_scales(model: LinearModel) -> bool:
    """Whether the system is the model itself, apart from the shrunk columns and the intercept."""
    follows_sigma = not model.coefficients.named or "sigma" in model.fixed
    return has_gaussian_system(model) and model.likelihood.is_normal and follows_sigma


def noise_of(model: LinearModel) -> Noise:
    """The family of a model that has a Gaussian system."""
    assert isinstance(model.likelihood, Noise)
    return model.likelihood


def priors_of(model: LinearModel) -> Priors:
    term, noise = model.coefficients, dict(model.family_hypers)
    sigma, own = noise.pop("sigma"), np.concatenate([term.flat, term.wide])
    sds = np.concatenate([[], *(each.scale for each in term.named)])
    stand_ins = sds / (sigma if is_fixed(sigma) else model.sigma_guess)
    return Priors(
        term.density,
        term.shrunk,
        term.unit,
        term.loc,
        free=np.concatenate([own, *(each.columns for each in term.named)]),
        means=np.concatenate([np.zeros(len(own)), *(each.loc for each in term.named)]),
        widths=np.concatenate([np.full(len(term.flat), np.inf), term.widths, stand_ins]),
        named_sds=sds,
        intercept=model.intercept,
        sigma=sigma,
        tau=term.hypers.get("tau", 1.0),
        slab=term.hypers.get("slab", np.inf),
        noise=noise,
    )


def with_normal_prior(model: LinearModel) -> LinearModel:
    """A model that closed forms can give first guesses for: a global-local prior becomes ridge."""
    term = model.coefficients
    if not isinstance(term.density, GlobalLocal):
        return model
    density = penalty_density("tau", term.density.strength, 0.0)
    hypers: dict[str, Hyper] = {"tau": HalfStudentT(1.0, len(term.shrunk) ** -0.5)}
    return replace(model, coefficients=replace(term, density=density, hypers=hypers))
