"""Rows that are read but not yet encoded, and which of them are left out for their gaps."""

from dataclasses import dataclass

import numpy as np

from bayeslin.data.arrays import REMEDY_FOR_GAPS
from bayeslin.data.columns import Columns, gaps_in
from bayeslin.data.rows import Rows, Selection
from bayeslin.errors import InputError

MAX_BLAMED = 40  # columns that one message lists


@dataclass(frozen=True, eq=False)
class Unencoded:
    """The columns that a model uses, with NaN for any missing value, weight or count."""

    rows: Rows  # X is empty until a recipe makes it, and y until a formula computes it
    predictors: Columns
    targets: Columns  # y, or the columns from which a formula computes it
    kept: np.ndarray | None = None  # for each row as given, whether it is here; None if all are

    @property
    def left_out(self) -> np.ndarray | None:
        """The positions, among the rows as they were given, of those that are not here."""
        return None if self.kept is None else np.flatnonzero(~self.kept)

    def take(self, which: Selection) -> Unencoded:
        """The rows at these positions, which are in order. A slice resets `kept`."""
        if not isinstance(which, slice) and len(which) == len(self.rows):
            return self
        both = (self.predictors, self.targets)
        predictors, targets = ({name: part[name][which] for name in part} for part in both)
        kept = None if isinstance(which, slice) else self._kept_after(which)
        return Unencoded(self.rows.take(which), predictors, targets, kept)

    def _kept_after(self, which: np.ndarray) -> np.ndarray:
        before = np.ones(len(self.rows), bool) if self.kept is None else self.kept
        after = np.zeros_like(before)
        after[np.flatnonzero(before)[which]] = True
        return after

    def used(self) -> Unencoded:
        """Without the rows whose weight or count is zero."""
        weights, counts = self.rows.weights, self.rows.counts
        if weights.all() and counts.all():
            return self
        return self.take(np.flatnonzero((weights != 0) & (counts != 0)))

    def complete(self, missing: str) -> tuple[np.ndarray, str]:
        """The positions of the rows to keep, and the columns to blame for the others."""
        needed = {**self.targets, "weights": self.rows.weights, "counts": self.rows.counts}
        columns = (
            [*needed.items()] if missing == "fill" else [*self.predictors.items(), *needed.items()]
        )
        gaps = {name: rows for name, column in columns if (rows := gaps_in(column)).any()}
        counted = [f"{name!r} ({np.count_nonzero(rows):,})" for name, rows in gaps.items()]
        more = f" and {len(gaps) - MAX_BLAMED} more" if len(gaps) > MAX_BLAMED else ""
        blamed = ", ".join(counted[:MAX_BLAMED]) + more
        if gaps and missing == "raise":
            raise InputError(f"Values are missing (NaN) in {blamed}. {REMEDY_FOR_GAPS}")
        dropped = np.logical_or.reduce([np.zeros(len(self.rows), bool), *gaps.values()])
        return np.flatnonzero(~dropped), blamed
