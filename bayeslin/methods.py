"""The table of methods: which models each can compute with, and where its code is."""

import inspect
from collections.abc import Callable, Collection
from importlib import import_module
from typing import Any, NamedTuple

from bayeslin.catalog import home_of
from bayeslin.errors import UnsupportedError, listing, unknown
from bayeslin.gaussian.scale_mixture import Mixing
from bayeslin.inference.options import Run
from bayeslin.model.hyperparameters import is_fixed, is_numpyro
from bayeslin.model.keywords import hint
from bayeslin.model.priors.base import Flat
from bayeslin.model.priors.shrinkage import Shrinkage
from bayeslin.posteriors.base import Posterior


class Method(NamedTuple):
    """`module.fit(model, run, **options)` serves models of this kind for which `applies` holds."""

    name: str
    kind: str
    module: str
    needs: str = ""
    applies: Callable[[Any], bool] = lambda model: True


def _has_no_priors(model: Any) -> bool:
    priors = model.priors
    stated = is_numpyro(priors.sigma) or not is_fixed(priors.intercept)
    stated = stated or any(map(is_numpyro, model.likelihood.hypers().values()))
    return isinstance(model.prior, Flat) and not stated


def has_normal_intercept(model: Any) -> bool:
    """Whether the intercept's prior is normal, flat or absent."""
    return is_fixed(model.priors.intercept) or type(model.priors.intercept).__name__ == "Normal"


def _has_mode(model: Any) -> bool:
    return isinstance(model.priors.density, Shrinkage)


def _is_scale_mixture(model: Any) -> bool:
    priors = model.priors
    has_law = _has_mode(model) and len(priors.shrunk) > 0 and Mixing.of(priors.density) is not None
    mixes = has_law or model.is_horseshoe
    return mixes and model.has_normal_noise and is_fixed(priors.intercept)


def _is_conjugate(model: Any) -> bool:
    priors = model.priors
    simple = is_fixed(priors.intercept) or (is_fixed(priors.sigma) and has_normal_intercept(model))
    return model.has_normal_noise and _has_mode(model) and priors.density.l1_ratio == 0 and simple


_GIBBS = Method(
    "gibbs",
    "linear",
    "gibbs",
    "normal noise, a normal, Laplace or horseshoe prior, and no prior on the intercept",
    _is_scale_mixture,
)
# "auto" takes the first that applies.
METHODS = [
    Method(
        "conjugate",
        "linear",
        "conjugate",
        "normal noise and a flat or normal prior; a prior on the intercept must be a Normal, "
        "with sigma known",
        _is_conjugate,
    ),
    _GIBBS._replace(applies=lambda model: model.is_horseshoe and _is_scale_mixture(model)),
    Method("nuts", "linear", "nuts"),
    _GIBBS,
    Method(
        "map",
        "linear",
        "map",
        "a prior that has a mode, and a flat or Normal prior on the intercept",
        lambda model: _has_mode(model) and has_normal_intercept(model),
    ),
    Method("svi", "linear", "svi", "a flat, normal, Laplace or elastic net prior", _has_mode),
    Method(
        "ols",
        "linear",
        "ols",
        "normal noise, and no prior on the coefficients, the intercept or sigma",
        lambda model: model.has_normal_noise and _has_no_priors(model),
    ),
    Method(
        "mle",
        "linear",
        "mle",
        "no prior on the coefficients, the intercept, sigma or df",
        _has_no_priors,
    ),
    Method(
        "conjugate",
        "gp",
        "gp.methods.conjugate",
        "a number for sigma and for every parameter of the kernel",
        lambda model: model.is_conjugate,
    ),
    Method("map", "gp", "gp.methods.map"),
    Method("mle", "gp", "gp.methods.mle"),
    Method("svi", "gp", "gp.methods.svi"),
    Method("nuts", "gp", "gp.methods.nuts"),
]
NAMES = ["auto", *dict.fromkeys(method.name for method in METHODS)]


def choose(name: str, model: Any) -> Method:
    """The method of this name for this model, or an error that names those that exist."""
    kindred = [method for method in METHODS if method.kind == model.kind]
    possible = [method for method in kindred if method.applies(model)]
    for method in possible:
        if name in ("auto", method.name):
            return method
    needs = [f" It needs {method.needs}." for method in kindred if method.name == name]
    raise UnsupportedError(
        f"method={name!r} does not exist for the prior {model.prior} with these settings."
        f"{needs[0] if needs else ''} "
        f"This model has {listing(dict.fromkeys(method.name for method in possible))}."
    )


def require_options(name: str, kind: str, options: Collection[str]) -> None:
    """Refuse an option that this method lacks, or for "auto" that every method lacks."""
    modules = [m.module for m in METHODS if m.kind == kind and name in ("auto", m.name)]
    valid: dict[str, None] = {}
    for module in modules:  # one at a time, since some import JAX
        valid |= dict.fromkeys(list(inspect.signature(_function(module)).parameters)[2:])
        if valid.keys() >= set(options):
            return
    for option in set(options) - valid.keys():
        message = unknown(f"option for method={name!r}:", option, valid)
        raise TypeError(f"{message} {home_of(option) or hint(option)}".strip())


def compute(method: Method, model: Any, run: Run, options: dict[str, Any]) -> Posterior:
    """Run the method, once its options are known to be its own."""
    if options:
        require_options(method.name, method.kind, options)
    return _function(method.module)(model, run, **options)


def _function(module: str) -> Callable[..., Posterior]:
    return import_module(
        f"bayeslin.{module}" if "." in module else f"bayeslin.inference.{module}"
    ).fit
