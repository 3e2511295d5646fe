"""Read one column of a table as numbers, dates or labels. Only the last two need pandas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from bayeslin.data.arrays import as_numbers, has
from bayeslin.data.notation import ISO_DATE, require_words, value_of
from bayeslin.data.rows import Selection
from bayeslin.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd

MISSING = "(missing)"
# The answers of `pandas.api.types.infer_dtype` for each kind. Any other answer means labels.
KINDS = {
    "number": ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "complex"),
    "date": ("datetime64", "datetime", "date", "period"),
    "duration": ("timedelta64", "timedelta"),
}


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of categories: each row's position among the `values`, or -1 where missing."""

    codes: np.ndarray
    values: Sequence[object]
    declared: bool = False  # whether the user's own type says that these are categories

    def __getitem__(self, which: Selection) -> Labels:
        return Labels(self.codes[which], self.values, self.declared)

    @property
    def levels(self) -> list[str]:
        """The name that each code stands for. The last is that of a missing value."""
        return [*map(level_name, self.values), MISSING]


Cells = np.ndarray | Labels  # numbers and dates are float64, with NaN where missing
Columns = Mapping[str, Cells]


def level_name(value: object) -> str:
    """A level as text. 3 and 3.0 are one level: a missing value turns integers into floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return str(value).removesuffix(" 00:00:00")


def gaps_in(cells: Cells) -> np.ndarray:
    return cells.codes < 0 if isinstance(cells, Labels) else np.isnan(cells)


def read(name: str, column: object, marked: bool = False) -> tuple[str, Cells]:
    """The kind of a training column, and its cells. `marked` means written as C(column)."""
    if not marked and (kind := _kind(column)) != "label":
        return kind, read_as(kind, name, column)
    labels = as_labels(name, column)
    if not (marked or labels.declared):
        texts = labels.levels[:-1]
        if all(map(ISO_DATE.fullmatch, texts)):
            return "date", read_as("date", name, column)
        require_words(name, texts)
    kind = "text" if any(isinstance(value, str) for value in labels.values) else "label"
    return kind, _as_text(labels) if kind == "text" else labels


def read_as(kind: str, name: str, column: object) -> Cells:
    """The column as the kind that it was in fitting."""
    if kind == "number":
        return as_column(name, column)
    if kind in ("date", "duration"):
        return _as_days(kind, name, column)
    labels = as_labels(name, column)
    return _as_text(labels) if kind == "text" else labels


def _kind(column: object) -> str:
    if getattr(getattr(column, "dtype", None), "kind", "O") in "biuf":
        return "number"
    from pandas.api.types import infer_dtype

    series = as_pandas(column)
    found = infer_dtype(series, skipna=True)
    kind = next((kind for kind in KINDS if found in KINDS[kind]), "label")
    return "number" if kind == "label" and series.isna().all() else kind


def as_pandas(column: object) -> pd.Series:
    """The column as plain pandas."""
    import pandas as pd

    if isinstance(column, pd.Series):
        return column
    if not has(column, "null_count"):
        return pd.Series(column, dtype=object if isinstance(column, list | tuple) else None)
    if not has(column, "dtype"):  # Arrow
        return column.to_pandas()
    values, dtype = column.to_numpy(), type(column.dtype).__name__  # Polars
    if dtype in ("Enum", "Categorical"):
        values = pd.Categorical(values, list(column.dtype.categories) if dtype == "Enum" else None)
    return pd.Series(values)


def as_column(name: str, column: object) -> np.ndarray:
    numbers = as_numbers(f"Column {name!r}", column, codes=True)
    if numbers.ndim != 1:
        raise InputError(f"Column {name!r} has shape {numbers.shape}. Give one value for each row.")
    return numbers


def as_labels(name: str, column: object) -> Labels:
    """Levels keep a categorical type's order, and are otherwise sorted."""
    series = as_pandas(column)
    if series.dtype.name == "category":
        return Labels(series.cat.codes.to_numpy(np.intp), series.cat.categories.tolist(), True)
    try:
        codes, found = series.array.factorize()
    except TypeError, NotImplementedError:
        raise InputError(
            f"Column {name!r} holds lists or other collections. Give one value in each cell."
        ) from None
    values = found.tolist()
    try:
        ordered = sorted(values)
    except TypeError:  # of several types
        ordered = sorted(values, key=level_name)
    place = {value: position for position, value in enumerate(ordered)}
    return Labels(np.array([*(place[value] for value in values), -1])[codes], ordered)


def _as_text(labels: Labels) -> Labels:
    """Spell each number as the text of equal value. In some chunks, pandas reads "01" as 1."""
    if all(isinstance(value, str) for value in labels.values):
        return labels
    texts = {value_of(value): value for value in labels.values if isinstance(value, str)}
    names = zip(labels.values, labels.levels, strict=False)
    values = [v if isinstance(v, str) else texts.get(value_of(name), name) for v, name in names]
    return replace(labels, values=values)


def _as_days(kind: str, name: str, column: object) -> np.ndarray:
    """A duration in days, or a date in days since 1970 (in UTC, if it has a time zone)."""
    import pandas as pd

    series = as_pandas(column)
    if series.isna().all():
        return np.full(len(series), np.nan)
    try:
        if _kind(series) == "number":
            raise ValueError
        if isinstance(series.dtype, pd.PeriodDtype):
            series = series.dt.to_timestamp()
        if kind == "date":
            series = pd.to_datetime(series, format="ISO8601", utc=True) - pd.Timestamp(0, tz="UTC")
        return (pd.to_timedelta(series) / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
    except ValueError, TypeError:
        raise InputError(
            f"Column {name!r} must hold {kind}s, but not all of {listing(series.dropna(), 3)} "
            "can be read so. Give dates as in 2024-12-31, or convert them with pandas."
        ) from None
