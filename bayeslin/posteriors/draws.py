"""A posterior known through its draws."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from bayeslin.data.compression import equivalent_rows
from bayeslin.data.rows import Rows, blocks
from bayeslin.gaussian.priors import noise_of
from bayeslin.model.distributions.base import Predictive
from bayeslin.model.families.noise import LocationScale
from bayeslin.model.linear import LinearModel
from bayeslin.model.namespace import Values
from bayeslin.posteriors.base import Chains, Intervals, Parts, Posterior
from bayeslin.posteriors.classical import intervals_of
from bayeslin.posteriors.integrated import Densities
from bayeslin.posteriors.mixture import Empirical, Mixture

# Where the mean's variance is under this share of the noise's, its shape cannot be seen in a
# prediction, and a few draws of sigma describe the row as well as all of them.
NOISE_DOMINATES = 0.05
FEW_DRAWS = 64
SHARP = 0.01  # a sigma that is known to within this share of itself needs fewer still


@dataclass(frozen=True, eq=False)
class Draws(Posterior):
    """Summaries of the draws of any model."""

    has_draws: ClassVar[bool] = True
    integrates_coefficients: ClassVar[bool] = False  # in `leave_one_out`

    drawn: Chains

    @property
    def chains(self) -> Chains:
        return self.drawn

    def with_draws(self, drawn: Chains) -> Draws:
        return replace(self, drawn=drawn)

    def leave_one_out(self, draws: Draws, rows: Rows) -> Densities:
        """At some of its draws: the log densities to reweight, and those in sample."""
        logs = draws.log_likelihood(rows)
        return logs, logs

    @cached_property
    def flat(self) -> Values:
        """The chains end to end, (draws, ...)."""
        values = self.chains.values.items()
        return {name: v.reshape(v.shape[0] * v.shape[1], *v.shape[2:]) for name, v in values}

    @cached_property
    def estimates(self) -> Values:
        found = {name: draws.mean(axis=0) for name, draws in self.flat.items()}
        found |= {name: self.flat[name][0] for name in self.model.fixed & found.keys()}
        return found | {name: np.median(self.flat[name]) for name in self.model.has_no_mean}

    @cached_property
    def sds(self) -> Values:
        found = {name: draws.std(axis=0) for name, draws in self.flat.items()}
        return found | dict.fromkeys(self.model.has_no_mean, np.inf)

    @cached_property
    def diagnostics(self) -> dict[str, Values]:
        """ArviZ's rank-normalized R-hat and bulk ESS, for whatever varies."""
        from arviz_stats.base import array_stats

        found: dict[str, Values] = {"r_hat": {}, "ess": {}}
        for name in self.model.learned:
            draws = np.atleast_3d(self.chains.values[name])
            varies = np.ptp(draws, axis=(0, 1)) > 0
            for column, statistic in (("r_hat", array_stats.rhat), ("ess", array_stats.ess)):
                result = found[column][name] = np.full(len(varies), np.nan)
                if varies.any() and (len(draws) > 1 or column == "ess"):
                    result[varies] = statistic(draws[..., varies], chain_axis=0, draw_axis=1)
        return found

    def intervals(self, level: float) -> dict[str, Intervals]:
        return {
            name: intervals_of(Empirical.of(draws.reshape(len(draws), -1).T), level)
            for name, draws in self.flat.items()
            if self.model.parameters[name].is_reported
        }


