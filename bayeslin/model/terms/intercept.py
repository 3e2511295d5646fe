"""The intercept: the linear predictor where every column is 0."""

from dataclasses import dataclass

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.rows import Rows
from bayeslin.model.distributions.standard import Flat
from bayeslin.model.hyperparameters import Hyper, is_fixed
from bayeslin.model.namespace import Array, Values, per_element
from bayeslin.model.parameters import Parameter
from bayeslin.model.priors.density import Sample
from bayeslin.model.terms.base import Term

CENTRED = "centred_intercept"


@dataclass(frozen=True, eq=False)
class Intercept(Term):
    """Its prior is flat, or a distribution, or the number 0 in a model that has no intercept."""

    prior: Hyper
    centre: np.ndarray  # the columns' means

    @property
    def is_present(self) -> bool:
        return not is_fixed(self.prior)

    @property
    def is_flat(self) -> bool:
        return isinstance(self.prior, Flat)

    @property
    def has_prior(self) -> bool:
        """Whether it has a proper prior."""
        return self.is_present and not self.is_flat

    def as_normal(self) -> tuple[float, float] | None:
        """The mean and sd of its prior, if that is normal."""
        return None if is_fixed(self.prior) else self.prior.as_normal()

    def parameters(self, design: Design) -> list[Parameter]:
        return [Parameter("intercept", prior=self.prior)]

    def sample(self, sample: Sample, values: Values) -> Values:
        if not self.is_flat:
            return {"intercept": sample("intercept", self.prior)}
        # A flat prior is the same from any origin. At the columns' centre, the data leave the
        # intercept independent of the coefficients, which helps any sampler.
        return {"intercept": sample(CENTRED, self.prior) - values["coef"] @ self.centre}

    def predictor(self, values: Values, rows: Rows) -> Array:
        return per_element(values["intercept"])
