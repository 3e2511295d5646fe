"""What every family of responses offers."""

from typing import ClassVar

import numpy as np

from bayeslin.data.compression import Moments
from bayeslin.data.design import Design
from bayeslin.errors import InputError
from bayeslin.model.distributions.base import Predictive
from bayeslin.model.hyperparameters import Hyper
from bayeslin.model.keywords import Keywords
from bayeslin.model.namespace import Array, Values


class Family(Keywords):
    """The distribution of y, given the linear predictor `eta` and the family's own parameters.

    A subclass writes `distribution`, with `hypers` if it has parameters, and `link` if eta is
    not the mean. NUTS can then fit it under any linear prior.
    """

    is_normal: ClassVar[bool] = False  # if so, the rows enter only through their moments

    def distribution(self, eta: Array, weights: Array, values: Values) -> Predictive:
        """Of each row's y, in NumPy or JAX. The weights and the values broadcast against eta."""
        raise NotImplementedError

    def hypers(self) -> dict[str, Hyper]:
        """The positive parameters that its keywords set, each a fixed number or a prior."""
        return {}

    def link(self, mean: float) -> float:
        """About the eta at which y has this mean. Samplers start there."""
        return mean

    def placed_hypers(
        self, design: Design, sigma: Hyper | None, prior_ignores_sigma: bool
    ) -> dict[str, Hyper]:
        """All of its parameters on these data, given the `sigma` argument of `fit`."""
        if sigma is not None:
            raise InputError(f"The likelihood {self} has no sigma. Leave sigma= out.")
        if np.any(design.rows.weights != 1):
            raise InputError(
                f"weights= are precisions of the noise, and the likelihood {self} has none. "
                "For rows that were seen several times, give counts=."
            )
        return self.hypers()

    def typical_values(self, moments: Moments) -> Values:
        """Values that suit the data, for those of its parameters that may have improper priors."""
        return {}

    def predictor_spread(self, y_spread: float) -> float:
        """About how far eta varies, which sets the units of the default priors."""
        return 1.0


def noise_scale(values: Values) -> Array:
    """The unit in which a prior measures effects: sigma, or 1 if the family has none."""
    return values.get("sigma", 1.0)
