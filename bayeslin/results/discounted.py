"""The rows that a robust likelihood weighted down."""

import numpy as np

from bayeslin.errors import UnsupportedError
from bayeslin.model.families.noise import Noise
from bayeslin.posteriors.base import Posterior
from bayeslin.results.summary import Table

DISCOUNTED = 0.5  # of the weight of a row that lies on the fit


def discounted_rows(posterior: Posterior) -> Table:
    """The training rows that count for less than half, at the estimates, least trusted first."""
    model, estimates = posterior.model, posterior.estimates
    if not isinstance(model.likelihood, Noise):
        raise UnsupportedError(
            f"The likelihood {model.likelihood} discounts no row. To find the rows that the fit "
            "leans on, use bl.loo."
        )
    if model.likelihood.is_normal:
        raise UnsupportedError(
            "Normal noise gives every row its full weight. Fit with likelihood='student_t' or "
            "'huber' to discount outliers, or find them with bl.check."
        )
    rows, values = model.design.rows, {name: estimates[name] for name in model.likelihood.hypers()}
    fitted = posterior.mean(rows)
    z = (rows.y - fitted) * np.sqrt(rows.weights) / max(estimates["sigma"], 1e-100)
    weights = model.likelihood.row_weights(np.append(z, 0), **values)
    columns = {
        "observed": rows.y,
        "fitted": fitted,
        "sigmas": z,
        "weight": weights[:-1] / weights[-1],
    }
    table = Table(columns, index=rows.index)
    table = Table(table[table["weight"] < DISCOUNTED].sort_values("weight"))
    table.attrs["header"] = [f"{len(table):,} of {len(rows):,} rows count for less than half"]
    return table
