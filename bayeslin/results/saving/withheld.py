"""What is left of the training data in a file that must not hold their rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeslin.data.compression import Moments
from bayeslin.data.design import Design
from bayeslin.data.rows import Rows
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
    if is_wide(design):
        kept: Any = Totals(moments.n, moments.weight, moments.log_weights, moments.mean, moments.sd)
    else:
        kept = replace(moments, root=_principal(moments))
    return Design(design.encoder, kept)


def is_wide(design: Design) -> bool:
    """Whether the rows are so few that their scatter is no summary of them."""
    rows = len(design.source) if isinstance(design.source, Rows) else design.source.n
    return rows <= len(design.encoder.names) + 2


def _principal(moments: Moments) -> np.ndarray:
    """The square root along the principal axes, which depends on the cross-products alone.

    A triangular one does not: QR passes over a constant column, and leaves a row as it was.
    """
    scaled = moments.root / np.where(moments.sd > 0, moments.sd, 1)
    return np.linalg.eigh(scaled @ scaled.T)[1].T @ moments.root
