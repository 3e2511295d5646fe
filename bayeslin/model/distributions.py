"""The NumPyro distributions that files and configs may hold, by name and parameters."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from bayeslin.errors import InputError, UnsupportedError, canonical, is_number, listing, unknown
from bayeslin.model.forking import require_working_jax


class Listed(NamedTuple):
    """NumPyro's keywords with their defaults (None if required), and SciPy's same law."""

    defaults: dict[str, float | None]
    in_scipy: Callable[..., Any]  # takes `scipy.stats`, and then the parameters in order


PLACED: dict[str, float | None] = {"loc": 0.0, "scale": 1.0}
SHAPED: dict[str, float | None] = {"concentration": None, "rate": 1.0}
DISTRIBUTIONS = {
    "Normal": Listed(PLACED, lambda s, loc, scale: s.norm(loc, scale)),
    "Cauchy": Listed(PLACED, lambda s, loc, scale: s.cauchy(loc, scale)),
    "Laplace": Listed(PLACED, lambda s, loc, scale: s.laplace(loc, scale)),
    "StudentT": Listed({"df": None} | PLACED, lambda s, df, loc, scale: s.t(df, loc, scale)),
    "HalfNormal": Listed({"scale": 1.0}, lambda s, scale: s.halfnorm(0, scale)),
    "HalfCauchy": Listed({"scale": 1.0}, lambda s, scale: s.halfcauchy(0, scale)),
    "LogNormal": Listed(PLACED, lambda s, loc, scale: s.lognorm(scale, 0, math.exp(loc))),
    "Exponential": Listed({"rate": 1.0}, lambda s, rate: s.expon(0, 1 / rate)),
    "Gamma": Listed(SHAPED, lambda s, shape, rate: s.gamma(shape, 0, 1 / rate)),
    "InverseGamma": Listed(SHAPED, lambda s, shape, rate: s.invgamma(shape, 0, rate)),
    "Chi2": Listed({"df": None}, lambda s, df: s.chi2(df)),
    "Weibull": Listed(
        {"scale": None, "concentration": None},
        lambda s, scale, shape: s.weibull_min(shape, 0, scale),
    ),
    "Beta": Listed({"concentration1": None, "concentration0": None}, lambda s, a, b: s.beta(a, b)),
    "Uniform": Listed({"low": 0.0, "high": 1.0}, lambda s, low, high: s.uniform(low, high - low)),
    "LogUniform": Listed({"low": None, "high": None}, lambda s, low, high: s.loguniform(low, high)),
    "TruncatedNormal": Listed(
        PLACED | {"low": -math.inf, "high": math.inf},
        lambda s, loc, scale, low, high: s.truncnorm(
            (low - loc) / scale, (high - loc) / scale, loc, scale
        ),
    ),
}
TRUNCATED = tuple(f"{side}TruncatedDistribution" for side in ("Left", "Right", "TwoSided"))


def from_table(table: Mapping[str, Any]) -> Any:
    """The NumPyro distribution that a table names. Its keywords are NumPyro's own.

    Examples
    --------
    >>> to_table(from_table({"name": "gamma", "concentration": 2}))
    {'name': 'Gamma', 'concentration': 2.0, 'rate': 1.0}
    """
    name, parameters = checked_table(table)
    return with_parameters(name, {k: v for k, v in parameters.items() if math.isfinite(v)})


def with_parameters(name: str, parameters: Mapping[str, Any]) -> Any:
    """The listed distribution. Its parameters go unchecked, so that JAX can trace them."""
    require_working_jax()
    import numpyro.distributions

    return getattr(numpyro.distributions, name)(**parameters)


def is_listed(distribution: Any) -> bool:
    """Whether this is one of NumPyro's own classes, and not a subclass, that the list has."""
    import numpyro.distributions

    kind = type(distribution)
    if kind is not getattr(numpyro.distributions, kind.__name__, None):
        return False
    if kind.__name__ in TRUNCATED:
        return type(distribution.base_dist) is numpyro.distributions.Normal
    return kind.__name__ in DISTRIBUTIONS


def parameters_of(distribution: Any) -> tuple[str, dict[str, float]]:
    """The name of a listed distribution, and the parameters that it has."""
    name, holders = type(distribution).__name__, [distribution]
    if name in TRUNCATED:
        name, holders = "TruncatedNormal", [distribution.base_dist, distribution]
    keys = DISTRIBUTIONS[name].defaults
    return name, {k: float(getattr(h, k)) for h in holders for k in keys if hasattr(h, k)}


def to_table(distribution: Any) -> dict[str, Any]:
    """The name and parameters of a listed NumPyro distribution, with the defaults filled in."""
    if not is_listed(distribution):
        raise UnsupportedError(
            f"A file cannot hold the prior {type(distribution).__name__}. Fit again with one of "
            f"NumPyro's {listing(DISTRIBUTIONS, 20)}."
        )
    name, parameters = parameters_of(distribution)
    return {"name": name} | DISTRIBUTIONS[name].defaults | parameters


def checked_table(table: Mapping[str, Any]) -> tuple[str, dict[str, float]]:
    """The listed name, and every parameter in order, with the defaults filled in."""
    given: dict[str, Any] = dict(table)
    name = canonical("distribution", given.pop("name", None), DISTRIBUTIONS)
    defaults: dict[str, Any] = DISTRIBUTIONS[name].defaults
    for key in given.keys() - defaults.keys():
        raise InputError(unknown(f"{name} parameter", key, defaults))
    found = {}
    for key, value in (defaults | given).items():
        signed = key in ("loc", "low", "high") and name != "LogUniform"
        valid = is_number(value) and (math.isfinite(value) or value == defaults[key])
        if not (valid and (signed or value > 0)):
            wanted = "a finite number" + ("" if signed else " above zero")
            raise InputError(f"{name} needs {key}, {wanted}, but got {value!r}.")
        found[key] = float(value)
    if "low" in found and found["low"] >= found["high"]:
        raise InputError(
            f"{name} needs low below high, but got {found['low']} and {found['high']}."
        )
    return name, found


@dataclass(frozen=True, repr=False)
class Dormant:
    """A listed distribution in a loaded fit, which has its density without importing JAX."""

    table: dict[str, Any]
    text: str  # as a summary shows it

    def awake(self) -> Any:
        """The NumPyro distribution, which a new fit needs."""
        return from_table(self.table)

    @property
    def law(self) -> Any:
        """The same distribution in SciPy."""
        from scipy import stats

        name, parameters = checked_table(self.table)
        return DISTRIBUTIONS[name].in_scipy(stats, *parameters.values())

    @cached_property
    def support(self) -> Any:
        lower, upper = self.law.support()
        return SimpleNamespace(lower_bound=lower, upper_bound=upper)

    def log_prob(self, x: Any) -> Any:
        with np.errstate(over="ignore"):  # far in a tail, the density is rightly 0
            return self.law.logpdf(x)

    def sample(self, key: Any, shape: tuple[int, ...] = ()) -> Any:
        return self.awake().sample(key, shape)

    def __repr__(self) -> str:
        return self.text
