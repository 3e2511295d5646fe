"""Count a column's cells, and convert them as was settled or name the first that does not fit."""

import re
from unicodedata import normalize

import numpy as np
import pandas as pd

from bayeslin.data.columns import level_name
from bayeslin.data.files.dates import as_dates
from bayeslin.data.files.judging import MAX_DISTINCT, TRUTH, Tally, thinned
from bayeslin.data.files.numbers import GAP_MARKS, marks_that_fit, number_in
from bayeslin.data.files.options import MISSING_MARKS
from bayeslin.data.notation import are_codes
from bayeslin.data.spelling import Spelling
from bayeslin.errors import InputError

SHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")


def _distinct(column: pd.Series) -> tuple[np.ndarray, list[object]]:
    """Each row's position among the distinct cells, or -1, and those cells tidied."""
    codes, found = column.factorize()
    return codes, [normalize("NFC", c.strip()) if isinstance(c, str) else c for c in found.tolist()]


def tally_of(column: pd.Series) -> Tally:
    """How often each cell occurs. Parsed numbers that are no codes count as their extremes."""
    if column.dtype.kind in "iuf" and (count := column.count()):
        low, high = column.min().item(), column.max().item()
        may_be_codes = are_codes([level_name(low), level_name(high)])
        tally = Tally(column.dropna().iloc[:MAX_DISTINCT].tolist() if may_be_codes else [high])
        tally[low] += count - tally.total()
        return tally
    (codes, cells), tally = _distinct(column), Tally()
    for cell, times in zip(cells, np.bincount(codes[codes >= 0]).tolist(), strict=True):
        tally[cell] += times
    return thinned(tally)


def converted(column: pd.Series, spelling: Spelling) -> pd.Series:
    """The column as its kind. Only its distinct cells are looked at."""
    kind = spelling.kind
    if kind != "numbers" or column.dtype.kind not in "iuf" or spelling.unit == "%":
        codes, cells = _distinct(column)
        missing = {"", *spelling.na, *(() if spelling.verbatim else MISSING_MARKS)}
        missing |= GAP_MARKS if kind == "numbers" else set()
        texts = list(map(level_name, cells))
        cells = list(as_dates(texts, spelling.form)) if kind == "dates" else cells
        rows = column.index[(codes >= 0) & ~pd.Index(codes).duplicated()]  # where each is first
        values = [
            np.nan if text in missing else _value(cell, text, row, spelling)
            for cell, text, row in zip(cells, texts, rows, strict=True)
        ]
        values += [np.nan] if (codes < 0).any() else []  # where the code -1 finds it
        column = pd.Series(values or [np.nan]).take(codes).set_axis(column.index)
    if kind == "numbers" and spelling.na:  # so that -999 stands for -999.0 too
        gaps = [found[0] for na in spelling.na if (found := number_in(na, spelling.form or "."))]
        return column.mask(column.isin(gaps))
    return column.astype("category") if kind == "categories" else column


def _value(cell: object, text: str, row: object, spelling: Spelling) -> object:
    name, kind, remedy = (
        spelling.name,
        spelling.kind,
        f"Correct it, or give --na {text!r} for a gap",
    )
    if kind == "categories":
        return text
    if SHEET_ERROR.fullmatch(text):
        raise InputError(f"Column {name!r} has the error {text} in row {row}. {remedy}.")
    if kind == "numbers" and (found := number_in(cell, spelling.form or ".")):
        value, unit = found
        # Among percentages, a bare 7 may mean 7% or 700%.
        if unit == spelling.unit or not (unit or (spelling.unit == "%" and abs(value) >= 1)):
            return value
        kind, remedy = f"numbers in {spelling.unit}", "Write it in the unit of the others"
    elif kind == "numbers":
        remedy = (
            "Correct its decimal mark, or the one given by --decimal"
            if marks_that_fit([text])
            else remedy
        )
    elif kind == "dates" and cell is pd.NaT:
        remedy += ", or the right --date-format"
    else:
        return TRUTH[text.lower()] if kind == "flags" else cell
    raise InputError(
        f"Column {name!r} holds {kind}, but row {row} has {text!r}. {remedy}. "
        f"If the column holds categories, give --text {name!r}."
    )
