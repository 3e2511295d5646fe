"""Values as JSON and arrays, and back.

A tuple is a list and a dict is an object. Anything else that JSON lacks is an object with a key
that begins with "@", such as `{"@prior": "laplace", "penalty": 3.0}`.
"""

from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from typing import Any

import numpy as np

from bayeslin.data.arrays import is_frame
from bayeslin.data.sparse import is_sparse
from bayeslin.errors import ConvergenceNote
from bayeslin.model.distributions.stated import DISTRIBUTIONS, Listed, Unlisted, to_table
from bayeslin.results.saving.names import Unknown, look_up, name_in, refused, tables
from bayeslin.results.saving.storage import Stored

type Table = dict[str, Stored]


def table_of(record: object, *left_out: str, **written: Stored) -> Table:
    """The fields of a dataclass or a named tuple. Those in `written` are already in stored form."""
    names = [name for name in _defaults(type(record)) if name not in (*left_out, *written)]
    return {name: to_stored(getattr(record, name)) for name in names} | written


def record_of[Record](kind: type[Record], table: Table, /, **built: object) -> Record:
    """The record that `table_of` described. The fields in `built` are already read.

    A field that the table lacks takes its default. No field is checked or computed again, because
    a check that a later version makes stricter must not shut out a fit that is already saved.
    """
    defaults = _defaults(kind)
    require_known(table, *defaults)
    values = defaults | {k: from_stored(v) for k, v in table.items() if k not in built} | built
    if absent := [name for name, value in values.items() if value is MISSING]:
        raise KeyError(f"it lacks the field {absent[0]}")
    if not is_dataclass(kind):
        return kind(**values)
    record = object.__new__(kind)
    for name, value in values.items():
        object.__setattr__(record, name, value)
    return record


def require_known(table: Table, *names: str) -> None:
    """A field from a later version may change the results, so it must not be ignored."""
    if unknown := [name for name in table if name not in names]:
        raise Unknown(f"the field {unknown[0]!r}")


def without(table: Table, *names: str) -> Table:
    return {name: value for name, value in table.items() if name not in names}


def to_stored(value: object) -> Stored:
    match value:
        case ConvergenceNote():
            return {"@doubt": str(value)}
        case np.floating():  # unlike a float it has a shape, and divides by zero
            return {"@scalar": float(value)}
        case np.generic():
            return to_stored(value.item())
        case np.ndarray() if value.dtype == object:
            return {"@objects": to_stored(list(value.flat)), "shape": list(value.shape)}
        case None | str() | int() | float() | np.ndarray():
            return value
        case list() | tuple() if not hasattr(value, "_fields"):
            return [to_stored(item) for item in value]
        case Mapping() if all(isinstance(key, str) and key[:1] != "@" for key in value):
            return {key: to_stored(item) for key, item in value.items()}
        case Mapping():
            return {"@pairs": to_stored(list(value.items()))}
        case range():
            return {"@range": [value.start, value.stop, value.step]}
        case Listed():
            return {"@distribution": value.name} | to_stored(value.parameters)
        case Unlisted():
            return to_table(value)  # which refuses it, and lists those that a file can hold
    for mark, table in tables().items():
        if type(value) in table.values():
            return {mark: name_in(table, value)} | table_of(value)
    return _from_library(value)


def from_stored(stored: Stored) -> Any:
    if isinstance(stored, list):
        return tuple(map(from_stored, stored))
    if not isinstance(stored, dict):
        return stored
    mark = next((key for key in stored if key.startswith("@")), None)
    if mark is None:
        return {key: from_stored(item) for key, item in stored.items()}
    content, rest = stored[mark], without(stored, mark)
    match mark:
        case "@doubt":
            return ConvergenceNote(content)
        case "@scalar":
            return np.float64(content)
        case "@objects":
            return np.fromiter(from_stored(content), object).reshape(rest["shape"])
        case "@pairs":
            return dict(from_stored(content))
        case "@range":
            return range(*content)
        case "@distribution" if content in DISTRIBUTIONS:
            require_known(rest, *DISTRIBUTIONS[content].defaults)
            return Listed(content, from_stored(rest))
        case "@sparse" | "@index" | "@frame":
            return _to_library(mark, content)
    table = look_up(tables(), "kind of value", mark)
    return record_of(look_up(table, mark[1:], content), rest)


def _defaults(kind: Any) -> dict[str, object]:
    """Every field of a dataclass or a named tuple, with its default or `MISSING`."""
    if not is_dataclass(kind):
        return dict.fromkeys(kind._fields, MISSING) | kind._field_defaults
    return {
        field.name: field.default if field.default_factory is MISSING else field.default_factory()
        for field in fields(kind)
    }


def _from_library(value: Any) -> Table:
    """A sparse matrix, row labels, or the frame of a Gaussian process's inducing points."""
    if is_sparse(value):
        matrix = value.tocsr()
        parts = {"values": matrix.data, "columns": matrix.indices, "row_starts": matrix.indptr}
        return {"@sparse": parts | {"shape": to_stored(matrix.shape)}}

    import pandas as pd

    from bayeslin.results.saving.labels import from_index

    if isinstance(value, pd.Index):
        return {"@index": from_index(value)}
    if is_frame(value):
        columns = [pd.Index(value[name].to_list(), name=name) for name in value.columns]
        return {"@frame": [from_index(column) for column in columns]}
    raise refused(value)


def _to_library(mark: str, content: Stored) -> object:
    if mark == "@sparse":
        from scipy.sparse import csr_array

        parts = (content["values"], content["columns"], content["row_starts"])
        matrix = csr_array(parts, shape=tuple(content["shape"]))
        matrix.check_format()  # SciPy's loops trust the indices
        return matrix

    import pandas as pd

    from bayeslin.results.saving.labels import to_index

    if mark == "@index":
        return to_index(content)
    return pd.DataFrame({column.name: column for column in map(to_index, content)})
