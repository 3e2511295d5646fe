"""How the user's columns become the model's, in fitting and again in predicting."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayeslin.data.arrays import (
    as_matrix,
    as_multipliers,
    as_vector,
    index_of,
    is_frame,
    require_finite,
)
from bayeslin.data.rows import Rows
from bayeslin.errors import InputError, listing, unknown


@dataclass(frozen=True)
class Encoder:
    """The model's columns by name, and the way to find them in new rows."""

    names: tuple[str, ...]
    response: str = "y"
    named: bool = False  # whether the names are the user's own, and so matched in new frames
    indicators: tuple[int, ...] = ()  # positions of the columns made from categories
    notes: tuple[str, ...] = field(default=(), compare=False)  # shown with the fit

    def positions(self, columns: Iterable[Any]) -> np.ndarray:
        """The positions of these columns, each given by name or by position."""
        found = []
        for column in columns:
            if isinstance(column, int | np.integer) and not isinstance(column, bool):
                if not -len(self.names) <= column < len(self.names):
                    raise InputError(f"There is no column {column}: X has {len(self.names)}.")
                found.append(column % len(self.names))
            elif column in self.names:
                found.append(self.names.index(column))
            else:
                raise InputError(unknown("column", column, self.names))
        return np.array(list(dict.fromkeys(found)), dtype=int)

    def rows(self, X: Any, y: Any = None, weights: Any = None, counts: Any = None) -> Rows:
        """Encode and check rows: one comes out for each that goes in."""
        index = index_of(X)
        matrix = self._matrix(X)
        require_finite("X", matrix, self.names)
        n = len(matrix)
        y, weights, counts = (
            _paired(name, value, X)
            for name, value in [("y", y), ("weights", weights), ("counts", counts)]
        )
        return Rows(
            matrix,
            np.empty(0) if y is None else as_vector("y", y, n),
            as_multipliers("weights", weights, n),
            as_multipliers("counts", counts, n),
            range(n) if index is None else index,
        )

    def _matrix(self, X: Any) -> np.ndarray:
        if self.named and is_frame(X):
            given = dict(zip(column_names(X), X.columns, strict=True))
            if absent := [name for name in self.names if name not in given]:
                raise InputError(f"X lacks the columns {listing(absent)}. Add them.")
            X = X[[given[name] for name in self.names]]
        matrix = as_matrix(X)
        if matrix.shape[1] != len(self.names):
            raise InputError(
                f"X has {matrix.shape[1]} columns, but the fit has {len(self.names)}. "
                "Give an array of shape (rows, columns), such as [[1, 2]] for one row of two."
            )
        return matrix


def column_names(frame: Any) -> tuple[str, ...]:
    names = tuple(str(column) for column in frame.columns)
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"X has more than one column named {listing(repeated)}. Rename them.")
    return names


def _paired(name: str, value: Any, X: Any) -> Any:
    """A column of X if the value is a name, and else the value, if its rows are those of X."""
    if isinstance(value, str):
        if not is_frame(X):
            raise InputError(f"{name}={value!r} names a column, so X must be a data frame.")
        if value not in X.columns:
            raise InputError(unknown(f"column for {name},", value, X.columns))
        return X[value]
    theirs, ours = index_of(value), index_of(X)
    if theirs is None or ours is None or len(theirs) != len(ours) or theirs.equals(ours):
        return value
    raise InputError(
        f"X and {name} have different indexes, so their rows may not belong together. "
        f"Pair them by label with {name}.loc[X.index], or by position with {name}.to_numpy()."
    )
