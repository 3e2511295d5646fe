"""A maximum-likelihood estimate under robust noise, with Huber's standard errors."""

from dataclasses import dataclass

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.model.likelihoods import StudentT
from bayeslin.results.classical import Classical
from bayeslin.results.mixture import Mixture
from bayeslin.results.posterior import Parts

NODES = 48


@dataclass(frozen=True, eq=False)
class RobustEstimate(Classical):
    """A new row is the fitted value with its classical error, plus the likelihood's own noise."""

    def predictive(self, rows: Rows, noise: bool) -> Parts:
        likelihood = self.model.likelihood
        values = {name: self.values[name] for name in likelihood.hypers()}
        errors = StudentT().quantile((np.arange(NODES) + 0.5) / NODES, df=self.dof)
        for part, line in super().predictive(rows, noise=False):
            scale = self.values["sigma"] / np.sqrt(rows.weights[part, None])
            spread = Mixture(line.loc + line.scale * errors, scale, likelihood, values)
            yield part, spread if noise else line
