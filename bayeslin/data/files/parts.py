"""A file as parts that each fit in memory, and that another process can read."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bayeslin.data.files.cleaning import Needed, cleaned
from bayeslin.data.files.layout import Layout
from bayeslin.data.files.options import Options
from bayeslin.data.files.parquet import outline_of, read_groups
from bayeslin.data.files.sheets import read_sheet
from bayeslin.data.files.text import read_text, spans_of, text_layout
from bayeslin.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
PACKED = (".gz", ".bz2", ".xz", ".zip", ".zst")


@dataclass(frozen=True, eq=False)
class Part:
    """Some rows of one file."""

    path: Path
    options: Options
    names: tuple[str, ...]
    size: int  # roughly, in bytes of text or of plain numbers
    reader: Callable[[Path, Needed], Any]

    def read(self, needed: Needed = None) -> Any:
        """A pandas frame. A faulty cell in a column that is not `needed` is no error."""
        with explained(self.path, self.options):
            return self.reader(self.path, needed)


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
            return [Part(path, options, _names(layout), total, partial(_held, cells, layout))]
        layout = text_layout(path, options)
        names, spans = _names(layout), spans_of(path, layout, size)
    return [
        Part(path, options, names, (s.stop or total) - s.start, partial(read_text, layout, s))
        for s in spans
    ]


def _held(cells: Any, layout: Layout, path: Path, needed: Needed) -> Any:
    return cleaned(cells, layout, needed)


def _names(layout: Layout) -> tuple[str, ...]:
    return tuple(name or f"column {j + 1}" for j, name in enumerate(layout.names))


def _parquet_parts(path: Path, options: Options, size: int | None) -> Iterator[Part]:
    require("pyarrow")
    names, lengths = outline_of(path)
    first = above = rows = 0
    for stop in range(len(lengths) + 1):
        rows += lengths[stop - 1] if stop else 0
        if stop == len(lengths) or (size and 8 * rows * len(names) >= size):
            reader = partial(read_groups, range(first, stop), above, options)
            yield Part(path, options, names, 8 * rows * len(names), reader)
            first, above, rows = stop, above + rows, 0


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
