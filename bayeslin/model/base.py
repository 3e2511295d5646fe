"""What every model offers: the linear one, and the Gaussian process."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeslin.data.design import Design
from bayeslin.data.rows import Rows
from bayeslin.model.families.base import Family
from bayeslin.model.hyperparameters import Hyper
from bayeslin.model.namespace import Values
from bayeslin.model.parameters import Parameter
from bayeslin.model.priors.base import Prior


@dataclass(frozen=True, eq=False)
class Model:
    """A prior and a likelihood placed on a design, with every default filled in."""

    design: Design
    prior: Prior  # as the user stated it
    likelihood: Family
    n: float  # the sum of the counts

    def list_parameters(self) -> list[Parameter]:
        """Every parameter, the fixed ones included, in the order of a summary."""
        raise NotImplementedError

    def log_priors(self, values: Values) -> Values:
        """The log density of each proper prior at these draws, in the user's units."""
        raise NotImplementedError

    def top_log_priors(self, values: Values) -> Values:
        """The same, without the priors whose own scale is learned or that are integrated out."""
        found = self.log_priors(values).items()
        return {name: logs for name, logs in found if name not in self.integrated_out}

    def draw_prior(self, count: int, rng: np.random.Generator) -> Values:
        """Draws of each parameter, (count, ...). An improper prior is held at a typical value."""
        raise NotImplementedError

    def simulate(
        self, values: Values, rows: Rows, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean of y and a draw of y, each (draws, rows), at these draws from the prior."""
        raise NotImplementedError

    def program(self) -> Callable[[], None]:
        """The model as a NumPyro program."""
        raise NotImplementedError

    def describe(self) -> list[str]:
        """The priors really used, a line each."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        """What a reader of the summary should know."""
        return []

    @property
    def work_per_draw(self) -> float:
        """About the multiplications of any matrix that each draw must factor."""
        return 0.0

    @property
    def integrated_out(self) -> set[str]:
        """The parameters that its likelihood does not depend on, since it averages over them."""
        return set()

    @property
    def can_bend(self) -> bool:
        """Whether its regression function may be any curve in the columns."""
        return False

    @property
    def learns_level(self) -> bool:
        """Whether it can follow a constant that is added to y."""
        return "intercept" not in self.fixed

    @property
    def has_no_mean(self) -> set[str]:
        """The parameters whose posterior has no mean, so that the median stands in."""
        return set()

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {parameter.name: parameter for parameter in self.list_parameters()}

    @cached_property
    def hypers(self) -> dict[str, Hyper]:
        """Each positive parameter: a number if it is fixed, and otherwise its prior."""
        return {
            name: parameter.prior
            for name, parameter in self.parameters.items()
            if parameter.support == "positive" and parameter.prior is not None
        }

    @property
    def fixed(self) -> set[str]:
        return {name for name, parameter in self.parameters.items() if parameter.is_fixed}

    @property
    def learned(self) -> list[str]:
        """The parameters that a summary shows."""
        return [n for n, each in self.parameters.items() if each.is_reported and not each.is_fixed]

    def labels(self, name: str) -> list[str]:
        """What each element of a parameter is called in a table."""
        parameter = self.parameters[name]
        if not parameter.dimension:
            return [name]
        # A coefficient goes by its column's name, unless another parameter has that name.
        taken = self.parameters.keys() - {"coef"}
        return [
            each if name == "coef" and each not in taken else f"{name}[{each}]"
            for each in parameter.coordinates
        ]
