"""The kernels of a Gaussian process, as in Rasmussen and Williams (2006), chapter 4.

Below, r is the Euclidean distance between two rows once each column is divided by its
`lengthscale`, which is in that column's units. `variance` is in the units of y, squared.
A parameter is fixed by a number, given a prior by a NumPyro distribution or `near`, and
otherwise learned under a prior that follows the data.
"""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import reduce
from typing import ClassVar

import numpy as np

from bayeslin.errors import InputError, canonical, is_number, unknown
from bayeslin.gp.kernels.base import Kernel, Setting, ShapePullback, Simple
from bayeslin.gp.kernels.distances import TOUCHING, squared_distances
from bayeslin.model.namespace import Array, Values, namespace

FAR = 100.0  # exp(-100) is as good as 0, and keeps slow subnormal numbers out of LAPACK


class Radial(Simple):
    """A kernel that depends on r alone. A subclass writes `profile` and `decay`."""

    lengthscale: Setting

    def profile(self, r2: Array) -> Array:
        """The shape, as a function of r^2."""
        raise NotImplementedError

    def decay(self, r2: np.ndarray, shape: np.ndarray) -> np.ndarray:
        """-2 times the profile's derivative in r^2."""
        raise NotImplementedError

    def others(self, r2: np.ndarray, shape: np.ndarray, W: np.ndarray) -> Values:
        """The pullback to any further parameters of the profile."""
        return {}

    def shape(self, A: Array, B: Array) -> tuple[Array, ShapePullback]:
        # Subtracting before dividing keeps the digits of columns far from the origin.
        A, B = (A - B[:1]) / self.lengthscale, (B - B[:1]) / self.lengthscale
        r2 = squared_distances(A, B)
        shape = self.profile(r2)

        def pullback(W: np.ndarray) -> Values:
            # For each column, the sum of G * (a - b)^2, with the square multiplied out.
            G = W * self.decay(r2, shape)
            each = G.sum(axis=1) @ A**2 + G.sum(axis=0) @ B**2 - 2 * np.sum(A * (G @ B), axis=0)
            return {"lengthscale": each} | self.others(r2, shape, W)

        return shape, pullback


