"""Which parameters a plot shows, and the density of their draws."""

from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from bayeslin.checks.inputs import require, require_linear
from bayeslin.errors import InputError, unknown
from bayeslin.plot import style
from bayeslin.results.fit import Fit

BINS = 400
MAX_PANELS = 24


class Parameter(NamedTuple):
    """One number of the model: the element `position` of the parameter `name`."""

    label: str
    name: str
    position: int

    @property
    def is_positive(self) -> bool:
        return self.name not in ("intercept", "coef")

    def draws(self, fit: Fit) -> np.ndarray:
        """Its draws, (chain, draw)."""
        return np.atleast_3d(fit.posterior.chains.values[self.name])[..., self.position]


def parameters_of(fit: Fit, names: Any = None) -> list[Parameter]:
    """Those with these labels in the fit's summary, or all that it learned."""
    known = [
        Parameter(label, name, position)
        for name in learned(require(fit).posterior)
        for position, label in enumerate(fit.model.labels(name))
    ]
    if names is None:
        return known
    by_label, names = {parameter.label: parameter for parameter in known}, style.listed(names)
    if len(names) > MAX_PANELS:
        raise InputError(f"A figure holds {MAX_PANELS} parameters, not {len(names)}. Name fewer.")
    for name in names:
        if name not in by_label:
            raise InputError(unknown("parameter", name, by_label))
    return [by_label[name] for name in names]


def require_coefficients(fit: Fit) -> Fit:
    if not require_linear(fit).names:
        raise InputError("This fit has no columns, so there is nothing to plot. Use summary.")
    return fit


def largest(fit: Fit, columns: np.ndarray) -> np.ndarray:
    """These columns, in falling order of their effect per sd."""
    return columns[np.argsort(-np.abs(fit.coef * fit.model.scaling.spread)[columns], kind="stable")]


def bandwidth(values: np.ndarray) -> float:
    """Silverman's rule, which heavy tails do not widen."""
    quartiles = np.ptp(np.quantile(values, [0.25, 0.75])) / 1.349
    spread = min(quartiles or np.inf, values.std()) or 1e-3 * abs(values.mean()) or 1e-3
    return float(max(0.9 * spread * values.size**-0.2, 1e-11 * abs(values.mean())))


def density(values: np.ndarray, low: float, high: float, width: float) -> tuple[Any, Any]:
    """A kernel density estimate between two ends, as x and the density there."""
    step = (high - low) / BINS
    margin = int(np.ceil(4 * width / step))  # values just outside still count at the ends
    edges = low + step * np.arange(-margin, BINS + margin + 1)
    counts = np.histogram(values, edges)[0] / (values.size * step)
    inside = slice(margin, margin + BINS)
    return edges[inside] + step / 2, gaussian_filter1d(counts, width / step)[inside]


def bulk(draws: np.ndarray) -> tuple[float, float, float]:
    """Two ends that hold nearly all of the draws' density, and its bandwidth."""
    width, (low, high) = bandwidth(draws), np.quantile(draws, [0.001, 0.999])
    return low - 2 * width, high + 2 * width, width
