"""Convert a column as its spelling says, or name the first cell that does not fit."""

import re
from unicodedata import normalize

import numpy as np
import pandas as pd

from bayeslin.data.columns import level_name
from bayeslin.data.files.dates import as_dates
from bayeslin.data.files.numbers import GAP_MARKS, marks_that_fit, number_in
from bayeslin.data.files.options import MISSING_MARKS
from bayeslin.data.spelling import Spelling
from bayeslin.errors import InputError

SHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
TRUTH = {"true": True, "false": False}


def distinct(column: pd.Series) -> tuple[np.ndarray, list[object]]:
    """Each row's position among the distinct cells, or -1, and those cells tidied."""
    codes, found = column.factorize()
    return codes, [normalize("NFC", c.strip()) if isinstance(c, str) else c for c in found.tolist()]


def text_of(cell: object) -> str:
    return cell if isinstance(cell, str) else level_name(cell)


def converted(column: pd.Series, spelling: Spelling) -> pd.Series:
    """The column as its kind. Only its distinct cells are looked at."""
    kind = spelling.kind
    if kind != "numbers" or column.dtype.kind not in "iuf" or spelling.unit == "%":
        codes, found = distinct(column)
        missing = {"", *spelling.na, *(() if spelling.verbatim else MISSING_MARKS)}
        missing |= GAP_MARKS if kind == "numbers" else set()
        cells = {j: cell for j, cell in enumerate(found) if text_of(cell) not in missing}
        if kind == "dates":
            values = pd.Series(as_dates(list(cells.values()), spelling.form), cells)
        else:
            read = [_value(cell, spelling) for cell in cells.values()]
            values = pd.Series(read, cells, None if read else float)
        for j in values.index[values.isna()]:
            raise _misfit(text_of(cells[j]), column.index[np.argmax(codes == j)], spelling)
        column = values.reindex(codes).set_axis(column.index)
    if kind == "numbers" and spelling.na:  # so that -999 stands for -999.0 too
        gaps = [gap[0] for na in spelling.na if (gap := number_in(na, spelling.form or "."))]
        return column.mask(column.isin(gaps))
    return column.astype("category") if kind == "categories" else column


def _value(cell: object, spelling: Spelling) -> object:
    """None if the cell does not fit."""
    if spelling.kind == "categories":
        return text_of(cell)
    if spelling.kind == "flags":
        return TRUTH[text_of(cell).lower()]
    if spelling.kind != "numbers":
        return None if SHEET_ERROR.fullmatch(text_of(cell)) else cell
    value, unit = number_in(cell, spelling.form or ".") or (np.nan, "")
    # A currency sign may be left out. But among percentages, a bare 7 may mean 7% or 700%.
    may_be_bare = spelling.unit != "%" or abs(value) < 1
    return value if unit == spelling.unit or (may_be_bare and not unit) else None


def _misfit(text: str, row: object, spelling: Spelling) -> InputError:
    name, kind = spelling.name, spelling.kind
    remedy = f"Correct it, or give --na {text!r} for a gap"
    if SHEET_ERROR.fullmatch(text):
        return InputError(f"Column {name!r} has the error {text} in row {row}. {remedy}.")
    if kind == "dates":
        remedy += ", or the right --date-format"
        remedy += f", or --numbers {name!r}" if marks_that_fit([text]) else ""
    elif number_in(text, spelling.form or "."):
        kind, remedy = f"numbers in {spelling.unit}", "Write it in the unit of the others"
    elif marks_that_fit([text]):
        remedy = "Correct its decimal mark, or the one given by --decimal"
    return InputError(
        f"Column {name!r} holds {kind}, but row {row} has {text!r}. {remedy}. "
        f"If the column holds categories, give --text {name!r}."
    )
