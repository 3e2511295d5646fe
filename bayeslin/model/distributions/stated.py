"""The distributions that a user states, as NumPyro's objects or as a config's tables.

One from the table below is kept as its name and parameters. Files can hold those, compiled code
takes them as arguments, and SciPy computes with them where JAX is not needed.
"""

import math
import sys
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from bayeslin.errors import InputError, UnsupportedError, canonical, is_number, listing, unknown
from bayeslin.model.distributions.base import (
    POSITIVE,
    REAL,
    Bounds,
    Distribution,
    Predictive,
    Shape,
)
from bayeslin.model.distributions.standard import numpyro_distributions
from bayeslin.model.forking import require_working_jax
from bayeslin.model.namespace import Array, Values, namespace

if TYPE_CHECKING:
    from numpyro.distributions import Distribution as NumPyroDistribution


class Row(NamedTuple):
    """NumPyro's keywords with their defaults (None if required), and SciPy's same distribution."""

    defaults: dict[str, float | None]
    support: Bounds  # unless `low` and `high` narrow it
    in_scipy: str
    arguments: Callable[..., tuple[Array, ...]] = lambda *parameters: parameters


LOC_SCALE: dict[str, float | None] = {"loc": 0.0, "scale": 1.0}
SHAPE_RATE: dict[str, float | None] = {"concentration": None, "rate": 1.0}
DISTRIBUTIONS = {
    "Normal": Row(LOC_SCALE, REAL, "norm"),
    "Cauchy": Row(LOC_SCALE, REAL, "cauchy"),
    "Laplace": Row(LOC_SCALE, REAL, "laplace"),
    "StudentT": Row({"df": None} | LOC_SCALE, REAL, "t"),
    "HalfNormal": Row({"scale": 1.0}, POSITIVE, "halfnorm", lambda scale: (0, scale)),
    "HalfCauchy": Row({"scale": 1.0}, POSITIVE, "halfcauchy", lambda scale: (0, scale)),
    "LogNormal": Row(LOC_SCALE, POSITIVE, "lognorm", lambda loc, scale: (scale, 0, np.exp(loc))),
    "Exponential": Row({"rate": 1.0}, POSITIVE, "expon", lambda rate: (0, 1 / rate)),
    "Gamma": Row(SHAPE_RATE, POSITIVE, "gamma", lambda shape, rate: (shape, 0, 1 / rate)),
    "InverseGamma": Row(SHAPE_RATE, POSITIVE, "invgamma", lambda shape, rate: (shape, 0, rate)),
    "Chi2": Row({"df": None}, POSITIVE, "chi2"),
    "Weibull": Row(
        {"scale": None, "concentration": None},
        POSITIVE,
        "weibull_min",
        lambda scale, shape: (shape, 0, scale),
    ),
    "Beta": Row({"concentration1": None, "concentration0": None}, (0.0, 1.0), "beta"),
    "Uniform": Row({"low": 0.0, "high": 1.0}, REAL, "uniform", lambda low, high: (low, high - low)),
    "LogUniform": Row({"low": None, "high": None}, POSITIVE, "loguniform"),
    "TruncatedNormal": Row(
        LOC_SCALE | {"low": -math.inf, "high": math.inf},
        REAL,
        "truncnorm",
        lambda loc, scale, low, high: ((low - loc) / scale, (high - loc) / scale, loc, scale),
    ),
}
TRUNCATED = tuple(f"{side}TruncatedDistribution" for side in ("Left", "Right", "TwoSided"))


@dataclass(frozen=True, repr=False)
class Listed(Predictive):
    """A row of `DISTRIBUTIONS`, with NumPyro's keywords. An infinite bound is left out."""

    is_stated: ClassVar[bool] = True

    name: str
    parameters: Values

    @property
    def bounds(self) -> Bounds:
        lower, upper = DISTRIBUTIONS[self.name].support
        return self.parameters.get("low", lower), self.parameters.get("high", upper)

    @property
    def all_parameters(self) -> Values:
        """In NumPyro's order, with the defaults filled in."""
        return DISTRIBUTIONS[self.name].defaults | self.parameters

    def _scipy(self, function: str, *first: Array, **keywords: object) -> np.ndarray:
        from scipy import stats

        row = DISTRIBUTIONS[self.name]
        arguments = row.arguments(*self.all_parameters.values())
        with np.errstate(over="ignore"):  # far in a tail, the density is rightly 0
            return getattr(getattr(stats, row.in_scipy), function)(*first, *arguments, **keywords)

    def log_prob(self, x: Array) -> Array:
        if namespace(x, *self.parameters.values()) is np:
            return self._scipy("logpdf", x)
        return _log_prob(self.numpyro(), x)

    def draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self._scipy("rvs", size=shape, random_state=rng)

    def numpyro(self) -> NumPyroDistribution:
        require_working_jax()
        return getattr(numpyro_distributions(), self.name)(**self.parameters)

    def as_normal(self) -> tuple[Array, Array] | None:
        return (self.parameters["loc"], self.parameters["scale"]) if self.name == "Normal" else None

    def mean(self) -> np.ndarray:
        return self._scipy("mean")

    def variance(self) -> np.ndarray:
        return self._scipy("var")

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return self._scipy("cdf", x)

    def quantile(self, q: Array) -> np.ndarray:
        return self._scipy("ppf", q)

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{value:.4g}' for value in self.all_parameters.values())})"


