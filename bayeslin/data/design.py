"""The training data as a method sees it: an encoder, the rows, and their summary."""

import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.data.arrays import is_frame
from bayeslin.data.chunk import Chunk, Reading
from bayeslin.data.compression import Moments, moments_of
from bayeslin.data.encoding import Encoder
from bayeslin.data.learning import learn, warn_of_losses
from bayeslin.data.rows import Rows
from bayeslin.data.sparse import SparseRows
from bayeslin.errors import InputError, UnsupportedError, unknown

COPIED_CELLS = 2**22  # a larger X is shared with the caller, to keep the peak memory low
MISSING_CHOICES = ("raise", "drop", "fill")


@dataclass(frozen=True, eq=False)
class Design:
    """An encoder with the training rows, or with only their moments.

    Where the model's columns all come from one column of numbers, as in `y ~ bs(x, df=6)`,
    `raw` holds its value in each of the rows, and `encoder.columns` its name.
    """

    encoder: Encoder
    source: Rows | Moments
    raw: np.ndarray | None = None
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
                "This needs the training rows, and only their summary was kept, as it is for "
                "compress, Dask and save(data=False). Fit again on the rows themselves, or on "
                "a sample of them that fits in memory."
            )
        if _fingerprint(self.source) != self.fingerprint:
            raise InputError(
                "X has been changed in place since it was fitted, and a large X is not copied. "
                "Fit again, on X.copy() if you mean to change it."
            )
        return self.source

    def dense(self) -> "Design":
        """The same design, for a model that needs all its rows as one array."""
        rows = self.rows
        if not isinstance(rows.X, SparseRows):
            return self
        return replace(self, source=replace(rows, X=np.asarray(rows.X)))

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
    intercept: bool = True,
) -> Design:
    """Check the user's input, learn how to encode it, and encode it."""
    check_missing(missing)
    text, X, y = formula_and_table(X, y, data)
    chunk = Chunk(X, y, weights, counts).tabled()
    encoder, given = learn(Reading(chunk.formula(text), missing, intercept), chunk)
    warn_of_losses(encoder)
    if not encoder.recipe:
        return Design(encoder, _copied(given.rows))
    alone = [source.kind for source in encoder.recipe.sources] == ["number"]
    raw = np.array(given.predictors[encoder.columns[0]]) if alone else None
    return Design(encoder, encoder.encoded(given), raw)


def _copied(rows: Rows) -> Rows:
    X = rows.X
    if isinstance(X, SparseRows):
        return replace(rows, X=SparseRows(X.csr.copy())) if X.csr.nnz <= COPIED_CELLS else rows
    return replace(rows, X=np.array(X)) if X.size <= COPIED_CELLS else rows


def check_missing(missing: Any) -> None:
    if not isinstance(missing, str) or missing not in MISSING_CHOICES:
        raise InputError(unknown("value of missing=", missing, MISSING_CHOICES))


def formula_and_table(X: Any, y: Any, data: Any) -> tuple[Any, Any, Any]:
    """The formula if there is one, the rows, and y, whichever way they were passed."""
    if not isinstance(X, str):
        if data is not None:
            raise InputError('data= goes with a formula, as in fit("y ~ x", data=frame).')
        return None, X, y
    if data is None and is_frame(y):  # as in fit("y ~ x", frame)
        return X, y, None
    return X, data, y
