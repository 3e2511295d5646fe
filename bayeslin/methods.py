"""The table of methods: which models each can compute with, and where its code is."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from bayeslin.catalog import home_of
from bayeslin.errors import UnknownKeyword, UnsupportedError, listing, unknown
from bayeslin.gaussian.named_update import MAX_UPDATED
from bayeslin.gaussian.objective import has_mode
from bayeslin.gaussian.priors import has_gaussian_system, is_gaussian_given_scales
from bayeslin.gp.prior import GP
from bayeslin.inference.options import Run
from bayeslin.model.base import Model
from bayeslin.model.hyperparameters import is_fixed
from bayeslin.model.keywords import hint
from bayeslin.model.linear import LinearModel
from bayeslin.model.priors.base import LinearPrior, Prior
from bayeslin.model.priors.density import GlobalLocal, Penalty, ScaleMixture
from bayeslin.posteriors.base import Posterior


@dataclass(frozen=True)
class Method:
    """`module.fit(model, run, **options)` serves the models of a kind of prior, on a condition."""

    name: str
    serves: type[Prior]
    module: str  # which is imported only when it runs, since some import JAX
    condition: Callable[[Any], bool] = lambda model: True
    needs: str = ""  # the condition, in words

    def supports(self, model: Model) -> bool:
        return isinstance(model.prior, self.serves) and self.condition(model)

    def fit(self, model: Model, run: Run, options: Mapping[str, object]) -> Posterior:
        _require_among(self.name, [self], options)
        return self._function(model, run, **options)

    @property
    def options(self) -> list[str]:
        return list(inspect.signature(self._function).parameters)[2:]

    @property
    def _function(self) -> Callable[..., Posterior]:
        return import_module(f"bayeslin.{self.module}").fit


def _has_no_priors(model: LinearModel) -> bool:
    is_stated = any(not is_fixed(prior) and prior.is_stated for prior in model.hypers.values())
    is_flat = model.prior.is_flat and not model.intercept.has_prior
    return has_gaussian_system(model) and is_flat and not is_stated


def _has_penalty(model: LinearModel) -> bool:
    return isinstance(model.coefficients.density, Penalty)


def _is_scale_mixture(model: LinearModel) -> bool:
    term = model.coefficients
    mixes = isinstance(term.density, ScaleMixture) and len(term.shrunk) > 0
    return mixes and is_gaussian_given_scales(model) and not model.intercept.has_prior


def _is_global_local(model: LinearModel) -> bool:
    return _is_scale_mixture(model) and isinstance(model.coefficients.density, GlobalLocal)


def _is_conjugate(model: LinearModel) -> bool:
    density, intercept = model.coefficients.density, model.intercept
    is_normal = isinstance(density, Penalty) and density.l1_ratio == 0
    is_simple = not intercept.has_prior or bool(intercept.as_normal() and "sigma" in model.fixed)
    named = sum(len(each.columns) for each in model.coefficients.named)
    can_update = has_gaussian_system(model) and model.likelihood.is_normal and named <= MAX_UPDATED
    return (is_gaussian_given_scales(model) or can_update) and is_normal and is_simple


# "auto" takes the first row that supports the model.
METHODS = [
    Method(
        "conjugate",
        LinearPrior,
        "inference.conjugate",
        _is_conjugate,
        "normal noise and flat or normal priors; sigma must be known if the intercept has a "
        f"prior, or if over {MAX_UPDATED} columns have priors by name beside a learned one",
    ),
    Method("gibbs", LinearPrior, "inference.gibbs", _is_global_local),
    Method("nuts", LinearPrior, "inference.nuts", has_gaussian_system),
    Method("nuts", LinearPrior, "inference.general_nuts"),
    Method(
        "gibbs",
        LinearPrior,
        "inference.gibbs",
        _is_scale_mixture,
        "normal noise, a normal, Laplace or horseshoe prior, and no prior on the intercept; a "
        "prior by name must be normal, with sigma known",
    ),
    Method(
        "map",
        LinearPrior,
        "inference.map",
        has_mode,
        "a prior that has a mode, and flat or Normal priors on the intercept and by name",
    ),
    Method(
        "svi",
        LinearPrior,
        "inference.svi",
        _has_penalty,
        "a flat, normal, Laplace or elastic net prior",
    ),
    Method(
        "ols",
        LinearPrior,
        "inference.ols",
        lambda model: model.likelihood.is_normal and _has_no_priors(model),
        "normal noise, and no prior on the coefficients, the intercept or sigma",
    ),
    Method(
        "mle",
        LinearPrior,
        "inference.mle",
        _has_no_priors,
        "no prior on the coefficients, the intercept, sigma or df",
    ),
    Method(
        "conjugate",
        GP,
        "gp.methods.conjugate",
        lambda model: model.is_conjugate,
        "a number for sigma and for every parameter of the kernel",
    ),
    Method("map", GP, "gp.methods.map"),
    Method("mle", GP, "gp.methods.mle"),
    Method("svi", GP, "gp.methods.svi"),
    Method("nuts", GP, "gp.methods.nuts"),
]
MARKOV_CHAINS = ("nuts", "gibbs")  # whose draws are correlated, and may not have converged
WITHOUT_PRIORS = ("ols", "mle")
NAMES = ["auto", *dict.fromkeys(method.name for method in METHODS)]


def choose(name: str, model: Model) -> Method:
    """The method of this name for this model, or an error that names those that exist."""
    for method in METHODS:
        if name in ("auto", method.name) and method.supports(model):
            return method
    rows = [method for method in METHODS if isinstance(model.prior, method.serves)]
    needs = "".join(f" It needs {m.needs}." for m in rows if m.name == name and m.needs)
    possible = dict.fromkeys(method.name for method in rows if method.supports(model))
    raise UnsupportedError(
        f"method={name!r} does not exist for the prior {model.prior!r} with these settings."
        f"{needs} This model has {listing(possible)}."
    )


def require_options(name: str, kind: type[Prior], options: Collection[str]) -> None:
    """Refuse an option that this method lacks, or for "auto" that every method lacks."""
    rows = [method for method in METHODS if method.serves is kind and name in ("auto", method.name)]
    _require_among(name, rows, options)


def _require_among(name: str, rows: list[Method], options: Collection[str]) -> None:
    valid: dict[str, None] = {}
    for method in rows:  # one at a time, so that no more is imported than is needed
        if valid.keys() >= set(options):
            return
        valid |= dict.fromkeys(method.options)
    for option in set(options) - valid.keys():
        message = unknown(f"option for method={name!r}:", option, valid)
        raise UnknownKeyword(f"{message} {home_of(option) or hint(option)}".strip())
