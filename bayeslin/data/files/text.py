"""Delimited text: find the separator in the first lines, then let pandas' C parser read it."""

import csv
import io
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import compress, count, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import pandas as pd

from bayeslin.data.files.cells import TRUTH
from bayeslin.data.files.dates import are_dotted_months, as_dates
from bayeslin.data.files.layout import names_in, uneven
from bayeslin.data.files.numbers import marks_that_fit
from bayeslin.data.files.options import MISSING_MARKS, OTHER_MARK, SPACES, Options
from bayeslin.data.files.pieces import Piece, named
from bayeslin.data.files.totals import ROW
from bayeslin.data.notation import are_codes
from bayeslin.errors import InputError

CANDIDATES = ("\t", ";", "|", ",")  # a tie goes to the one least likely inside a cell
SAMPLE_CELLS = 50_000  # of the head, at most, that tell which columns pandas may parse as numbers
MAX_CELL_LINES = 10_000  # beyond these, an odd quote is taken for an inch mark
QUOTE = "Row {} opens a quote that runs on into other rows. Close the quote, or remove it."


class Span(NamedTuple):
    """Some whole rows of a text file."""

    start: int  # a position for `seek`
    first_row: int
    length: int | None = None  # in characters; the last span runs to the end


def text_pieces(path: Path, options: Options, size: int | None) -> Iterator[Piece]:
    """The file in pieces of about `size` characters, or whole."""
    with path.open(encoding=options.encoding) as file:
        lines = list(islice(file, options.head_rows))
        if any("\0" in line for line in lines):
            raise UnicodeError
        options = replace(options, separator=options.separator or _separator(lines))
        rows = [[cell.strip() for cell in row] for row in _split(lines, options.separator)]
        if len(lines) == options.head_rows:
            rows.pop()  # a quoted cell with line breaks may have been cut
        header, skip = names_in(rows, options)
        file.seek(0)
        list(islice(_split(iter(file.readline, ""), options.separator), skip))
        spans = _spans(file, skip + 1, size)
    body = list(filter(any, rows[skip:]))[: -options.footer_rows or None]
    body, gaps = body[: SAMPLE_CELLS // len(header) + 1], {*MISSING_MARKS, *options.na}
    head = {
        name: [row[j] for row in body if j < len(row) and row[j] not in gaps]
        for j, name in enumerate(named(header))
    }
    length = path.stat().st_size // len(spans)
    for span in spans:
        yield Piece(path, options, header, length, partial(_read, span), not span.length, head=head)


def _spans(file: TextIO, row: int, size: int | None) -> list[Span]:
    spans, start = [Span(file.tell(), row)], file.tell()
    while size and (block := file.read(size) + file.readline()):
        lines, quotes = [block], block.count('"')
        while quotes % 2 and len(lines) < MAX_CELL_LINES:  # the block may end inside a quoted cell
            lines.append(file.readline())
            quotes += lines[-1].count('"')
        spans.append(Span(start, row, sum(map(len, lines))))
        start, row = file.tell(), row + block.count("\n") + len(lines) - 1
    # The last block may hold less than the footer, so it joins the one before it.
    *others, last = spans[1:-1] or spans[:1]
    return [*others, last._replace(length=None)]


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
    dtypes: dict[str, object] = {}
    for name in marks:
        if marks[name] == {OTHER_MARK[decimal]} or _needs_text(name, piece, decimal):
            dtypes[name] = str
        elif not marks[name]:
            dtypes[name] = "category"  # which spares a Python object for each row of words
    while True:
        frame = _parsed(span, piece, decimal, dtypes)
        texts = [str(cell) for name in dtypes for cell in frame[name].unique().tolist()]
        is_settled = piece.options.decimal or (piece.separator == "," and "," not in "".join(texts))
        doubtful = [
            name
            for name in marks
            if dtypes.get(name) is not str
            and _hides(frame[name], piece.head[name], bool(is_settled) or len(marks[name]) == 1)
        ]
        if not doubtful:
            break
        dtypes |= dict.fromkeys(doubtful, str)
    # The parser pads a short row in silence, which leaves a gap in the last column.
    last = frame[next(filter(None, reversed(piece.header)))]
    suspects = last.isna() | last.isin([text for text in texts if not text.strip()])
    if suspects.any() or "\n" in "".join(texts):
        blank = _blank_rows(span, piece, suspects.tolist())
        return frame.drop(blank) if blank else frame
    return frame


def _needs_text(name: str, piece: Piece, decimal: str) -> bool:
    """Whether an option or a fit says that a column is more than the numbers that it seems."""
    head, form, known = piece.head[name], piece.options.date_format, piece.spellings.get(name)
    if known and (known.kind not in ("", "numbers") or known.form not in ("", decimal)):
        return True
    is_dated = (form and as_dates(head, form).notna().all()) or are_dotted_months(head)
    return not head or name in piece.options.text or is_dated or head[0].lower() in TRUTH


def _hides(column: pd.Series, head: list[str], has_mark: bool) -> bool:
    """Whether parsing may have lost what a rule needs: a word, a thousands mark or a leading 0."""
    if isinstance(column.dtype, pd.CategoricalDtype):  # pandas may parse the categories too
        return column.cat.categories.inferred_type != "string"
    if column.dtype.kind not in ("iuf" if has_mark else "iu"):
        return True
    return are_codes(head) and len(head[0]) > 1 and column.min() < 10 ** (len(head[0]) - 1)


@cache
def _precision() -> dict[str, str]:
    """Older versions of pandas stop at 17 digits, and count leading zeros among them."""
    is_exact = pd.read_csv(io.StringIO("x\n0.0000000000000000001")).x[0] == 1e-19
    return {} if is_exact else {"float_precision": "round_trip"}


def _may_have_quotes(piece: Piece) -> bool:
    """Only a file that is read whole is searched for them."""
    with piece.path.open("rb") as file:
        blocks = iter(partial(file.read, 2**18), b"")
        return piece.size < piece.path.stat().st_size or any(b'"' in block for block in blocks)


def _parsed(span: Span, piece: Piece, decimal: str, dtypes: dict[str, object]) -> pd.DataFrame:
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
                dtype=dtypes,
                decimal=decimal,
                na_values={name: [] if name in dtypes else gaps for name in piece.columns},
                keep_default_na=False,
                skipinitialspace=_may_have_quotes(piece),  # slow, and needed only before a quote
                skip_blank_lines=False,  # so that the index counts the file's own rows
                **_precision(),
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            _blank_rows(span, piece, [])
            raise InputError(
                f"Its cells cannot be told apart ({str(error).strip()}). Look for a quote that "
                "is never closed, or give --separator."
            ) from None
    frame.index = pd.RangeIndex(span.first_row, span.first_row + len(frame), name=ROW)
    return frame


@contextmanager
def _opened(span: Span, piece: Piece) -> Iterator[TextIO]:
    with piece.path.open(encoding=piece.options.encoding) as file:
        file.seek(span.start)
        yield io.StringIO(file.read(span.length)) if span.length else file


def _blank_rows(span: Span, piece: Piece, suspects: list[bool]) -> list[int]:
    """Split the suspect rows again, and refuse a stray quote or a wrong number of cells."""
    separator, footer = piece.options.separator or ",", piece.options.footer_rows * piece.is_last
    with _opened(span, piece) as file:
        lines = file.readlines()
    if footer or len(lines) != len(suspects):  # every row counts, or a line need not be a row
        suspects = [True] * len(lines)
    rows = _split(compress(lines, suspects), separator, span.first_row - 1)
    least = max(j for j, name in enumerate(piece.header, 1) if name)
    blank, short, since = [], None, 0
    for number, row in zip(compress(count(span.first_row), suspects), rows, strict=False):
        has_breaks = "\n" in "".join(row)
        is_gap = row == [""] and not piece.separator  # as pandas writes one in a single column
        if not ("".join(row).strip() or has_breaks or is_gap):
            blank.append(number)
            continue
        if has_breaks and any(_holds_rows(cell, separator, len(piece.header)) for cell in row):
            raise InputError(QUOTE.format(number))
        if len(row) > len(piece.header):
            raise InputError(uneven(number, row, least))
        if len(row) < least and not short:
            short = QUOTE.format(number) if has_breaks else uneven(number, row, least)
        since += short is not None
        if short and since > footer:
            raise InputError(short)
    return blank


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Whether the lines inside a cell are whole rows: three or more, or any between ditto marks."""
    inner = [line.count(separator) + 1 for line in cell.split("\n")[1:-1] if line.strip()]
    is_ditto = "\n" in cell and {cell[0], cell[-1]} <= {separator, "\n"}
    return set(inner) <= {width} and (is_ditto or len(inner) >= 3)
