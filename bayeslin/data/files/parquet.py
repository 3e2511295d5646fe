"""Parquet files, a few of their row groups at a time. Their columns have types already."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from bayeslin.data.files.options import Options
from bayeslin.data.files.pieces import Piece
from bayeslin.data.files.totals import ROW
from bayeslin.errors import InputError


def parquet_pieces(path: Path, options: Options, size: int | None) -> Iterator[Piece]:
    with _opened(path) as file:
        names = list(map(str, file.schema_arrow.empty_table().to_pandas().columns))
        lengths = [file.metadata.row_group(j).num_rows for j in range(file.num_row_groups)]
    first = above = rows = 0
    for stop, length in enumerate([0, *lengths]):
        rows, is_last = rows + length, stop == len(lengths)
        if is_last or (size and 8 * rows * len(names) >= size):
            reader = partial(_read, range(first, stop), above)
            yield Piece(path, options, names, 8 * rows * len(names), reader, is_last, True)
            first, above, rows = stop, above + rows, 0


def _read(groups: range, above: int, piece: Piece, needed: Collection[str]) -> pd.DataFrame:
    with _opened(piece.path) as file:
        columns = [name for name in file.schema_arrow.names if name in needed]
        frame = file.read_row_groups(groups, columns, use_pandas_metadata=True).to_pandas()
    if isinstance(frame.index, pd.RangeIndex):
        frame.index = pd.RangeIndex(above + 1, above + 1 + len(frame), name=ROW)
    frame = frame.iloc[max((piece.options.first_row or 1) - 1 - above, 0) :].rename(columns=str)
    for name, column in frame.items() if (na := piece.options.na) else ():
        frame[name] = column.mask(column.astype(str).isin(na))
    return frame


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
