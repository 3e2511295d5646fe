"""Find a row that is the sum of the others, or of those above it."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslin.errors import InputError, listing

LABEL = re.compile(r"((.+ |sub)?totals?|sum|average|mean|all):?", re.IGNORECASE)
MIN_ADDENDS = 5  # with fewer, as in 1, 2, 3, a sum is often chance
ROUNDING = 0.002  # how far rounded cells may leave a total from their sum
FIRST_ROWS = 1000  # among which a subtotal is looked for
LAST_ROWS = 5  # which may be a footer
ROW = "row in the file"  # the name of an index that holds row numbers, and not labels
KEEP = "If it is data, give --keep-totals."


@dataclass(frozen=True, eq=False)
class Sums:
    """Of the numeric columns of some rows."""

    total: pd.Series
    nonzero: pd.Series
    rows: pd.DataFrame  # the first, the last, and those with a column's least or greatest value

    @classmethod
    def of(cls, numbers: pd.DataFrame) -> "Sums":
        every = range(len(numbers))
        total, nonzero, kept = {}, {}, {*every[:FIRST_ROWS], *every[-LAST_ROWS:]}
        for name, column in numbers.items() if every else ():
            values = _finite(column)
            total[name], nonzero[name] = values.sum(), np.count_nonzero(values != 0)
            kept |= {values.argmax(), values.argmin()}
        sums, counts = (pd.Series(each, numbers.columns, float) for each in (total, nonzero))
        return cls(sums, counts, numbers.iloc[sorted(kept)])

    def __add__(self, later: "Sums") -> "Sums":
        rows = Sums.of(pd.concat([self.rows, later.rows])).rows
        total = self.total.add(later.total, fill_value=0)
        return Sums(total, self.nonzero.add(later.nonzero, fill_value=0), rows)

    def refuse_total(self, footer_rows: int) -> None:
        rows = self.rows[self.total.index]
        values, first = _finite(rows), _finite(rows.iloc[:FIRST_ROWS])
        of_all = _sums(rows, self.total.to_numpy() - values, self.nonzero.to_numpy() - 1)
        above = (first != 0).cumsum(axis=0) - 1
        # Any row may be a subtotal, so chance is ruled out by three addends in two columns.
        of_above = _sums(rows.iloc[:FIRST_ROWS], first.cumsum(axis=0) - first, above * (above > 2))
        for is_sum, which, least in ((of_all, "other rows", 1), (of_above, "rows above it", 2)):
            for j in np.flatnonzero(is_sum.sum(axis=1) >= least).tolist():
                row, remedy = rows.index[j], "Delete it, and any like it"
                if j == 0 and rows.index.name == ROW:
                    remedy = f"Leave it out with --first-row {row + 1}"
                elif len(rows) - j <= LAST_ROWS:
                    remedy = _as_footer(footer_rows + len(rows) - j)
                which += f" in {listing(rows.columns[is_sum[j]], 4)}"
                raise InputError(f"Row {row} is the sum of the {which}. {remedy}. {KEEP}")


def _finite(numbers: pd.DataFrame | pd.Series) -> np.ndarray:
    values = numbers.to_numpy(float, na_value=np.nan)
    return values if (is_finite := np.isfinite(values)).all() else np.where(is_finite, values, 0)


def _sums(rows: pd.DataFrame, others: np.ndarray, addends: np.ndarray) -> np.ndarray:
    """A total is the sum in half of its numbers: exactly in one, or but for rounding in two."""
    with np.errstate(all="ignore"):
        error = np.abs(others / _finite(rows) - 1)
    is_sum = (error < ROUNDING) & (addends > 1)
    is_total = 2 * is_sum.sum(axis=1) >= rows.count(axis=1).to_numpy()
    is_total &= (is_sum.sum(axis=1) > 1) | (is_sum & (error < 1e-9)).any(axis=1)
    is_total &= (is_sum * addends).sum(axis=1) >= MIN_ADDENDS
    return is_sum & is_total[:, None]


def refuse_labelled_total(cells: pd.DataFrame, footer_rows: int) -> None:
    """A row near the end that calls itself a total may hold averages."""
    last = cells.iloc[-LAST_ROWS:]
    for (j, k), cell in np.ndenumerate(last.to_numpy(object)):
        if LABEL.fullmatch(str(cell).strip()) and (cells.iloc[:, k] == cell).sum() == 1:
            raise InputError(
                f"Row {last.index[j]} is marked {cell!r}, so it seems to sum up the others. "
                f"{_as_footer(footer_rows + len(last) - j)}. {KEEP}"
            )


def _as_footer(rows: int) -> str:
    return f"If no data follow it, give --footer-rows {rows}, and otherwise delete it"
