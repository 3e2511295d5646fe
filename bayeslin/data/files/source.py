"""One table that lies in a file, or in a folder of files with the same columns."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

from bayeslin.data.files.options import Options
from bayeslin.data.files.parquet import parquet_pieces
from bayeslin.data.files.pieces import Piece, explained
from bayeslin.data.files.sheets import sheet_piece
from bayeslin.data.files.text import text_pieces
from bayeslin.errors import InputError, listing

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
TABLES = (".csv", ".tsv", *PARQUET, *WORKBOOKS)
PACKED = (".gz", ".bz2", ".xz", ".zip", ".zst")
FOREIGN = {".dta": "Stata", ".sav": "SPSS", ".sas7bdat": "SAS", ".xpt": "SAS", ".rds": "R"}
FOREIGN |= {".rdata": "R", ".rda": "R", ".feather": "Feather", ".arrow": "Arrow", ".json": "JSON"}


def files_in(path: Path) -> list[Path]:
    """The file itself, or a folder's tables. A compressed one counts, so that it is refused."""
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if (file.with_suffix("") if file.suffix.lower() in PACKED else file).suffix.lower()
        in TABLES
        and file.is_file()
        and not any(name[0] in "._~" for name in file.relative_to(path).parts)
    ]
    if not found:
        raise InputError(f"The folder {path} has no file that ends in {listing(TABLES)}.")
    return found


def pieces_of(path: Path, options: Options, size: int | None = None) -> list[Piece]:
    """The table in order, in pieces of about `size` bytes or of one file each."""
    pieces = []
    for file in files_in(path):
        folders = file.relative_to(path).parts[:-1]
        constants = dict(unquote(name).split("=", 1) for name in folders if "=" in name)
        with explained(file):
            pieces += [replace(p, constants=constants) for p in _pieces(file, options, size)]
        if odd := set(pieces[-1].names) ^ set(pieces[0].names):
            raise InputError(
                f"Of {pieces[0].path} and {file}, only one has the columns "
                f"{listing(sorted(odd))}. Keep only files with the same columns in the folder."
            )
    return pieces


def _pieces(path: Path, options: Options, size: int | None) -> list[Piece]:
    suffix = path.suffix.lower()
    if path.stat() and not path.is_file():
        raise InputError("It is a folder or a pipe. Give the path of a file.")
    if suffix in PACKED:
        raise InputError("It is compressed. Unpack it, or save the table as Parquet.")
    if suffix in FOREIGN:
        raise InputError(f"{FOREIGN[suffix]} files are not read. Export it as CSV or Parquet.")
    if suffix in PARQUET:
        require("pyarrow")
        return list(parquet_pieces(path, options, size))
    if suffix in WORKBOOKS:
        require("python_calamine")
        return [sheet_piece(path, options)]
    return text_pieces(path, options, size)


def require(module: str) -> None:
    if find_spec(module) is None:
        raise InputError(
            f"This kind of file needs {module.replace('_', '-')}. Install it with "
            '`pip install ".[files]"` in a clone of bayeslin, or use CSV.'
        )
