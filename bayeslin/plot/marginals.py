"""The prior of one number of a model, averaged over the parameters that it depends on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from scipy.special import logsumexp

from bayeslin.data.rows import blocks
from bayeslin.model.distributions.base import Bounds, Distribution
from bayeslin.model.distributions.quadrature import integrate
from bayeslin.model.distributions.standard import Flat, Normal
from bayeslin.model.families.base import noise_scale
from bayeslin.model.hyperparameters import is_fixed
from bayeslin.model.namespace import Values
from bayeslin.model.terms.coefficients import Coefficients, on_basis
from bayeslin.plot.parameters import Element, model_with_columns
from bayeslin.plot.smoothing import bandwidth
from bayeslin.results.fit import Fit

PRIOR_DRAWS = 1000


@dataclass(frozen=True, eq=False)
class OneOf(Distribution):
    """The element at `position` of a distribution that may have parameters for each element."""

    each: Distribution
    position: int

    @property
    def bounds(self) -> Bounds:
        return self.each.bounds

    def log_prob(self, x: np.ndarray) -> np.ndarray:
        lower, upper = self.bounds
        inside, logs = (lower < x) & (x < upper), np.full(x.shape, -np.inf)
        every = self.each.log_prob(x[inside][:, None])
        logs[inside] = every[:, self.position if every.shape[1] > 1 else 0]
        if not self.each.is_normalized:
            logs -= integrate(self.each.log_prob, x[inside].mean(), lower, upper).log_integral
        return logs


@dataclass(frozen=True, eq=False)
class CoefficientPrior(Distribution):
    """The prior of a column's coefficient, averaged over draws or held at estimates, in `values`.

    The coefficient gets to x by moving the prior's column `through`, while the others stay.
    """

    term: Coefficients
    column: int
    through: int
    values: Values

    def log_prob(self, x: np.ndarray) -> np.ndarray:
        coef = self.values["coef"]
        loading = loadings_of(self.term, self.column)[self.through]
        moved = (x[:, None] - coef[..., self.column]) / loading
        logs = self._log_prob_at_draws(on_basis(self.values)[..., self.through] + moved)
        return logsumexp(logs, axis=1) - np.log(abs(loading) * logs.shape[1])

    def _log_prob_at_draws(self, coef: np.ndarray) -> np.ndarray:
        """Of the coefficient of the column `through`, as (points, draws)."""
        term, through = self.term, self.through
        if through in term.shrunk:
            at = list(term.shrunk).index(through)
            w = (coef - term.loc[at]) * term.unit[at]
            return term.density.log_prob_at_draws(w, self.values) + np.log(term.unit[at])
        if through in term.wide:
            width = term.widths[term.wide == through]
            return Normal(0.0, noise_scale(self.values) * width).log_prob(coef)
        prior = named_prior(term, through) or Flat()
        parts = blocks(len(coef), coef.shape[1] * term.size)
        return np.concatenate([prior.log_prob(coef[part]) for part in parts])


@dataclass(frozen=True, eq=False)
class FromDraws(Distribution):
    """A prior that is known only by its draws. Positive draws are smoothed as logarithms."""

    draws: np.ndarray
    is_positive: bool

    def log_prob(self, x: np.ndarray) -> np.ndarray:
        draws, x = (np.log(self.draws), np.log(x)) if self.is_positive else (self.draws, x)
        estimate = scipy.stats.gaussian_kde(draws, bandwidth(draws) / draws.std())
        return estimate.logpdf(x) - x * self.is_positive


@dataclass(eq=False)
class Marginals:
    """The priors of a fit's elements. Draws are made only if some prior depends on others."""

    fit: Fit
    has_drawn: bool = False

    @cached_property
    def draws(self) -> Values:
        self.has_drawn = True
        return self.fit.model.draw_prior(PRIOR_DRAWS, np.random.default_rng(0))

    def of(self, element: Element) -> Distribution:
        if element.is_coefficient:
            return self._of_coefficient(element.position)
        prior = element.parameter.prior
        if prior is not None and not is_fixed(prior):
            return OneOf(prior, element.position) if prior.is_proper else prior
        draws = self.draws[element.parameter.name].reshape(PRIOR_DRAWS, -1)[:, element.position]
        return FromDraws(draws, element.is_positive) if np.ptp(draws) else Flat()

    def _of_coefficient(self, column: int) -> Distribution:
        term = model_with_columns(self.fit).coefficients
        if named := named_prior(term, column):
            return named
        loadings = loadings_of(term, column)
        if loadings[term.flat].any() or not np.delete(loadings, term.constant).any():
            return Flat()
        # The widest part of the coefficient smooths the draws of the other parts best.
        parts = np.median(np.abs(on_basis(self.draws)), axis=0) * np.abs(loadings)
        return CoefficientPrior(term, column, int(parts.argmax()), self.draws)


def named_prior(term: Coefficients, column: int) -> Distribution | None:
    """The prior of this column, if it has one of its own."""
    for each in term.named:
        if column in each.columns:
            return OneOf(each.prior, list(each.columns).index(column))
    return None


def loadings_of(term: Coefficients, column: int) -> np.ndarray:
    """How this column's coefficient follows that of each of the prior's columns."""
    count = term.size if term.basis is None else term.basis.matrix.shape[0]
    return term.to_basis((np.arange(count) == column).astype(float))


def centres_of(term: Coefficients) -> np.ndarray:
    """The middle of the prior of each of the prior's columns."""
    centres = np.zeros(term.size)
    centres[term.shrunk] = term.loc
    for each in term.named:
        centres[each.columns] = each.loc
    return centres
