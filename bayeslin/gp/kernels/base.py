"""What every kernel shares: its parameters, their priors, and sums and products."""

import copy
import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bayeslin.data.arrays import as_numbers, index_of, is_frame
from bayeslin.errors import InputError, listing, positive
from bayeslin.model.distributions.base import POSITIVE, Bounds, Distribution, Shape
from bayeslin.model.distributions.standard import numpyro_distributions
from bayeslin.model.hyperparameters import checked_positive, describe, is_fixed
from bayeslin.model.namespace import Array, Values, namespace

if TYPE_CHECKING:
    from numpyro.distributions import Distribution as NumPyroDistribution

# Given W, the gradient of sum(W * K) in the log of each parameter: a dict for each simple kernel.
Pullback = Callable[[np.ndarray], list[Values]]
ShapePullback = Callable[[np.ndarray], Values]
# A parameter is None, a prior, a number or one for each column. In a program, JAX traces it.
type Setting = Array
# The class of a kernel, with the text of its other fields or the outlines of its two parts.
type Outline = "tuple[type[Kernel], *tuple[Any, ...]]"


@dataclass(frozen=True, eq=False, repr=False)
class LogNormal(Distribution):
    """The prior under which `log(x)` is normal, with mean `log(median)` and sd `spread`."""

    median: Array  # a number, or one a column
    spread: float

    def log_prob(self, x: Array) -> Array:
        xp = namespace(x, self.median)
        z = xp.log(x / self.median) / self.spread
        return -(z**2) / 2 - xp.log(x * self.spread * np.sqrt(2 * np.pi))

    @property
    def bounds(self) -> Bounds:
        return POSITIVE

    def draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.lognormal(np.log(self.median), self.spread, shape)

    def numpyro(self) -> NumPyroDistribution:
        return numpyro_distributions().LogNormal(
            namespace(self.median).log(self.median), self.spread
        )

    def __repr__(self) -> str:
        return f"near({shown(self.median)}, spread={self.spread:g})"


def near(value: ArrayLike, spread: float = 1.0) -> LogNormal:
    """A wide prior around a positive value, at which the search also starts.

    `log(x) ~ Normal(log(value), spread)`, so by default 95% of it lies within a factor of 7.

    Examples
    --------
    >>> near(67)
    near(67, spread=1)
    """
    return LogNormal(_numbers("near's value", value), positive("spread", spread))


def listed(hyper: Setting) -> int:
    """How many values or medians were given one a column, or 0 if one serves them all."""
    given = hyper.median if isinstance(hyper, LogNormal) else hyper
    return len(given) if getattr(given, "ndim", 0) else 0


def shown(hyper: Setting) -> str:
    """A short name for a number, a number for each column, or a prior."""
    if getattr(hyper, "ndim", 0):
        return f"[{', '.join(f'{v:.4g}' for v in hyper[:8])}{', ...' * (len(hyper) > 8)}]"
    return describe(hyper)


def _numbers(name: str, value: Setting) -> Setting:
    if np.ndim(value) != 1 or not len(value):
        return positive(name, value)
    found = np.array([positive(f"Each {name}", element) for element in value])
    return found if index_of(value) is None else value.astype(float)  # `ordered` uses the labels


def _ordered(name: str, hyper: Setting, columns: Sequence[str] | None) -> Setting:
    if isinstance(hyper, LogNormal):
        return replace(hyper, median=_ordered(name, hyper.median, columns))
    if index_of(hyper) is None:
        return hyper
    given = dict(zip(map(str, hyper.index), hyper, strict=True))
    if columns is None or hyper.index.tolist() == list(range(len(hyper))):
        return hyper.to_numpy()
    if absent := [column for column in columns if column not in given]:
        raise InputError(
            f"{name} is matched by label, and has no number for {listing(absent)}. "
            "Add those, or give a list in the order of the columns."
        )
    return np.array([given[column] for column in columns])


