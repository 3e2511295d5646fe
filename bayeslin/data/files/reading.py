"""Read a table from a file as people save it: count the cells, judge the columns, convert them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayeslin.data.files.cells import Tally
from bayeslin.data.files.judging import judged
from bayeslin.data.files.options import Options
from bayeslin.data.files.pieces import Piece, explained, has_labels
from bayeslin.data.files.source import pieces_of
from bayeslin.data.files.totals import Sums, refuse_file_of_totals
from bayeslin.data.spelling import Spelling, as_attrs, require_as_trained, units_clash
from bayeslin.data.table import stacked
from bayeslin.errors import InputError, unknown

if TYPE_CHECKING:
    from bayeslin.results.fit import Fit


def read_table(
    path: str | PathLike[str],
    needed: Collection[str] | None = None,
    like: "Fit | None" = None,  # noqa: UP037 (Fit is not imported, and signature() would fail)
    **options: Any,
) -> pd.DataFrame:
    """A pandas frame from a CSV, TSV, Parquet or Excel file, or a folder of them.

    Each column is judged by all its cells. Where the file is ambiguous, the error names the
    option that settles it.

    Parameters
    ----------
    path
        Its ending tells Parquet and workbooks from text. A folder's files, which must have the
        same columns, are joined in the order of their names.
    needed
        The columns that will be used. The others are left out, and may have faulty cells.
    like
        A fit, whose columns are read as they were in its training file.
    **options
        `encoding`, `separator`, `decimal`, `thousands`, `sheet`, `header_row`, `first_row`,
        `footer_rows`, `na`, `text`, `numbers`, `date_format` and `keep_totals`. Messages spell
        them as flags.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "sales.csv"
    >>> _ = path.write_text("Sales in May\\n\\narea;price\\n50;1,5\\n80;?\\n")
    >>> read_table(path)
       area  price
    0    50    1.5
    1    80    NaN
    """
    if like is not None and not hasattr(like, "posterior"):
        raise InputError(f"like must be a fit, but got {type(like).__name__}.")
    checked = Options(**options).checked()
    pieces = pieces_of(Path(path).expanduser(), checked)
    for name in {*checked.text, *checked.numbers}.difference(pieces[0].names):
        raise InputError(unknown("column", name, pieces[0].names))
    pieces = as_trained(pieces, like.model.design.encoder.file_spellings if like else ())
    frame = read_whole(pieces, pieces[0].names if needed is None else needed)
    return frame if has_labels(frame) else frame.reset_index(drop=True)


def as_trained(pieces: Sequence[Piece], spellings: Iterable[Spelling]) -> list[Piece]:
    """The pieces with these spellings as their start."""
    known = {spelling.name: spelling for spelling in spellings}
    return [replace(piece, spellings=known) for piece in pieces]


def read_whole(pieces: Iterable[Piece], needed: Collection[str]) -> pd.DataFrame:
    """The pieces, each of which is a whole file, as one frame with its spellings in `attrs`."""
    frames, files, sums, needed = [], [], {}, set(needed)
    for piece in pieces:
        cells = piece.cells(needed)
        files.append(settled(piece, piece.tallies(cells), needed))
        frame, sums[piece.path] = files[-1].read(needed, cells)
        frames.append(frame)
    spellings = agreed(files, needed)
    refuse_totals(sums, piece.options)
    if len(frames) > 1:
        # An empty column has no type of its own, so it takes that of the other files.
        names = [n for n in dict.fromkeys(n for frame in frames for n in frame) if n in needed]
        filled = [f.filter(names).dropna(axis=1, how="all") for f in frames if len(f)]
        frame = stacked(filled or frames[:1]).reindex(columns=names)
    frame.attrs = as_attrs(spellings)
    return frame


def settled(piece: Piece, tallies: Mapping[str, Tally], needed: Collection[str]) -> Piece:
    """The piece with the spellings that the tallies of its whole file show."""
    with explained(piece.path):
        found = judged(tallies, piece.options, piece.spellings, needed)
        require_as_trained(piece.spellings.values(), found.values())
    return replace(piece, spellings=found)


def refuse_totals(files: Mapping[Path, Sums], options: Options) -> None:
    if not options.keep_totals:
        refuse_file_of_totals(files)
        for path, sums in files.items():
            with explained(path):
                sums.refuse_total(options.footer_rows)


def agreed(files: Iterable[Piece], needed: Collection[str]) -> tuple[Spelling, ...]:
    """One spelling for each column, unless the files differ in its kind, unit or assumed mark."""
    found: dict[str, tuple[Spelling, Path]] = {}
    for file in files:
        for new in (s for s in file.spellings.values() if s.kind and s.name in needed):
            old, path = found.setdefault(new.name, (new, file.path))
            if old.kind != new.kind or units_clash(old.unit, new.unit):
                was, now = (f"{s.kind} in {s.unit}" if s.unit else s.kind for s in (old, new))
                raise InputError(
                    f"Column {new.name!r} holds {was} in {path}, but {now} in {file.path}. Correct "
                    f"it, or give --na with any mark for missing, or --text {new.name!r}."
                )
            if {old.form, new.form} == {".", ","} and (old.assumed or new.assumed):
                raise InputError(
                    f"Column {new.name!r} seems to have the decimal mark {old.form!r} in {path}, "
                    f"but {new.form!r} in {file.path}. Give --decimal, or write them alike."
                )
            if (new.unit, bool(new.form)) > (old.unit, bool(old.form)):  # it settles more
                found[new.name] = (new, file.path)
    return tuple(spelling for spelling, _ in found.values())
