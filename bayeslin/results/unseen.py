"""A level that training never saw has an unknown effect, which adds to a new row's noise."""

from dataclasses import replace

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.results.posterior import Posterior


def widened(posterior: Posterior, rows: Rows) -> Rows:
    """The rows, with the weights of those that have an unseen level lowered to match.

    Such a row holds the training shares in place of indicators. Its effect is taken to vary as
    that of a level drawn by those shares.
    """
    encoder = posterior.model.design.encoder
    if not (encoder.indicators and posterior.has_spread and "coef" in posterior.estimates):
        return rows
    variance, indicators = np.zeros(len(rows)), set(encoder.indicators)
    for term in encoder.terms().values():
        columns = [j for j in term if j in indicators]
        shares = rows.X[:, columns]
        if len(unseen := np.flatnonzero(((shares > 0) & (shares < 1)).any(axis=1))):
            shares = shares[unseen]
            coef, sd = posterior.estimates["coef"][columns], posterior.sds["coef"][columns]
            variance[unseen] += np.maximum(shares @ (coef**2 + sd**2) - (shares @ coef) ** 2, 0)
    noise = float(posterior.estimates["sigma"]) ** 2
    if not (noise > 0 and variance.any() and np.isfinite(variance).all()):
        return rows
    return replace(rows, weights=1 / (1 / rows.weights + variance / noise))
