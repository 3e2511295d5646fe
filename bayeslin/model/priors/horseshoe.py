"""The regularized horseshoe of Piironen and Vehtari (2017)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayeslin.errors import InputError, is_number, positive
from bayeslin.model.hyperparameters import HalfStudentT, Hyper, InverseChi, checked_positive
from bayeslin.model.priors.base import Context, Placed, Prior, as_columns

MAX_EXPECTED = 5


class LocalShrinkage(NamedTuple):
    """`w_j ~ Normal(0, sd_j)`, where `local_j ~ HalfCauchy(1)` sets each column's own sd."""

    form: str
    strength: float  # 1 / sqrt(mean weight)

    def common(self, sigma: Any, tau: Any) -> Any:
        return sigma * tau * self.strength

    def sd(self, local: Any, sigma: Any, tau: Any, slab: Any) -> Any:
        """`sigma * tau * local` where that is small, and never more than the slab."""
        scale = self.common(sigma, tau) * local
        return scale / (1 + (scale / slab) ** 2) ** 0.5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Horseshoe(Prior):
    """`w_j ~ Normal(0, sd_j)` with `1/sd_j^2 = 1/(sigma tau local_j)^2 + 1/slab^2`.

    Each `local_j` is half-Cauchy, so a coefficient is either shrunk almost to zero or left
    almost alone. Use it where few of many columns matter. It has no mode.

    Parameters
    ----------
    expected
        A guess p0 at how many of the p columns matter, which gives tau the prior
        HalfStudentT(4, p0 / (p - p0) / sqrt(n)). The default is half of them, and at most 5.
    slab
        The sd of the largest effects, in units of y for one sd of a column. A number is fixed,
        a NumPyro distribution is its prior, and `inf` gives the plain horseshoe. By default it
        is learned, so that large effects follow a t with 4 degrees of freedom and scale 2 sd(y).
    tau
        The global scale as a number or a prior, in place of `expected`.
    free
        Columns or terms that stay unshrunk, by name or position.

    Examples
    --------
    >>> Horseshoe(expected=5)
    Horseshoe(expected=5.0)
    """

    expected: float | None = None
    slab: Hyper = None
    tau: Hyper = None
    free: Sequence[Any] = ()

    def __post_init__(self) -> None:
        if self.expected is not None and self.tau is not None:
            raise InputError("expected and tau each set the prior's strength. Give only one.")
        plain = is_number(self.slab) and self.slab == np.inf
        self.keep(
            expected=None if self.expected is None else positive("expected", self.expected),
            slab=np.inf if plain else checked_positive("slab", self.slab),
            tau=checked_positive("tau", self.tau),
            free=as_columns(self.free),
        )

    def free_columns(self, columns: int) -> Sequence[Any]:
        return self.free

    @property
    def acts_on_terms(self) -> bool:
        return True

    def place(self, context: Context) -> Placed:
        p, unit = len(context.shrunk), context.scale[context.shrunk]
        expected = self.expected or min(p / 2, MAX_EXPECTED)
        if expected >= p:
            raise InputError(f"expected={expected:g}, but {p} columns are shrunk. Give fewer.")
        # A Cauchy tail would let tau grow until wide data's noise is fitted, and sigma vanishes.
        tau = HalfStudentT(4.0, expected / (p - expected) / context.n**0.5)
        # Without standardizing, the default slab must hold the effect of the narrowest column.
        widest = float(np.max(unit / context.standard[context.shrunk]))
        slab = InverseChi(4.0, 2 * (context.y_spread or 1.0) * widest)
        return Placed(
            LocalShrinkage("tau", context.mean_weight**-0.5),
            unit,
            np.zeros(p),
            tau if self.tau is None else self.tau,
            slab if self.slab is None else self.slab,
        )
