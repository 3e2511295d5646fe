"""The centre and spread of the columns, by which priors follow the data's units."""

from dataclasses import dataclass

import numpy as np

from bayeslin.data.compression import Moments

EPS = float(np.finfo(float).eps)
INDICATOR_SCALE = 0.5  # the same for every level, so that rare levels are shrunk
AGREEING_DIGITS = 1e-9
SMALLEST_DIFFERENCE = 1e-6


@dataclass(frozen=True, eq=False)
class Scaling:
    """Per column: `centre`, `spread` about it, and the `scale` that standardizing divides by.

    Without an intercept the centre is zero, so the spread is the root mean square.
    """

    centre: np.ndarray
    spread: np.ndarray
    sd: np.ndarray  # about the mean, with or without an intercept
    scale: np.ndarray
    varies: np.ndarray  # False for a column that can explain nothing
    y_spread: float
    tolerance: float  # a relative singular value below this is rounding error
    y_rounding: float  # a residual sd below this is rounding error


def is_constant(spread: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Whether numbers of this size differ only by rounding.

    The difference of two larger numbers has lost some digits. So values that agree to nine digits
    are one value, unless they differ as much as ids or timestamps do.
    """
    agree = spread <= np.minimum(AGREEING_DIGITS * size, SMALLEST_DIFFERENCE)
    return agree | (spread <= 4 * EPS * size)


def tolerance_of(offset: np.ndarray) -> np.ndarray:
    """The relative singular value that rounding can make, in numbers this many sds from zero."""
    return np.minimum(100 * EPS * np.maximum(offset, 1), 1e-3)


def weighted_median(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The median along the first axis, with each row repeated by its count."""
    if np.all(counts == counts[0]):
        return np.median(values, axis=0)
    # An even number of rows has two middle values. Negating the rows finds the upper one.
    lower, negated_upper = (
        np.quantile(signed, 0.5, axis=0, weights=counts, method="inverted_cdf")
        for signed in (values, -values)
    )
    return (lower - negated_upper) / 2


def scaling_of(moments: Moments, intercept: bool, indicators: tuple[int, ...] = ()) -> Scaling:
    sd = moments.sd
    rms = np.hypot(sd, moments.mean)
    spread = sd if intercept else rms
    varies = ~is_constant(spread, rms)[:-1]
    scale = np.where(varies, spread[:-1], 1.0)
    # A column that lies many sds from zero has fewer digits left for its variation.
    offset = np.max(rms[:-1] / scale, where=varies, initial=1.0)
    scale[list(indicators)] = INDICATOR_SCALE
    return Scaling(
        centre=moments.mean[:-1] * intercept,
        spread=spread[:-1],
        sd=sd[:-1],
        scale=scale,
        varies=varies,
        y_spread=float(spread[-1]),
        tolerance=float(tolerance_of(offset)),
        y_rounding=float(EPS * (4 * rms[-1] + 100 * spread[-1])),
    )
