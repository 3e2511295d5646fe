"""Huber's noise."""

from dataclasses import dataclass
from types import ModuleType
from typing import ClassVar

import numpy as np

from bayeslin.errors import positive
from bayeslin.model.families.noise import Noise
from bayeslin.model.hyperparameters import Hyper
from bayeslin.model.namespace import Array, namespace, special


@dataclass(frozen=True, eq=False)
class Huber(Noise):
    """The density that is normal within `delta` of zero, and exponential beyond.

    Its maximum is Huber's M-estimate: a far row pulls no harder than one at `delta`. Gross
    outliers would inflate a learned sigma, so by default sigma is the residuals' median absolute
    deviation, scaled to match a normal's sd, and is then held fixed. Outliers that lie far out
    among the columns still pull it, and for those `StudentT` is the safer choice.

    Parameters
    ----------
    delta
        Where the tails begin, in sigmas. The default loses 5% efficiency on normal noise.

    Examples
    --------
    >>> Huber()
    Huber(delta=1.345)
    """

    in_words: ClassVar[str] = "Huber noise, which limits the pull of an outlier"
    holds_sigma: ClassVar[bool] = True
    is_log_concave: ClassVar[bool] = True

    delta: float = 1.345

    def __post_init__(self) -> None:
        self.keep(delta=positive("delta", self.delta))

    def hypers(self) -> dict[str, Hyper]:
        return {"delta": self.delta}

    @staticmethod
    def log_density(z: Array, **values: Array) -> Array:
        delta = values["delta"]
        xp = namespace(z, delta)
        inside = xp.clip(z, -delta, delta)
        return -inside * (z - inside / 2) - xp.log(sum(_huber_areas(xp, delta)))

    @staticmethod
    def row_weights(z: np.ndarray, **values: Array) -> np.ndarray:
        return values["delta"] / np.maximum(np.abs(z), values["delta"])

    def cdf(self, z: np.ndarray, **values: Array) -> np.ndarray:
        delta, (middle, tails) = self.delta, _huber_areas(np, self.delta)
        outer = tails / 2 * np.exp(-delta * np.maximum(np.abs(z) - delta, 0))
        inner = (middle - _huber_areas(np, np.minimum(np.abs(z) + 1e-300, delta))[0]) / 2
        beyond = (outer + inner) / (middle + tails)
        return np.where(z < 0, beyond, 1 - beyond)

    def quantile(self, q: Array, **values: Array) -> np.ndarray:
        delta, (middle, tails) = self.delta, _huber_areas(np, self.delta)
        beyond = 2 * np.maximum(np.minimum(q, 1 - q), 1e-300) * (middle + tails)
        within = middle - np.maximum(beyond - tails, 0)
        inner = np.sqrt(2) * special(np).erfinv(within / np.sqrt(2 * np.pi))
        with np.errstate(divide="ignore"):
            outer = np.maximum(np.log(tails / beyond), 0) / delta
        return np.sign(q - 0.5) * (inner + outer)

    def variance(self, **values: Array) -> Array:
        middle, tails = _huber_areas(np, self.delta)
        return (middle + 2 * tails * (1 + self.delta**-2)) / (middle + tails)


def _huber_areas(xp: ModuleType, delta: Array) -> tuple[Array, Array]:
    """The area under the unnormalized density within delta of zero, and beyond."""
    middle = np.sqrt(2 * np.pi) * special(xp).erf(delta / np.sqrt(2))
    return middle, 2 * xp.exp(-(delta**2) / 2) / delta
