"""Count the distinct cells of a column, and read them as numbers, flags, dates or text."""

import re
from collections.abc import Collection, Iterable
from itertools import islice
from unicodedata import normalize

import numpy as np
import pandas as pd

from bayeslin.data.columns import level_name
from bayeslin.data.files.dates import FIRST_OPEN_YEAR, ONES, ZONED, as_dates, formats_for
from bayeslin.data.files.options import MISSING_MARKS, OTHER_MARK
from bayeslin.data.notation import are_codes
from bayeslin.data.spelling import Spelling
from bayeslin.errors import InputError

Tally = dict[object, int]  # the number of rows that hold each cell
MAX_CODES = 10_000  # twice the levels that a category may have
NUMERIC_GAPS = (".", "None", "na", "NAN")  # among words, these may be levels
FLAGS = {"true": True, "false": False}
SHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
LEADING_ZERO = re.compile(r"\D*0")
IN_BRACKETS = re.compile(r"^([$€£]?)\s*\(([$€£]?[\d.][^()]*)\)$")  # an accountant's minus
DASH_FOR_ZERO = re.compile(r"([$€£])\s*-|-\s*([$€£])")  # and an accountant's zero
NUMBERS = {
    mark: re.compile(
        r"(?P<sign>[-+\u2212]?)(?P<before>[$€£]?)\s?(?P<minus>-?)(?=[.,]?\d)"
        rf"(?P<whole>[1-9]\d{{0,2}}(?:[{other} \u00a0\u202f'\u2019]\d{{3}})+|\d*)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<power>[eE][-+]?\d+)?\s?(?P<after>[%$€£]?)"
    )
    for mark, other in OTHER_MARK.items()
}


def number_in(cell: object, mark: str) -> tuple[float, str] | None:
    """The cell's value and unit under this decimal mark, or None if it is no number."""
    if not isinstance(cell, str):
        return (cell, "") if isinstance(cell, int | float) else None
    if cell.isdecimal() or cell.lower().lstrip("+-") in ("inf", "infinity"):
        return int(cell) if cell.isdecimal() and len(cell) < 19 else float(cell), ""
    if zero := DASH_FOR_ZERO.fullmatch(cell):
        return 0.0, zero[1] or zero[2]
    found = NUMBERS[mark].fullmatch(IN_BRACKETS.sub(r"-\1\2", cell) if ")" in cell else cell)
    if not found:
        return None
    whole = "".join(filter(str.isdecimal, found["whole"]))
    value = float(f"{whole}.{found['fraction'] or 0}{found['power'] or ''}")
    value *= -1 if found["minus"] or found["sign"] not in "+" else 1
    return value / (100 if found["after"] == "%" else 1), found["before"] or found["after"]


def marks_that_fit(cells: Collection[object]) -> set[str]:
    """The decimal marks under which every one of these cells is a number."""
    return {mark for mark in NUMBERS if all(number_in(cell, mark) for cell in cells)}


def text_of(cell: object) -> str:
    return cell if isinstance(cell, str) else level_name(cell)


def _tidied(cell: object) -> object:
    return normalize("NFC", cell.strip().replace("\r\n", "\n")) if isinstance(cell, str) else cell


def counted(column: pd.Series, head: list[str], may_be_dates: bool) -> list[tuple[object, int]]:
    """A column's distinct cells, each with the number of rows that hold it.

    Where pandas has parsed the column, its values all fit the same readings, so one of them is
    counted for all. The cells in `head` then add how the values were written. Values that may be
    codes or dates are each kept.
    """
    if column.dtype.kind not in "iufM" or not (is_filled := column.notna()).any():
        codes, distinct = column.factorize()
        rows = np.bincount(codes + 1)[1:]  # a gap has the code -1
        return list(zip(map(_tidied, distinct.tolist()), rows.tolist(), strict=True))
    cells = column.iloc[[is_filled.argmax()]].tolist()
    if may_be_dates or (are_codes(head) and len(head[0]) > 1):
        cells = column.dropna().unique()[: MAX_CODES + 1].tolist()
        cells = [text_of(cell) if text_of(cell).isdecimal() else cell for cell in cells]
    shapes = {(c.translate(ONES), not LEADING_ZERO.match(c)): (c, 0) for c in head}
    others = int(np.count_nonzero(is_filled)) - len(cells)
    return [*((cell, 1) for cell in cells), (cells[-1], others), *shapes.values()]


