"""The check that a compiled program computes the density that the model states."""

import numpy as np
from numpy.typing import ArrayLike

# A wrong program is out by whole units. Rounding error is greatest for a sparse Gaussian process
# on rows with no noise, where it reaches about 1e-5 of the log density.
ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE = 0.05, 1e-4


def require_same_density(compiled: ArrayLike, reference: ArrayLike) -> None:
    """Raise unless the log densities of a compiled program are those that NumPy gives.

    Both are at the same positions, and include the same constants.
    """
    compiled, reference = np.broadcast_arrays(compiled, reference)
    differs = ~np.isclose(compiled, reference, RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE)
    if differs.any():
        raise RuntimeError(
            f"The compiled sampler gives a log density of {compiled[differs][0]:.8g} where NumPy "
            f"gives {reference[differs][0]:.8g}, so its draws cannot be trusted. If a prior or "
            "kernel is your own, make it return the same values in NumPy and JAX. Otherwise this "
            "is a fault in bayeslin: please report it, and fit again with the environment "
            "variable BAYESLIN_CACHE empty, which compiles afresh."
        )