@dataclass(frozen=True, eq=False)
class LinearDraws(Draws):
    """Predictions from the draws of a linear model."""

    model: LinearModel

    @property
    def cov(self) -> np.ndarray:
        return self.cov_of(np.arange(len(self.estimates["coef"])))

    def cov_of(self, columns: np.ndarray) -> np.ndarray:
        """The covariance of these columns' coefficients."""
        deviations = self.flat["coef"][:, columns] - self.estimates["coef"][columns]
        return deviations.T @ deviations / len(deviations)

    def predictor(self, rows: Rows) -> np.ndarray:
        """The linear predictor at each draw, (rows, draws)."""
        return self.model.definition.predictor(self.flat, rows).T

    def response(self, rows: Rows) -> Predictive:
        """The distribution of y at each draw, as (rows, draws)."""
        return self.model.likelihood.distribution(
            self.predictor(rows), rows.weights[:, None], self.flat
        )

    def means(self, rows: Rows) -> np.ndarray:
        """The mean of y at each draw, (rows, draws)."""
        return self.response(rows).mean()

    def mean(self, rows: Rows) -> np.ndarray:
        if self.model.is_line_plus_noise:
            return super().mean(rows)
        return np.concatenate(
            [self.means(rows.take(part)).mean(axis=1) for part in self._blocks(rows)]
        )

    def _blocks(self, rows: Rows) -> Iterator[slice]:
        return blocks(len(rows), self.chains.count + rows.X.shape[1])

    def predictive(self, rows: Rows, noise: bool) -> Parts:
        left = np.ones(len(rows), dtype=bool)
        if noise and self.model.is_line_plus_noise:
            for which, mixture in self._mostly_noise(rows):
                left[which] = False
                yield which, mixture
        positions = np.flatnonzero(left)
        for part in blocks(len(positions), self.chains.count + rows.X.shape[1]):
            some = rows.take(positions[part])
            yield (
                positions[part],
                Mixture(self.response(some)) if noise else Empirical.of(self.means(some)),
            )

    @cached_property
    def _root(self) -> np.ndarray:
        """A square root of the covariance of the mean at the columns' centre, and of coef."""
        level = self.flat["intercept"] + self.flat["coef"] @ self.model.scaling.centre
        draws = np.column_stack([level, self.flat["coef"]])
        return np.linalg.qr(draws - draws.mean(axis=0), mode="r") / np.sqrt(len(draws))

    def _mostly_noise(self, rows: Rows) -> Parts:
        """The rows that the noise dominates, at a small part of the cost."""
        sigma, family = self.flat["sigma"], noise_of(self.model)
        is_sharp = sigma.std() < SHARP * sigma.mean() and set(family.hypers()) <= self.model.fixed
        count = 4 if is_sharp else FEW_DRAWS
        few = np.argsort(sigma)[(2 * np.arange(count) + 1) * len(sigma) // (2 * count)]
        values = {name: self.flat[name][few] for name in family.hypers()}
        variance = np.mean(sigma**2)
        if variance == 0 or len(sigma) <= FEW_DRAWS:
            return
        shape = sigma[few] / np.sqrt(np.mean(sigma[few] ** 2))
        for part in blocks(len(rows), count + rows.X.shape[1]):
            some = rows.take(part)
            X, noise = np.asarray(some.X), variance / some.weights
            along = (X - self.model.scaling.centre) @ self._root[:, 1:].T + self._root[:, 0]
            spread = np.sum(along**2, axis=1)
            easy = np.flatnonzero(spread < NOISE_DOMINATES * noise)
            scale = np.sqrt(noise + spread / np.mean(family.variance(**values)))[easy, None] * shape
            yield (
                part.start + easy,
                Mixture(LocationScale(family, self.mean(some)[easy, None], scale, values)),
            )

    def sample(self, rows: Rows, noise: bool, rng: np.random.Generator) -> np.ndarray:
        found = np.empty((self.chains.count, len(rows)))
        for part in self._blocks(rows):
            some = rows.take(part)
            shape = len(some), len(found)
            found[:, part] = (self.response(some).draw(rng, shape) if noise else self.means(some)).T
        return found

    def log_likelihood(self, rows: Rows) -> np.ndarray:
        return self.response(rows).log_prob(rows.y[:, None]).T

    def total_log_likelihood(self) -> np.ndarray:
        design = self.model.design
        rows = equivalent_rows(design.moments) if self.model.is_summarized else design.rows
        parts = (rows.take(part) for part in self._blocks(rows))
        return np.sum([self.log_likelihood(some) @ some.counts for some in parts], axis=0)
