"""Some rows of one file: few enough to fit in memory, and readable by another process."""

from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from bayeslin.data.files.cells import Tally, converted, counted, tally_of
from bayeslin.data.files.options import MISSING_MARKS, Options
from bayeslin.data.files.totals import ROW, Sums, refuse_labelled_total
from bayeslin.data.spelling import Spelling
from bayeslin.errors import InputError

LONG_ROWS = 100_000
NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True, eq=False, kw_only=True)
class Piece:
    """Each format has a subclass, which says how to get the `rows`."""

    path: Path
    options: Options
    header: list[str]  # with an empty name where the file has none
    size: int  # roughly, in bytes of text or of plain numbers
    is_last: bool = True
    head: Mapping[str, list[str]] = field(default_factory=dict)  # the first cells, as written
    constants: Mapping[str, str] = field(default_factory=dict)  # from folders such as year=2024
    spellings: Mapping[str, Spelling] = field(default_factory=dict)

    @cached_property
    def columns(self) -> list[str]:
        return named(self.header)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.columns, *self.constants]))

    def spelling(self, name: str) -> Spelling:
        return self.spellings.get(name, Spelling(name))

    def rows(self, needed: Collection[str]) -> pd.DataFrame:
        """At least the needed columns, by the numbers of the rows in the file."""
        raise NotImplementedError

    def is_open(self, column: pd.Series) -> bool:
        """Whether the column is to be judged, or left as it is."""
        return True

    def cells(self, needed: Collection[str]) -> pd.DataFrame:
        """The rows without a footer."""
        with explained(self.path):
            cells, footer = self.rows(needed), self.options.footer_rows * self.is_last
            if len(cells) < footer:
                raise InputError("No rows are left. Correct --footer-rows or --first-row.")
            cells = cells.iloc[: len(cells) - footer]
            if self.is_last and not self.options.keep_totals:
                refuse_labelled_total(cells, footer)
        return cells

    def tallies(self, cells: pd.DataFrame) -> dict[str, Tally]:
        def tally(name: str, column: pd.Series) -> Tally:
            old, options = self.spelling(name), self.options
            may_be_dates = bool(options.date_format) or old.kind == "dates"
            counts = counted(column, self.head.get(name, []), may_be_dates)
            return tally_of(counts, {*MISSING_MARKS, *old.na, *options.na})

        columns = {name: column for name, column in cells.items() if self.is_open(column)}
        return self._by_column(tally, columns)

    def read(
        self, needed: Collection[str], cells: pd.DataFrame | None = None
    ) -> tuple[pd.DataFrame, Sums]:
        """The needed columns as their spellings say, and the sums of all the named ones."""
        frame = self.cells(needed) if cells is None else cells
        columns, spellings = dict(frame.items()), self.spellings
        judged = {name: column for name, column in columns.items() if name in spellings}
        columns |= self._by_column(lambda name, column: converted(column, spellings[name]), judged)
        unnamed = set(self.columns).difference(self.header)
        for name in unnamed.intersection(spellings):
            if not spellings[name].kind:  # it is empty
                del columns[name]
        first, index = next(iter(columns), ""), frame.index
        sums = Sums.of(pd.DataFrame(columns, index, copy=False), unnamed)
        if first in unnamed and _are_labels(columns[first]):
            index = pd.Index(columns.pop(first)).rename(None)
        for name, value in self.constants.items():
            codes = np.full(len(frame), -1 if value == NO_VALUE else 0)
            columns.setdefault(name, pd.Categorical.from_codes(codes, [value]))
        columns = {name: column for name, column in columns.items() if name in needed}
        return pd.DataFrame(columns, frame.index, copy=False).set_axis(index), sums

    def _by_column[Result](
        self, work: Callable[[str, pd.Series], Result], columns: Mapping[str, pd.Series]
    ) -> dict[str, Result]:
        """Long columns take threads, as pandas finds distinct cells without Python's lock."""
        are_long = any(len(column) > LONG_ROWS for column in columns.values())
        with explained(self.path), ThreadPoolExecutor(4) as pool:
            results = (pool.map if are_long else map)(work, columns, columns.values())
            return dict(zip(columns, results, strict=True))


def named(header: list[str]) -> list[str]:
    return [name or f"column {j + 1}" for j, name in enumerate(header)]


def _are_labels(column: pd.Series) -> bool:
    """As pandas and R write them, in an unnamed first column."""
    return column.is_unique and (column.dtype.kind != "f" or not (column % 1).any())


def has_labels(frame: pd.DataFrame) -> bool:
    """Whether the index is the file's own, and not just its row numbers."""
    return frame.index.name != ROW


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn whatever stops the reading into one error that names the file."""
    try:
        yield
        return
    except InputError as error:
        reason = str(error)
    except UnicodeError:
        reason = (
            "It is not text in the expected encoding. Name its encoding with --encoding: Excel on "
            "Windows often saves cp1252, or utf-16 as Unicode text. If it is no text at all, "
            "export it as CSV, Parquet or a workbook."
        )
    except OSError as error:
        reason = f"{error.strerror or error}. Check the path."
    raise InputError(f"Cannot read {path}. {reason}") from None
