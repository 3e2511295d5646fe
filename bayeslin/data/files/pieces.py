"""Some rows of one file: few enough to fit in memory, and readable by another process."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from bayeslin.data.files.cells import converted
from bayeslin.data.files.options import Options
from bayeslin.data.files.totals import ROW, Sums, refuse_labelled_total
from bayeslin.data.spelling import Spelling
from bayeslin.errors import InputError

NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True, eq=False)
class Piece:
    path: Path
    options: Options
    header: list[str]  # with an empty name where the file has none
    size: int  # roughly, in bytes of text or of plain numbers
    reader: Callable[["Piece", Collection[str]], pd.DataFrame]  # the needed columns, at least
    is_last: bool = True
    is_typed: bool = False  # whether the file gives each column a type, as Parquet does
    head: Mapping[str, list[str]] = field(default_factory=dict)  # the first cells, as written
    constants: Mapping[str, str] = field(default_factory=dict)  # from folders such as year=2024
    spellings: Mapping[str, Spelling] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return named(self.header)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.columns, *self.constants]))

    @property
    def separator(self) -> str | None:
        """That between its cells. A single column has none."""
        return self.options.separator if self.header[1:] else None

    def cells(self, needed: Collection[str]) -> pd.DataFrame:
        """The rows without a footer, by their numbers in the file."""
        with explained(self.path):
            cells, footer = self.reader(self, needed), self.options.footer_rows * self.is_last
            if len(cells) < footer:
                raise InputError("No rows are left. Correct --footer-rows or --first-row.")
            cells = cells.iloc[: len(cells) - footer]
            if self.is_last and not (self.options.keep_totals or self.is_typed):
                refuse_labelled_total(cells, footer)
        return cells

    def read(
        self, needed: Collection[str], cells: pd.DataFrame | None = None
    ) -> tuple[pd.DataFrame, Sums]:
        """The rows as their spellings say. A faulty column that is not needed stays text."""
        cells = self.cells(needed) if cells is None else cells
        columns = dict(cells.items())
        for name in filter(self.spellings.__contains__, cells):
            try:
                with explained(self.path):
                    columns[name] = converted(columns[name], self.spellings[name])
            except InputError:
                if name in needed:
                    raise
                columns[name] = columns[name].astype(object)
        for name, value in self.constants.items():
            codes = np.full(len(cells), -1 if value == NO_VALUE else 0)
            columns.setdefault(name, pd.Categorical.from_codes(codes, [value]))
        frame = pd.DataFrame(columns, cells.index, copy=False)
        unnamed = [name for name, own in zip(self.columns, self.header, strict=True) if not own]
        numbers = {n: c for n, c in columns.items() if c.dtype.kind in "iuf" and n not in unnamed}
        sums = Sums.of(pd.DataFrame(numbers, cells.index, copy=False))
        if empty := [name for name in unnamed if not self.spellings[name].kind]:
            frame = frame.drop(columns=empty)
        if unnamed and (first := frame.columns[0]) in unnamed and _are_labels(frame[first]):
            frame.index = pd.Index(frame.pop(first)).rename(None)  # as pandas and R write them
        return frame, sums


def named(header: list[str]) -> list[str]:
    return [name or f"column {j + 1}" for j, name in enumerate(header)]


def _are_labels(column: pd.Series) -> bool:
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
