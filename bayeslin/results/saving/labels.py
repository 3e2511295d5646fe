"""A pandas index as arrays and plain values, and back."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

NULLABLE = (
    *("str", "string", "boolean", "Float32", "Float64"),
    *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
)


def from_index(index: pd.Index) -> dict[str, Any]:
    return {"names": [_from_cell(name) for name in index.names], **_parts(index)}


def to_index(parts: dict[str, Any]) -> pd.Index:
    index = _assembled(parts)
    index.names = [_to_cell(name) for name in parts["names"]]
    return index


def _parts(index: Any) -> dict[str, Any]:
    if isinstance(index, pd.RangeIndex):
        return {"kind": "range", "range": [int(n) for n in (index.start, index.stop, index.step)]}
    if isinstance(index, pd.MultiIndex):
        levels = [from_index(level) for level in index.levels]
        return {"kind": "multi", "levels": levels, "codes": [np.asarray(c) for c in index.codes]}
    if isinstance(index, pd.CategoricalIndex):
        coded = {"levels": from_index(index.categories), "codes": np.asarray(index.codes)}
        return {"kind": "category", **coded, "ordered": bool(index.ordered)}
    if isinstance(index, pd.IntervalIndex):
        ends = [from_index(index.left), from_index(index.right)]
        return {"kind": "interval", "ends": ends, "closed": index.closed}
    if isinstance(index, pd.PeriodIndex):
        return {"kind": "period", "values": index.asi8, "freq": index.freqstr}
    if isinstance(index, pd.DatetimeIndex) and index.tz is not None:
        named = isinstance(index.tz, datetime.timezone) or "/" in str(index.tz)
        zone = str(index.tz) if named and "(" not in str(index.tz) else "UTC"
        return {"kind": "zoned", "values": index.tz_convert(None).to_numpy(), "zone": zone}
    if isinstance(index.dtype, np.dtype) and index.dtype.kind in "biufMm":
        return {"kind": "array", "values": index.to_numpy()}
    cells = [_from_cell(cell) for cell in index.tolist()]
    return {"kind": "cells", "values": cells, "dtype": str(index.dtype)}


def _assembled(parts: dict[str, Any]) -> Any:
    match parts["kind"]:
        case "range":
            return pd.RangeIndex(*parts["range"])
        case "multi":
            return pd.MultiIndex([to_index(level) for level in parts["levels"]], parts["codes"])
        case "category":
            coded = (parts["codes"], to_index(parts["levels"]), parts["ordered"])
            return pd.CategoricalIndex(pd.Categorical.from_codes(*coded))
        case "interval":
            return pd.IntervalIndex.from_arrays(*map(to_index, parts["ends"]), parts["closed"])
        case "period":
            return pd.PeriodIndex.from_ordinals(parts["values"], freq=parts["freq"])
        case "zoned":
            return pd.DatetimeIndex(parts["values"], tz="UTC").tz_convert(parts["zone"])
        case "array":
            return pd.Index(parts["values"])
    dtype = parts["dtype"] if parts["dtype"] in NULLABLE else object
    return pd.Index([_to_cell(cell) for cell in parts["values"]], dtype, tupleize_cols=False)


def _from_cell(cell: Any) -> Any:
    """One label. A kind of object that is not listed here is kept as its text."""
    cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    if isinstance(cell, str | int | float):
        return cell
    if isinstance(cell, tuple):
        return [_from_cell(part) for part in cell]
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return None
    if isinstance(cell, datetime.date):
        return {"moment" if isinstance(cell, datetime.datetime) else "day": cell.isoformat()}
    return str(cell)


def _to_cell(plain: Any) -> Any:
    if isinstance(plain, list):
        return tuple(map(_to_cell, plain))
    if not isinstance(plain, dict):
        return plain
    if "day" in plain:
        return datetime.date.fromisoformat(plain["day"])
    return pd.Timestamp(plain["moment"])
