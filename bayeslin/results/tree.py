"""The draws of a fit as the labelled tree that ArviZ reads."""

from typing import Any

import numpy as np
import xarray as xr

from bayeslin.results.posterior import Posterior, Values
from bayeslin.results.summary import learned

POINTWISE_CELLS = 20_000_000  # draws times rows: 160 MB for each of two groups
SAMPLE_DIMS = ("chain", "draw")


def tree_of(posterior: Posterior, rng: np.random.Generator) -> xr.DataTree:
    model, chains = posterior.model, posterior.chains
    names = list(model.design.encoder.names)
    shape = chains.values["sigma"].shape
    coords: dict[str, Any] = {dim: np.arange(n) for dim, n in zip(SAMPLE_DIMS, shape, strict=True)}

    def group(values: Values, dim: str, labels: Any) -> xr.Dataset:
        dims = (*SAMPLE_DIMS, dim)
        variables = {name: (dims[: v.ndim], v) for name, v in values.items()}
        own = {dim: labels} if any(v.ndim == 3 for v in values.values()) else {}
        return xr.Dataset(variables, coords | own, {"inference_library": "bayeslin"})

    drawn = {name: chains.values[name] for name in learned(posterior) if chains.values[name].size}
    groups = {
        "posterior": group(drawn, "feature", names),
        "sample_stats": group({"diverging": np.zeros(shape, bool)} | chains.stats, "", None),
    }
    if log_priors := model.log_priors(chains.values):
        groups["log_prior"] = group(log_priors, "", None)
    if model.design.has_rows:
        rows = model.design.rows
        labels = np.asarray(rows.index)
        if not getattr(rows.index, "is_unique", True) or labels.dtype == object:
            labels = np.arange(len(rows))
        groups["observed_data"] = xr.Dataset({"y": ("row", rows.y)}, {"row": labels})
        if np.prod(shape) * len(rows) <= POINTWISE_CELLS:
            pointwise = {
                "log_likelihood": posterior.log_likelihood(rows) * rows.counts,
                "posterior_predictive": posterior.sample(rows, True, rng),
            }
            for name, values in pointwise.items():
                groups[name] = group({"y": values.reshape(*shape, -1)}, "row", labels)
    return xr.DataTree.from_dict(groups)
