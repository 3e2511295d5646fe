"""Give each column of a text file or a sheet its type, or name the cell that stands in the way."""

import re
from collections.abc import Collection
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from bayeslin.data.columns import ISO_DATE, NUMBER, are_dates, level_name, strays_among_numbers
from bayeslin.data.files.layout import THOUSAND, Layout, ambiguous
from bayeslin.data.files.options import Options
from bayeslin.errors import InputError

ROW = "row in the file"
TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)
MISSING_NUMBERS = {".", "None", "na", "NAN"}  # among words, these may be levels
TRUTH = {"true": True, "false": False}
# The ways to write a date that leave no doubt which number is the day.
PLAIN_DATES: dict[Any, str] = {
    ISO_DATE: "ISO8601",
    r"\d{4}/\d\d?/\d\d?": "%Y/%m/%d",
    r"\d\d? [A-Z][a-z]{2} \d{4}": "%d %b %Y",
    r"\d\d?-[A-Z][a-z]{2}-\d{4}": "%d-%b-%Y",
}
SHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")


def cleaned(
    cells: Any, layout: Layout, needed: Collection[str] | None = None, last: bool = True
) -> Any:
    """A named and typed frame. A fault in a column that is not `needed` leaves it as text.

    Its index holds the file's row labels or else, under the name `ROW`, its row numbers.
    `last` says whether the file ends with these rows.
    """
    options = layout.options
    cells = cells.iloc[: max(len(cells) - options.footer_rows, 0)]
    if options.footer_rows and not len(cells):
        raise InputError("No rows are left. Correct --footer-rows or --first-row.")
    if last and len(cells):
        _refuse_total(cells)
    columns, labels = {}, None
    for j, name in enumerate(layout.names):
        column = cells[j]
        try:
            column = _typed(name, column, options)
        except InputError:
            if name and (needed is None or name in needed):
                raise
        if name:
            columns[name] = column
        elif column.notna().any():
            if not columns and labels is None and column.is_unique and _is_whole(column):
                labels = column  # row names, as pandas and R write them
            else:
                columns[f"column {j + 1}"] = column
    frame = pd.DataFrame(columns, copy=False)
    frame.index = cells.index.rename(ROW) if labels is None else pd.Index(labels).rename(None)
    return frame


def _is_whole(column: Any) -> bool:
    return column.dtype.kind != "f" or not (column % 1).any()


def _refuse_total(cells: Any) -> None:
    for j, cell in cells.iloc[-1].items():
        if (
            isinstance(cell, str)
            and TOTAL.fullmatch(cell.strip())
            and (cells[j] == cell).sum() == 1
        ):
            raise InputError(
                f"Row {cells.index[-1]} is marked {cell!r}, so it seems to sum up the others. "
                "Give --footer-rows 1 to leave it out, or rename it if it is data."
            )


def _typed(name: str, column: Any, options: Options) -> Any:
    """Only the distinct values are looked at, which for text are few."""
    if column.dtype.kind in "biuf":
        return column
    codes, found = column.array.factorize()
    raw = found.tolist()
    marks = set(options.marks)
    values = [normalize("NFC", cell.strip()) if isinstance(cell, str) else cell for cell in raw]
    values = [None if level_name(cell) in marks else cell for cell in values]

    def spread(items: Any, dtype: Any = object) -> Any:
        return pd.Series(np.array([*items, None], dtype=dtype)[codes], index=column.index)

    if name in options.text:
        return spread(cell if cell is None else level_name(cell) for cell in values).astype(
            "category"
        )
    words = [cell for cell in values if isinstance(cell, str)]
    if all(cell is None or str(cell).lower() in TRUTH for cell in values):
        flags = spread(TRUTH.get(str(cell).lower()) for cell in values)
        return flags.infer_objects() if flags.notna().any() else flags.astype(float)
    numbers = _numbers(values, options)
    strays = [j for j, number in enumerate(numbers) if number is None]
    if not strays and not set(values) <= {*MISSING_NUMBERS, None}:
        return spread(numbers, float)
    if not words:
        return spread(values).infer_objects()
    levels = [level_name(cell) for cell in values if cell is not None]
    datelike = are_dates(levels) or (options.date_format and all(map(NUMBER.match, levels)))
    if datelike and (dates := _dates(name, spread(values), levels, options)) is not None:
        return dates
    odd = np.isin(codes, strays)
    is_number = np.isfinite(np.array([*numbers, None], dtype=float))[codes]
    lone = odd.sum() <= max(is_number.sum() / 50, 1) and is_number.sum() > 2
    if lone or strays_among_numbers(levels) is not None or any(map(SHEET_ERROR.fullmatch, words)):
        row = int(np.argmax(odd))
        raise InputError(_stray(name, column.index[row], str(values[codes[row]]), options))
    return column if values == raw else spread(values).infer_objects()


