"""The density of some draws, as a smooth curve."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from bayeslin.model.distributions.base import REAL, Bounds

BINS = 400


def bandwidth(values: np.ndarray) -> float:
    """Silverman's rule, which heavy tails do not widen."""
    quartiles = np.ptp(np.quantile(values, [0.25, 0.75])) / 1.349
    spread = min(quartiles or np.inf, values.std()) or 1e-3 * abs(values.mean()) or 1e-3
    return float(max(0.9 * spread * values.size**-0.2, 1e-11 * abs(values.mean())))


def bulk(draws: np.ndarray, bounds: Bounds = REAL) -> tuple[float, float, float]:
    """Two ends that hold nearly all of the draws' density, and its bandwidth."""
    width, (low, high) = bandwidth(draws), np.quantile(draws, [0.001, 0.999])
    return max(low - 2 * width, bounds[0]), min(high + 2 * width, bounds[1]), width


def density(
    values: np.ndarray, low: float, high: float, width: float, bounds: Bounds = REAL
) -> tuple[np.ndarray, np.ndarray]:
    """A kernel density estimate between two ends, as x and the density there.

    It smooths a histogram, which takes a hundredth of the time of SciPy's `gaussian_kde`.
    """
    step = (high - low) / BINS
    margin = int(np.ceil(4 * width / step))  # values just outside still count at the ends
    edges = low + step * np.arange(-margin, BINS + margin + 1)
    # Reflection gives back the mass that smoothing would carry past a bound.
    reflected = [2 * bound - values for bound in bounds if np.isfinite(bound)]
    counts = np.histogram([values, *reflected], edges)[0] / (values.size * step)
    inside = slice(margin, margin + BINS)
    return edges[inside] + step / 2, gaussian_filter1d(counts, width / step)[inside]
