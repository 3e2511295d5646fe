"""Excel and OpenDocument workbooks, through calamine."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from bayeslin.data.files.layout import HEAD_ROWS, Layout, layout_of, with_decimal
from bayeslin.data.files.options import Options
from bayeslin.errors import InputError, listing, unknown


def read_sheet(path: Path, options: Options) -> tuple[Any, Layout]:
    """The cells below the header, indexed by their row in the sheet, without blank rows."""
    from python_calamine import CalamineError

    try:
        sheets = _sheets(path, options.sheet)
    except CalamineError as error:
        raise InputError(
            f"It is not a workbook that can be read ({error}). Save it again."
        ) from None
    cells = _only_table(sheets)
    top = cells.iloc[: max(options.first_row or 0, options.header_row or 0) + HEAD_ROWS].to_numpy()
    layout = layout_of([[str(cell).strip() for cell in row] for row in top], options)
    typed = [[cell.strip() if isinstance(cell, str) else "" for cell in row] for row in top]
    cells.index = cells.index + 1
    body = cells.iloc[layout.skip :]
    blank = [all(isinstance(c, str) and not c.strip() for c in row) for row in body.to_numpy()]
    return body[[not flag for flag in blank]], with_decimal(layout, typed)


def _sheets(path: Path, sheet: str | int | None) -> dict[str, Any]:
    with warnings.catch_warnings():
        # pandas leaves this default of calamine's unset, and we read no merged ranges.
        warnings.filterwarnings("ignore", ".*load_merged_cells", DeprecationWarning)
        with pd.ExcelFile(path, engine="calamine") as book:
            names = book.sheet_names if sheet is None else [_named(book, sheet)]
            return pd.read_excel(book, names, header=None, dtype=object, na_filter=False)


def _named(book: Any, sheet: str | int) -> str:
    names = book.sheet_names
    if str(sheet) in names and isinstance(sheet, str):
        return sheet
    if str(sheet).isdigit() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(unknown("sheet", sheet, names))


def _only_table(sheets: dict[str, Any]) -> Any:
    """A cover sheet has no two rows of several cells."""
    filled = {name: (cells.to_numpy() != "").sum(axis=1) for name, cells in sheets.items()}
    tables = [name for name in sheets if (filled[name] > 1).sum() > 1]
    tables = tables or [name for name in sheets if filled[name].any()] or list(sheets)[:1]
    if len(tables) > 1:
        raise InputError(f"It has tables on the sheets {listing(tables)}. Choose with --sheet.")
    return sheets[tables[0]]
