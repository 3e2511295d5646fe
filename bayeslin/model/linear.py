"""The linear model: a prior and a likelihood placed on a design, with every default filled in."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.scaling import Scaling, scaling_of
from bayeslin.errors import InputError
from bayeslin.model.horseshoe import LocalShrinkage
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
from bayeslin.model.priors import Context, Flat, Prior
from bayeslin.model.shrinkage import Shrinkage


class Priors(NamedTuple):
    """The prior of every parameter, as numbers that compiled code can take as arguments.

    A column is `shrunk`, or `free` (flat), or neither: it is constant, and its coefficient is 0.
    `density` acts on `w = (coef[shrunk] - loc) * unit`.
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
        shrunk = np.flatnonzero(scaling.varies & ~is_free)
        free = np.flatnonzero(scaling.varies & is_free)
        if not columns and intercept is False:
            raise InputError("There are no columns and no intercept. Give at least one of them.")
        scale = scaling.scale if standardize else np.ones(columns)
        context = Context(
            shrunk, scale, scaling.spread, moments.n, moments.mean_weight, scaling.y_spread
        )
        density, unit, loc, tau, slab = (prior if len(shrunk) else Flat()).place(context)
        if sigma is None and not likelihood.holds_sigma:
            # Where the prior ignores sigma, 1/sigma can leave the posterior improper.
            spread = float(moments.sd[-1] or abs(moments.mean[-1]) or 1) * moments.mean_weight**0.5
            sigma = HalfStudentT(3.0, spread) if prior.ignores_sigma else ScaleFree()
        priors = Priors(density, shrunk, free, unit, loc, intercept, sigma, tau, slab)
        return cls(design, prior, likelihood, standardize, scaling, priors, moments.n)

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
            w = (values["coef"][..., priors.shrunk] - priors.loc) * priors.unit
            sigma = values["sigma"][..., None]
            tau = values["tau"][..., None] if self.has_tau else 1.0
            found["coef"] = (priors.density.log_prob(w, sigma, tau) + np.log(priors.unit)).sum(-1)
        return found

    def describe(self) -> list[str]:
        """The priors really used, a line each."""
        priors, names = self.priors, self.design.encoder.names
        coef = "flat" if isinstance(self.prior, Flat) and not self.prior.components else self.prior
        standardized = self.standardize and len(priors.shrunk) and not self.prior.ignores_sigma
        lines = [f"coef ~ {coef}" + (" on standardized columns" if standardized else "")]
        if not self.has_normal_noise:
            lines.append(f"noise ~ {type(self.likelihood).__name__}")
        if priors.intercept is not False:
            stated = "flat" if priors.intercept is True else describe(priors.intercept)
            lines.append(f"intercept ~ {stated}")
        lines += [statement(name, hyper) for name, hyper in self.hypers.items()]
        if constant := [names[j] for j in np.flatnonzero(~self.scaling.varies)]:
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


def with_normal_prior(model: LinearModel) -> LinearModel:
    """A model that closed forms can give first guesses for: the horseshoe becomes ridge."""
    if not model.is_horseshoe:
        return model
    density = Shrinkage("tau", 0.0, model.priors.density.strength)
    tau = HalfStudentT(1.0, len(model.priors.shrunk) ** -0.5)
    return replace(model, priors=model.priors._replace(density=density, tau=tau))
