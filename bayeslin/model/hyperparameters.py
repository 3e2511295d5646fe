"""One rule for every hyperparameter: a number is fixed, and a distribution is its prior.

The default priors are plain tuples, so that using them does not import NumPyro.
"""

import math
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bayeslin.errors import InputError, is_number, positive
from bayeslin.model.distributions import Dormant, from_table
from bayeslin.model.forking import require_working_jax
from bayeslin.model.namespace import namespace, special

Hyper = Any  # a float, one of the tuples below, or a NumPyro distribution


class ScaleFree(NamedTuple):
    """The improper density 1/x, which looks the same in any units."""

    def log_prob(self, x: Any) -> Any:
        return -namespace(x).log(x)

    def __str__(self) -> str:
        return "the scale-free prior 1/x"


class HalfStudentT(NamedTuple):
    """Student's t folded at zero. With one degree of freedom it is the half-Cauchy."""

    df: float
    scale: float

    def log_prob(self, x: Any) -> Any:
        xp, df = namespace(x, self.df), self.df
        constant = (
            _log_gamma(xp, (df + 1) / 2) - _log_gamma(xp, df / 2) - xp.log(df * np.pi / 4) / 2
        )
        return constant - xp.log(self.scale) - (df + 1) / 2 * xp.log1p((x / self.scale) ** 2 / df)

    def __str__(self) -> str:
        if self.df == 1:
            return f"HalfCauchy({self.scale:.3g})"
        return f"HalfStudentT({self.df:g}, {self.scale:.3g})"


class InverseChi(NamedTuple):
    """The law of the sd that makes a normal into Student's t with this df and scale."""

    df: float
    scale: float

    def log_prob(self, x: Any) -> Any:
        xp, half = namespace(x, self.df), self.df / 2
        ratio = half * (self.scale / x) ** 2
        return half * xp.log(ratio) - ratio + xp.log(2 / x) - _log_gamma(xp, half)

    def __str__(self) -> str:
        return f"InverseChi({self.df:g}, {self.scale:.3g})"


class ShiftedGamma(NamedTuple):
    """`lower_bound + Gamma(shape, rate)`."""

    lower_bound: float
    shape: float
    rate: float

    def log_prob(self, x: Any) -> Any:
        xp, above = namespace(x, self.rate), self.rate * (x - self.lower_bound)
        return (
            (self.shape - 1) * xp.log(above)
            - above
            + xp.log(self.rate)
            - _log_gamma(xp, self.shape)
        )

    def __str__(self) -> str:
        return f"{self.lower_bound:g} + Gamma({self.shape:g}, {self.rate:g})"


def _log_gamma(xp: Any, x: Any) -> Any:
    return math.lgamma(x) if xp is np else special(xp).gammaln(x)


def is_fixed(hyper: Hyper) -> bool:
    return not hasattr(hyper, "log_prob")


def is_numpyro(value: Any) -> bool:
    distributions = sys.modules.get("numpyro.distributions.distribution")
    return distributions is not None and isinstance(value, distributions.Distribution)


def awake(value: Any) -> Any:
    """The NumPyro distribution that a config's table or a loaded fit's prior stands for."""
    if isinstance(value, Mapping):
        return from_table(value)
    return value.awake() if isinstance(value, Dormant) else value


def checked_distribution(name: str, value: Any) -> Any:
    """The distribution, if it is over one continuous number."""
    if value.support is None:
        raise InputError(
            f"The prior on {name}, {type(value).__name__}, does not say what values it allows. "
            "Give its class a support, such as support = constraints.positive."
        )
    if value.shape() != () or value.support.is_discrete:
        raise InputError(
            f"The prior on {name} must be over one continuous number, but got {describe(value)}. "
            "Give one such as HalfNormal(1.0)."
        )
    return value


def checked_positive(name: str, value: Any) -> Hyper:
    """A positive hyperparameter as the user gave it. None is left to mean "learn it"."""
    value = awake(value)
    if value is None or (isinstance(value, tuple) and hasattr(value, "log_prob")):
        return value
    if is_number(value):
        return positive(name, value)
    if not is_numpyro(value):
        raise InputError(
            f"{name} must be a number (fixed), a NumPyro distribution (its prior) "
            f"or None (learned), but got {value!r}."
        )
    if bounds(checked_distribution(name, value))[1] <= 0:
        raise InputError(f"{name} is positive, but its prior {describe(value)} is not. Change it.")
    return value


def bounds(hyper: Hyper) -> tuple[float, float]:
    """The range of a positive hyperparameter. A prior that reaches below zero is cut there."""
    support = getattr(hyper, "support", hyper)
    lower, upper = getattr(support, "lower_bound", 0.0), getattr(support, "upper_bound", np.inf)
    return max(float(lower), 0.0), float(upper)


def log_prior(hyper: Hyper, x: Any) -> Any:
    """The log density at x, in x's own namespace: 0 if fixed, minus infinity off the support."""
    if is_fixed(hyper):
        return 0.0 * x
    if not is_numpyro(hyper):
        return hyper.log_prob(x)
    require_working_jax()
    import warnings

    import jax

    with jax.enable_x64(True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Out-of-support values")
        xp = namespace(x)
        return xp.where(xp.asarray(hyper.support(x)), xp.asarray(hyper.log_prob(x)), -np.inf)


def describe(hyper: Hyper) -> str:
    """A short name for a fixed value or a prior."""
    if not is_numpyro(hyper):
        return f"{hyper:.4g}" if is_fixed(hyper) else str(hyper)
    name = type(hyper).__name__
    wraps = ["base_dist"] * name.endswith("Distribution")  # truncated, folded or transformed
    parts = [getattr(hyper, part, None) for part in (*wraps, *hyper.arg_constraints)]
    shown = [describe(part) for part in parts if is_numpyro(part) or is_number(part)]
    return f"{name}({', '.join(shown)})"


def statement(name: str, hyper: Hyper) -> str:
    """How a hyperparameter was treated, for the header of a fit."""
    if isinstance(hyper, ScaleFree):
        return f"p({name}) ~ 1/{name}"
    return f"{name} = {describe(hyper)}" if is_fixed(hyper) else f"{name} ~ {describe(hyper)}"