@dataclass(frozen=True, eq=False, repr=False)
class Kernel:
    """The base of every kernel. Combine them with `+` and `*`."""

    def linearize(self, A: Array, B: Array) -> tuple[Array, Pullback]:
        """The covariance of the rows of A with those of B, or with B=None each row's variance.

        The first result is the formula, in NumPy or JAX. The second gives its gradient in NumPy.
        """
        raise NotImplementedError

    def leaves(self) -> list[Simple]:
        """The simple kernels that this is made of, from left to right."""
        raise NotImplementedError

    def with_leaves(self, leaves: Iterator[Simple]) -> Kernel:
        raise NotImplementedError

    def outline(self) -> Outline:
        """All but the hyperparameters, as the classes and text that compiled code can take.

        Given the kernel itself, JAX would also trace a field such as `nu`, which picks a formula.
        """
        raise NotImplementedError

    def terms(self) -> list[Kernel]:
        """The kernels whose sum this is."""
        return [self]

    def prefixes(self) -> list[str]:
        """What the names of each leaf's parameters begin with: nothing, "rbf_" or "rbf2_"."""
        names = [leaf.name for leaf in self.leaves()]
        times = Counter(names)
        numbers = [names[: i + 1].count(n) if times[n] > 1 else "" for i, n in enumerate(names)]
        return [f"{n}{k}_" * (len(names) > 1) for n, k in zip(names, numbers, strict=True)]

    def by_name(self, per_leaf: list[Values]) -> Values:
        """One dict under the names that a summary shows, from a dict for each leaf."""
        pairs = zip(self.prefixes(), per_leaf, strict=True)
        return {prefix + name: value for prefix, own in pairs for name, value in own.items()}

    def hypers(self) -> dict[str, Setting]:
        """Every hyperparameter by name: a number, a prior, or None where it was left out."""
        return self.by_name([{n: getattr(k, n) for n in k.parameters} for k in self.leaves()])

    def at(self, values: Values) -> Kernel:
        """The same kernel with these values, which go unchecked so that JAX can trace them."""
        leaves = [copy.copy(leaf) for leaf in self.leaves()]
        for prefix, leaf in zip(self.prefixes(), leaves, strict=True):
            vars(leaf).update({name: values[prefix + name] for name in leaf.parameters})
        return self.with_leaves(iter(leaves))

    def ordered(self, columns: Sequence[str] | None) -> Kernel:
        """The kernel with any pandas series in the order of these columns, if they have names."""
        return self.at({n: _ordered(n, hyper, columns) for n, hyper in self.hypers().items()})

    def require_columns(self, columns: int) -> None:
        for name, hyper in self.hypers().items():
            if listed(hyper) not in (0, columns):
                raise InputError(
                    f"{name} has {listed(hyper)} values, but X has {columns} columns. "
                    "Give one number, or one for each column."
                )

    def __call__(self, X1: ArrayLike, X2: ArrayLike | None = None) -> np.ndarray:
        """The covariance matrix, (rows of X1, rows of X2). One dimension is one column."""
        if unset := [n for n, h in self.hypers().items() if h is None or not is_fixed(h)]:
            raise InputError(
                f"To evaluate a kernel, give a number for {listing(unset)}, or use fit.kernel."
            )
        A, B = (as_numbers("X", X) for X in (X1, X1 if X2 is None else X2))
        A, B = (X.reshape(-1, 1) if X.ndim < 2 else X for X in (A, B))
        if A.shape[1:] != B.shape[1:] or A.ndim > 2:
            raise InputError(
                f"X1 is {A.shape} and X2 is {B.shape}. Give two tables of the same columns."
            )
        kernel = self.ordered(list(map(str, getattr(X1, "columns", ()))) if is_frame(X1) else None)
        kernel.require_columns(A.shape[1])
        return kernel.linearize(A, B)[0]

    def __add__(self, other: Kernel) -> Kernel:
        return Sum(self, other)

    def __mul__(self, other: Kernel) -> Kernel:
        return Product(self, other)

    __radd__, __rmul__ = __add__, __mul__  # reached only by what is not a kernel, and refused


