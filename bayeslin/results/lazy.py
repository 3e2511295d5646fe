"""Predictions for a Dask collection. Nothing is computed until they are asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd

from bayeslin.data.arrays import has
from bayeslin.data.chunks.partitions import aligned, in_rows, parts_of
from bayeslin.data.table import is_dask
from bayeslin.results.prediction import Prediction

COLUMNS = ["mean", "sd", "lower", "upper"]


@dataclass(frozen=True, eq=False, repr=False)
class LazyPrediction(Prediction):
    """The parts of a `Prediction` as Dask arrays, or for a frame as Dask series."""

    table: Any

    def to_frame(self) -> Any:
        """A Dask table, with the index of the rows that were given."""
        if hasattr(self.table, "columns"):
            return self.table
        return _frames().from_dask_array(self.table, columns=COLUMNS[: self.table.shape[1]])


def predict_lazily(
    predict: Callable[..., Prediction], X: Any, weights: Any, lack: Exception | None
) -> LazyPrediction:
    """`predict(X, weights=)` on each partition. `lack` is why the fit has no intervals."""
    X, columns = in_rows(X), COLUMNS[:1] if lack else COLUMNS
    parts = parts_of(X, optimize=not is_dask(weights))
    each = zip(parts, aligned("weights", weights, X, parts), strict=True)
    shared = dask.delayed(predict, traverse=False)  # so that the fit is sent only once
    tables = [dask.delayed(_predicted)(shared, *part) for part in each]
    if has(X, "chunks"):
        shapes = [(rows, len(columns)) for rows in X.chunks[0]]
        blocks = zip(map(dask.delayed(np.asarray), tables), shapes, strict=True)
        table = da.concatenate([da.from_delayed(block, shape, float) for block, shape in blocks])
        mean, *spread = (table[:, j] for j in range(len(columns)))
    else:
        meta = pd.DataFrame(columns=columns, index=X._meta.index, dtype=float)
        divisions = X.divisions if X.known_divisions and X.npartitions == len(parts) else None
        table = _frames().from_delayed(tables, meta, divisions, verify_meta=False)
        mean, *spread = (table[name] for name in columns)
    return LazyPrediction(mean, lack or spread, None, table)


def _frames() -> Any:
    """Dask's data frames, which an installation for arrays alone lacks."""
    try:
        import dask.dataframe
    except ImportError as error:
        raise ImportError(
            'This needs the dask extra. In a clone, run pip install ".[dask]".'
        ) from error
    return dask.dataframe


def _predicted(predict: Callable[..., Prediction], X: Any, weights: Any) -> pd.DataFrame:
    return predict(X, weights=weights).to_frame()
