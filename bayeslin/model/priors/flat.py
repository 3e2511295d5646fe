"""The flat prior."""

from dataclasses import dataclass

import numpy as np

from bayeslin.data.encoding import Encoder
from bayeslin.errors import whole
from bayeslin.model.priors.base import Context, LinearPrior, Placement
from bayeslin.model.priors.density import Density
from bayeslin.model.priors.elastic_net import penalty_density


@dataclass(frozen=True, eq=False, repr=False)
class Flat(LinearPrior):
    """No preference among the coefficients: the posterior is centred on least squares.

    Parameters
    ----------
    components
        Keep only this many principal directions of the columns (principal components
        regression).
    """

    components: int | None = None

    def __post_init__(self) -> None:
        if self.components is not None:
            self.keep(components=whole("components", self.components))

    def density(self, form: str, strength: float) -> Density:
        """It acts on no column, and a normal one allows every closed form."""
        return penalty_density(form, strength, 0.0)

    def place(self, context: Context) -> Placement:
        return Placement(self.density("scale", 1.0), np.empty(0), np.empty(0), {})

    def flat_columns(self, encoder: Encoder) -> np.ndarray:
        return np.arange(len(encoder.names))

    @property
    def is_flat(self) -> bool:
        return True

    @property
    def principal_components(self) -> int | None:
        return self.components

    def in_words(self) -> str:
        if self.components:
            return f"Only the first {self.components} principal directions of the columns are used."
        return "The prior is flat: it prefers no coefficient to any other."

    def __str__(self) -> str:
        return repr(self) if self.components else "flat"
