"""A posterior known through its draws."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from bayeslin.data.rows import Rows, blocks
from bayeslin.model.linear import ON_BASIS
from bayeslin.posteriors.base import Chains, Intervals, Parts, Posterior, Values
from bayeslin.posteriors.classical import intervals_of
from bayeslin.posteriors.mixture import Mixture

# Where the mean's variance is under this share of the noise's, its shape cannot be seen in a
# prediction, and a few draws of sigma describe the row as well as all of them.
NOISE_DOMINATES = 0.05
FEW_DRAWS = 64
SHARP = 0.01  # a sigma that is known to within this share of itself needs fewer still


@dataclass(frozen=True, eq=False)
class Draws(Posterior):
    """Summaries of the draws of any model."""

    has_draws: ClassVar[bool] = True

    drawn: Chains

    @property
    def chains(self) -> Chains:
        return self.drawn

    @cached_property
    def flat(self) -> Values:
        """The chains end to end, (draws, ...)."""
        values = self.chains.values.items()
        return {name: v.reshape(v.shape[0] * v.shape[1], *v.shape[2:]) for name, v in values}

    @cached_property
    def estimates(self) -> Values:
        found = {name: draws.mean(axis=0) for name, draws in self.flat.items()}
        found |= {name: self.flat[name][0] for name in self.model.fixed & found.keys()}
        return found | {name: np.median(self.flat[name]) for name in self.model.meanless}

    @cached_property
    def sds(self) -> Values:
        found = {name: draws.std(axis=0) for name, draws in self.flat.items()}
        return found | dict.fromkeys(self.model.meanless, np.inf)

    @cached_property
    def diagnostics(self) -> dict[str, Values]:
        """ArviZ's rank-normalized R-hat and bulk ESS, for whatever varies."""
        from arviz_stats.base import array_stats

        found: dict[str, Values] = {"r_hat": {}, "ess": {}}
        for name, values in self.chains.values.items():
            if name == ON_BASIS:
                continue
            draws = np.atleast_3d(values)
            varies = np.ptp(draws, axis=(0, 1)) > 0
            for column, statistic in (("r_hat", array_stats.rhat), ("ess", array_stats.ess)):
                result = found[column][name] = np.full(len(varies), np.nan)
                if varies.any() and (len(draws) > 1 or column == "ess"):
                    result[varies] = statistic(draws[..., varies], chain_axis=0, draw_axis=1)
        return found

    def intervals(self, level: float) -> dict[str, Intervals]:
        return {
            name: intervals_of(Mixture(draws.reshape(len(draws), -1).T), level)
            for name, draws in self.flat.items()
            if name != ON_BASIS
        }


@dataclass(frozen=True, eq=False)
class LinearDraws(Draws):
    """Predictions from the draws of a linear model."""

    @property
    def cov(self) -> np.ndarray:
        return self.cov_of(np.arange(len(self.estimates["coef"])))

    def cov_of(self, columns: np.ndarray) -> np.ndarray:
        """The covariance of these columns' coefficients."""
        deviations = self.flat["coef"][:, columns] - self.estimates["coef"][columns]
        return deviations.T @ deviations / len(deviations)

    @cached_property
    def _level(self) -> np.ndarray:
        """The draws of the mean at the columns' centre, from which predictions lose no digits."""
        return self.flat["intercept"] + self.flat["coef"] @ self.model.scaling.centre

    @cached_property
    def _root(self) -> np.ndarray:
        """A square root of the covariance of [level, coef]."""
        draws = np.column_stack([self._level, self.flat["coef"]])
        return np.linalg.qr(draws - draws.mean(axis=0), mode="r") / np.sqrt(len(draws))

    @property
    def _noise_values(self) -> Values:
        return {name: self.flat[name] for name in self.model.likelihood.hypers()}

    def means(self, X: np.ndarray) -> np.ndarray:
        """The regression function at each draw, (rows, draws)."""
        return (X - self.model.scaling.centre) @ self.flat["coef"].T + self._level

    def _scales(self, rows: Rows) -> np.ndarray:
        return self.flat["sigma"] / np.sqrt(rows.weights[:, None])

    def predictive(self, rows: Rows, noise: bool) -> Parts:
        left = np.ones(len(rows), dtype=bool)
        if noise:
            for which, mixture in self._mostly_noise(rows):
                left[which] = False
                yield which, mixture
        positions = np.flatnonzero(left)
        for part in blocks(len(positions), len(self._level) + rows.X.shape[1]):
            some = rows.take(positions[part])
            spread = (self._scales(some), self.model.likelihood, self._noise_values)
            yield positions[part], Mixture(self.means(some.X), *(spread if noise else ()))

    def _mostly_noise(self, rows: Rows) -> Parts:
        """The rows that the noise dominates, at a small part of the cost."""
        sigma, family = self.flat["sigma"], self.model.likelihood
        is_sharp = sigma.std() < SHARP * sigma.mean() and set(family.hypers()) <= self.model.fixed
        count = 4 if is_sharp else FEW_DRAWS
        few = np.argsort(sigma)[(2 * np.arange(count) + 1) * len(sigma) // (2 * count)]
        values = {name: draws[few] for name, draws in self._noise_values.items()}
        variance = np.mean(sigma**2)
        if variance == 0 or len(sigma) <= FEW_DRAWS:
            return
        shape = sigma[few] / np.sqrt(np.mean(sigma[few] ** 2))
        for part in blocks(len(rows), count + rows.X.shape[1]):
            X, noise = rows.X[part], variance / rows.weights[part]
            along = (X - self.model.scaling.centre) @ self._root[:, 1:].T + self._root[:, 0]
            spread = np.sum(along**2, axis=1)
            easy = np.flatnonzero(spread < NOISE_DOMINATES * noise)
            scale = np.sqrt(noise + spread / np.mean(family.variance(**values)))[easy, None] * shape
            yield part.start + easy, Mixture(self.mean(X)[easy, None], scale, family, values)

    def sample(self, rows: Rows, noise: bool, rng: np.random.Generator) -> np.ndarray:
        found = np.empty((len(self._level), len(rows)))
        for part in blocks(len(rows), len(found) + rows.X.shape[1]):
            some = rows.take(part)
            y = self.means(some.X)
            if noise:
                z = self.model.likelihood.draw(rng, y.shape, **self._noise_values)
                y += self._scales(some) * z
            found[:, part] = y.T
        return found

    def log_likelihood(self, rows: Rows) -> np.ndarray:
        scales = np.maximum(self._scales(rows), 1e-100)  # an exact fit has sigma = 0
        z = (rows.y[:, None] - self.means(rows.X)) / scales
        return (self.model.likelihood.log_density(z, **self._noise_values) - np.log(scales)).T
