"""A maximum-likelihood estimate under robust noise, with Huber's standard errors."""

from dataclasses import dataclass

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.gaussian.priors import noise_of
from bayeslin.model.families.noise import LocationScale
from bayeslin.model.families.normal import NormalNoise
from bayeslin.model.families.student_t import StudentT
from bayeslin.model.linear import LinearModel
from bayeslin.posteriors.base import Parts
from bayeslin.posteriors.classical import Classical
from bayeslin.posteriors.mixture import Mixture

# Normal scores, at whose probabilities the fitted value's error is summed over.
SCORES = np.linspace(-4.5, 4.5, 61)


@dataclass(frozen=True, eq=False)
class RobustEstimate(Classical):
    """A new row is the fitted value with its classical error, plus the likelihood's own noise."""

    model: LinearModel

    def predictive(self, rows: Rows, noise: bool) -> Parts:
        likelihood = noise_of(self.model)
        values = {name: self.values[name] for name in likelihood.hypers()}
        errors = StudentT().quantile(NormalNoise().cdf(SCORES), df=self.dof)
        mass = np.exp(NormalNoise.log_density(SCORES)) * (SCORES[1] - SCORES[0])
        for part, line in super().predictive(rows, noise=False):
            # Far from the data the noise is narrower than the gaps between nodes, so fill those.
            fitted, sd = line.mean[:, None], line.components.scale  # type: ignore[attr-defined]
            gaps = sd * np.gradient(errors) / 2
            scale = np.hypot(self.values["sigma"] / np.sqrt(rows.weights[part, None]), gaps)
            components = LocationScale(likelihood, fitted + sd * errors, scale, values)
            yield part, Mixture(components, mass / mass.sum()) if noise else line
