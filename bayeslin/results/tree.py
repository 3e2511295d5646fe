"""The draws of a fit as the labelled tree that ArviZ reads."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from bayeslin.data.rows import Rows
from bayeslin.model.base import Model
from bayeslin.model.namespace import Values
from bayeslin.posteriors.base import Posterior

POINTWISE_CELLS = 20_000_000  # draws times rows: 160 MB for each of two groups
POINTWISE_WORK = 1e12  # a Gaussian process of about 570 rows, factored at each of 4,000 draws
SAMPLE_DIMS = ("chain", "draw")


def tree_of(posterior: Posterior, rng: np.random.Generator) -> xr.DataTree:
    model, chains = posterior.model, posterior.chains
    shape = chains.shape
    drawn = {name: chains.values[name] for name in model.learned if chains.values[name].size}
    groups = {
        "posterior": _parameter_group(model, drawn),
        "sample_stats": _group({"diverging": np.zeros(shape, bool)} | chains.stats, "", None),
    }
    if log_priors := model.log_priors(chains.values):
        groups["log_prior"] = _group(log_priors, "", None)
    if model.design.has_rows:
        draws = chains.count
        rows = _repeated(model.design.rows, POINTWISE_CELLS // draws)
        labels = row_labels(rows)
        groups["observed_data"] = xr.Dataset({"y": ("row", rows.y)}, {"row": labels})
        affordable = draws * model.work_per_draw <= POINTWISE_WORK
        if affordable and draws * len(rows) <= POINTWISE_CELLS:
            counts = model.design.rows.counts if len(rows) == len(model.design.rows) else 1.0
            pointwise = {
                "log_likelihood": posterior.log_likelihood(rows) * counts,
                "posterior_predictive": posterior.sample(rows, True, rng),
            }
            for name, values in pointwise.items():
                groups[name] = _group({"y": values.reshape(*shape, -1)}, "row", labels)
    return xr.DataTree.from_dict(groups)


def prior_tree(model: Model, values: Values, rows: Rows, y: np.ndarray) -> xr.DataTree:
    """Prior draws, each (draws, ...), as one chain."""
    drawn = {name: values[name][None] for name in model.learned if values[name].size}
    labels = row_labels(rows)
    groups = {
        "prior": _parameter_group(model, drawn),
        "prior_predictive": _group({"y": y[None]}, "row", labels),
        "observed_data": xr.Dataset({"y": ("row", rows.y)}, {"row": labels}),
    }
    return xr.DataTree.from_dict(groups)


def _parameter_group(model: Model, values: Values) -> xr.Dataset:
    """Each parameter's draws, along its own labelled dimension."""
    parameters = [model.parameters[name] for name in values]
    groups = [
        _group({p.name: values[p.name]}, p.dimension or "", list(p.coordinates)) for p in parameters
    ]
    return xr.merge(groups, join="exact", compat="no_conflicts", combine_attrs="override")


def _group(values: Values, dim: str, labels: ArrayLike | None) -> xr.Dataset:
    """Arrays of (chain, draw), or of (chain, draw, dim)."""
    dims = (*SAMPLE_DIMS, dim)
    variables = {name: (dims[: v.ndim], v) for name, v in values.items()}
    group = xr.Dataset(variables, attrs={"inference_library": "bayeslin"})
    return group.assign_coords(
        {name: labels if name == dim else np.arange(size) for name, size in group.sizes.items()}
    )


def _repeated(rows: Rows, most: int) -> Rows:
    """Each row as often as it is counted, so that ArviZ leaves out one copy at a time."""
    if np.all(rows.counts == 1) or np.any(rows.counts % 1) or rows.counts.sum() > most:
        return rows
    return rows.take(np.repeat(np.arange(len(rows)), rows.counts.astype(int)))


def row_labels(rows: Rows) -> np.ndarray:
    """The user's labels if they can serve as a coordinate, and otherwise the positions."""
    labels = np.asarray(rows.index)
    if labels.dtype == object and all(isinstance(label, str) for label in labels):
        labels = labels.astype(str)
    if labels.dtype == object or len(np.unique(labels)) < len(labels):
        return np.arange(len(rows))
    return labels
