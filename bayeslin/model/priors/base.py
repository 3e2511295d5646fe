"""The priors on the coefficients, as the user states them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bayeslin.data.arrays import as_numbers, index_of
from bayeslin.data.encoding import Encoder
from bayeslin.errors import InputError, is_number, listing, positive, whole
from bayeslin.model.hyperparameters import HalfStudentT, Hyper, checked_positive, describe
from bayeslin.model.keywords import Stated
from bayeslin.model.priors.shrinkage import Shrinkage
from bayeslin.model.scale_family import ScaleFamily


class Context(NamedTuple):
    """What a prior may know of the data, in order to follow its units."""

    shrunk: np.ndarray  # positions of the columns that the prior acts on
    scale: np.ndarray  # for every column: what standardizing divides by, or 1
    standard: np.ndarray  # the same, had standardizing been asked for
    n: float
    mean_weight: float
    y_spread: float
    encoder: Encoder


class Placed(NamedTuple):
    """A prior placed on the data: `density` acts on `(coef[shrunk] - loc) * unit`."""

    density: Any
    unit: np.ndarray
    loc: np.ndarray
    tau: Hyper
    slab: Hyper = np.inf


@dataclass(frozen=True, kw_only=True, eq=False)
class Prior(Stated):
    """The base of every prior."""

    kind: ClassVar[str] = "linear"

    def free_columns(self, columns: int) -> Sequence[Any]:
        """The columns left unshrunk, by name or position."""
        return range(columns)

    def place(self, context: Context) -> Placed:
        """The density of the shrunk coefficients. This base has none to shrink."""
        return Placed(Shrinkage("scale", 0.0, 1.0), np.empty(0), np.empty(0), 1.0)

    @property
    def ignores_sigma(self) -> bool:
        """Whether this is a proper prior that does not scale with sigma."""
        return False

    @property
    def acts_on_terms(self) -> bool:
        """Whether its strength is tau. Any other is the user's statement on the coded columns."""
        return False

    def __repr__(self) -> str:
        given: list[Any] = [(f, getattr(self, f.name)) for f in fields(self) if f.init]
        shown = [
            f"{f.name}={describe(v) if hasattr(v, 'log_prob') else repr(v)}"
            for f, v in given
            if not np.array_equal(v, f.default)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True, eq=False, repr=False)
class Flat(Prior):
    """No preference among the coefficients: the posterior is centred on least squares.

    Parameters
    ----------
    components
        Keep only this many principal directions of the columns (principal components
        regression).
    """

    components: int | None = None

    def __post_init__(self) -> None:
        if self.components is not None:
            self.keep(components=whole("components", self.components))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Scaled(Prior):
    """The base of a prior under which each coefficient is `s * z`. `tau` or `scale` sets s.

    A subclass gives the density of z, and "nuts" can then sample it.
    """

    tau: Hyper = None
    scale: Any = None
    loc: Any = None
    free: Sequence[Any] = ()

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
    def log_density(z: Any, **values: Any) -> Any:
        """Symmetric about 0, in NumPy or JAX. `values` are the fields that the subclass adds."""
        raise NotImplementedError

    def density(self, form: str, strength: float) -> Any:
        added = [name for name in self.keywords() if name not in Scaled.keywords()]
        return ScaleFamily(form, strength, type(self), {n: getattr(self, n) for n in added})

    def free_columns(self, columns: int) -> Sequence[Any]:
        return self.free

    @property
    def ignores_sigma(self) -> bool:
        return self.scale is not None

    @property
    def acts_on_terms(self) -> bool:
        return self.scale is None

    def place(self, context: Context) -> Placed:
        if self.scale is not None:
            scale = _each("scale", self.scale, context)
            loc = _each("loc", 0.0 if self.loc is None else self.loc, context)
            return Placed(self.density("scale", 1.0), 1 / scale, loc, 1.0)
        unit = context.scale[context.shrunk]
        tau = HalfStudentT(1.0, len(unit) ** -0.5) if self.tau is None else self.tau
        return Placed(self.density("tau", context.mean_weight**-0.5), unit, 0 * unit, tau)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ElasticNet(Scaled):
    """The density `exp(-l1 |w| - l2 w^2 / 2)`, whose mode is the elastic net.

    Use it where columns come in correlated groups, of which few matter. With `a = l1_ratio`,
    the strength is given in at most one of three ways.

    Parameters
    ----------
    tau
        `l1 = a/s` and `l2 = (1-a)/s^2` with `s = sigma * tau`, on standardized columns. A
        number is fixed and a NumPyro distribution is its prior. By default tau is learned,
        under HalfCauchy(1/sqrt(p)).
    scale, loc
        The same with `s = scale`, around `loc`, in the data's own units. Each is a number,
        or one for each column. A pandas series or a dict is matched by the names of columns or
        terms.
    penalty
        The mode minimizes `RSS/2 + penalty * (a * L1 + (1-a) * L2^2 / 2)`.
    l1_ratio
        From 0, which is `Normal`, to 1, which is `Laplace`.
    free
        Columns or terms that stay unshrunk, by name or position.

    Examples
    --------
    >>> ElasticNet(l1_ratio=0.8, penalty=3)
    ElasticNet(penalty=3.0, l1_ratio=0.8)
    """

    penalty: float | None = None
    l1_ratio: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (is_number(self.l1_ratio) and 0 <= self.l1_ratio <= 1):
            raise InputError(f"l1_ratio must be a number from 0 to 1, but got {self.l1_ratio!r}.")
        penalty = None if self.penalty is None else positive("penalty", self.penalty, zero=True)
        self.keep(penalty=penalty, l1_ratio=float(self.l1_ratio))

    def density(self, form: str, strength: float) -> Shrinkage:
        return Shrinkage(form, self.l1_ratio, strength)

    def free_columns(self, columns: int) -> Sequence[Any]:
        return range(columns) if self.penalty == 0 else self.free

    @property
    def acts_on_terms(self) -> bool:
        return self.scale is None and self.penalty is None

    def place(self, context: Context) -> Placed:
        placed = super().place(context)
        if self.penalty is None:
            return placed
        return placed._replace(density=self.density("penalty", self.penalty), tau=1.0)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Normal(ElasticNet):
    """The density `exp(-w^2 / (2 s^2))`, whose mode is ridge regression.

    Use it where many columns each matter a little. It takes the keywords of `ElasticNet`
    but `l1_ratio`, and its `scale` is the prior sd.

    Examples
    --------
    >>> Normal(scale=10, free=["treated"])
    Normal(scale=10.0, free=('treated',))
    """

    l1_ratio: float = field(default=0.0, init=False)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Laplace(ElasticNet):
    """The density `exp(-|w| / s)`, whose mode is the lasso.

    Use it where a few columns matter much more than the rest. It takes the keywords of
    `ElasticNet` but `l1_ratio`.

    Examples
    --------
    >>> Laplace(penalty=30)
    Laplace(penalty=30.0)
    """

    l1_ratio: float = field(default=1.0, init=False)


def as_columns(columns: Any) -> tuple[Any, ...]:
    """One column or several, as a tuple."""
    return () if columns is None else (columns,) if np.isscalar(columns) else tuple(columns)


Numbers = float | tuple[float, ...] | dict[str, float]


def _numbers(name: str, value: Any, above: float) -> Numbers | None:
    if value is None:
        return None
    if hasattr(value, "log_prob"):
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
    absent = [encoder.names[j] for j in context.shrunk if np.isnan(found[j])]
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
    return np.broadcast_to(value, columns)[context.shrunk]
