"""Turn arrays, lists and numeric frames into checked float64 arrays."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from bayeslin.data.notation import NUMBER
from bayeslin.data.sparse import Matrix, SparseRows, is_sparse
from bayeslin.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd

REMEDY_FOR_GAPS = (
    'Remove those rows or fill in their values, or fit with missing="drop" to leave out '
    'incomplete rows, or with missing="fill" to keep them.'
)
MAX_MAGNITUDE = 1e140  # squares must not overflow
NOT_REAL = (str, bytes, complex, np.datetime64, np.timedelta64)
NULL_TYPES = ("NoneType", "NAType")  # by name, so that pandas need not be imported


def has(value: object, name: str) -> TypeGuard[Any]:
    """Whether its class has this attribute. `hasattr` would also find a pandas column's name."""
    return hasattr(type(value), name)


def is_frame(value: object) -> TypeGuard[Any]:
    return has(value, "columns")


def index_of(value: object) -> pd.Index | None:
    """The row labels of a pandas object, or None."""
    return value.index if has(value, "iloc") else None


def as_numbers(name: str, value: object, codes: bool = False) -> np.ndarray:
    """The value as a float64 array, without a copy where it already is one.

    With `codes`, text of nothing but digits, such as "007", counts as a number.
    """
    if is_sparse(value):
        value = SparseRows.of(value)
    if has(value, "filled"):  # a masked array
        value = value.astype(float).filled(np.nan)
    try:  # pandas' own conversion is quicker than NumPy's
        array = np.asarray(value.to_numpy() if has(value, "iloc") else value)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Give each the same.") from None
    if array.dtype.kind in "biuf":
        return array.astype(float, copy=False)
    cells = [np.nan if type(cell).__name__ in NULL_TYPES else cell for cell in array.flat]
    if codes:
        cells = [int(c) if isinstance(c, str) and c.isdecimal() else c for c in cells]
    odd = [j for j, c in enumerate(cells) if isinstance(c, NOT_REAL) or not hasattr(c, "__float__")]
    if odd:  # One word turns the numbers around it into text, so we show that word.
        j = next((j for j in odd if not NUMBER.fullmatch(str(cells[j]))), odd[0])
        shown = str(cells[j]) if isinstance(cells[j], str) else cells[j]
        where = f" at position {j}" if array.ndim == 1 else ""
        raise InputError(
            f"{name} must hold real numbers, but it holds {shown!r}{where}. "
            "Convert it to numbers, or leave it out."
        )
    return np.array(cells, dtype=float).reshape(array.shape)


def as_matrix(X: object) -> Matrix:
    """X as (rows, columns). One dimension means one column, and a sparse X stays sparse."""
    if is_sparse(X):
        return SparseRows.of(X)
    if isinstance(X, SparseRows):
        return X
    array = as_numbers("X", X)
    if array.ndim > 2:
        raise InputError(f"X has shape {array.shape}. Reshape it to (rows, columns).")
    return array if array.ndim == 2 else array.reshape(-1, 1)


def as_vector(name: str, value: object, rows: int, gaps: bool = False) -> np.ndarray:
    """A copy with one finite number for each row, or NaN where `gaps` allows it."""
    array = as_numbers(name, value)
    if array.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"{name} has shape {array.shape}, but X has {rows} rows. Give one number for each row."
        )
    array = array.flatten()
    require_finite(name, np.where(np.isnan(array), 0, array) if gaps else array)
    return array


def as_multipliers(name: str, value: object, rows: int, gaps: bool = False) -> np.ndarray:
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


def require_finite(name: str, array: Matrix, columns: Sequence[str] = ()) -> None:
    """Refuse NaN and infinity in a vector, or in a matrix that has these `columns`."""
    numbers = array.csr if isinstance(array, SparseRows) else array
    with np.errstate(all="ignore"):
        if abs(numbers.sum()) < MAX_MAGNITUDE:  # one quick pass, and no array of flags
            return
        suspects = np.flatnonzero(
            ~(np.abs(numbers.sum(axis=0)) < MAX_MAGNITUDE / max(len(columns), 1))
        )
    shown = None if numbers is array else 20  # the columns that we read become dense
    cells = array[:, suspects[:shown]] if columns else array[:, None]
    where = f" in {listing(columns[int(j)] for j in suspects)}" if columns else ""
    if not len(bad := np.flatnonzero(~np.isfinite(cells).all(axis=1))):
        raise InputError(f"{name} has numbers too large to square{where}. Use larger units.")
    remedy = (
        REMEDY_FOR_GAPS if np.isnan(cells).any() else "Remove those rows or correct their values."
    )
    raise InputError(f"{name} has NaN or infinity{where}, at positions {listing(bad)}. {remedy}")
