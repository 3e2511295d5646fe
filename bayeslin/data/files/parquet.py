"""Parquet files, a few of their row groups at a time. Their columns have types already."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from pandas.api.types import infer_dtype

from bayeslin.data.files.options import Options
from bayeslin.data.files.pieces import Piece
from bayeslin.data.files.totals import ROW
from bayeslin.errors import InputError

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile


@dataclass(frozen=True, eq=False, kw_only=True)
class ParquetPiece(Piece):
    groups: range
    rows_above: int

    def rows(self, needed: Collection[str]) -> pd.DataFrame:
        with _opened(self.path) as file:
            frame = _frame(file, self.groups, self.rows_above, needed)
        frame = frame.iloc[max((self.options.first_row or 1) - 1 - self.rows_above, 0) :]
        if na := self.options.na:
            return frame.apply(lambda column: column.mask(column.astype(str).isin(na)))
        return frame

    def is_open(self, column: pd.Series) -> bool:
        """Text stays text, unless an option or a fit may describe it."""
        name, options = column.name, self.options
        if name in (*options.text, *options.numbers) or column.dtype.kind in "iufM":
            return True
        is_described = self.spelling(name).kind in ("numbers", "dates")
        return infer_dtype(column) == "string" and bool(
            is_described or options.decimal or options.date_format
        )


def parquet_pieces(path: Path, options: Options, size: int | None) -> Iterator[Piece]:
    with _opened(path) as file:
        header = list(_frame(file, range(0), 0, file.schema_arrow.names))
        lengths = [file.metadata.row_group(j).num_rows for j in range(file.num_row_groups)]
    first = above = rows = 0
    for stop, length in enumerate([0, *lengths]):
        rows, is_last = rows + length, stop == len(lengths)
        if is_last or (size and 8 * rows * len(header) >= size):
            yield ParquetPiece(
                path=path,
                options=options,
                header=header,
                size=8 * rows * len(header),
                is_last=is_last,
                groups=range(first, stop),
                rows_above=above,
            )
            first, above, rows = stop, above + rows, 0


def _frame(file: ParquetFile, groups: range, above: int, needed: Collection[str]) -> pd.DataFrame:
    """An index that has a name becomes a column. One that has none holds the rows' labels."""
    from pyarrow import types

    columns = [name for name in file.schema_arrow.names if name in needed]
    table = file.read_row_groups(groups, columns, use_pandas_metadata=True)
    decimals = [field.name for field in table.schema if types.is_decimal(field.type)]
    frame = table.to_pandas().astype(dict.fromkeys(decimals, float))
    for index in (file.schema_arrow.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict):  # evenly spaced numbers, of which only the ends are stored
            values = pd.RangeIndex(index["start"], index["stop"], index["step"], name=index["name"])
            frame.index = values[above : above + len(frame)] if index["name"] else frame.index
    named = [name for name in frame.index.names if name and not str(name).startswith("__")]
    frame = frame.reset_index([name for name in named if name not in frame])
    if isinstance(frame.index, pd.RangeIndex):
        frame.index = pd.RangeIndex(above + 1, above + 1 + len(frame), name=ROW)
    return frame.rename(columns=str)


@contextmanager
def _opened(path: Path) -> Iterator[ParquetFile]:
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            yield file
    except PermissionError:
        raise
    except (ValueError, OSError) as error:
        raise InputError(f"It is not a whole Parquet file ({error}). Save it again.") from None
