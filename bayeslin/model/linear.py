"""The linear model: a prior and a likelihood placed on a design, with every default filled in."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.formula.basis import Basis, Standardized, basis_of
from bayeslin.data.scaling import Scaling, scaling_of
from bayeslin.errors import InputError, listing
from bayeslin.model.hyperparameters import (
    HalfStudentT,
    Hyper,
    ScaleFree,
    describe,
    is_fixed,
    log_prior,
    statement,
)
from bayeslin.model.likelihoods import Likelihood, NormalNoise
from bayeslin.model.namespace import namespace
from bayeslin.model.priors.base import Context, Flat, Prior
from bayeslin.model.priors.horseshoe import LocalShrinkage
from bayeslin.model.priors.shrinkage import Shrinkage

ON_BASIS = "basis_coef"  # kept among a posterior's values, and shown in none of its tables


class Priors(NamedTuple):
    """The prior of every parameter, as numbers that compiled code can take as arguments.

    Each of the prior's columns is `shrunk`, or `free`, or neither: it is constant, and its
    coefficient is 0. `density` acts on `w = (coef[shrunk] - loc) * unit`. A free coefficient is
    normal with sd `sigma * width`, which is flat where the width is infinite.
    """

    density: Any
    shrunk: np.ndarray
    free: np.ndarray
    unit: np.ndarray
    loc: np.ndarray
    intercept: Any  # True (flat), False (none) or a distribution
    sigma: Hyper  # None until it is set from the residuals, under a likelihood that holds it
    tau: Hyper  # 1.0 where the prior has no tau
    slab: Hyper = np.inf  # the horseshoe's
    widths: Any = np.inf  # one for all the free columns, or one for each

    @property
    def is_wide(self) -> np.ndarray:
        """For each free column, whether its prior is proper."""
        return np.broadcast_to(np.isfinite(self.widths), len(self.free))


class Wide(NamedTuple):
    """The prior of the free coefficients. A flat one counts as density 1."""

    widths: Any

    def log_prob(self, free: Any, sigma: Any) -> Any:
        xp = namespace(free, sigma, self.widths)
        is_proper = xp.isfinite(self.widths)
        sd = sigma * xp.where(is_proper, self.widths, 1.0)
        return xp.where(is_proper, -((free / sd) ** 2 + np.log(2 * np.pi)) / 2 - xp.log(sd), 0.0)


@dataclass(frozen=True, eq=False)
class LinearModel:
    """`y ~ likelihood(intercept + X @ coef, sigma / sqrt(weights))`, with its priors."""

    kind: ClassVar[str] = "linear"

    design: Design
    prior: Prior
    likelihood: Likelihood
    standardize: bool
    scaling: Scaling
    priors: Priors
    n: float  # the sum of the counts
    basis: Basis | None = None  # the prior's columns, where they are not the design's

    @classmethod
    def build(
        cls,
        design: Design,
        prior: Prior,
        likelihood: Likelihood,
        intercept: Any,
        sigma: Hyper,
        standardize: bool,
    ) -> "LinearModel":
        moments, encoder = design.moments, design.encoder
        scaling = scaling_of(moments, intercept is not False, encoder.indicators)
        columns = len(encoder.names)
        is_free = np.zeros(columns, dtype=bool)
        is_free[encoder.positions(prior.free_columns(columns))] = True
        basis, standard, varies = Standardized(None, scaling.scale, scaling.varies)
        if prior.acts_on_terms and encoder.recipe:
            placing = (moments, scaling, intercept is not False, is_free)
            basis, standard, varies = basis_of(encoder.recipe, *placing)
            is_free = np.pad(is_free, (0, len(varies) - columns))
        shrunk, free = np.flatnonzero(varies & ~is_free), np.flatnonzero(varies & is_free)
        if not columns and intercept is False:
            raise InputError("There are no columns and no intercept. Give at least one of them.")
        scale = standard if standardize else np.ones(len(standard))
        context = Context(
            shrunk, scale, standard, moments.n, moments.mean_weight, scaling.y_spread, encoder
        )
        density, unit, loc, tau, slab = (prior if len(shrunk) else Flat()).place(context)
        if sigma is None and not likelihood.holds_sigma:
            # Where the prior ignores sigma, 1/sigma can leave the posterior improper.
            spread = float(moments.sd[-1] or abs(moments.mean[-1]) or 1) * moments.mean_weight**0.5
            sigma = HalfStudentT(3.0, spread) if prior.ignores_sigma else ScaleFree()
        priors = Priors(density, shrunk, free, unit, loc, intercept, sigma, tau, slab)
        return cls(design, prior, likelihood, standardize, scaling, priors, moments.n, basis)

    def to_basis(self, X: np.ndarray) -> np.ndarray:
        """The prior's columns, from the design's along the last axis."""
        return X if self.basis is None else X @ self.basis.matrix

    def from_basis(self, coef: np.ndarray) -> np.ndarray:
        """The design's coefficients, from those of the prior's columns along the last axis."""
        if self.basis is None:
            return coef
        found = self.basis.matrix @ coef.reshape(-1, coef.shape[-1]).T
        return found.T.reshape(*coef.shape[:-1], len(found))

    def coefficients(self, on_basis: np.ndarray) -> dict[str, np.ndarray]:
        """What a posterior keeps: `coef` and, since that does not determine them, these too."""
        kept = {} if self.basis is None else {ON_BASIS: on_basis}
        return {"coef": self.from_basis(on_basis)} | kept

    def w_at(self, values: dict[str, np.ndarray]) -> np.ndarray:
        """The shrunk coefficients as their density takes them, from draws or estimates."""
        priors = self.priors
        return (on_basis(values)[..., priors.shrunk] - priors.loc) * priors.unit

    @property
    def basis_names(self) -> tuple[str, ...]:
        return self.basis.names if self.basis else self.design.encoder.names

    @property
    def basis_scale(self) -> np.ndarray:
        return (self.basis or self.scaling).scale

    def basis_terms(self) -> dict[str, list[int]]:
        """The positions of each term's columns among the prior's."""
        if self.basis is None:
            return self.design.encoder.terms()
        found: dict[str, list[int]] = {}
        for j, term in enumerate(self.basis.terms):
            found.setdefault(term, []).append(j)
        return found

    @property
    def flat(self) -> np.ndarray:
        """The positions of the columns whose prior is flat."""
        return self.priors.free[~self.priors.is_wide]

    @property
    def wide_names(self) -> list[str]:
        """The terms that have a wide prior, or their columns where only some do."""
        wide, found = set(self.priors.free[self.priors.is_wide].tolist()), []
        for term, columns in self.basis_terms().items() if wide else ():
            some = [self.basis_names[j] for j in columns if j in wide]
            found += [term] if len(some) == len(columns) > 1 else some
        return found

    @property
    def has_normal_noise(self) -> bool:
        return isinstance(self.likelihood, NormalNoise)

    @property
    def is_horseshoe(self) -> bool:
        return isinstance(self.priors.density, LocalShrinkage)

    @property
    def has_tau(self) -> bool:
        return self.priors.density.form == "tau"

    @property
    def hypers(self) -> dict[str, Hyper]:
        """Every hyperparameter by name: a number if it is fixed, and otherwise its prior."""
        tau = {"tau": self.priors.tau} if self.has_tau else {}
        slab = {"slab": self.priors.slab} if self.is_horseshoe else {}
        return {"sigma": self.priors.sigma, **tau, **slab, **self.likelihood.hypers()}

    @property
    def fixed(self) -> set[str]:
        """The parameters that are not learned."""
        names = {name for name, hyper in self.hypers.items() if is_fixed(hyper)}
        return names | ({"intercept"} if self.priors.intercept is False else set())

    @property
    def meanless(self) -> set[str]:
        """The parameters whose posterior has no mean, so that the median stands in."""
        if self.is_horseshoe:
            return set()
        wide = len(self.priors.shrunk) + len(self.priors.free) >= self.n - 1
        return {"tau"} if wide and {"sigma", "tau"} <= self.hypers.keys() - self.fixed else set()

    def labels(self, parameter: str) -> list[str]:
        """The name that each element of a parameter goes by in a table."""
        if parameter != "coef":
            return [parameter]
        taken = {"intercept", *self.hypers}
        return [f"coef[{name}]" if name in taken else name for name in self.design.encoder.names]

    def log_priors(self, values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The log density of each proper prior at these draws, in the user's units."""
        priors = self.priors
        stated = self.hypers | {"intercept": priors.intercept}
        found = {
            name: log_prior(hyper, values[name])
            for name, hyper in stated.items()
            if not is_fixed(hyper) and not isinstance(hyper, ScaleFree)
        }
        if len(priors.shrunk) and not self.is_horseshoe:  # whose local scales are not kept
            w, sigma = self.w_at(values), values["sigma"][..., None]
            tau = values["tau"][..., None] if self.has_tau else 1.0
            found["coef"] = (priors.density.log_prob(w, sigma, tau) + np.log(priors.unit)).sum(-1)
            free = on_basis(values)[..., priors.free]
            found["coef"] += Wide(priors.widths).log_prob(free, sigma).sum(-1)
        return found

    def describe(self) -> list[str]:
        """The priors really used, a line each."""
        priors, names = self.priors, self.basis_names
        coef = "flat" if isinstance(self.prior, Flat) and not self.prior.components else self.prior
        standardized = self.standardize and len(priors.shrunk) and not self.prior.ignores_sigma
        lines = [f"coef ~ {coef}" + (" on standardized columns" if standardized else "")]
        if wide := self.wide_names:
            lines.append(f"too large for that prior, so given a wide one: {listing(wide)}")
        if not self.has_normal_noise:
            lines.append(f"noise ~ {type(self.likelihood).__name__}")
        if priors.intercept is not False:
            stated = "flat" if priors.intercept is True else describe(priors.intercept)
            lines.append(f"intercept ~ {stated}")
        lines += [statement(name, hyper) for name, hyper in self.hypers.items()]
        idle = np.setdiff1d(np.arange(len(names)), [*priors.shrunk, *priors.free])
        if constant := [names[j] for j in idle]:
            lines.append(f"constant, so given the coefficient 0: {', '.join(constant)}")
        return lines

    def notes(self) -> list[str]:
        """What a reader of the summary should know."""
        if not self.meanless:
            return []
        return [
            "With as many columns as rows, sigma depends on the prior, and tau has no mean: a "
            "posterior shows its median. If few columns matter, try prior='horseshoe'."
        ]


def on_basis(values: dict[str, np.ndarray]) -> np.ndarray:
    """The coefficients of the prior's columns, among a posterior's draws or estimates."""
    return values.get(ON_BASIS, values["coef"])


def with_normal_prior(model: LinearModel) -> LinearModel:
    """A model that closed forms can give first guesses for: the horseshoe becomes ridge."""
    if not model.is_horseshoe:
        return model
    density = Shrinkage("tau", 0.0, model.priors.density.strength)
    tau = HalfStudentT(1.0, len(model.priors.shrunk) ** -0.5)
    return replace(model, priors=model.priors._replace(density=density, tau=tau))
