"""Delimited text: find the separator in the first lines, then let pandas' C parser read it."""

import csv
import io
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO

import pandas as pd

from bayeslin.data.files.dates import as_dates
from bayeslin.data.files.layout import names_in, uneven
from bayeslin.data.files.numbers import marks_that_fit, one_of_each_shape
from bayeslin.data.files.options import MISSING_MARKS, SPACES, Options
from bayeslin.data.files.pieces import ROW, Piece, named
from bayeslin.data.notation import are_codes
from bayeslin.errors import InputError

CANDIDATES = ("\t", ";", "|", ",")  # a tie goes to the one least likely inside a cell
SAMPLE_CELLS = 50_000  # of the head, at most, that tell which columns pandas may parse as numbers
QUOTE = "Row {} opens a quote that runs on into other rows. Close the quote, or remove it."


class Span(NamedTuple):
    """Some whole rows of a text file."""

    start: int  # in bytes
    stop: int | None
    above: int  # rows before the first values
    skip: int  # those of them that are inside the span


def text_pieces(path: Path, options: Options, size: int | None) -> Iterator[Piece]:
    """The file in pieces of about `size` bytes, or whole."""
    with path.open(encoding=options.encoding) as file:
        lines = list(islice(file, options.head_rows))
    if any("\0" in line for line in lines):
        raise UnicodeError
    options = replace(options, separator=options.separator or _separator(lines))
    rows = [[cell.strip() for cell in row] for row in _split(lines, options.separator)]
    if len(lines) == options.head_rows:
        rows.pop()  # a quoted cell with line breaks may have been cut
    header, skip = names_in(rows, options)
    body = list(filter(any, rows[skip:]))[: -options.footer_rows or None]
    body = body[: SAMPLE_CELLS // len(header) + 1]
    gaps, end = {*MISSING_MARKS, *options.na}, path.stat().st_size
    head = {
        name: one_of_each_shape({row[j] for row in body if j < len(row)} - gaps)
        for j, name in enumerate(named(header))
    }
    for span in _spans(path, options, skip, size or end):
        length, reader = (span.stop or end) - span.start, partial(_read, span)
        yield Piece(path, options, header, length, reader, span.stop is None, head=head)


def _spans(path: Path, options: Options, skip: int, size: int) -> Iterator[Span]:
    start, above, end = 0, skip, path.stat().st_size
    with path.open("rb") as file:
        # In UTF-16 a byte that looks like a line end may be half of a letter.
        while end - start > 1.5 * size and not options.encoding.startswith(("utf-16", "utf-32")):
            block = b"".join([*islice(file, skip and skip + 1), file.read(size), file.readline()])
            rows = block.count(b"\n")
            if block.count(b'"') % 2:  # the block may end inside a cell that has line breaks
                file.seek(start)
                found = _split((line.decode(options.encoding) for line in file), options.separator)
                ends = (n for n, _ in enumerate(found, 1) if file.tell() - start >= len(block))
                rows = next(ends, rows)
            if end - file.tell() < size / 4:  # the last span must hold any footer
                break
            yield Span(start, file.tell(), above, skip)
            start, above, skip = file.tell(), above + rows - skip, 0
    yield Span(start, None, above, skip)


def _split(lines: Iterable[str], separator: str | None, above: int = 0) -> Iterator[list[str]]:
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    try:
        for row in csv.reader(lines, delimiter=separator or ",", skipinitialspace=True):
            above += 1
            yield row
    except csv.Error:  # a cell of over 128 kB
        raise InputError(QUOTE.format(above + 1)) from None


def _separator(lines: list[str]) -> str:
    """The mark that splits the most rows into the same number of cells."""

    def even_rows(mark: str) -> list[list[str]]:
        try:
            rows = [row for row in _split(lines, mark) if "".join(row).strip()]
        except InputError:
            return []
        widths = Counter(map(len, rows))
        width = max(widths, key=lambda w: (widths[w], w), default=1)
        return [row for row in rows if len(row) == width > 1]

    def share_of_numbers(mark: str) -> float:
        cells = [cell for row in even[mark][-20:] for cell in row]
        return sum(bool(marks_that_fit([cell])) for cell in cells) / max(len(cells), 1)

    even = {mark: even_rows(mark) for mark in (*CANDIDATES, SPACES)}
    best = max(CANDIDATES, key=lambda mark: (len(even[mark]), not even[mark] and mark == ","))
    # Spaces also stand inside cells. They separate only if they set the numbers apart as well.
    share = share_of_numbers(SPACES) if len(even[SPACES]) > len(even[best]) else 0
    return SPACES if share and share >= share_of_numbers(best) else best


def _read(span: Span, piece: Piece, needed: Collection[str]) -> pd.DataFrame:
    """Each column as text, but for plain numbers. The head decides the speed, never the values."""
    marks = {name: marks_that_fit(cells) for name, cells in piece.head.items()}
    decimal = piece.options.decimal or ("," if {","} in marks.values() else ".")
    text = {
        name for name in marks if decimal not in marks[name] or _needs_text(name, piece, decimal)
    }
    while True:
        frame = _parsed(span, piece, decimal, text)
        words = "".join(cell for name in text for cell in frame[name].dropna().unique().tolist())
        is_settled = piece.options.decimal or (piece.separator == "," and "," not in words)
        doubtful = {
            name
            for name in marks.keys() - text
            if _hides(frame[name], piece.head[name], bool(is_settled) or len(marks[name]) == 1)
        }
        if not doubtful:
            break
        text |= doubtful
    # The parser pads a short row in silence, which leaves a gap in the last column.
    padded = frame[frame[next(filter(None, reversed(piece.header)))].isna()]
    are_full = padded.empty or _are_full(span, piece, len(frame), words + decimal)
    if "\n" in words or not are_full or padded.isna().all(axis=1).any():
        frame = frame.drop(_blank_rows(span, piece), errors="ignore")
    return frame


def _are_full(span: Span, piece: Piece, rows: int, inside_cells: str) -> bool:
    """Whether a count of the separators proves that each row has all its cells."""
    if (separator := piece.separator or SPACES) in inside_cells + SPACES:
        return False
    with _opened(span, piece) as file:
        blocks = iter(partial(file.read, 2**20), "")
        return sum(block.count(separator) for block in blocks) == rows * (len(piece.header) - 1)


def _needs_text(name: str, piece: Piece, decimal: str) -> bool:
    """Whether an option or a fit says that a column is more than the numbers that it seems."""
    head, form, known = piece.head[name], piece.options.date_format, piece.spellings.get(name)
    if known and (known.kind not in ("", "numbers") or known.form not in ("", decimal)):
        return True
    return (
        not head or name in piece.options.text or bool(form and as_dates(head, form).notna().all())
    )


def _hides(column: pd.Series, head: list[str], has_mark: bool) -> bool:
    """Whether parsing may have lost what a rule needs: a word, a thousands mark or a leading 0."""
    if column.dtype.kind not in ("iuf" if has_mark else "iu"):
        return True
    return are_codes(head) and len(head[0]) > 1 and column.min() < 10 ** (len(head[0]) - 1)


@cache
def _precision() -> dict[str, str]:
    """Older versions of pandas stop at 17 digits, and count leading zeros among them."""
    is_exact = pd.read_csv(io.StringIO("x\n0.0000000000000000001")).x[0] == 1e-19
    return {} if is_exact else {"float_precision": "round_trip"}


def _parsed(span: Span, piece: Piece, decimal: str, text: set[str]) -> pd.DataFrame:
    separator, gaps = piece.options.separator, [*MISSING_MARKS, *piece.options.na]
    with _opened(span, piece) as file, warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # such a column is read again
        try:
            frame = pd.read_csv(
                file,
                sep=r"\s+" if separator == SPACES else separator,
                names=piece.columns,
                index_col=False,
                dtype=dict.fromkeys(text, str),
                decimal=decimal,
                na_values={name: [""] if name in text else gaps for name in piece.columns},
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,  # so that the index counts the file's own rows
                **_precision(),
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            _blank_rows(span, piece)
            raise InputError(
                f"Its cells cannot be told apart ({str(error).strip()}). Look for a quote that "
                "is never closed, or give --separator."
            ) from None
    frame.index = pd.RangeIndex(span.above + 1, span.above + 1 + len(frame), name=ROW)
    return frame


def _opened(span: Span, piece: Piece) -> TextIO:
    """The span's text, from its first row of values."""
    file: BinaryIO = piece.path.open("rb")
    file.seek(span.start)
    if span.stop is not None:
        with file:
            file = io.BytesIO(file.read(span.stop - span.start))
    text = io.TextIOWrapper(file, piece.options.encoding)
    list(islice(_split(text, piece.options.separator), span.skip))
    return text


def _blank_rows(span: Span, piece: Piece) -> list[int]:
    """Go through the rows again, and refuse a stray quote or a wrong number of cells."""
    separator, footer = piece.options.separator or ",", piece.options.footer_rows * piece.is_last
    least, blank = max(j for j, name in enumerate(piece.header, 1) if name), []
    short, since = None, 0
    with _opened(span, piece) as file:
        for number, row in enumerate(_split(file, separator, span.above), span.above + 1):
            if not (joined := "".join(row)).strip() and joined.count("\n") == 0:
                blank.append(number)
                continue
            if "\n" in joined and any(_holds_rows(c, separator, len(piece.header)) for c in row):
                raise InputError(QUOTE.format(number))
            if len(row) > len(piece.header):
                raise InputError(uneven(number, row, least))
            if len(row) < least and not short:
                short = QUOTE.format(number) if "\n" in joined else uneven(number, row, least)
            since += short is not None
            if short and since > footer:
                raise InputError(short)
    return blank


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Whether the lines inside a cell are whole rows: three or more, or any between ditto marks."""
    inner = [line.count(separator) + 1 for line in cell.split("\n")[1:-1] if line.strip()]
    is_ditto = "\n" in cell and {cell[0], cell[-1]} <= {separator, "\n"}
    return set(inner) <= {width} and (is_ditto or len(inner) >= 3)
