"""Find a row that is the sum of the others, from sums that the pieces of a file add up to."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslin.errors import InputError, listing

LABEL = re.compile(r"((grand |sub)?totals?|sum|average|mean):?", re.IGNORECASE)
MIN_ADDENDS = 5  # with fewer, as in 1, 2, 3, a sum is often chance
ROUNDING = 0.002  # how far rounded cells may leave a total from their sum
ROW = "row in the file"  # the name of an index that holds row numbers, and not labels
KEEP = "If it is data, give --keep-totals."


@dataclass(frozen=True, eq=False)
class Sums:
    """Of the numeric columns of some rows."""

    total: pd.Series
    nonzero: pd.Series
    extremes: pd.DataFrame  # the rows that could be a total
    ends: pd.Index  # the first row, the last that has a number, and any below that

    @classmethod
    def of(cls, numbers: pd.DataFrame) -> "Sums":
        total, nonzero, extremes, is_filled = {}, {}, set(), np.zeros(len(numbers), bool)
        for name, column in numbers.items() if len(numbers) else ():
            values = column.to_numpy(float, na_value=np.nan)
            is_filled |= (finite := np.isfinite(values))
            values = values if finite.all() else np.where(finite, values, 0)
            total[name], nonzero[name] = values.sum(), np.count_nonzero(values != 0)
            extremes |= {values.argmax(), values.argmin()}
        ends = [0, *range(np.flatnonzero(is_filled)[-1], len(numbers))] if is_filled.any() else []
        sums, counts = (pd.Series(each, numbers.columns, float) for each in (total, nonzero))
        return cls(sums, counts, numbers.iloc[sorted(extremes)], numbers.index[ends])

    def __add__(self, later: "Sums") -> "Sums":
        if later.ends.empty:
            return self
        extremes = Sums.of(pd.concat([self.extremes, later.extremes])).extremes
        ends = (later if self.ends.empty else self).ends[:1].append(later.ends[1:])
        return Sums(self.total + later.total, self.nonzero + later.nonzero, extremes, ends)

    def refuse_total(self, footer_rows: int) -> None:
        """A total is the sum in half of its numbers: exactly in one, or but for rounding in two."""
        values = self.extremes[self.total.index].to_numpy(float, na_value=np.nan)
        addends = self.nonzero.to_numpy() - 1
        with np.errstate(all="ignore"):
            error = np.abs(self.total.to_numpy() / values - 2)
        is_sum = (error < ROUNDING) & (addends > 1)
        is_total = 2 * is_sum.sum(axis=1) >= np.isfinite(values).sum(axis=1)
        is_total &= (is_sum.sum(axis=1) > 1) | (is_sum & (error < 1e-9)).any(axis=1)
        for j in np.flatnonzero(is_total & (is_sum @ np.nan_to_num(addends) >= MIN_ADDENDS)):
            row, remedy = self.extremes.index[j], "Delete it"
            if row == self.ends[1]:
                remedy = f"Leave it out with --footer-rows {footer_rows + len(self.ends) - 1}"
            elif row == self.ends[0] and self.ends.name == ROW:
                remedy = f"Leave it out with --first-row {row + 1}"
            names = listing(self.total.index[is_sum[j]], 4)
            raise InputError(f"Row {row} is the sum of the other rows in {names}. {remedy}. {KEEP}")


def refuse_labelled_total(cells: pd.DataFrame, footer_rows: int) -> None:
    """A last row that calls itself a total may hold averages, or the sum of subtotals."""
    for name, cell in cells.iloc[-1].items() if len(cells) else ():
        if LABEL.fullmatch(str(cell).strip()) and (cells[name] == cell).sum() == 1:
            raise InputError(
                f"Row {cells.index[-1]} is marked {cell!r}, so it seems to sum up the others. "
                f"Give --footer-rows {footer_rows + 1} to leave it out. {KEEP}"
            )
