"""Validated rows of numbers: what every kind of input becomes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayeslin.data.sparse import SparseRows

if TYPE_CHECKING:
    import pandas as pd

type Index = "pd.Index | np.ndarray | range"  # the labels of some rows
Selection = slice | np.ndarray  # some rows, by position

BLOCK_CELLS = 2**20  # 8 MB of numbers: large enough for BLAS, small beside any large input


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices that cover the rows, so that `width` numbers a row never fill much memory."""
    step = max(BLOCK_CELLS // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, max(rows, 1), step))


class Unseen(NamedTuple):
    """The rows whose level of one category is new, and how a level would enter each block.

    In the block at `columns`, (the category's columns, others), level k would give these rows
    the products of `codes[k]` and `others`, (rows, others). Each of those three is a list by block.
    """

    rows: np.ndarray
    shares: np.ndarray
    columns: list[np.ndarray]
    codes: list[np.ndarray]
    others: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class Rows:
    """Finite float64 arrays: `X` is (rows, columns), and the others are (rows,).

    `y` is empty in rows that are only to be predicted. `index` holds the user's row labels.
    Where `missing="drop"` left some new rows out, `given` holds the labels of them all, and
    the positions of those that are here. A sparse X is a `SparseRows`: read it in `blocks`.
    `inputs` has the argument of each special term, such as `offset(log(t))`, by its label.
    """

    X: Any  # an array, or a `SparseRows` that acts as one
    y: np.ndarray
    weights: np.ndarray
    counts: np.ndarray
    index: Index
    given: tuple[Index, np.ndarray] | None = None
    unseen: tuple[Unseen, ...] = ()  # new rows' unseen levels; `take` does not keep them
    inputs: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.X.shape[0]

    def take(self, which: Selection) -> Rows:
        """The rows at these positions, given as a slice or an array of integers."""
        y = self.y[which] if len(self.y) else self.y
        weights, X = self.weights[which], self.X
        if isinstance(X, SparseRows) and len(weights) * X.shape[1] > BLOCK_CELLS:
            X = SparseRows(X.csr[which])
        else:
            X = X[which]
        inputs = {label: values[which] for label, values in self.inputs.items()}
        return Rows(X, y, weights, self.counts[which], _labels_at(self.index, which), inputs=inputs)

    @property
    def given_index(self) -> Index:
        """The labels of all the rows that were given, incomplete ones included."""
        return self.index if self.given is None else self.given[0]

    def padded(self, values: np.ndarray) -> np.ndarray:
        """Values whose last axis runs over these rows, with NaN put in for the incomplete ones."""
        if self.given is None:
            return values
        index, positions = self.given
        full = np.full((*values.shape[:-1], len(index)), np.nan)
        full[..., positions] = values
        return full


def rows_at(X: np.ndarray) -> Rows:
    """Rows of weight 1 to predict at, from their encoded columns."""
    return Rows(X, np.empty(0), np.ones(len(X)), np.ones(len(X)), range(len(X)))


def _labels_at(index: Index, which: Selection) -> Index:
    if not isinstance(index, range):
        return index[which]
    if isinstance(which, slice):
        return index[which]
    return np.arange(index.start, index.stop, index.step)[which]
