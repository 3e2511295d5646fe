"""The training data as a method sees it: an encoder, the rows, and their summary."""

import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.data.arrays import as_matrix, is_frame
from bayeslin.data.compression import Moments, moments_of
from bayeslin.data.encoding import Encoder, column_names
from bayeslin.data.rows import Rows
from bayeslin.errors import InputError, UnsupportedError, unknown

COPIED_CELLS = 2**22  # a larger X is shared with the caller, to keep the peak memory low


@dataclass(frozen=True, eq=False)
class Design:
    """An encoder with the training rows, or with only their moments."""

    encoder: Encoder
    source: Rows | Moments
    fingerprint: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "fingerprint", _fingerprint(self.source))

    @property
    def has_rows(self) -> bool:
        return isinstance(self.source, Rows)

    @property
    def rows(self) -> Rows:
        if not isinstance(self.source, Rows):
            raise UnsupportedError(
                "This needs the training rows, and only their summary was kept. "
                "Fit again on the rows themselves."
            )
        if _fingerprint(self.source) != self.fingerprint:
            raise InputError(
                "X has been changed in place since it was fitted, and a large X is not copied. "
                "Fit again, on X.copy() if you mean to change it."
            )
        return self.source

    @cached_property
    def moments(self) -> Moments:
        """All that a linear model with normal noise needs. The rows are read here, once."""
        return moments_of(self.source) if isinstance(self.source, Rows) else self.source


def _fingerprint(source: Rows | Moments) -> int:
    """A checksum of some evenly spaced rows: enough to notice a rescaled or shuffled X."""
    if not isinstance(source, Rows):
        return 0
    return zlib.crc32(source.X[:: max(len(source) // 32, 1)].tobytes())


def read_design(
    X: Any,
    y: Any,
    data: Any = None,
    weights: Any = None,
    counts: Any = None,
    missing: str = "raise",
) -> Design:
    """Check the user's input, and learn how to encode it."""
    if missing != "raise":
        raise InputError(unknown("value of missing=", missing, ["raise"]))
    if y is None:
        raise InputError("y is missing. Give the response as the second argument: fit(X, y).")
    if hasattr(X, "to_frame") and X.name is not None:
        X = X.to_frame()
    label = y if isinstance(y, str) else getattr(y, "name", None)
    response = "y" if label is None else str(label)
    if is_frame(X):
        roles = {value for value in (y, weights, counts) if isinstance(value, str)}
        names = tuple(name for name in column_names(X) if name not in roles)
        encoder = Encoder(names, response, named=True)
    else:
        X = X if hasattr(X, "iloc") else as_matrix(X)
        encoder = Encoder(tuple(f"x{j}" for j in range(as_matrix(X).shape[1])), response)
    rows = encoder.rows(X, y, weights, counts).used()
    if not len(rows):
        raise InputError("There are no rows to fit. Give at least one whose weight is not zero.")
    return Design(
        encoder, replace(rows, X=np.array(rows.X)) if rows.X.size <= COPIED_CELLS else rows
    )
