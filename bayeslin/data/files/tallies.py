"""Count what a column's cells could be. The tallies of a file's pieces add up, in any order."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pandas as pd

from bayeslin.data.files.cells import distinct, text_of
from bayeslin.data.files.dates import as_dates, formats_for
from bayeslin.data.files.numbers import GAP_MARKS, marks_that_fit
from bayeslin.data.files.options import MISSING_MARKS
from bayeslin.data.notation import are_codes

MAX_CODES = 10_000  # twice the levels that a category may have
ONES = str.maketrans("0123456789", "1" * 10)
LEADING_ZERO = re.compile(r"\D*0")


@dataclass
class Tally:
    """All that the rules ask about a column, in a size that does not grow with its rows."""

    numbers: Counter[object] = field(default_factory=Counter)  # rows, by one number of each shape
    words: int = 0  # the rows that hold no number
    formats: Counter[str] = field(default_factory=Counter)  # the rows that each date format fits
    last_year: Counter[str] = field(default_factory=Counter)  # under each of those formats
    levels: list[str] = field(default_factory=list)  # distinct cells, until there are too many

    @property
    def filled(self) -> int:
        return self.numbers.total() + self.words

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            _by_shape([*self.numbers.items(), *other.numbers.items()]),
            self.words + other.words,
            self.formats + other.formats,
            self.last_year | other.last_year,
            list(dict.fromkeys(self.levels + other.levels))[: MAX_CODES + 1],
        )


def tally_of(column: pd.Series, head: list[str], na: Iterable[str], formats: list[str]) -> Tally:
    """The `head` cells count no rows, but show how numbers that pandas parsed were written."""
    cells, missing, tally = _counted(column), {*MISSING_MARKS, *na}, Tally()
    cells.update(dict.fromkeys(head, 0))
    cells = Counter({cell: n for cell, n in cells.items() if text_of(cell) not in missing})
    tally.levels = list(dict.fromkeys(map(text_of, islice(cells, MAX_CODES + 1))))
    rows = np.array(list(cells.values()))
    shapes = set()
    for cell, times in _by_shape(cells.items()).items():
        if marks_that_fit([cell]):
            tally.numbers[cell] = times
        elif cell not in GAP_MARKS:
            tally.words += times
            shapes.add(text_of(cell).translate(ONES))
    for form in dict.fromkeys([*formats, *formats_for(shapes)]):
        if (fits := (dates := as_dates(list(cells), form)).notna()).any():
            tally.formats[form], tally.last_year[form] = int(rows[fits].sum()), dates.max().year
    return tally


def _counted(column: pd.Series) -> Counter[object]:
    """The rows that hold each cell. Parsed numbers, but for codes, count as their extremes."""
    if column.dtype.kind in "iuf" and (rows := int(column.count())):
        values = np.asarray(column)  # with NaN for a gap, which fmin and fmax pass over
        low, high = np.fmin.reduce(values).item(), np.fmax.reduce(values).item()
        may_be_codes = are_codes([text_of(low), text_of(high)])
        some = column.dropna().unique()[: MAX_CODES + 1].tolist() if may_be_codes else [high]
        cells = Counter(some)
        cells[low] += rows - cells.total()
        return cells
    (codes, found), cells = distinct(column), Counter()
    for cell, times in zip(found, np.bincount(codes[codes >= 0]).tolist(), strict=True):
        cells[cell] += times
    return cells


def _by_shape(cells: Iterable[tuple[object, int]]) -> Counter[object]:
    """Add up the cells that differ only in their digits, other than a leading zero."""
    first: dict[object, object] = {}
    rows: Counter[object] = Counter()
    for cell, times in cells:
        shape = type(cell), str(cell).translate(ONES), bool(LEADING_ZERO.match(str(cell)))
        rows[first.setdefault(shape, cell)] += times
    return rows
