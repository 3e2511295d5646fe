"""What is left of the training data in a file that must not hold their rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeslin.data.design import Design
from bayeslin.errors import UnsupportedError


@dataclass(frozen=True, eq=False)
class Totals:
    """`Moments` without the scatter, which for wide data is as large as the rows."""

    n: float
    weight: float
    log_weights: float
    mean: np.ndarray
    sd: np.ndarray

    @property
    def mean_weight(self) -> float:
        return self.weight / self.n

    @property
    def root(self) -> np.ndarray:
        raise UnsupportedError(
            "This needs the training rows, and the fit was saved with data=False. "
            "Fit again, or load a file that was saved with data=True."
        )


def without_rows(design: Design) -> Design:
    """The design with only the means and, if rows outnumber columns, the cross-products."""
    moments: Any = design.moments
    if isinstance(moments, Totals):
        return design
    rows = len(design.source) if design.has_rows else moments.n  # type: ignore[arg-type]
    if rows <= len(moments.mean) + 1:
        kept: Any = Totals(moments.n, moments.weight, moments.log_weights, moments.mean, moments.sd)
    else:
        kept = replace(moments, root=_principal(moments.root, moments.sd))
    return Design(design.encoder, kept)


def _principal(root: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """The square root along the principal axes, which depends on the cross-products alone.

    A triangular one does not: QR passes over a constant column, and leaves a row as it was.
    """
    return np.linalg.svd(root / np.where(sd > 0, sd, 1), full_matrices=False)[0].T @ root
