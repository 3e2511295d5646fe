"""The training data as a method sees it: an encoder, the rows, and their summary."""

import zlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayeslin.data.arrays import is_frame
from bayeslin.data.chunk import Chunk, Reading
from bayeslin.data.compression import Moments, moments_of
from bayeslin.data.encoding import Encoder
from bayeslin.data.learning import learn, warn_of_losses
from bayeslin.data.rows import Rows
from bayeslin.data.sparse import Matrix, SparseRows
from bayeslin.errors import InputError, UnsupportedError, unknown

COPIED_CELLS = 2**22  # a larger X is shared with the caller, to keep the peak memory low
MISSING_CHOICES = ("raise", "drop", "fill")


@dataclass(frozen=True, eq=False)
class Design:
    """An encoder with the training rows, or with only their moments.

    Where the model's columns all come from one column of numbers, as in `y ~ bs(x, df=6)`,
    `raw` holds its value in each of the rows, and `encoder.columns` its name. `left_out` has
    the positions, among the rows as they were given, of any with a gap or no weight.
    """

    encoder: Encoder
    source: Rows | Moments
    raw: np.ndarray | None = None
    left_out: np.ndarray | None = None
    fingerprint: int | None = field(default=None, init=False)  # of an X that the caller shares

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
        if self.fingerprint is not None and _fingerprint(self.source.X) != self.fingerprint:
            raise InputError(
                "X has been changed in place since it was fitted, and a large X is not copied. "
                "Fit again, on X.copy() if you mean to change it."
            )
        return self.source

    def dense(self) -> Design:
        """The same design with X as one array of its own, for a model that reads it many times."""
        rows = self.rows
        if isinstance(rows.X, SparseRows):
            return replace(self, source=replace(rows, X=np.asarray(rows.X)))
        if self.fingerprint is None:
            return self
        return replace(self, source=replace(rows, X=np.array(rows.X)))

    @cached_property
    def moments(self) -> Moments:
        """All that a linear model with normal noise needs. The rows are read here, once."""
        return moments_of(self.source) if isinstance(self.source, Rows) else self.source


def _fingerprint(X: Matrix) -> int:
    """A checksum of every number in X and of its place, in one pass that copies nothing."""
    if isinstance(X, SparseRows):
        parts = (X.csr.data, X.csr.indices, X.csr.indptr)
        return hash(tuple(map(zlib.crc32, map(np.ascontiguousarray, parts))))
    # Each row becomes a random sum of its bit patterns, modulo 2^64, which no rounding can blur.
    # The bytes are read in reverse, because two changes in the top bit, the sign, would cancel.
    odd = np.random.default_rng(0).integers(2**64, size=X.shape[1], dtype=np.uint64) | 1
    return zlib.crc32(np.einsum("ij,j->i", X.view(">u8"), odd))


def read_design(
    X: object,
    y: object,
    data: object = None,
    weights: object = None,
    counts: object = None,
    missing: str = "raise",
    intercept: bool = True,
    special: Collection[str] = (),
) -> Design:
    """Check the user's input, learn how to encode it, and encode it.

    `special` names the functions, such as "offset", whose terms the model computes itself. They
    make no column of X: `Encoder.specials` describes them, and `Rows.inputs` has their arguments.
    """
    check_missing(missing)
    text, X, y = formula_and_table(X, y, data)
    chunk = Chunk(X, y, weights, counts).tabled()
    encoder, given = learn(Reading(chunk.formula(text, special), missing, intercept), chunk)
    warn_of_losses(encoder)
    if not encoder.recipe:
        return _guarded(Design(encoder, given.rows, left_out=given.left_out))
    has_one_source = [source.kind for source in encoder.recipe.sources] == ["number"]
    raw = np.array(given.predictors[encoder.columns[0]]) if has_one_source else None
    return Design(encoder, encoder.encoded(given), raw, given.left_out)


def _guarded(design: Design) -> Design:
    """Keep the caller's later edits out of X: copy it if it is small, and otherwise watch it."""
    rows = design.rows
    X = rows.X
    if isinstance(X, SparseRows) and X.csr.nnz <= COPIED_CELLS:
        return replace(design, source=replace(rows, X=SparseRows(X.csr.copy())))
    if isinstance(X, np.ndarray) and X.size <= COPIED_CELLS:
        return replace(design, source=replace(rows, X=np.array(X)))
    object.__setattr__(design, "fingerprint", _fingerprint(X))
    return design


def check_missing(missing: object) -> None:
    if not isinstance(missing, str) or missing not in MISSING_CHOICES:
        raise InputError(unknown("value of missing=", missing, MISSING_CHOICES))


def formula_and_table(X: object, y: object, data: object) -> tuple[str | None, object, object]:
    """The formula if there is one, the rows, and y, whichever way they were passed."""
    if not isinstance(X, str):
        if data is not None:
            raise InputError('data= goes with a formula, as in fit("y ~ x", data=frame).')
        return None, X, y
    if data is None and is_frame(y):  # as in fit("y ~ x", frame)
        return X, y, None
    return X, data, y
