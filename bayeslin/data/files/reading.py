"""Read a table from a file as people save it."""

import csv
from collections.abc import Collection
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bayeslin.data.files.cleaning import cleaned
from bayeslin.data.files.options import Options
from bayeslin.data.files.sheets import read_sheet
from bayeslin.data.files.text import read_text, text_layout
from bayeslin.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")


def read_table(
    path: str | PathLike[str], needed: Collection[str] | None = None, **options: Any
) -> Any:
    """A pandas frame from a CSV, TSV, Parquet or Excel file.

    The separator, the header's row and the decimal mark come from the file's first rows.
    Where the file is ambiguous, the error names the option that settles it.

    Parameters
    ----------
    path
        Its ending tells Parquet and workbooks from text.
    needed
        The columns that will be used. A faulty cell in any other is then no error.
    **options
        `encoding`, `separator`, `decimal`, `thousands`, `sheet`, `header_row`, `first_row`,
        `footer_rows`, `na`, `text` and `date_format`. Messages spell them as flags.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "sales.csv"
    >>> _ = path.write_text("Sales in May\\n\\narea;price\\n50;1,5\\n80;?\\n")
    >>> read_table(path)
       area  price
    0    50    1.5
    1    80    NaN
    """
    path, given = Path(path), Options(**options).checked()
    try:
        return _read(path, given, needed)
    except InputError as error:
        reason = str(error)
    except UnicodeError:
        reason = (
            f"It is not text in {given.encoding.removesuffix('-sig')}. Name its encoding with "
            "--encoding: Excel on Windows often saves cp1252, or utf-16 as Unicode text."
        )
    except csv.Error as error:
        reason = f"Its cells cannot be told apart ({error}). Look for a quote that is never closed."
    except OSError as error:
        reason = f"{error.strerror or error}. Check the path."
    raise InputError(f"Cannot read {path}. {reason}")


def _read(path: Path, options: Options, needed: Collection[str] | None) -> Any:
    suffix = path.suffix.lower()
    path.stat()
    if suffix in PARQUET:
        _require("pyarrow")
        try:
            return pd.read_parquet(path)
        except (ValueError, OSError) as error:
            raise InputError(f"It is not a whole Parquet file ({error}). Save it again.") from None
    if not path.is_file():
        raise InputError("It is a folder or a pipe. Give the path of a file.")
    if suffix in WORKBOOKS:
        _require("python_calamine")
        return cleaned(*read_sheet(path, options), needed)
    layout = text_layout(path, options)
    return cleaned(read_text(path, layout), layout, needed)


def _require(module: str) -> None:
    if find_spec(module) is None:
        raise InputError(
            f"This kind of file needs {module.replace('_', '-')}. Install it with "
            '`pip install ".[files]"` in a clone of bayeslin, or save the table as CSV.'
        )