@dataclass(frozen=True, eq=False, repr=False)
class Simple(Kernel):
    """`variance` times a shape. A subclass names its `parameters` and writes `shape`."""

    name: ClassVar[str]
    parameters: ClassVar[tuple[str, ...]] = ("lengthscale", "variance")
    stationary: ClassVar[bool] = True  # whether only the differences between rows matter

    def shape(self, A: Array, B: Array) -> tuple[Array, ShapePullback]:
        """The covariance at variance 1, and its pullback to the logs of the other parameters."""
        raise NotImplementedError

    def diagonal(self, A: Array) -> Array:
        """The shape between each row and itself, which no parameter may change."""
        return namespace(A).ones(len(A))

    def __post_init__(self) -> None:
        for name in self.parameters:
            given = getattr(self, name)
            if isinstance(given, Mapping) and given.keys() - {"spread"} == {"near"}:
                given = near(given["near"], given.get("spread", 1.0))
            if not isinstance(given, LogNormal):
                is_list = is_fixed(given) and np.ndim(given) == 1
                given = _numbers(name, given) if is_list else checked_positive(name, given)
            if listed(given) and name not in ("lengthscale", "period"):
                raise InputError(f"{name} is the same for every column. Give one value.")
            object.__setattr__(self, name, given)

    def linearize(self, A: Array, B: Array) -> tuple[Array, Pullback]:
        variance = vars(self)["variance"]
        shape, back = (self.diagonal(A), None) if B is None else self.shape(A, B)

        def pullback(W: np.ndarray) -> list[Values]:
            found = dict.fromkeys(self.parameters, 0.0) | (back(W) if back else {})
            found["variance"] = np.einsum("i,i->", W.ravel(), shape.ravel())
            return [{name: variance * slope for name, slope in found.items()}]

        return variance * shape, pullback

    def leaves(self) -> list[Simple]:
        return [self]

    def with_leaves(self, leaves: Iterator[Simple]) -> Kernel:
        return next(leaves)

    def outline(self) -> Outline:
        return type(self), json.dumps(vars(self) | dict.fromkeys(self.parameters, 1.0))

    def __repr__(self) -> str:
        given = [(f.name, getattr(self, f.name)) for f in fields(self)]
        stated = ", ".join(f"{name}={shown(v)}" for name, v in given if v is not None)
        return f"{type(self).__name__}({stated})"


@dataclass(frozen=True, eq=False, repr=False)
class Pair(Kernel):
    """Two kernels, joined."""

    left: Kernel
    right: Kernel

    def __post_init__(self) -> None:
        for part in (self.left, self.right):
            if not isinstance(part, Kernel):
                raise InputError(
                    f"A kernel combines only with a kernel, but got {part!r}. "
                    "To scale one, set its variance=; to add a number, add Constant(variance=)."
                )

    def leaves(self) -> list[Simple]:
        return self.left.leaves() + self.right.leaves()

    def with_leaves(self, leaves: Iterator[Simple]) -> Kernel:
        return type(self)(self.left.with_leaves(leaves), self.right.with_leaves(leaves))

    def outline(self) -> Outline:
        return type(self), self.left.outline(), self.right.outline()


class Sum(Pair):
    """`left + right`: the sum of two independent functions."""

    def linearize(self, A: Array, B: Array) -> tuple[Array, Pullback]:
        (K1, back1), (K2, back2) = self.left.linearize(A, B), self.right.linearize(A, B)
        return K1 + K2, lambda W: back1(W) + back2(W)

    def terms(self) -> list[Kernel]:
        return self.left.terms() + self.right.terms()

    def __repr__(self) -> str:
        return f"{self.left} + {self.right}"


class Product(Pair):
    """`left * right`: two rows are alike only if both kernels say so."""

    def linearize(self, A: Array, B: Array) -> tuple[Array, Pullback]:
        (K1, back1), (K2, back2) = self.left.linearize(A, B), self.right.linearize(A, B)
        return K1 * K2, lambda W: back1(W * K2) + back2(W * K1)

    def __repr__(self) -> str:
        return " * ".join(
            f"({k})" if isinstance(k, Sum) else str(k) for k in (self.left, self.right)
        )


def from_outline(outline: Outline) -> Kernel:
    """The kernel of this `outline`, with 1 for each hyperparameter."""
    kind, *parts = outline
    if issubclass(kind, Pair):
        return kind(*map(from_outline, parts))
    return kind(**json.loads(parts[0]))