def tally_of(counts: Iterable[tuple[object, int]], gaps: Collection[str] = ()) -> Tally:
    """Beyond the first MAX_CODES cells, one stands for all that fit the same readings.

    So a tally stays small, and that of a file is the tally of its pieces' tallies.
    """
    tally: Tally = {}
    for cell, rows in counts:
        if text_of(cell) not in gaps:
            tally[cell] = tally.get(cell, 0) + rows
    if not (later := list(islice(tally, MAX_CODES + 1, None))):
        return tally
    dates = [as_dates(later, form) for form in set(formats_for(islice(tally, MAX_CODES)))]
    # Under each format, a date is before the open century, or in it, or does not fit.
    fits = [(each.year < FIRST_OPEN_YEAR) + 2 * each.isna() for each in dates]
    shapes = [text_of(cell).translate(ONES) for cell in later]
    kinds = {shape: _kind_of(shape) for shape in set(shapes)}
    first: dict[object, object] = {}
    for cell, shape, *fit in zip(later, shapes, *map(np.ndarray.tolist, fits), strict=True):
        has_zero = kinds[shape] == shape and bool(LEADING_ZERO.match(str(cell)))
        alike = first.setdefault((type(cell), kinds[shape], has_zero, *fit), cell)
        if alike is not cell:
            tally[alike] += tally.pop(cell)
    return tally


def _kind_of(shape: str) -> str | bool:
    """Numbers are alike if they differ only in their digits, and words unless one has a zone."""
    is_number = shape in NUMERIC_GAPS or marks_that_fit([shape])
    return shape if is_number else bool(ZONED.fullmatch(shape))


def converted(column: pd.Series, spelling: Spelling) -> pd.Series:
    """The column as its spelling says. The error names the first cell that does not fit."""
    dtypes = {"numbers": "iuf", "dates": "M", "flags": "b"}.get(spelling.kind, "")
    if column.dtype.kind not in dtypes or spelling.unit == "%":
        column = _each_distinct_cell(column, spelling)
    if spelling.kind == "numbers" and spelling.na:  # so that -999 stands for -999.0 too
        marks = filter(None, (number_in(na, spelling.form or ".") for na in spelling.na))
        gaps = [value for value, unit in marks if (unit == "%") == (spelling.unit == "%")]
        return column.mask(column.isin(gaps))
    return column.astype("category") if spelling.kind == "categories" else column


def _each_distinct_cell(column: pd.Series, spelling: Spelling) -> pd.Series:
    gaps = {"", *spelling.na, *(() if spelling.verbatim else MISSING_MARKS)}
    gaps.update(NUMERIC_GAPS if spelling.kind == "numbers" else ())
    codes, distinct = column.factorize()
    cells = dict(enumerate(map(_tidied, distinct.tolist())))
    cells = {code: cell for code, cell in cells.items() if text_of(cell) not in gaps}
    if spelling.kind == "dates":
        values = pd.Series(as_dates(list(cells.values()), spelling.form), cells)
    else:
        read = [_value(cell, spelling) for cell in cells.values()]
        values = pd.Series(read, cells, None if read else float)
    for code in values.index[values.isna()]:
        raise _misfit(text_of(cells[code]), column.index[np.argmax(codes == code)], spelling)
    if values.array.equals(distinct.array):
        return column
    by_code = values.reindex(range(len(distinct))).values
    return pd.Series(
        pd.api.extensions.take(by_code, codes, allow_fill=True), column.index, copy=False
    )


def _value(cell: object, spelling: Spelling) -> object:
    """None if the cell does not fit."""
    if spelling.kind == "categories":
        return text_of(cell)
    if spelling.kind == "flags":
        return FLAGS[text_of(cell).lower()]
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
