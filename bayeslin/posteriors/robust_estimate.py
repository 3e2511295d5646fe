"""A maximum-likelihood estimate under robust noise, with Huber's standard errors."""

from dataclasses import dataclass

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.model.likelihoods import NormalNoise, StudentT
from bayeslin.posteriors.base import Parts
from bayeslin.posteriors.classical import Classical
from bayeslin.posteriors.mixture import Mixture

# Normal scores, at whose probabilities the fitted value's error is summed over.
SCORES = np.linspace(-4.5, 4.5, 61)


@dataclass(frozen=True, eq=False)
class RobustEstimate(Classical):
    """A new row is the fitted value with its classical error, plus the likelihood's own noise."""

    def predictive(self, rows: Rows, noise: bool) -> Parts:
        likelihood = self.model.likelihood
        values = {name: self.values[name] for name in likelihood.hypers()}
        errors = StudentT().quantile(NormalNoise().cdf(SCORES), df=self.dof)
        mass = np.exp(NormalNoise.log_density(SCORES)) * (SCORES[1] - SCORES[0])
        for part, line in super().predictive(rows, noise=False):
            # Far from the data the noise is narrower than the gaps between nodes, so fill those.
            gaps = line.scale * np.gradient(errors) / 2
            scale = np.hypot(self.values["sigma"] / np.sqrt(rows.weights[part, None]), gaps)
            loc = line.loc + line.scale * errors
            yield (
                part,
                Mixture(loc, scale, likelihood, values, mass / mass.sum()) if noise else line,
            )
