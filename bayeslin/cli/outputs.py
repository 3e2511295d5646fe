"""Write results so that no input, and no earlier result, is ever lost."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pandas as pd

from bayeslin.cli.messages import say
from bayeslin.data.files.source import TABLES, require
from bayeslin.errors import InputError
from bayeslin.results.saving.storage import replacing

SCREEN = Path("-")
ENDINGS = {"table": (".csv", ".tsv", ".parquet"), "report": (".html", ".htm"), "fit": (".nc",)}
# What a spreadsheet would run as a formula. A plain number such as -3 is harmless.
FORMULA = r"^(?![-+]\d+(?:[.,]\d+)?$)(?=\s*[=+\-@]|[\t\r])"


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse before any work a path that cannot take its kind of result."""
    sources = [path for path in inputs if path and path.exists()]
    for kind, path in outputs.items():
        if path is None or (path == SCREEN and kind != "fit"):
            continue
        if path.exists() and any(map(path.samefile, sources)):
            raise InputError(f"{path} is an input, so the {kind} would destroy it. Rename it.")
        for source in sources:
            if path.suffix.lower() in TABLES and path.resolve().is_relative_to(source.resolve()):
                raise InputError(
                    f"{path} would become part of the data in {source}/. Write it elsewhere."
                )
        if path.is_dir() or not path.parent.is_dir():
            cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
            raise InputError(f"Cannot write {path}: {cause}. Give the path of a file.")
        if path.suffix.lower() not in ENDINGS[kind]:
            others = " For the estimates or a report, give --summary or --report." * (kind == "fit")
            raise InputError(
                f"A {kind} cannot go to {path}. End its name in {' or '.join(ENDINGS[kind])}."
                + others
            )
        if path.suffix.lower() == ".parquet":
            require("pyarrow")


@contextmanager
def opened(path: Path | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file that replaces the old one only once it is whole."""
    if path is None or path == SCREEN:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with replacing(path) as stream:
            yield stream
        say(f"Wrote {path}")


def write_text(path: Path | None, text: str) -> None:
    with opened(path) as stream:
        stream.write(text.encode())


def write_table(path: Path | None, frames: Iterable[pd.DataFrame]) -> None:
    """Write the frames one below another, each as it comes."""
    suffix = path.suffix.lower() if path else ""
    with opened(path) as stream:
        if suffix == ".parquet":
            _write_parquet(stream, frames)
            return
        for j, frame in enumerate(frames):
            stream.write(_as_text(frame, "\t" if suffix == ".tsv" else ",", not j).encode())


def _as_text(frame: pd.DataFrame, separator: str, header: bool) -> str:
    """An apostrophe keeps a cell such as =1+1 as text in a spreadsheet."""

    def inert(cells: pd.Series) -> pd.Series:
        text = cells.astype("string[python]").str.replace("\r\n?", "\n", regex=True)
        return text.str.replace(FORMULA, "'", regex=True)

    frame = pd.DataFrame(
        {name: inert(cells) if cells.dtype.kind == "O" else cells for name, cells in frame.items()}
    )
    # Python's floats give the same digits as NumPy's, in half the time.
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("float64"), object))
    names = inert(frame.columns.to_series()).tolist()
    return frame.to_csv(sep=separator, index=False, header=header and names, lineterminator="\n")


def _write_parquet(stream: IO[bytes], frames: Iterable[pd.DataFrame]) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    writer = None
    try:
        for frame in frames:
            text = {name: "string" for name in frame if frame[name].dtype.kind == "O"}
            table = pa.Table.from_pandas(frame.astype(text), preserve_index=False)
            table = table.replace_schema_metadata()
            writer = writer or ParquetWriter(stream, table.schema)
            try:
                writer.write_table(table.cast(writer.schema))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                raise InputError(
                    f"A column of --keep changes its type down the rows ({error}). Write CSV."
                ) from None
    finally:
        if writer:
            writer.close()


def labelled(table: pd.DataFrame, label: str) -> pd.DataFrame:
    """A plain frame with the table's index as its first column."""
    return pd.DataFrame(table).rename_axis(label).reset_index()
