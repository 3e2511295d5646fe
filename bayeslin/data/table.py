"""One view of every kind of table: pandas and Polars frames, dicts, records and matrices."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from bayeslin.data.arrays import as_matrix, has, index_of, is_frame
from bayeslin.data.rows import Index
from bayeslin.data.sparse import Matrix, is_sparse
from bayeslin.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of one length, found by their names as text. Nothing is copied."""

    source: Any  # a frame, or a dict or an array of columns
    keys: dict[str, Hashable]  # the source's own key for each name
    length: int
    labels: pd.Index | None = None

    @property
    def index(self) -> Index:
        return range(self.length) if self.labels is None else self.labels

    def __getitem__(self, name: str) -> object:
        return self.source[self.keys[name]]

    def require(self, names: Iterable[str]) -> None:
        if absent := [name for name in names if name not in self.keys]:
            raise InputError(
                f"X lacks the columns {listing(absent)}. Add them. It has {listing(self.keys)}."
            )

    def packed(self) -> Table:
        """Hold a pandas frame of one numeric type as one array, which is quicker to index."""
        if self.labels is None or not is_frame(self.source):
            return self
        dtypes = set(self.source.dtypes.values)
        if len(dtypes) != 1 or not _are_plain(dtypes):
            return self
        keys: dict[str, Hashable] = {name: j for j, name in enumerate(self.keys)}
        return Table(self.source.to_numpy().T, keys, self.length, self.labels)

    def numeric(self, names: tuple[str, ...]) -> np.ndarray | None:
        """These columns as one matrix, if the source already holds them all as plain numbers."""
        source, everything = self.source, tuple(self.keys)
        if isinstance(source, dict) or not names:
            return None
        # A response at either end leaves a slice, which needs no copy.
        ends = (slice(None), slice(-1), slice(1, None))
        which: slice | list[int] | None
        which = next((part for part in ends if everything[part] == names), None)
        if which is None:
            place = {name: j for j, name in enumerate(everything)}
            which = [place[name] for name in names]
        if isinstance(source, np.ndarray):
            return source[which].T.astype(float, copy=False)
        if self.labels is not None:
            plain = _are_plain(set(source.dtypes.values[which]))
            return source.iloc[:, which].to_numpy(float) if plain else None
        source = source if which == slice(None) else source[:, which]  # Polars
        kinds: set[Any] = set(map(type, source.dtypes))
        plain = all(kind.is_float() or kind.is_integer() for kind in kinds)
        return source.to_numpy().astype(float, copy=False) if plain else None


def _are_plain(dtypes: set[object]) -> bool:
    return all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)


def as_table(X: object) -> Table | None:
    """X as a table if its columns have names, and otherwise None."""
    if isinstance(X, Table):
        return X
    if is_dask(X):
        raise InputError(
            "This needs the rows in memory, but got a Dask collection. Call its compute() first. "
            "fit, path, compress and predict take it as it is."
        )
    if has(X, "collect"):  # a lazy Polars frame
        X = X.collect()
    elif has(X, "column_names") and has(X, "to_pandas"):  # an Arrow table
        X = X.to_pandas()
    elif is_series(X) and X.name not in (None, ""):
        X = X.to_frame()
    if is_frame(X):
        return Table(X, _keys(X.columns), len(X), index_of(X))
    if isinstance(X, np.ndarray) and X.dtype.names:
        X = {name: X[name] for name in X.dtype.names}
    elif isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        X = {key: [row.get(key) for row in X] for key in {key: 0 for row in X for key in row}}
    return _from_dict(X) if isinstance(X, Mapping) and not is_sparse(X) else None


def is_dask(value: object) -> bool:
    return type(value).__module__.startswith("dask") and hasattr(value, "__dask_graph__")


def is_series(value: object) -> TypeGuard[Any]:
    return has(value, "to_frame") and has(value, "dtype")


def from_matrix(X: object, names: Sequence[str], dtype: type = float) -> Table:
    """A table whose columns take these names by position."""
    matrix: np.ndarray = np.asarray(as_matrix(X) if dtype is float else X, dtype=dtype)
    matrix = matrix if matrix.ndim > 1 else matrix.reshape(-1, 1)
    require_width(matrix, names)
    columns = dict(zip(names, matrix.T, strict=True))
    return Table(columns, _keys(names), len(matrix), index_of(X))


def require_width(matrix: Matrix, names: Sequence[str]) -> None:
    if matrix.shape[1:] != (len(names),):
        raise InputError(
            f"X has {matrix.shape[1]} columns, but the fit has {len(names)}. "
            "Give an array of shape (rows, columns), such as [[1, 2]] for one row of two."
        )


def _keys(columns: Iterable[Hashable]) -> dict[str, Hashable]:
    keys = columns.tolist() if hasattr(columns, "tolist") else list(columns)
    found = dict(zip(map(str, keys), keys, strict=True))
    if len(found) < len(keys):
        names = repeated(map(str, keys))
        raise InputError(f"X has more than one column named {listing(names)}. Rename them.")
    return found


def repeated(names: Iterable[str]) -> list[str]:
    """The names that occur more than once."""
    return [name for name, times in Counter(names).items() if times > 1]


def _from_dict(given: Mapping[str, Any]) -> Table:
    """A single value stands for every row, so a dict of single values is one row."""
    long = {
        key: value
        for key, value in given.items()
        if hasattr(value, "__len__")
        and not isinstance(value, str)
        and getattr(value, "ndim", 1) > 0
    }
    if len(lengths := {len(value) for value in long.values()}) > 1:
        sizes = ", ".join(f"{key!r} has {len(value)}" for key, value in long.items())
        raise InputError(f"The columns differ in length: {sizes}. Give each the same.")
    length = lengths.pop() if lengths else 1
    columns = {key: long[key] if key in long else [given[key]] * length for key in given}
    index = shared_index({key: index_of(value) for key, value in long.items()})
    return Table(columns, _keys(columns), length, index)


def shared_index(indexes: Mapping[str, pd.Index | None]) -> pd.Index | None:
    """The pandas index on which these agree, or None if there is none."""
    indexed = [(name, index) for name, index in indexes.items() if index is not None]
    if not indexed:
        return None
    first, ours = indexed[0]
    for name, theirs in indexed[1:]:
        if len(theirs) == len(ours) and not theirs.equals(ours):
            raise InputError(
                f"{first} and {name} have different indexes, so their rows may not belong "
                f"together. Pair them by label with {name}.loc[{first}.index], or by position "
                f"with {name}.to_numpy()."
            )
    return ours


def stacked(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """These pandas frames one below another. A category stays one even if its levels differ."""
    import pandas as pd

    categories = [name for part in parts for name in part.select_dtypes("category")]
    return pd.concat(parts).astype(dict.fromkeys(categories, "category"))
