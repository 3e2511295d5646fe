"""Leave a row out of ridge regression in closed form, with the coefficients integrated out."""

import numpy as np

from bayeslin.data.rows import Rows

PINNED = 1e-9  # a leverage this close to 1 means that the row is fitted whatever its y

Densities = tuple[np.ndarray, np.ndarray]  # logs, out of sample and in it, each (draws, rows)


def ridge_densities(
    rows: Rows, mean: np.ndarray, variance: np.ndarray, sigma: np.ndarray
) -> Densities:
    """From the fitted values and their variance over sigma^2, each (draws, rows).

    A row that the others cannot predict at all gets NaN out of sample.
    """
    noise = sigma[:, None] ** 2 / rows.weights
    square, leverage = (rows.y - mean) ** 2 / noise, variance * rows.weights
    left = 1 - np.minimum(rows.counts, 1) * leverage
    left[:, left.max(axis=0) < PINNED] = np.nan
    left = np.maximum(left, 1e-14)

    def density(square: np.ndarray, spread: np.ndarray) -> np.ndarray:
        return -0.5 * (square / spread + np.log(2 * np.pi * noise * spread))

    return density(square / left**2, 1 + leverage / left), density(square, 1 + leverage)