def _numbers(values: list[Any], options: Options) -> list[float | None]:
    """NaN for a missing value, and None for a cell that is no number."""
    decimal = options.decimal or "."
    groups = options.thousands or {".": ",", ",": ".", None: ""}[options.decimal]
    point, group = re.escape(decimal), f"[{re.escape(groups)} \u00a0\u202f'\u2019]"
    number = re.compile(
        rf"(?P<sign>[-+\u2212]?)(?P<before>[$€£]?)\s?(?P<minus>-?)"
        rf"(?P<digits>(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d*)(?:{point}\d*)?)"
        r"(?P<power>[eE][-+]?\d+)?\s?(?P<after>[%$€£]?)"
    )
    others, currency = re.compile(rf"[^\d{point}]"), None
    found: list[float | None] = []
    for cell in values:
        match = number.fullmatch(cell) if isinstance(cell, str) else None
        if cell is None or cell in MISSING_NUMBERS:
            found.append(np.nan)
        elif isinstance(cell, int | float):
            found.append(float(cell))
        elif match and (digits := others.sub("", match["digits"])).strip(decimal):
            symbol = match["before"] or match["after"].strip("%")
            currency = currency or symbol
            value = float(digits.replace(decimal, ".") + (match["power"] or ""))
            value *= -1 if match["minus"] or match["sign"] not in "+" else 1
            same = symbol in ("", currency)
            found.append(value / (100 if match["after"] == "%" else 1) if same else None)
        else:
            found.append(None)
    return found


def _dates(name: str, column: Any, levels: list[str], options: Options) -> Any:
    """Parsed dates, or None if the format given shows that these are not dates."""
    form = options.date_format
    for pattern, plain in PLAIN_DATES.items():
        if sum(bool(re.fullmatch(pattern, level)) for level in levels) > len(levels) / 2:
            form = plain if pattern is ISO_DATE else form or plain
    if not form:
        raise InputError(
            f"Column {name!r} holds dates such as {levels[0]!r}, whose order of day, month and "
            "year must be given, as in --date-format %d/%m/%Y."
        )
    try:
        dates = pd.to_datetime(column, format=form, errors="coerce", utc=True).dt.tz_localize(None)
    except ValueError as error:
        raise InputError(f"--date-format cannot be used: {error}.") from None
    wrong = column[dates.isna() & column.notna()]
    if not len(wrong):
        return dates
    if not are_dates(levels):
        return None
    raise InputError(
        f"Column {name!r} holds dates, but row {wrong.index[0]} has {wrong.iloc[0]!r}. "
        "Correct that cell, or give the right --date-format."
    )


def _stray(name: str, row: int, cell: str, options: Options) -> str:
    where = f"Column {name!r} holds numbers, but row {row} has {cell!r}."
    if options.decimal is None and THOUSAND.fullmatch(cell.strip("$€£% ")):
        return f"{where} {ambiguous(cell)}"
    marks = NUMBER.fullmatch(cell) and set(cell) & set(".,")
    remedy = "--decimal and --thousands" if marks else f"--na {cell!r} if it means missing"
    return f"{where} Correct it, or give {remedy}, or --text {name!r} if these are categories."
