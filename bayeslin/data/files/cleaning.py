"""Give each column of a text file or a sheet its type, or name the cell that stands in the way."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from bayeslin.data.columns import level_name
from bayeslin.data.files.dates import dates_in, may_be_dates
from bayeslin.data.files.layout import Layout
from bayeslin.data.files.numbers import GAP_MARKS, THOUSAND, ambiguous, decimal_mark, numbers_in
from bayeslin.data.files.options import Options
from bayeslin.data.notation import NUMBER, strays_among_numbers
from bayeslin.errors import InputError, warn

Needed = Collection[str] | None  # the columns that will be used, if not all
ROW = "row in the file"
TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)
TRUTH = {"true": True, "false": False}
SHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")


def cleaned(cells: Any, layout: Layout, needed: Needed, last: bool = True) -> Any:
    """A named and typed frame. A fault in a column that is not `needed` leaves it as text.

    Its index holds the file's row labels or else, under the name `ROW`, its row numbers.
    Its `attrs` hold any column's currency or percent sign. `last` says whether the file ends
    with these rows.
    """
    options = layout.options
    cells = cells.iloc[: max(len(cells) - options.footer_rows, 0)]
    if options.footer_rows and not len(cells):
        raise InputError("No rows are left. Correct --footer-rows or --first-row.")
    if last and len(cells):
        _refuse_total(cells)
    columns, labels = {}, None
    for j, name in enumerate(layout.names):
        column, is_needed = cells[j], name and (needed is None or name in needed)
        try:
            column = _typed(name, column, layout)
        except InputError:
            if is_needed:
                raise
        if is_needed and last and name in layout.padded and column.dtype.kind in "iuf":
            warn(
                f"Column {name!r} has leading zeros, as an identifier has, and is read as numbers. "
                f"Leave it out, or settle it with --text {name!r} or --numbers {name!r}."
            )
        if name:
            columns[name] = column
        elif column.notna().any():
            if not columns and labels is None and column.is_unique and _is_whole(column):
                labels = column  # row names, as pandas and R write them
            else:
                columns[f"column {j + 1}"] = column
    frame = pd.DataFrame(columns, copy=False)
    frame.index = cells.index.rename(ROW) if labels is None else pd.Index(labels).rename(None)
    frame.attrs = {name: each.attrs["unit"] for name, each in columns.items() if each.attrs}
    return frame


def _is_whole(column: Any) -> bool:
    return column.dtype.kind != "f" or not (column % 1).any()


def _refuse_total(cells: Any) -> None:
    for j, cell in cells.iloc[-1].items():
        if TOTAL.fullmatch(str(cell).strip()) and (cells[j] == cell).sum() == 1:
            raise InputError(
                f"Row {cells.index[-1]} is marked {cell!r}, so it seems to sum up the others. "
                "Give --footer-rows 1 to leave it out, or rename it if it is data."
            )


def _typed(name: str, column: Any, layout: Layout) -> Any:
    """Only the distinct values are looked at, which for text are few."""
    options = layout.options
    if column.dtype.kind in "biuf":
        return _unless_dates(name, column, options)
    codes, found = column.array.factorize()
    raw = found.tolist()
    marks = set(options.marks)
    values = [normalize("NFC", cell.strip()) if isinstance(cell, str) else cell for cell in raw]
    values = [None if level_name(cell) in marks else cell for cell in values]

    def spread(items: Any, dtype: Any = object) -> Any:
        filled = [np.nan if item is None else item for item in [*items, None]]
        return pd.Series(np.array(filled, dtype=dtype)[codes], index=column.index)

    def first(positions: list[int]) -> tuple[int, str]:
        row = int(np.argmax(np.isin(codes, positions)))
        return column.index[row], str(values[codes[row]])

    texts = [None if cell is None else level_name(cell) for cell in values]
    if name in options.text:
        return spread(texts).astype("category")
    if errors := [j for j, text in enumerate(texts) if text and SHEET_ERROR.fullmatch(text)]:
        row, cell = first(errors)
        raise InputError(
            f"Column {name!r} has the error {cell} in row {row}. "
            f"Correct its formula, or give --na {cell!r} if it means missing."
        )
    if name in layout.codes:
        return spread(texts).infer_objects()
    if all(cell is None or str(cell).lower() in TRUTH for cell in values):
        return spread(TRUTH.get(str(cell).lower()) for cell in values).infer_objects()
    if not options.decimal and options.separator == ";":
        options = replace(options, decimal=decimal_mark(filter(None, texts), ";"))
    numbers, unit = numbers_in(values, options)
    strays = [j for j, number in enumerate(numbers) if number is None]
    if not strays and not set(values) <= {*GAP_MARKS, None}:
        column = _unless_dates(name, spread(numbers, float), options)
        column.attrs = {"unit": unit} if unit else {}
        return column
    levels, form = [text for text in texts if text is not None], options.date_format
    dates = dates_in(name, spread(texts), levels, form) if may_be_dates(levels, form) else None
    if dates is not None:
        return dates
    rows = np.bincount(codes[codes >= 0], minlength=len(values))
    measured = rows[np.isfinite(np.array(numbers, dtype=float))].sum()
    is_lone = rows[strays].sum() <= max(measured / 50, 1) and measured > 2
    if is_lone or strays_among_numbers(levels) is not None:
        raise InputError(_stray(name, *first(strays), options))
    return (column if values == raw else spread(values)).infer_objects()


def _unless_dates(name: str, numbers: Any, options: Options) -> Any:
    """The numbers, or dates if they all follow a format of digits alone, as 20241231 does."""
    if options.date_format == "%Y%m%d" and 18e6 < numbers.min() <= numbers.max() < 22e6:
        texts = numbers.map(level_name, na_action="ignore")
        if (dates := dates_in(name, texts, [], options.date_format)) is not None:
            return dates
    return numbers


def _stray(name: str, row: int, cell: str, options: Options) -> str:
    where = f"Column {name!r} holds numbers, but row {row} has {cell!r}."
    if options.decimal is None and THOUSAND.fullmatch(cell):
        return f"{where} {ambiguous(cell)}"
    if numbers_in([cell], options)[0][0] is not None:
        return f"{where} Write it in the unit of the others."
    marks = NUMBER.fullmatch(cell) and set(cell) & set(".,")
    remedy = "--decimal and --thousands" if marks else f"--na {cell!r} if it means missing"
    return f"{where} Correct it, or give {remedy}, or --text {name!r} if these are categories."
