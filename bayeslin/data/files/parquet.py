"""Parquet files, a few of their row groups at a time. Their columns have types already."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from bayeslin.data.files.cleaning import ROW, Needed
from bayeslin.data.files.options import Options
from bayeslin.errors import InputError


def outline_of(path: Path) -> tuple[tuple[str, ...], list[int]]:
    """The names of the columns, and the number of rows in each row group."""
    with _opened(path) as file:
        names = tuple(map(str, file.schema_arrow.empty_table().to_pandas().columns))
        return names, [file.metadata.row_group(j).num_rows for j in range(file.num_row_groups)]


def read_groups(groups: range, above: int, options: Options, path: Path, needed: Needed) -> Any:
    """These row groups, which have so many rows `above` them."""
    with _opened(path) as file:
        columns = None if needed is None else [n for n in file.schema_arrow.names if n in needed]
        frame = file.read_row_groups(groups, columns, use_pandas_metadata=True).to_pandas()
    if isinstance(frame.index, pd.RangeIndex):
        frame.index = pd.RangeIndex(above + 1, above + 1 + len(frame), name=ROW)
    frame.columns = frame.columns.map(str)
    return frame.astype({name: "category" for name in options.text if name in frame})


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            yield file
    except PermissionError:
        raise
    except (ValueError, OSError) as error:
        raise InputError(f"It is not a whole Parquet file ({error}). Save it again.") from None
