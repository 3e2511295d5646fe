"""A NumPyro distribution for a density that NumPyro does not have, such as the elastic net's."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from numpyro.distributions import Distribution, constraints

from bayeslin.model.namespace import Array


class Wrapped(Distribution):
    """A log density between two bounds. NumPyro can condition on it, but cannot draw from it."""

    support = constraints.real
    pytree_aux_fields = ("support", "density")

    def __init__(
        self, density: Callable[[Array], Array], lower: Array = -np.inf, upper: Array = np.inf
    ) -> None:
        self.density = density
        if not _is_infinite(lower):
            is_open = _is_infinite(upper)
            self.support = (
                constraints.greater_than(lower) if is_open else constraints.interval(lower, upper)
            )
        super().__init__()

    def log_prob(self, value: Array) -> Array:
        return self.density(jnp.asarray(value))


def _is_infinite(bound: Array) -> bool:
    """An infinite bound is always a plain float, whereas JAX may be tracing a finite one."""
    return isinstance(bound, float) and bool(np.isinf(bound))
