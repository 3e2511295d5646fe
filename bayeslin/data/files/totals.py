"""Find a row that is the sum of the others, or of those above it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from bayeslin.errors import InputError, listing

LABEL = re.compile(r"((.+ |sub)?totals?|sum|average|mean|all):?", re.IGNORECASE)
MIN_ADDENDS = 5  # with fewer, as in 1, 2, 3, a sum is often chance
ROUNDING = 0.002  # how far rounded cells may leave a total from their sum
EXACT = 1e-9
FIRST_ROWS = 1000  # among which a subtotal is looked for
LAST_ROWS = 5  # which may be a footer
ROW = "row in the file"  # the name of an index that holds row numbers, and not labels
KEEP = "If it is data, give --keep-totals."


@dataclass(frozen=True, eq=False)
class Sums:
    """Of the numeric columns of some rows."""

    total: pd.Series
    rows: pd.DataFrame  # the first, the last, and those with a column's least or greatest value

    @classmethod
    def of(cls, frame: pd.DataFrame, ignored: Collection[str] = ()) -> Sums:
        every = range(len(frame))
        total, kept = {}, {*every[:FIRST_ROWS], *every[-LAST_ROWS:]}
        for name, column in frame.items():
            if every and column.dtype.kind in "iuf" and name not in ignored:
                values = column.to_numpy() if column.dtype == int else _finite(column)
                total[name] = values.sum(dtype=float)
                kept |= {values.argmax(), values.argmin()}
        return cls(pd.Series(total, dtype=float), frame[list(total)].iloc[sorted(kept)])

    def __add__(self, later: Sums) -> Sums:
        rows = Sums.of(pd.concat([self.rows, later.rows])).rows
        return Sums(self.total.add(later.total, fill_value=0), rows)

    def refuse_total(self, footer_rows: int) -> None:
        rows = self.rows
        values, first = _finite(rows), rows.iloc[:FIRST_ROWS]
        others = self.total[rows.columns].to_numpy() - values
        addends = (values != 0).sum(axis=0) - 1
        of_all = _sums(rows, others, addends)
        # Beside its sums a total may hold averages. At either end, one long and exact sum tells it.
        for end in (0, -1) if len(rows) else ():
            is_exact = np.abs(others[end] - values[end]) < EXACT * np.abs(values[end])
            of_all[end] |= is_exact & (addends >= 2 * MIN_ADDENDS)
        # Any row may be a subtotal, so chance is ruled out by three addends in two columns.
        values = values[:FIRST_ROWS]
        above = (values != 0).cumsum(axis=0) - 1
        of_above = _sums(first, values.cumsum(axis=0) - values, above * (above > 2))
        for is_sum, which, least in ((of_all, "other rows", 1), (of_above, "rows above it", 2)):
            for j in np.flatnonzero(is_sum.sum(axis=1) >= least).tolist():
                row, remedy = rows.index[j], "Delete it, and any like it"
                if j == 0 and rows.index.name == ROW:
                    remedy = f"Leave it out with --first-row {row + 1}"
                elif len(rows) - j <= LAST_ROWS:
                    remedy = _as_footer(footer_rows + len(rows) - j)
                which += f" in {listing(rows.columns[is_sum[j]], 4)}"
                raise InputError(f"Row {row} is the sum of the {which}. {remedy}. {KEEP}")


def refuse_file_of_totals(files: Mapping[Path, Sums]) -> None:
    """One file of a folder may hold the total of the others, or a total for each, or all again."""
    totals = pd.DataFrame([sums.total for sums in files.values()])
    lengths = np.array([[len(sums.rows)] for sums in files.values()])
    values, addends = _finite(totals), lengths.sum() - lengths
    # Two files may be of one design, and long files have nearly equal sums by chance.
    addends *= (lengths < addends) | (len(files) > 2)
    is_sum = _sums(
        totals, values.sum(axis=0) - values, addends, np.where(lengths > 1, EXACT, ROUNDING)
    )
    for path in compress(files, is_sum.any(axis=1)):
        raise InputError(f"{path} is the sum of the other files. Move it out of the folder. {KEEP}")


def _finite(numbers: pd.DataFrame | pd.Series) -> np.ndarray:
    values = numbers.to_numpy(float, na_value=np.nan)
    return values if (is_finite := np.isfinite(values)).all() else np.where(is_finite, values, 0)


def _sums(
    rows: pd.DataFrame,
    others: np.ndarray,
    addends: np.ndarray,
    rounding: np.ndarray | float = ROUNDING,
) -> np.ndarray:
    """Which cells belong to a total: a row where half or more of the numbers are column sums.

    To rule out chance, one of those sums must be exact, or two must be right but for rounding.
    """
    with np.errstate(all="ignore"):
        error = np.abs(others / _finite(rows) - 1)
    is_sum = (error < rounding) & (addends > 1)
    is_total = 2 * is_sum.sum(axis=1) >= rows.count(axis=1).to_numpy()
    is_total &= (is_sum.sum(axis=1) > 1) | (is_sum & (error < EXACT)).any(axis=1)
    is_total &= (is_sum * addends).sum(axis=1) >= MIN_ADDENDS
    return is_sum & is_total[:, None]


def refuse_labelled_total(cells: pd.DataFrame, footer_rows: int) -> None:
    """A row near the end that calls itself a total may hold averages."""
    last = cells.iloc[-LAST_ROWS:]
    for (j, k), cell in np.ndenumerate(last.to_numpy(object)):
        if LABEL.fullmatch(str(cell).strip()) and (cells.iloc[:, k] == cell).sum() == 1:
            is_first = len(last) - j == len(cells)
            remedy = (
                _as_footer(footer_rows + len(last) - j)
                if not is_first
                else "Delete it, or its file if that holds only totals"
            )
            raise InputError(
                f"Row {last.index[j]} is marked {cell!r}, so it seems to sum up the others. "
                f"{remedy}. {KEEP}"
            )


def _as_footer(rows: int) -> str:
    return f"If no data follow it, give --footer-rows {rows}, and otherwise delete it"
