"""The exact posterior of sigma and tau, as the nodes of a quadrature rule."""

import math
from typing import NamedTuple

import numpy as np

from bayeslin.gaussian.marginal import Marginal
from bayeslin.model.base import Model
from bayeslin.model.distributions.quadrature import Grid
from bayeslin.model.hyperparameters import is_fixed
from bayeslin.model.namespace import Array, Values, special
from bayeslin.posteriors.base import Intervals

EVEN = (np.arange(400) + 0.5) / 400  # probabilities that stand in for uniform draws


class Scales(NamedTuple):
    """The values of sigma and tau at each node, and its `mass`.

    Where `df` is finite, sigma has been integrated by hand: at a node it is `sigma` times
    `sqrt(df / chi-square(df))`, which turns normal noise into Student's t. `tau_grid` is there
    if tau is learned, and `marginal` gives sigma's posterior at any tau between the nodes.
    """

    sigma: np.ndarray
    tau: np.ndarray
    mass: np.ndarray
    df: float
    tau_grid: Grid | None
    marginal: Marginal

    def _moment(self, name: str, power: int) -> float:
        """The mean of a power of sigma or tau: infinite if the last nodes still add to it."""
        nodes = getattr(self, name)
        terms = self.mass * nodes**power
        if name == "tau" and self.tau_grid and terms[nodes.argmax()] > 1e-3 * terms.max():
            return np.inf
        if name == "tau" or self.df == np.inf:
            return float(terms.sum())
        if self.df <= power:
            return np.inf
        ratio = math.lgamma((self.df - power) / 2) - math.lgamma(self.df / 2)
        if self.df > 1e4:  # the difference of two large numbers would lose the sd's digits
            return float(terms.sum() * math.exp(power * (power + 2) / (4 * (self.df - 2))))
        return float(terms.sum() * (self.df / 2) ** (power / 2) * math.exp(ratio))

    def estimates(self, model: Model) -> Values:
        """The means, or the median of one that has none."""
        found = {name: self._moment(name, 1) for name in model.hypers}
        for name, mean in found.items():
            if mean == np.inf or name in model.has_no_mean:
                found[name] = float(self.quantile(name, np.array([0.5]))[0])
        found |= {name: hyper for name, hyper in model.hypers.items() if is_fixed(hyper)}
        return found | ({"sigma": 0.0} if self.marginal.collapses else {})

    def sds(self, model: Model) -> Values:
        found = {}
        for name in model.hypers:
            mean, square = self._moment(name, 1), self._moment(name, 2)
            endless = square == np.inf or name in model.has_no_mean
            found[name] = np.inf if endless else math.sqrt(max(square - mean**2, 0))
        return found | ({"sigma": 0.0} if self.marginal.collapses else {})

    def intervals(self, model: Model, level: float) -> dict[str, Intervals]:
        tails = np.array([1 - level, 1 + level]) / 2
        ends = {name: self.quantile(name, tails) for name in model.hypers}
        ends |= {"sigma": np.zeros(2)} if self.marginal.collapses else {}
        return {name: Intervals(x[:1], x[1:], np.ones(1)) for name, x in ends.items()}

    def quantile(self, name: str, q: np.ndarray) -> np.ndarray:
        if name == "tau":
            return self.tau_grid.quantile(q) if self.tau_grid else np.full(len(q), self.tau[0])
        if not self.tau_grid:
            return self._sigma_given(self.tau[:1], q[None])[0]
        return np.quantile(self._sigma_given(self.quantile("tau", EVEN), EVEN[None]), q)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Independent draws of sigma and tau."""
        tau, q = self.quantile("tau", rng.random(count)), rng.random(count)
        if not self.tau_grid:
            return self._sigma_given(tau[:1], q[None])[0], tau
        return self._sigma_given(tau, q[:, None])[:, 0], tau

    def _sigma_given(self, tau: np.ndarray, q: np.ndarray) -> np.ndarray:
        """Sigma's quantiles, (tau, q). `q` has one row, or one for each tau."""
        marginal, shape = self.marginal, (len(tau), q.shape[1])
        if np.isfinite(self.df):
            sigma = self.sigma[:1] if marginal.collapses else marginal.residual_sd(tau)
            return sigma[:, None] * np.sqrt(self.df / special(np).chdtri(self.df, q))
        if marginal.collapses or "sigma" in marginal.system.model.fixed:
            return np.full(shape, self.sigma[0])
        return marginal.sigma_grid(tau).quantile(np.broadcast_to(q, shape))
