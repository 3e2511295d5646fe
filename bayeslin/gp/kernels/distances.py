"""Squared Euclidean distances that keep their digits, in NumPy or JAX."""

import numpy as np

from bayeslin.model.namespace import Array, namespace

# Rows this close differ by rounding error, which a kernel with a kink at 0 would turn into a slope.
TOUCHING = 1e-18


def squared_distances(A: Array, B: Array) -> Array:
    """Between each row of A and each row of B."""
    xp = namespace(A, B)
    if xp is np:
        from scipy.spatial.distance import cdist

        return cdist(A, B, "sqeuclidean")
    from jax.lax import stop_gradient

    exact = steering = ((A.T[:, :, None] - B.T[:, None, :]) ** 2).sum(axis=0)
    if A.shape[1] > 2:
        # The square multiplied out loses digits, but its gradient is one matrix product.
        steering = (A**2).sum(axis=1)[:, None] + (B**2).sum(axis=1) - 2 * A @ B.T
    return stop_gradient(exact) + xp.where(exact > TOUCHING, steering - stop_gradient(steering), 0)
