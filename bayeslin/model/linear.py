"""The linear model: a family, and the terms whose sum is its linear predictor."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from bayeslin.data.compression import equivalent_rows
from bayeslin.data.design import Design
from bayeslin.data.rows import Rows
from bayeslin.data.scaling import Scaling, scaling_of
from bayeslin.errors import InputError, UnsupportedError, listing
from bayeslin.model.base import Model
from bayeslin.model.families.base import Family
from bayeslin.model.families.noise import Noise
from bayeslin.model.hyperparameters import Hyper, is_fixed, statement
from bayeslin.model.namespace import Values
from bayeslin.model.parameters import Parameter
from bayeslin.model.priors.base import LinearPrior
from bayeslin.model.priors.density import GlobalLocal
from bayeslin.model.program import Program, linear_program
from bayeslin.model.terms.base import SpecialTerm
from bayeslin.model.terms.coefficients import Coefficients
from bayeslin.model.terms.intercept import CENTRED, Intercept
from bayeslin.model.terms.placing import coefficients_of


@dataclass(frozen=True, eq=False)
class LinearModel(Model):
    """`y ~ likelihood(intercept + X @ coef + any special terms)`, with its priors."""

    prior: LinearPrior
    family_hypers: dict[str, Hyper]  # such as sigma and df
    intercept: Intercept
    coefficients: Coefficients
    standardize: bool
    scaling: Scaling
    special_terms: tuple[SpecialTerm, ...] = ()
    # A Gaussian system holds a named prior as a multiple of sigma, and so needs a value for that.
    sigma_guess: float = 1.0

    @classmethod
    def build(
        cls,
        design: Design,
        prior: LinearPrior,
        likelihood: Family,
        intercept: Hyper,
        sigma: Hyper | None,
        standardize: bool,
        special_terms: tuple[SpecialTerm, ...] = (),
    ) -> Self:
        moments, has_intercept = design.moments, not is_fixed(intercept)
        if not (design.encoder.names or has_intercept or special_terms):
            raise InputError("There are no columns and no intercept. Give at least one of them.")
        scaling = scaling_of(moments, has_intercept, design.encoder.indicators)
        spread = likelihood.predictor_spread(scaling.y_spread)
        return cls(
            design,
            prior,
            likelihood,
            moments.n,
            likelihood.placed_hypers(design, sigma, prior.ignores_sigma),
            Intercept(intercept, scaling.centre),
            coefficients_of(design, prior, scaling, has_intercept, standardize, spread),
            standardize,
            scaling,
            special_terms,
            likelihood.typical_values(moments).get("sigma", 1.0),
        )

    @cached_property
    def definition(self) -> Program:
        """The model without its rows. The intercept follows the coefficients, which it uses."""
        terms = (self.coefficients, self.intercept, *self.special_terms)
        return Program(terms, self.likelihood, self.family_hypers)

    def program_arguments(self) -> tuple[Program, Rows]:
        """What `linear_program` takes. Under normal noise, a few rows stand for any number."""
        if self.prior.principal_components:
            raise UnsupportedError(
                "components= confines the coefficients to a subspace, and the NumPyro program "
                "cannot express that. Use method='conjugate', which is exact."
            )
        return self._for_jax(
            equivalent_rows(self.design.moments) if self.is_summarized else self.design.rows
        )

    def program(self) -> Callable[[], None]:
        program, rows = self.program_arguments()
        if self.design.has_rows:  # the user would rather see the data than their summary
            program, rows = self._for_jax(self.design.rows)
        return partial(linear_program, program, rows)

    def _for_jax(self, rows: Rows) -> tuple[Program, Rows]:
        terms = tuple(term.for_jax() for term in self.definition.terms)
        return replace(self.definition, terms=terms), replace(
            rows, X=np.asarray(rows.X), index=None
        )

    def list_parameters(self) -> list[Parameter]:
        terms = (self.intercept, self.coefficients, *self.special_terms)
        found = [parameter for term in terms for parameter in term.parameters(self.design)]
        own = [Parameter(name, "positive", prior) for name, prior in self.family_hypers.items()]
        # The family's scale comes before the hyperparameters that multiply it, and its shape after.
        effects = [parameter for parameter in found if not parameter.shapes_a_prior]
        scales = [parameter for parameter in found if parameter.shapes_a_prior]
        return [*effects, *own[:1], *scales, *own[1:]]

    def with_hypers(self, **changes: Hyper) -> Self:
        """The model with other priors or values for those of these that it has, such as tau."""

        def changed(hypers: dict[str, Hyper]) -> dict[str, Hyper]:
            return {name: changes.get(name, hyper) for name, hyper in hypers.items()}

        term = replace(self.coefficients, hypers=changed(self.coefficients.hypers))
        return replace(self, family_hypers=changed(self.family_hypers), coefficients=term)

    @property
    def is_line_plus_noise(self) -> bool:
        """Whether `y = intercept + X @ coef + noise`, which many shortcuts rest on."""
        return isinstance(self.likelihood, Noise) and not self.special_terms

    def typical_values(self) -> Values:
        """For the sites whose priors may be improper, values that suit the data."""
        moments = self.design.moments
        level = {CENTRED: self.likelihood.link(moments.mean[-1])}
        return level | self.likelihood.typical_values(moments)

    def log_priors(self, values: Values) -> Values:
        found = {
            name: prior.log_prob(values[name])
            for name, prior in self.family_hypers.items()
            if not is_fixed(prior) and prior.is_proper
        }
        for term in self.definition.terms:
            found |= term.log_priors(values)
        return found

    def top_log_priors(self, values: Values) -> Values:
        found = self.log_priors(values)
        for term in self.definition.terms:
            own = term.parameters(self.design)
            if any(each.shapes_a_prior and not each.is_fixed for each in own):
                lower = {each.name for each in own if each.prior is None}
                found = {name: logs for name, logs in found.items() if name not in lower}
        return found

    def draw_prior(self, count: int, rng: np.random.Generator) -> Values:
        values = self.definition.draw_prior(count, rng, self.typical_values())
        for name, parameter in self.parameters.items():
            if np.ndim(values[name]) == len(parameter.shape):  # it has no site, so it is constant
                values[name] = np.full((count, *parameter.shape), values[name])
        return values

    def simulate(
        self, values: Values, rows: Rows, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        response = self.definition.response(values, replace(rows, X=np.asarray(rows.X)))
        mean = response.mean()
        return mean, response.draw(rng, mean.shape)

    @property
    def is_summarized(self) -> bool:
        """Whether a few rows with the same moments have the likelihood of all the rows."""
        return self.likelihood.is_normal and not self.special_terms

    @property
    def basis_names(self) -> tuple[str, ...]:
        """The names of the prior's columns."""
        return (self.coefficients.basis or self.design.encoder).names

    @property
    def basis_scale(self) -> np.ndarray:
        return (self.coefficients.basis or self.scaling).scale

    def basis_terms(self) -> dict[str, list[int]]:
        """The positions of each formula term's columns among the prior's."""
        if self.coefficients.basis is None:
            return self.design.encoder.terms()
        found: dict[str, list[int]] = {}
        for j, term in enumerate(self.coefficients.basis.terms):
            found.setdefault(term, []).append(j)
        return found

    @property
    def wide_names(self) -> list[str]:
        """The terms that have a wide prior, or their columns where only some do."""
        wide, found = set(self.coefficients.wide.tolist()), []
        for term, columns in self.basis_terms().items() if wide else ():
            some = [self.basis_names[j] for j in columns if j in wide]
            found += [term] if len(some) == len(columns) > 1 else some
        return found

    @property
    def has_no_mean(self) -> set[str]:
        term = self.coefficients
        is_wide = term.size - len(term.constant) >= self.n - 1
        learns_both = {"sigma", "tau"} <= self.hypers.keys() - self.fixed
        return (
            {"tau"}
            if is_wide and learns_both and not isinstance(term.density, GlobalLocal)
            else set()
        )

    def describe(self) -> list[str]:
        term, rest = self.coefficients, self.prior.rest
        named = self.prior.by_name(self.design.encoder)
        lines = [f"{each.name} ~ {each.prior}" for each in named]
        if not named or sum(len(each.columns) for each in named) < len(self.design.encoder.names):
            standardized = self.standardize and term.density.form != "scale"
            subject = "the other coefficients" if named else "coef"
            lines.append(f"{subject} ~ {rest}" + " on standardized columns" * standardized)
        if wide := self.wide_names:
            lines.append(f"too large for that prior, so given a wide one: {listing(wide)}")
        if not self.likelihood.is_normal:
            subject = (
                "noise" if isinstance(self.likelihood, Noise) else self.design.encoder.response
            )
            lines.append(f"{subject} ~ {type(self.likelihood).__name__}")
        for name, parameter in self.parameters.items():
            if parameter.prior is not None and (name != "intercept" or self.intercept.is_present):
                lines.append(statement(name, parameter.prior))
        if constant := [self.basis_names[j] for j in term.constant]:
            lines.append(f"constant, so given the coefficient 0: {', '.join(constant)}")
        return lines

    def notes(self) -> list[str]:
        if not self.has_no_mean:
            return []
        return [
            "With as many columns as rows, sigma depends on the prior, and tau has no mean: a "
            "posterior shows its median. If few columns matter, try prior='horseshoe'."
        ]
