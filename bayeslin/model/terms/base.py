"""What every term offers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.rows import Rows
from bayeslin.model.distributions.base import Shape
from bayeslin.model.hyperparameters import Hyper, is_fixed
from bayeslin.model.namespace import Array, Values
from bayeslin.model.parameters import Parameter
from bayeslin.model.priors.density import Sample


@dataclass(frozen=True, eq=False)
class Term:
    """One part of the linear predictor, with its parameters and their priors.

    `sample` and `predictor` run in JAX on one value of each parameter, and in NumPy on arrays
    whose leading axes are draws. Compiled code takes the fields as its arguments.
    """

    def parameters(self, design: Design) -> list[Parameter]:
        raise NotImplementedError

    def sample(self, sample: Sample, values: Values) -> Values:
        """Its parameters, from its sites in the program. `values` has the earlier parameters."""
        raise NotImplementedError

    def predictor(self, values: Values, rows: Rows) -> Array:
        """Its part of the predictor, which broadcasts to (..., rows)."""
        raise NotImplementedError

    def log_priors(self, values: Values) -> Values:
        """The log density of each proper prior whose site is one of the parameters."""
        found = {}

        def score(name: str, prior: Hyper, shape: Shape = ()) -> Array:
            if name in values and not is_fixed(prior) and prior.is_proper:
                logs = prior.log_prob(values[name])
                found[name] = logs.sum(axis=-1) if shape else logs
            return values.get(name, prior if is_fixed(prior) else np.zeros(shape))

        self.sample(score, values)
        return found

    def for_jax(self) -> Self:
        """The term without whatever JAX cannot take, or should not be compiled again for."""
        return self


@dataclass(frozen=True, eq=False)
class SpecialTerm(Term):
    """A term that a formula asks for by a call, `name(x, option=value)`, with a row in `TERMS`.

    It makes no column of X. Its input is `rows.inputs[label]`.
    """

    label: str  # the call, as the formula has it

    @classmethod
    def of(cls, label: str, design: Design, **options: object) -> Self:
        """The term for these training data. By default the options are its other fields."""
        return cls(label, **options)
