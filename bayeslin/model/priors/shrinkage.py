"""The one density behind the normal, Laplace and elastic net priors."""

from typing import Any, NamedTuple

import numpy as np

from bayeslin.model.namespace import namespace, special


class Shrinkage(NamedTuple):
    """`exp(-l1 |w| - l2 w^2 / 2) / Z(l1, l2)` for each shrunk coefficient w.

    `form` says how l1 and l2 follow sigma and tau. `strength` is the penalty in the "penalty"
    form, and 1/sqrt(mean weight) in the "tau" form. In the "scale" form, w is already a
    multiple of its scale.
    """

    form: str
    l1_ratio: float
    strength: float

    def rates(self, sigma: Any, tau: Any) -> tuple[Any, Any]:
        """l1 and l2."""
        a = self.l1_ratio
        if self.form == "penalty":
            return self.strength * a / sigma**2, self.strength * (1 - a) / sigma**2
        s = sigma * tau * self.strength if self.form == "tau" else self.strength
        return a / s, (1 - a) / s**2

    def log_prob(self, w: Any, sigma: Any, tau: Any) -> Any:
        l1, l2 = self.rates(sigma, tau)
        return -l1 * abs(w) - l2 * w**2 / 2 - log_normalizer(l1, l2)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...], sigma: Any, tau: Any) -> Any:
        (l1, l2), tail = self.rates(sigma, tau), rng.standard_exponential(size)
        if self.l1_ratio > 1 - 1e-9:
            w = tail / l1
        else:  # |w| is the part of a normal beyond `start`, found by inverting its tail
            start, normal = l1 / np.sqrt(l2), special(np)
            w = (-normal.ndtri_exp(normal.log_ndtr(-start) - tail) - start) / np.sqrt(l2)
        return w * rng.choice([-1, 1], size)

    def precision(self, sigma: Any, tau: Any) -> Any:
        """About one over the variance: exactly that for the normal and the Laplace."""
        l1, l2 = self.rates(sigma, tau)
        return l2 + l1**2 / 2

    def variance(self, sigma: Any, tau: Any) -> Any:
        """The exact variance, in NumPy."""
        if self.l1_ratio in (0, 1):
            return 1 / self.precision(sigma, tau)
        l1, l2 = self.rates(sigma, tau)
        # Integrating by parts, l1 + l2 E|w| = 2 / Z and l1 E|w| + l2 E[w^2] = 1.
        size = (2 * np.exp(-log_normalizer(l1, l2)) - l1) / l2
        nearly_laplace = 2 / (l1**2 + 5 * l2)  # where the subtraction leaves too few digits
        return np.where(l2 < 1e-4 * l1**2, nearly_laplace, (1 - l1 * size) / l2)


def log_normalizer(l1: Any, l2: Any) -> Any:
    """log Z. It depends on sigma and tau, so leaving it out would bias both."""
    xp = namespace(l1, l2)
    laplace = l2 == 0
    if xp is np and np.all(laplace):  # this spares a lasso fit the import of SciPy
        return np.log(2 / l1)
    # Each branch gets harmless stand-ins where the other is taken, to keep gradients finite.
    l1_alone, l2 = xp.where(laplace, l1, 1.0), xp.where(laplace, 1.0, l2)
    mixed = xp.log(2 * np.pi / l2) / 2 + _log_erfcx(xp, l1 / xp.sqrt(2 * l2))
    return xp.where(laplace, xp.log(2 / l1_alone), mixed)


def _log_erfcx(xp: Any, x: Any) -> Any:
    """JAX 0.10's erfcx underflows to 0 near 26.6, so from 25 on this is its asymptotic series."""
    near, far = xp.where(x < 25, x, 0.0), xp.where(x < 25, 25.0, x)
    t = far**-2 / 2
    series = (1 - t * (1 - 3 * t * (1 - 5 * t * (1 - 7 * t)))) / (far * np.sqrt(np.pi))
    return xp.log(xp.where(x < 25, special(xp).erfcx(near), series))
