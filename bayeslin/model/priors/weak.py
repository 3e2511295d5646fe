"""A fixed, wide normal prior that follows the data's units."""

import numpy as np

from bayeslin.model.priors.base import Context, LinearPrior, Placement
from bayeslin.model.priors.density import Density
from bayeslin.model.priors.elastic_net import penalty_density

WIDTH = 2.5


class Weak(LinearPrior):
    """`coef ~ Normal(0, 2.5 sd(y) / sd(x))`, or `Normal(0, 2.5 / sd(x))` on the scale of a link.

    Use it to estimate an effect while adjusting for other columns. It shrinks almost nothing,
    but unlike a flat prior it has a posterior when columns repeat each other.
    """

    def density(self, form: str, strength: float) -> Density:
        return penalty_density(form, strength, 0.0)

    def place(self, context: Context) -> Placement:
        unit = context.spread[context.columns] / (WIDTH * context.predictor_spread)
        return Placement(self.density("scale", 1.0), unit, np.zeros(len(unit)), {})

    @property
    def is_weak(self) -> bool:
        return True

    @property
    def ignores_sigma(self) -> bool:
        return True

    def in_words(self) -> str:
        return "A weak prior rules out only absurdly large effects, and shrinks almost nothing."

    def __str__(self) -> str:
        return f"weak: Normal(0, {WIDTH}) in sds of the response for one sd of the column"