@dataclass(frozen=True, eq=False, repr=False)
class Unlisted(Distribution):
    """Any other NumPyro distribution. It always needs JAX, and no file can hold it."""

    is_stated: ClassVar[bool] = True

    distribution: NumPyroDistribution

    @property
    def bounds(self) -> Bounds:
        support = self.distribution.support
        lower = getattr(support, "lower_bound", -np.inf)
        return float(lower), float(getattr(support, "upper_bound", np.inf))

    def log_prob(self, x: Array) -> Array:
        return _log_prob(self.distribution, x)

    def draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        require_working_jax()
        import jax

        with jax.enable_x64(True):
            try:
                key = jax.random.key(rng.integers(2**31))
                return np.asarray(self.distribution.sample(key, shape))
            except NotImplementedError:
                raise _without_draws(self) from None

    def numpyro(self) -> NumPyroDistribution:
        return self.distribution

    def __repr__(self) -> str:
        return _name_of(self.distribution)


@dataclass(frozen=True, repr=False)
class PositivePart(Distribution):
    """The part above zero of a prior that reaches below. Its density is not scaled up to match."""

    is_normalized: ClassVar[bool] = False
    is_stated: ClassVar[bool] = True

    base: Distribution

    @property
    def bounds(self) -> Bounds:
        return 0.0, self.base.bounds[1]

    def log_prob(self, x: Array) -> Array:
        return self.base.log_prob(x)

    def draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        needed, kept = math.prod(shape), np.empty(0)
        for _ in range(100):
            more = self.base.draw(rng, (needed + 999,))
            kept = np.append(kept, more[more > 0])
            if len(kept) >= needed:
                return kept[:needed].reshape(shape)
        raise _without_draws(self)

    def __repr__(self) -> str:
        return repr(self.base)


def is_numpyro(value: object) -> bool:
    distributions = sys.modules.get("numpyro.distributions.distribution")
    return distributions is not None and isinstance(value, distributions.Distribution)


def is_distribution(value: object) -> bool:
    """Whether `as_distribution` takes this value."""
    return isinstance(value, Distribution | Mapping) or is_numpyro(value)


def as_distribution(name: str, given: Any) -> Distribution:
    """The prior on the parameter of this name, from a NumPyro distribution or a table."""
    if isinstance(given, Distribution):
        return given
    if isinstance(given, Mapping):
        return from_table(given)
    if given.support is None:
        raise InputError(
            f"The prior on {name}, {type(given).__name__}, does not say what values it allows. "
            "Give its class a support, such as support = constraints.positive."
        )
    if given.shape() != () or given.support.is_discrete:
        shape = f" of shape {given.shape()}" if given.shape() else ""
        raise InputError(
            f"The prior on {name} must be over one continuous number, but got "
            f"{_name_of(given)}{shape}. Give one such as HalfNormal(1.0)."
        )
    return _listed(given) or Unlisted(given)


def from_table(table: Mapping[str, Any]) -> Listed:
    """The distribution that a table names. Its keywords are NumPyro's own.

    Examples
    --------
    >>> to_table(from_table({"name": "gamma", "concentration": 2}))
    {'name': 'Gamma', 'concentration': 2.0, 'rate': 1.0}
    """
    given = dict(table)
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
    return Listed(name, {key: value for key, value in found.items() if math.isfinite(value)})


def to_table(distribution: Distribution) -> dict[str, str | float]:
    """The name and parameters of a listed distribution, with the defaults filled in."""
    if isinstance(distribution, PositivePart):
        return to_table(distribution.base)
    if not isinstance(distribution, Listed):
        raise UnsupportedError(
            f"A file cannot hold the prior {distribution}. Fit again with one of NumPyro's "
            f"{listing(DISTRIBUTIONS, 20)}."
        )
    return {"name": distribution.name} | distribution.all_parameters


def _listed(given: NumPyroDistribution) -> Listed | None:
    """A subclass may have another density, so only NumPyro's own classes count."""
    dist, name, holders = numpyro_distributions(), type(given).__name__, [given]
    if type(given) is not getattr(dist, name, None):
        return None
    if name in TRUNCATED and type(given.base_dist) is dist.Normal:
        name, holders = "TruncatedNormal", [given.base_dist, given]
    if name not in DISTRIBUTIONS:
        return None
    keys = DISTRIBUTIONS[name].defaults
    found = {key: float(getattr(h, key)) for h in holders for key in keys if hasattr(h, key)}
    return from_table({"name": name} | found)


def _log_prob(distribution: NumPyroDistribution, x: Array) -> Array:
    """NumPyro's log density in x's own namespace, and minus infinity off the support."""
    require_working_jax()
    import jax

    with jax.enable_x64(True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Out-of-support values")
        xp = namespace(x)
        inside, logs = distribution.support(x), distribution.log_prob(x)
        return xp.where(xp.asarray(inside), xp.asarray(logs), -np.inf)


def _name_of(distribution: NumPyroDistribution) -> str:
    name = type(distribution).__name__
    wraps = ["base_dist"] * name.endswith("Distribution")  # truncated, folded or transformed
    parts = [getattr(distribution, part, None) for part in (*wraps, *distribution.arg_constraints)]
    parts = [part for part in parts if is_numpyro(part) or is_number(part)]
    return f"{name}({', '.join(_name_of(p) if is_numpyro(p) else f'{p:.4g}' for p in parts)})"


def _without_draws(prior: Distribution) -> UnsupportedError:
    return UnsupportedError(
        f"The prior {prior} is improper, or almost never positive, so it has no draws. "
        "Give one such as HalfNormal(1.0)."
    )