@dataclass(frozen=True, eq=False, repr=False)
class RBF(Radial):
    """`variance * exp(-r^2 / 2)`, for functions that are smooth at every order.

    Examples
    --------
    >>> RBF(lengthscale=2, variance=3)([0], [0, 2]).round(2)
    array([[3.  , 1.82]])
    """

    name: ClassVar[str] = "rbf"

    lengthscale: Setting = None
    variance: Setting = None

    def profile(self, r2: Array) -> Array:
        xp = namespace(r2)
        return xp.exp(xp.maximum(-0.5 * r2, -FAR))

    def decay(self, r2: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return shape


@dataclass(frozen=True, eq=False, repr=False)
class Matern(Radial):
    """`variance * poly(s) * exp(-s)` with `s = sqrt(2 nu) r`: the default, for most functions.

    Parameters
    ----------
    nu
        0.5 (`poly = 1`, continuous but rough), 1.5 (`1 + s`, with one derivative) or
        2.5 (`1 + s + s^2 / 3`, with two).

    Examples
    --------
    >>> Matern(nu=0.5, lengthscale=1, variance=1)([0], [1]).round(3)
    array([[0.368]])
    """

    name: ClassVar[str] = "matern"

    nu: float = 2.5
    lengthscale: Setting = None
    variance: Setting = None

    def __post_init__(self) -> None:
        if not is_number(self.nu) or self.nu not in (0.5, 1.5, 2.5):
            raise InputError(
                f"nu must be 0.5, 1.5 or 2.5, but got {self.nu!r}. For a smoother kernel, use RBF."
            )
        object.__setattr__(self, "nu", float(self.nu))
        super().__post_init__()

    def _s(self, r2: Array) -> Array:
        xp = namespace(r2)
        return xp.sqrt(xp.clip(2 * self.nu * r2, 1e-100, FAR**2))  # sqrt has no slope at 0

    def profile(self, r2: Array) -> Array:
        s = self._s(r2)
        poly = 1.0 if self.nu == 0.5 else 1 + s if self.nu == 1.5 else 1 + s * (1 + s / 3)
        return poly * namespace(s).exp(-s)

    def decay(self, r2: np.ndarray, shape: np.ndarray) -> np.ndarray:
        s = self._s(r2)
        if self.nu == 0.5:
            return (r2 > TOUCHING) * shape / s
        return 3 * np.exp(-s) if self.nu == 1.5 else 5 / 3 * (1 + s) * np.exp(-s)


@dataclass(frozen=True, eq=False, repr=False)
class RationalQuadratic(Radial):
    """`variance * (1 + r^2 / (2 alpha)) ^ -alpha`, for variation on many scales at once.

    Examples
    --------
    >>> RationalQuadratic(alpha=0.5, lengthscale=1, variance=1)([0], [1]).round(3)
    array([[0.707]])
    """

    name: ClassVar[str] = "rational_quadratic"
    parameters: ClassVar[tuple[str, ...]] = ("lengthscale", "variance", "alpha")

    alpha: Setting = None
    lengthscale: Setting = None
    variance: Setting = None

    def profile(self, r2: Array) -> Array:
        xp = namespace(r2, self.alpha)
        return xp.exp(xp.maximum(-self.alpha * xp.log1p(r2 / (2 * self.alpha)), -FAR))

    def decay(self, r2: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return shape / (1 + r2 / (2 * self.alpha))

    def others(self, r2: np.ndarray, shape: np.ndarray, W: np.ndarray) -> Values:
        t = r2 / (2 * self.alpha)
        return {"alpha": self.alpha * np.sum(W * shape * (t / (1 + t) - np.log1p(t)))}


@dataclass(frozen=True, eq=False, repr=False)
class Periodic(Simple):
    """`variance * exp(-2 * sum(sin(pi * (x - x') / period)^2 / lengthscale^2))`, over columns.

    The `period` must be given, as a number or a prior. The `lengthscale` has no units.

    Examples
    --------
    >>> Periodic(period=7, lengthscale=1, variance=1)([0], [3.5, 7]).round(3)
    array([[0.135, 1.   ]])
    """

    name: ClassVar[str] = "periodic"
    parameters: ClassVar[tuple[str, ...]] = ("period", "lengthscale", "variance")

    period: Setting = None
    lengthscale: Setting = None
    variance: Setting = None

    def __post_init__(self) -> None:
        if self.period is None:
            raise InputError(
                "Periodic needs a period, in the units of x. Give a number, as in "
                "Periodic(period=12), or a guess to refine, as in period=bayeslin.near(12)."
            )
        super().__post_init__()

    def shape(self, A: Array, B: Array) -> tuple[Array, ShapePullback]:
        # This is the RBF kernel between points on a circle, which needs a sine a row, not a pair.
        xp = namespace(A, self.period, self.lengthscale)
        a, b = (2 * np.pi * (X - B[:1]) / self.period for X in (A, B))
        sin_a, cos_a, sin_b, cos_b = (
            f(angle) / self.lengthscale for angle in (a, b) for f in (xp.sin, xp.cos)
        )
        r2 = squared_distances(xp.hstack([sin_a, cos_a]), xp.hstack([sin_b, cos_b]))
        shape = xp.exp(xp.maximum(-0.5 * r2, -FAR))

        def pullback(W: np.ndarray) -> Values:
            G = W * shape
            S, C, Sb, Cb = np.hsplit(G @ np.hstack([sin_b, cos_b, b * sin_b, b * cos_b]), 4)
            cosines = np.sum(cos_a * C + sin_a * S, axis=0)
            return {
                "lengthscale": 2 * (G.sum() / self.lengthscale**2 - cosines),
                "period": np.sum(sin_a * (a * C - Cb) - cos_a * (a * S - Sb), axis=0),
            }

        return shape, pullback


@dataclass(frozen=True, eq=False, repr=False)
class Linear(Simple):
    """`variance * x . x'`: a linear model whose coefficients are Normal(0, sqrt(variance)).

    Examples
    --------
    >>> Linear(variance=2)([[1, 2]], [[3, 4]])
    array([[22.]])
    """

    name: ClassVar[str] = "linear"
    parameters: ClassVar[tuple[str, ...]] = ("variance",)
    stationary: ClassVar[bool] = False

    variance: Setting = None

    def shape(self, A: Array, B: Array) -> tuple[Array, ShapePullback]:
        return A @ B.T, lambda W: {}

    def diagonal(self, A: Array) -> Array:
        return (A**2).sum(axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class Constant(Simple):
    """`variance` between any two rows: a level that is Normal(0, sqrt(variance)).

    Examples
    --------
    >>> Constant(variance=4)([0], [1, 9])
    array([[4., 4.]])
    """

    name: ClassVar[str] = "constant"
    parameters: ClassVar[tuple[str, ...]] = ("variance",)

    variance: Setting = None

    def shape(self, A: Array, B: Array) -> tuple[Array, ShapePullback]:
        return namespace(A).ones((len(A), len(B))), lambda W: {}


KERNELS: dict[str, type[Simple]] = {
    kernel.name: kernel for kernel in (RBF, Matern, RationalQuadratic, Periodic, Linear, Constant)
}


def resolve_kernel(given: object) -> Kernel:
    """A kernel from itself, its name, `{"name": ..., **keywords}`, or a "sum" or "product" list."""
    if isinstance(given, Kernel):
        return given
    if isinstance(given, type) and issubclass(given, Simple):
        return given()
    if not isinstance(given, str | Mapping):
        raise InputError(
            f"A kernel must come from bayeslin.kernels, or be a name such as 'rbf', not {given!r}."
        )
    keywords = dict(given) if isinstance(given, Mapping) else {"name": given}
    for word, join in (("sum", operator.add), ("product", operator.mul)):
        if word in keywords:
            parts = keywords.pop(word)
            if keywords or not isinstance(parts, list | tuple) or not parts:
                raise InputError(
                    f"{word!r} takes a list of kernels and nothing else: got {given!r}."
                )
            return reduce(join, map(resolve_kernel, parts))
    chosen = KERNELS[canonical("kernel", keywords.pop("name", None), KERNELS)]
    valid = [f.name for f in fields(chosen)]
    for keyword in keywords.keys() - set(valid):
        raise InputError(unknown(f"{chosen.__name__} keyword", keyword, valid))
    return chosen(**keywords)
