"""The priors under which each coefficient is a scale times a standard variable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.data.arrays import as_numbers, index_of
from bayeslin.data.encoding import Encoder
from bayeslin.errors import InputError, listing
from bayeslin.model.distributions import standard as dist
from bayeslin.model.distributions.base import POSITIVE, Distribution, Shape
from bayeslin.model.distributions.quadrature import integrate
from bayeslin.model.distributions.stated import is_numpyro
from bayeslin.model.hyperparameters import Hyper, checked_positive
from bayeslin.model.namespace import Array, Values
from bayeslin.model.priors.base import Column, Context, LinearPrior, Placement, as_columns
from bayeslin.model.priors.density import Density

Numbers = float | tuple[float, ...] | dict[str, float]  # one for all, one a column, or by label


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Scaled(LinearPrior):
    """The base of a prior under which each coefficient is `s * z`. `tau` or `scale` sets s.

    A subclass gives the density of z, and "nuts" can then sample it.
    """

    tau: Hyper | None = None
    scale: Numbers | None = None
    loc: Numbers | None = None
    free: Sequence[Column] = ()

    def __post_init__(self) -> None:
        given = [n for n in ("tau", "scale", "penalty") if getattr(self, n, None) is not None]
        if len(given) > 1:
            raise InputError(f"{' and '.join(given)} each set the prior's strength. Give only one.")
        if self.loc is not None and self.scale is None:
            raise InputError("loc is in the data's own units, so it needs scale. Give both.")
        self.keep(
            tau=checked_positive("tau", self.tau),
            scale=_numbers("scale", self.scale, above=0),
            loc=_numbers("loc", self.loc, above=-np.inf),
            free=as_columns(self.free),
        )

    @staticmethod
    def log_density(z: Array, **values: Array) -> Array:
        """Symmetric about 0, in NumPy or JAX. `values` are the fields that the subclass adds."""
        raise NotImplementedError

    def density(self, form: str, strength: float) -> Density:
        added = [name for name in self.keywords() if name not in Scaled.keywords()]
        standard = Standard(type(self), {name: getattr(self, name) for name in added})
        return ScaledDensity(form, strength, standard)

    def flat_columns(self, encoder: Encoder) -> np.ndarray:
        return encoder.positions(self.free)

    @property
    def ignores_sigma(self) -> bool:
        return self.scale is not None

    @property
    def acts_on_terms(self) -> bool:
        return self.scale is None

    def place(self, context: Context) -> Placement:
        if self.scale is not None:
            scale = _each("scale", self.scale, context)
            loc = _each("loc", 0.0 if self.loc is None else self.loc, context)
            return Placement(self.density("scale", 1.0), 1 / scale, loc, {})
        unit = context.scale[context.columns]
        tau = dist.HalfStudentT(1.0, len(unit) ** -0.5) if self.tau is None else self.tau
        density = self.density("tau", context.mean_weight**-0.5)
        return Placement(density, unit, 0 * unit, {"tau": tau})


@dataclass(frozen=True, eq=False)
class Standard(Distribution):
    """The distribution of z that a subclass of `Scaled` gives by its `log_density`."""

    prior: type[Scaled]
    values: Values

    def log_prob(self, x: Array) -> Array:
        return self.prior.log_density(x, **self.values)

    def draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        size = integrate(self.log_prob, 1.0, *POSITIVE).quantile(rng.random(shape))
        return size * rng.choice([-1, 1], shape)


@dataclass(frozen=True, eq=False)
class ScaledDensity(Density):
    """`w = s * z`."""

    standard: Standard

    def distribution(self, sigma: Array, tau: Array) -> Distribution:
        return dist.Rescaled(self.standard, 0.0, self.scale(sigma, tau))


def _numbers(name: str, value: Any, above: float) -> Numbers | None:
    if value is None:
        return None
    if isinstance(value, Distribution) or is_numpyro(value):
        raise InputError(f"{name} must be a number. To learn the strength, give tau the prior.")
    is_labelled = isinstance(value, Mapping) or index_of(value) is not None
    array = as_numbers(name, list(value.values()) if isinstance(value, Mapping) else value)
    if array.ndim > 1 or not np.all(np.isfinite(array) & (array > above)):
        wanted = "finite and above zero" if above == 0 else "finite"
        raise InputError(f"{name} must be a number or one a column, {wanted}, but got {value!r}.")
    if not is_labelled:
        return tuple(array.tolist()) if array.ndim else float(array)
    found = dict(zip(map(str, value.keys()), array.tolist(), strict=True))
    if len(found) < len(array):
        raise InputError(f"{name} has the same label more than once. Give one number for each.")
    return found


def _by_label(name: str, given: dict[str, float], context: Context) -> np.ndarray | list[float]:
    """A number for each column. Where either side has no names of its own, order decides."""
    encoder = context.encoder
    found = np.array([given.get(column, np.nan) for column in encoder.names])
    for term, columns in encoder.terms().items():
        found[columns] = np.nan_to_num(found[columns], nan=given.get(term, np.nan))
    absent = [encoder.names[j] for j in context.columns if np.isnan(found[j])]
    if not absent:
        return found
    if set(given) == set(positions := list(map(str, range(len(given))))):
        return [given[position] for position in positions]
    if not encoder.named and np.isnan(found).all():
        return list(given.values())
    raise InputError(
        f"{name} is matched by label, and has no number for {listing(absent)}. "
        f"Its labels are {listing(given)}. Add those, or give a list in the order of the columns."
    )


def _each(name: str, value: Any, context: Context) -> np.ndarray:
    columns = len(context.scale)
    value = _by_label(name, value, context) if isinstance(value, dict) else value
    if np.ndim(value) and len(value) != columns:
        raise InputError(
            f"{name} has {len(value)} numbers, but there are {columns} columns. "
            "Give one number, or one for each column."
        )
    return np.broadcast_to(value, columns)[context.columns]
