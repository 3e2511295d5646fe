"""Turn arrays, lists and numeric frames into checked float64 arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayeslin.data.sparse import SparseRows, is_sparse
from bayeslin.errors import InputError, listing

CHOICES = (
    'Remove those rows or fill in their values, or fit with missing="drop" to leave out '
    'incomplete rows, or with missing="fill" to keep them.'
)


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns")


def index_of(value: Any) -> Any:
    """The row labels of a pandas object, or None."""
    return value.index if hasattr(value, "iloc") else None


def as_numbers(name: str, value: Any) -> np.ndarray:
    """The value as a float64 array, without a copy where it already is one."""
    if is_sparse(value):
        value = SparseRows.of(value)
    if np.ma.isMaskedArray(value):
        value = value.astype(float).filled(np.nan)
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Give each the same.") from None
    if array.dtype.kind == "O" and hasattr(value, "iloc"):
        array = value.to_numpy(dtype=object, na_value=np.nan)
    elif array.dtype.kind == "O":  # pandas' NA, known without importing pandas
        is_na = np.vectorize(lambda cell: type(cell).__name__ == "NAType", otypes=[bool])
        array = np.where(is_na(array), np.nan, array)
    if array.dtype.kind in "OU":
        _refuse_words(name, array)
    if array.dtype.kind in "biuf":
        return array.astype(float, copy=False)
    for cell in array.flat:
        if isinstance(cell, str | bytes | complex | np.datetime64 | np.timedelta64) or not (
            cell is None or hasattr(cell, "__float__")
        ):
            shown = str(cell) if isinstance(cell, str) else cell
            raise InputError(
                f"{name} must hold real numbers, but it holds {shown!r}. "
                "Convert it to numbers, or leave it out."
            )
    return array.astype(float)


def _refuse_words(name: str, array: np.ndarray) -> None:
    """Point at the cell that made a column of numbers into text."""
    for position, cell in enumerate(array.flat):
        if isinstance(cell, str):
            try:
                float(cell)
            except ValueError:
                where = f" at position {position}" if array.ndim == 1 else ""
                raise InputError(
                    f"{name} must hold real numbers, but it holds {str(cell)!r}{where}. "
                    "Convert it to numbers, or leave it out."
                ) from None


def as_matrix(X: Any) -> Any:
    """X as (rows, columns). One dimension means one column, and a sparse X stays sparse."""
    if is_sparse(X) or isinstance(X, SparseRows):
        return SparseRows.of(X) if is_sparse(X) else X
    if is_frame(X) and hasattr(X, "iloc"):
        for column, dtype in X.dtypes.items():
            if dtype.kind not in "biuf":
                as_numbers(f"Column {column!r}", X[column])
    array = as_numbers("X", X)
    if array.ndim > 2:
        raise InputError(f"X has shape {array.shape}. Reshape it to (rows, columns).")
    return array if array.ndim == 2 else array.reshape(-1, 1)


def as_vector(name: str, value: Any, rows: int, gaps: bool = False) -> np.ndarray:
    """A copy with one finite number for each row, or NaN where `gaps` allows it."""
    array = as_numbers(name, value)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.shape != (rows,):
        raise InputError(
            f"{name} has shape {array.shape}, but X has {rows} rows. Give one number for each row."
        )
    require_finite(name, (np.where(np.isnan(array), 0, array) if gaps else array)[:, None], [name])
    return array.copy()


def as_multipliers(name: str, value: Any, rows: int, gaps: bool = False) -> np.ndarray:
    """Weights or counts: ones if left out, and never negative."""
    if value is None:
        return np.ones(rows)
    array = as_vector(name, np.full(rows, value) if np.isscalar(value) else value, rows, gaps)
    if (array < 0).any():
        raise InputError(
            f"{name} are negative at positions {listing(np.flatnonzero(array < 0))}. "
            "Give numbers above zero, or zero to leave a row out."
        )
    return array


def require_finite(name: str, array: Any, names: Sequence[str]) -> None:
    """Refuse NaN and infinity, naming their columns."""
    with np.errstate(all="ignore"):
        # One quick pass, and no array of flags.
        totals = np.ones(len(array)) @ getattr(array, "csr", array)
    suspects = np.flatnonzero(~(np.abs(totals) < 1e140))
    if not len(suspects):
        return
    cells = array[:, suspects[:20] if isinstance(array, SparseRows) else suspects]
    bad = ~np.isfinite(cells)
    where = "" if list(names) == [name] else f" in {listing(names[int(j)] for j in suspects)}"
    if not bad.any():
        raise InputError(f"{name} has numbers too large to square{where}. Use larger units.")
    remedy = "Remove those rows or correct their values."
    raise InputError(
        f"{name} has NaN or infinity{where}, at positions "
        f"{listing(np.flatnonzero(bad.any(axis=1)))}. "
        + (CHOICES if np.isnan(cells).any() else remedy)
    )
