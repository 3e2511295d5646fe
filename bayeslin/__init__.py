"""Bayesian regression: a prior and a likelihood make a model, and a method computes with it.

Each name loads on first use, so importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "fit": "api",
    "path": "api",
    "Path": "results.path",
    "Fit": "results.fit",
    "Flat": "model.priors",
    "Normal": "model.priors",
    "Laplace": "model.priors",
    "ElasticNet": "model.priors",
    "GP": "model.gp",
    "near": "model.kernels",
    "BayesLinRegressor": "estimators",
    "GPRegressor": "estimators",
    "Horseshoe": "model.horseshoe",
    "StudentT": "model.likelihoods",
    "Huber": "model.likelihoods",
    "load": "results.saving",
    "compress": "api",
    "check": "checks.assumptions",
    "loo": "checks.cross_validation",
    "compare": "checks.cross_validation",
    "sensitivity": "checks.power_scaling",
    "prior_predictive": "checks.prior_draws",
    "select": "checks.selection",
    "compare_ols": "checks.least_squares",
    "InputError": "errors",
    "UnsupportedError": "errors",
    "ConvergenceWarning": "errors",
    "DataWarning": "errors",
}
_MODULES = {"plot": "plot", "kernels": "model.kernels"}
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f".{_MODULES[name]}", __name__)
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    raise AttributeError(f"module 'bayeslin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
