"""A file as parts that each fit in memory, and that another process can read."""

import csv
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from bayeslin.data.files.cleaning import ROW, cleaned
from bayeslin.data.files.layout import Layout
from bayeslin.data.files.options import Options
from bayeslin.data.files.sheets import read_sheet
from bayeslin.data.files.text import WHOLE, Span, read_text, spans_of, text_layout, within
from bayeslin.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
PACKED = (".gz", ".bz2", ".xz", ".zip", ".zst")
Needed = Collection[str] | None


@dataclass(frozen=True, eq=False)
class Part:
    """Some rows of one file."""

    path: Path
    options: Options
    names: tuple[str, ...]
    size: int  # roughly, in bytes of text or of plain numbers

    def read(self, needed: Needed = None) -> Any:
        """A pandas frame. A faulty cell in a column that is not `needed` is no error."""
        with explained(self.path, self.options):
            return self._read(needed)

    def _read(self, needed: Needed) -> Any:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class TextPart(Part):
    layout: Layout
    span: Span

    def _read(self, needed: Needed) -> Any:
        cells = read_text(self.path, self.layout, self.span)
        return cleaned(cells, self.layout, needed, last=self.span.stop is None)


@dataclass(frozen=True, eq=False)
class SheetPart(Part):
    cells: Any
    layout: Layout

    def _read(self, needed: Needed) -> Any:
        return cleaned(self.cells, self.layout, needed)


@dataclass(frozen=True, eq=False)
class ParquetPart(Part):
    groups: tuple[int, ...]  # Parquet's own row groups
    above: int  # rows in the groups before them

    def _read(self, needed: Needed) -> Any:
        columns = None if needed is None else [name for name in self.names if name in needed]
        with _parquet(self.path) as file:
            table = file.read_row_groups(self.groups, columns, use_pandas_metadata=True)
            frame = table.to_pandas()
        if isinstance(frame.index, pd.RangeIndex):
            frame.index = pd.RangeIndex(self.above + 1, self.above + 1 + len(frame), name=ROW)
        frame.columns = frame.columns.map(str)
        for name in frame.columns.intersection(list(self.options.text)):
            frame[name] = frame[name].astype("category")
        return frame


def parts_of(path: Path, options: Options, size: int | None = None) -> list[Part]:
    """The file in parts of about `size` bytes, or whole. A workbook is always one part."""
    suffix = path.suffix.lower()
    with explained(path, options):
        total = path.stat().st_size
        if not path.is_file():
            raise InputError("It is a folder or a pipe. Give the path of a file.")
        if suffix in PACKED:
            raise InputError("It is compressed. Unpack it, or save the table as Parquet.")
        if suffix in PARQUET:
            return list(_parquet_parts(path, options, size))
        if suffix in WORKBOOKS:
            require("python_calamine")
            cells, layout = read_sheet(path, options)
            return [SheetPart(path, options, _names(layout), total, cells, layout)]
        layout = text_layout(path, options)
        spans = [WHOLE] if size is None else spans_of(path, layout, size)
    return [
        TextPart(path, options, _names(layout), (s.stop or total) - s.start, within(layout, s), s)
        for s in spans
    ]


def _names(layout: Layout) -> tuple[str, ...]:
    return tuple(name or f"column {j + 1}" for j, name in enumerate(layout.names))


def _parquet_parts(path: Path, options: Options, size: int | None) -> Iterator[Part]:
    with _parquet(path) as file:
        names = tuple(map(str, file.schema_arrow.empty_table().to_pandas().columns))
        lengths = [file.metadata.row_group(j).num_rows for j in range(file.num_row_groups)]
    first = above = rows = 0
    for stop, length in enumerate(lengths, 1):
        rows += length
        if stop == len(lengths) or (size and 8 * rows * len(names) >= size):
            groups = tuple(range(first, stop))
            yield ParquetPart(path, options, names, 8 * rows * len(names), groups, above)
            first, above, rows = stop, above + rows, 0
    if not lengths:
        yield ParquetPart(path, options, names, 0, (), 0)


@contextmanager
def _parquet(path: Path) -> Iterator[Any]:
    require("pyarrow")
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            yield file
    except PermissionError:
        raise
    except (ValueError, OSError) as error:
        raise InputError(f"It is not a whole Parquet file ({error}). Save it again.") from None


@contextmanager
def explained(path: Path, options: Options) -> Iterator[None]:
    """Turn whatever stops the reading into one error that names the file."""
    try:
        yield
        return
    except InputError as error:
        reason = str(error)
    except UnicodeError:
        reason = (
            f"It is not text in {options.encoding.removesuffix('-sig')}. Name its encoding with "
            "--encoding: Excel on Windows often saves cp1252, or utf-16 as Unicode text. A NUL "
            "byte has the same effect."
        )
    except csv.Error as error:
        reason = f"Its cells cannot be told apart ({error}). Look for a quote that is never closed."
    except OSError as error:
        reason = f"{error.strerror or error}. Check the path."
    raise InputError(f"Cannot read {path}. {reason}") from None


def require(module: str) -> None:
    if find_spec(module) is None:
        raise InputError(
            f"This kind of file needs {module.replace('_', '-')}. Install it with "
            '`pip install ".[files]"` in a clone of bayeslin, or use CSV.'
        )
