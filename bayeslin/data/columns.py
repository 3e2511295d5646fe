"""Read one column of a table as numbers, dates or labels. Only the last two need pandas."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.data.arrays import as_numbers
from bayeslin.errors import InputError, listing

MISSING = "(missing)"
# A number as people write it: with a sign, a currency, marks between its digits or a percent.
NUMBER = re.compile(r"[-+\u2212(]?[$€£]? ?-?[.,]?\d[\d.,'\u2019\s]*([eE][-+]?\d+)?\s?[%$€£]?[-)]?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
OTHER_DATE = re.compile(r"\d{1,4}([-/. ])(\d\d?|[A-Z][a-z]{2,8})\1\d{2,4}([ T]\d\d?:\d\d.*)?")
# What `level_name` makes of a number, a flag or a date.
TYPED_LEVEL = re.compile(r"-?(0|[1-9]\d*)(\.\d*[1-9])?|True|False|\d{4}-\d\d-\d\d|\(missing\)")
WITH_UNIT = re.compile(r"[-+]?[\d.,]+ ?(\D{1,10})")
FEW_LEVELS = 7  # as many whole numbers as this may well be a scale, such as 1, 2, 3 and "4+"


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of categories: each row's position among the `values`, or -1 where missing."""

    codes: np.ndarray
    values: list[Any]
    declared: bool = False  # whether the user's own type says that these are categories

    def __getitem__(self, which: Any) -> "Labels":
        return Labels(self.codes[which], self.values, self.declared)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def levels(self) -> list[str]:
        return [level_name(value) for value in self.values]


Cells = np.ndarray | Labels  # numbers and dates are float64, with NaN where missing


def level_name(value: Any) -> str:
    """A level as text. 3 and 3.0 are one level: a missing value turns integers into floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return str(value).removesuffix(" 00:00:00")


def gaps_in(cells: Cells) -> np.ndarray:
    return cells.codes < 0 if isinstance(cells, Labels) else np.isnan(cells)


def as_column(name: str, column: Any) -> np.ndarray:
    numbers = as_numbers(f"Column {name!r}", column)
    if numbers.ndim != 1:
        raise InputError(f"Column {name!r} has shape {numbers.shape}. Give one value for each row.")
    return numbers


def read_as(kind: str, name: str, column: Any) -> Cells:
    """The column as the kind that it was in fitting: "number", "date", "duration" or "label"."""
    if kind == "number":
        return as_column(name, column)
    return as_labels(name, column) if kind == "label" else _as_days(kind, name, column)


def read(name: str, column: Any) -> tuple[str, Cells]:
    """The kind of a training column, and its cells."""
    kind = _kind(column)
    cells = read_as(kind, name, column)
    if isinstance(cells, Labels) and not cells.declared:
        levels = cells.levels
        if levels and all(ISO_DATE.fullmatch(level) for level in levels):
            return "date", read_as("date", name, column)
        _require_words(name, levels)
    return kind, cells


def _kind(column: Any) -> str:
    dtype = getattr(column, "dtype", None)
    if getattr(dtype, "kind", "O") in "biuf":
        return "number"
    from pandas.api.types import infer_dtype

    series = as_pandas(column)
    found = infer_dtype(series, skipna=True)
    if found in ("datetime64", "datetime", "date", "period"):
        return "date"
    if found in ("timedelta64", "timedelta"):
        return "duration"
    numbers = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "complex")
    return "number" if found in numbers or series.isna().all() else "label"


def as_pandas(column: Any) -> Any:
    """The column as plain pandas."""
    import pandas as pd

    if isinstance(column, pd.Series):
        return column
    if not hasattr(column, "null_count"):
        return pd.Series(column, dtype=object if isinstance(column, list | tuple) else None)
    values, dtype = column.to_numpy(), type(column.dtype).__name__  # Polars
    if dtype in ("Enum", "Categorical"):
        values = pd.Categorical(values, list(column.dtype.categories) if dtype == "Enum" else None)
    return pd.Series(values)


def as_labels(name: str, column: Any) -> Labels:
    """Levels keep a categorical type's order, and are otherwise sorted."""
    series = as_pandas(column)
    if hasattr(series, "cat"):
        return Labels(series.cat.codes.to_numpy(np.intp), series.cat.categories.tolist(), True)
    try:
        codes, found = series.array.factorize()
    except (TypeError, NotImplementedError):
        raise InputError(
            f"Column {name!r} holds lists or other collections. Give one value in each cell."
        ) from None
    values = found.tolist()
    key = level_name if any(isinstance(value, str) for value in values) else None
    ordered = sorted(values, key=key)
    place = {value: position for position, value in enumerate(ordered)}
    return Labels(np.array([*(place[value] for value in values), -1])[codes], ordered)


def _as_days(kind: str, name: str, column: Any) -> np.ndarray:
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
    except (ValueError, TypeError):
        raise InputError(
            f"Column {name!r} must hold {kind}s, but not all of {listing(series.dropna(), 3)} "
            "can be read so. Give dates as in 2024-12-31, or convert them with pandas."
        ) from None


def are_dates(levels: Sequence[str]) -> bool:
    dates = sum(bool(ISO_DATE.fullmatch(level) or OTHER_DATE.fullmatch(level)) for level in levels)
    return dates > max(len(levels) / 2, 2)


def strays_among_numbers(levels: Sequence[str]) -> list[str] | None:
    """The distinct cells that are no numbers, if the rest show that numbers were meant."""
    strays = [level for level in levels if not NUMBER.fullmatch(level.strip())]
    numbers = set(levels).difference(strays)
    measured = len(numbers) > FEW_LEVELS or sum(not n.isdigit() for n in numbers) > 2
    return strays if measured and len(numbers) >= 2 * len(strays) else None


def _require_words(name: str, levels: list[str]) -> None:
    """Refuse text that would turn measurements into a category for each value."""
    if_meant = f'If these are categories, use .astype("category"), or C(`{name}`) in a formula.'
    if are_dates(levels):
        odd = sorted(levels, key=lambda level: bool(ISO_DATE.fullmatch(level)))
        raise InputError(
            f"Column {name!r} holds dates as text, such as {listing(odd, 2)}. Write them as in "
            f"2024-12-31, or convert them with pandas.to_datetime and their format. {if_meant}"
        )
    strays = strays_among_numbers(levels)
    if strays:
        raise InputError(
            f"Column {name!r} holds numbers, but also {listing(strays, 5)}. Correct those cells, "
            f'or make them missing with pandas.to_numeric(..., errors="coerce"). {if_meant}'
        )
    units = Counter(found[1] for level in levels if (found := WITH_UNIT.fullmatch(level)))
    for unit, times in units.most_common(1):
        if times > max(len(levels) / 2, 2 * FEW_LEVELS):
            raise InputError(
                f"Column {name!r} holds numbers with the unit {unit!r} in each cell. "
                f"Remove the unit from the cells. {if_meant}"
            )
    codes = len(set(map(len, levels))) == 1 and all(map(str.isdigit, levels))  # as postcodes
    if strays is not None and not codes:
        raise InputError(
            f"Column {name!r} holds numbers as text, such as {listing(levels, 3)}. "
            f"Convert them with pandas.to_numeric. {if_meant}"
        )
