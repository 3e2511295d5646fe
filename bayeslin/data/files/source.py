"""One table that lies in a file, or in a folder of files with the same columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from bayeslin.data.files.cleaning import ROW, Needed
from bayeslin.data.files.options import Options
from bayeslin.data.files.parts import PACKED, PARQUET, WORKBOOKS, Part, parts_of
from bayeslin.data.table import stacked
from bayeslin.errors import InputError, listing

TABLES = (".csv", ".tsv", *PARQUET, *WORKBOOKS)
NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
Kinds = dict[str, tuple[str, Path]]  # by column: what it holds, and a file that shows this


@dataclass(frozen=True, eq=False)
class Piece:
    """A part, with the columns that its folders stand for, as in year=2024/part.parquet."""

    part: Part
    constants: dict[str, str]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.part.names, *self.constants]))

    def read(self, needed: Needed = None) -> Any:
        frame = self.part.read(needed)
        for name, value in self.constants.items():
            if name not in frame:
                codes = np.full(len(frame), -1 if value == NO_VALUE else 0)
                frame[name] = pd.Categorical.from_codes(codes, [value])
        return frame


def files_in(path: Path) -> list[Path]:
    """The file itself, or a folder's tables, but for hidden files and such as _SUCCESS."""
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if _is_table(file) and not any(n.startswith(tuple("._~")) for n in _below(path, file))
    ]
    if not found:
        raise InputError(f"The folder {path} has no file that ends in {listing(TABLES)}.")
    return found


def _is_table(file: Path) -> bool:
    """A compressed table counts, so that it is refused and not passed over."""
    plain = file.with_suffix("") if file.suffix.lower() in PACKED else file
    return plain.suffix.lower() in TABLES and file.is_file()


def _below(folder: Path, file: Path) -> tuple[str, ...]:
    return file.relative_to(folder).parts


def pieces_of(path: Path, options: Options, size: int | None = None) -> list[Piece]:
    """The table in order, in pieces of about `size` bytes or of one file each."""
    pieces = []
    for file in files_in(path):
        pairs = [unquote(name).split("=", 1) for name in _below(path, file)[:-1] if "=" in name]
        pieces += [Piece(part, dict(pairs)) for part in parts_of(file, options, size)]
    for piece in pieces:
        if odd := set(piece.names) ^ set(pieces[0].names):
            raise InputError(
                f"Of {pieces[0].part.path} and {piece.part.path}, only one has the columns "
                f"{listing(sorted(odd))}. Keep only files with the same columns in the folder."
            )
    return pieces


def kinds_in(frame: Any, piece: Piece) -> Kinds:
    """What each column holds, but for those that are empty."""
    kinds = {}
    for name, column in frame.items():
        if column.notna().any():
            kind = (
                column.dropna().infer_objects() if column.dtype == object else column
            ).dtype.kind
            word = "numbers" if kind in "biuf" else "dates" if kind == "M" else "text"
            unit = frame.attrs.get(name)
            kinds[name] = (f"{word} in {unit}" if unit else word, piece.part.path)
    return kinds


def alike(first: Kinds, second: Kinds) -> Kinds:
    """The kinds of both, unless a column is of another type or unit in one of them."""
    both = second | first
    for name in filter(second.__contains__, first):
        (kind, path), (other, later) = first[name], second[name]
        plain, marked = sorted([kind, other])
        if plain == "numbers" and marked.startswith(plain) and "%" not in marked:
            both[name] = max(first[name], second[name])  # a currency sign may be left out
        elif kind != other:
            where = "further down" if path == later else f"in {later}"
            raise InputError(
                f"Column {name!r} holds {kind} in {path}, but {other} {where}. Correct it, or "
                f"give --na with any mark for missing, or --text {name!r} for categories."
            )
    return both


def joined(pieces: Sequence[Piece], frames: Sequence[Any], needed: Needed = None) -> Any:
    """The pieces' frames as one."""
    if len(frames) == 1:
        return frames[0]
    frames = [frame[[n for n in frame if needed is None or n in needed]] for frame in frames]
    kinds = list(map(kinds_in, frames, pieces))
    reduce(alike, kinds)
    # An empty column has no type of its own, so it takes that of the other pieces.
    filled = [frame[list(kind)] for frame, kind in zip(frames, kinds, strict=True) if len(frame)]
    names = list({name: None for frame in frames for name in frame})
    return stacked(filled or frames[:1]).reindex(columns=names)


def has_labels(frame: Any) -> bool:
    """Whether the index is the file's own, and not just its row numbers."""
    return frame.index.name != ROW
