"""Predictions for new rows, and their score against held-out values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.errors import InputError
from bayeslin.posteriors.base import Posterior
from bayeslin.posteriors.unseen import with_unseen_variance

COVERAGE_LEVELS = (50, 80, 95)


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """The `mean`, `sd` and central interval `lower` to `upper` of each row, as arrays."""

    mean: np.ndarray
    spread: Any  # rows of sd, lower and upper, or the reason for having none
    index: Any

    def _spread(self, row: int) -> np.ndarray:
        if isinstance(self.spread, Exception):
            raise self.spread
        return self.spread[row]

    @property
    def sd(self) -> np.ndarray:
        return self._spread(0)

    @property
    def lower(self) -> np.ndarray:
        return self._spread(1)

    @property
    def upper(self) -> np.ndarray:
        return self._spread(2)

    def to_frame(self) -> Any:
        """A pandas table, with the index of the rows that were given."""
        import pandas as pd

        names = ["mean"] if isinstance(self.spread, Exception) else ["mean", "sd", "lower", "upper"]
        return pd.DataFrame({name: getattr(self, name) for name in names}, index=self.index)

    def __len__(self) -> int:
        return len(self.mean)

    def __repr__(self) -> str:
        return repr(self.to_frame())

    def _repr_html_(self) -> str:
        return self.to_frame()._repr_html_()


def predict(posterior: Posterior, rows: Rows, level: float, noise: bool) -> Prediction:
    if not posterior.has_spread:
        return Prediction(posterior.mean(rows), posterior.lacks("intervals"), rows.index)
    mean, spread = np.empty(len(rows)), np.empty((3, len(rows)))
    for which, mixture in posterior.predictive(with_unseen_variance(posterior, rows), noise):
        mean[which], spread[0, which] = mixture.mean, mixture.sd
        spread[1:, which] = mixture.interval(level)
    return Prediction(mean, spread, rows.index)


def score(posterior: Posterior, rows: Rows) -> dict[str, float]:
    if not len(rows):
        raise InputError("There are no rows to score. Give at least one.")
    mean = np.empty(len(rows)) if posterior.has_spread else posterior.mean(rows)
    calibration = {}
    if posterior.has_spread:
        log_density, rank = np.empty((2, len(rows)))
        for which, mixture in posterior.predictive(
            with_unseen_variance(posterior, rows), noise=True
        ):
            y = rows.y[which]
            mean[which], rank[which] = mixture.mean, mixture.cdf(y)
            log_density[which] = mixture.log_density(y)
        calibration = {"log_density": float(log_density.mean())} | {
            f"coverage_{level}": float(np.mean(np.abs(rank - 0.5) <= level / 200))
            for level in COVERAGE_LEVELS
        }
    error = np.average((rows.y - mean) ** 2, weights=rows.weights)
    total = np.average(
        (rows.y - np.average(rows.y, weights=rows.weights)) ** 2, weights=rows.weights
    )
    r2 = 1 - error / total if total > 0 else float(error == 0)
    return {"rmse": float(np.sqrt(error)), "r2": float(r2), **calibration}
