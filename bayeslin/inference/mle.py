"""Maximum likelihood. Under normal noise it is least squares, but for sigma."""

from dataclasses import replace

import numpy as np

from bayeslin.inference import ols
from bayeslin.inference.options import Run
from bayeslin.model.linear import LinearModel
from bayeslin.results.classical import Classical
from bayeslin.results.posterior import Point


def fit(model: LinearModel, run: Run) -> Point:
    """Sigma^2 is RSS / n. The errors and intervals stay the exact ones of least squares."""
    found = ols.fit(model, run)
    if not isinstance(found, Classical) or "sigma" in model.fixed:
        return found
    return replace(
        found, values=found.values | {"sigma": found.noise_sd * np.sqrt(found.dof / model.n)}
    )
