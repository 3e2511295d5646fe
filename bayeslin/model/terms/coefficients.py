"""The coefficients of the columns of X, and which prior each of them has."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.formula.basis import Basis
from bayeslin.data.rows import Rows
from bayeslin.model.distributions import standard as dist
from bayeslin.model.distributions.base import Distribution
from bayeslin.model.families.base import noise_scale
from bayeslin.model.hyperparameters import Hyper, is_fixed
from bayeslin.model.namespace import Array, Values, namespace, per_element
from bayeslin.model.parameters import Parameter
from bayeslin.model.priors.density import Density, GlobalLocal, Sample
from bayeslin.model.terms.base import Term

ON_BASIS = "basis_coef"  # the coefficients of the prior's columns, which `coef` does not determine

_no_columns = partial(np.empty, 0, dtype=int)


class NamedColumns(NamedTuple):
    """Columns whose coefficients each have this prior, in the data's units."""

    name: str
    columns: np.ndarray
    prior: Distribution
    loc: np.ndarray  # for each column, the mean and the sd of a normal like its prior
    scale: np.ndarray

    @property
    def site(self) -> str:
        return f"coef[{self.name}]"


@dataclass(frozen=True, eq=False)
class Coefficients(Term):
    """`X @ coef`. Each of the prior's columns is in one of five groups, by its position.

    | Group | Prior |
    |---|---|
    | `shrunk` | `density`, on `w = (coef - loc) * unit`, given the `hypers` such as tau |
    | `flat` | flat |
    | `wide` | `Normal(0, sigma * widths)`, which the default prior gives to large effects |
    | `named` | the user's own for a term or a column |
    | `constant` | none: the column does not vary, and its coefficient is 0 |

    The prior's columns are those of X, unless it has a `basis` of its own.
    """

    density: Density
    shrunk: np.ndarray
    unit: np.ndarray
    loc: np.ndarray
    hypers: dict[str, Hyper] = field(default_factory=dict)
    flat: np.ndarray = field(default_factory=_no_columns)
    wide: np.ndarray = field(default_factory=_no_columns)
    widths: np.ndarray = field(default_factory=partial(np.empty, 0))
    named: tuple[NamedColumns, ...] = ()
    constant: np.ndarray = field(default_factory=_no_columns)
    basis: Basis | None = None

    def parameters(self, design: Design) -> list[Parameter]:
        found = [Parameter("coef", dimension="feature", coordinates=design.encoder.names)]
        if self.basis:
            axis = {"dimension": "basis_column", "coordinates": self.basis.names}
            found.append(Parameter(ON_BASIS, is_reported=False, **axis))  # type: ignore[arg-type]
        hypers = self.hypers.items()
        return found + [Parameter(n, "positive", prior, shapes_a_prior=True) for n, prior in hypers]

    def sample(self, sample: Sample, values: Values) -> Values:
        hypers = {name: sample(name, prior) for name, prior in self.hypers.items()}
        parts = []
        if len(self.shrunk):
            w = self.density.sample(sample, values | hypers, len(self.shrunk))
            parts.append((self.shrunk, self.loc + w / self.unit))
        for site, columns, prior in self.unshrunk_priors(values):
            parts.append((columns, sample(site, prior, (len(columns),))))
        return hypers | self.values_of(self._gathered(parts))

    def predictor(self, values: Values, rows: Rows) -> Array:
        return (rows.X @ values["coef"].T).T

    def unshrunk_priors(self, values: Values) -> list[tuple[str, np.ndarray, Distribution]]:
        """The site, the columns and the prior of each group that `density` does not act on."""
        wide = dist.Normal(0.0, per_element(noise_scale(values)) * self.widths)
        groups = [("flat", self.flat, dist.Flat()), ("wide", self.wide, wide)]
        groups += [(each.site, each.columns, each.prior) for each in self.named]
        return [group for group in groups if len(group[1])]

    def log_priors(self, values: Values) -> Values:
        """The named priors are kept apart from `coef`, since they do not depend on tau."""
        found = {n: h.log_prob(values[n]) for n, h in self.hypers.items() if not is_fixed(h)}
        for site, columns, prior in self.unshrunk_priors(values):
            if prior.is_proper:
                found[site] = prior.log_prob(on_basis(values)[..., columns]).sum(-1)
        wide = found.pop("wide", 0.0)
        if len(self.shrunk) and not isinstance(
            self.density, GlobalLocal
        ):  # its scales are not kept
            logs = self.density.given(values).log_prob(self.w_at(values)) + np.log(self.unit)
            found["coef"] = logs.sum(-1) + wide
        return found

    def for_jax(self) -> Self:
        if self.basis is None:
            return self
        return replace(self, basis=Basis(self.basis.matrix.toarray(), (), (), self.basis.scale))

    @property
    def size(self) -> int:
        """The number of the prior's columns."""
        named = [each.columns for each in self.named]
        return sum(map(len, [self.shrunk, self.flat, self.wide, self.constant, *named]))

    def _gathered(self, parts: list[tuple[np.ndarray, Array]]) -> Array:
        """One vector from the values at some positions, with 0 at the others."""
        xp = namespace(*(part for _, part in parts))
        coef = xp.zeros((*(parts[0][1].shape[:-1] if parts else ()), self.size))
        for columns, part in parts:
            if xp is np:
                coef[..., columns] = part
            else:
                coef = coef.at[..., columns].set(part)
        return coef

    def to_basis(self, X: np.ndarray) -> np.ndarray:
        """The prior's columns, from the design's along the last axis."""
        return X if self.basis is None else X @ self.basis.matrix

    def from_basis(self, coef: Array) -> Array:
        """The design's coefficients, from those of the prior's columns along the last axis."""
        if self.basis is None:
            return coef
        found = coef.reshape(-1, coef.shape[-1]) @ self.basis.matrix.T
        return found.reshape(*coef.shape[:-1], found.shape[1])

    def values_of(self, coef: Array) -> Values:
        """What a posterior keeps, from the coefficients of the prior's columns."""
        return {"coef": self.from_basis(coef)} | ({} if self.basis is None else {ON_BASIS: coef})

    def w_at(self, values: Values) -> np.ndarray:
        """The shrunk coefficients as their density takes them, from draws or estimates."""
        return (on_basis(values)[..., self.shrunk] - self.loc) * self.unit

    def widened(self, columns: np.ndarray, widths: np.ndarray) -> Self:
        """The term with a wide prior for these columns, which then are no longer shrunk."""
        stays = ~np.isin(self.shrunk, columns)
        return replace(
            self,
            shrunk=self.shrunk[stays],
            unit=self.unit[stays],
            loc=self.loc[stays],
            wide=np.append(self.wide, columns),
            widths=np.append(self.widths, widths),
        )


def on_basis(values: Values) -> np.ndarray:
    """The coefficients of the prior's columns, among a posterior's draws or estimates."""
    return values[ON_BASIS if ON_BASIS in values else "coef"]
