"""Delimited text: find the separator in the first lines, then let pandas' C parser read it."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO

import pandas as pd

from bayeslin.data.files.cleaning import Needed, cleaned
from bayeslin.data.files.layout import Layout, layout_of, uneven
from bayeslin.data.files.options import SPACES, Options
from bayeslin.errors import InputError

CANDIDATES = ("\t", ";", "|", ",")  # a tie goes to the one least likely inside a cell
WIDE = ("utf-16", "utf-32")
PLAIN_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")


def text_layout(path: Path, options: Options) -> Layout:
    """Only the head of the file is read."""
    with path.open(encoding=options.encoding) as file:
        lines = list(islice(file, options.head_rows))
    if any("\0" in line for line in lines):
        raise UnicodeError
    separator = options.separator or _separator(lines)
    head = list(_split(lines, separator))
    if len(lines) == options.head_rows:
        head.pop()  # a quoted cell with line breaks may have been cut
    return layout_of(head, replace(options, separator=separator))


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(lines: list[str]) -> str:
    even = {mark: _even_rows(lines, mark) for mark in CANDIDATES if any(mark in x for x in lines)}
    best = max(even, key=lambda mark: len(even[mark]), default=",")
    marked, spaced = even.get(best, []), _even_rows(lines, SPACES)
    # Spaces also stand inside cells. They separate only if they set the numbers apart as well.
    share = _share_of_numbers(spaced)
    clean = share > 0 and share >= _share_of_numbers(marked)
    return SPACES if clean and len(spaced) > len(marked) else best


def _even_rows(lines: list[str], separator: str) -> list[list[str]]:
    """The rows that this separator splits into their usual number of cells, if that is several."""
    try:
        rows = [row for row in _split(lines, separator) if "".join(row).strip()]
    except csv.Error:  # a cell of over 128 kB
        return []
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda w: (widths[w], w), default=1)
    return [row for row in rows if len(row) == width > 1]


def _share_of_numbers(rows: list[list[str]]) -> float:
    cells = [cell for row in rows[-20:] for cell in row]
    return sum(bool(PLAIN_NUMBER.fullmatch(cell)) for cell in cells) / max(len(cells), 1)


def _parser_options(layout: Layout) -> dict[str, Any]:
    """For `pandas.read_csv`, on a file that stands at its first row of values."""
    options, texts = layout.options, {*layout.options.text, *layout.codes}
    return {
        "sep": r"\s+" if options.separator == SPACES else options.separator,
        "header": None,
        "names": range(len(layout.names)),
        "index_col": False,
        "dtype": {j: str for j, name in enumerate(layout.names) if name in texts},
        # With semicolons and no mark in the head, a later 1.250 must stay text to be judged.
        "decimal": options.decimal or ("\a" if options.separator == ";" else "."),
        "na_values": options.marks,
        "keep_default_na": False,
        "skipinitialspace": True,
        "skip_blank_lines": False,  # so that the index counts the file's own rows
        "low_memory": False,
    }


class Span(NamedTuple):
    """Some whole rows of a text file. By default, all of them."""

    start: int = 0  # in bytes
    stop: int | None = None
    above: int = 0  # lines before `start`


def spans_of(path: Path, layout: Layout, size: int | None) -> list[Span]:
    """Cut the file between rows into pieces of about `size` bytes, or leave it whole."""
    spans, start, above, end = [], 0, 0, path.stat().st_size
    with path.open("rb") as file:
        # In UTF-16 a byte that looks like a line end may be half of a letter.
        while size and end - start > 1.5 * size and not layout.options.encoding.startswith(WIDE):
            head = [file.readline() for _ in range(0 if start else layout.skip + 1)]
            block = b"".join([*head, file.read(size), file.readline()])
            if block.count(b'"') % 2:  # perhaps inside a cell that has line breaks
                block = _whole_rows(file, start, len(block), layout)
            if end - file.tell() < size / 4:  # the last piece must hold any footer
                break
            spans.append(Span(start, file.tell(), above))
            start, above = file.tell(), above + block.count(b"\n")
    return [*spans, Span(start, None, above)]


def _whole_rows(file: BinaryIO, start: int, least: int, layout: Layout) -> bytes:
    file.seek(start)
    lines = (line.decode(layout.options.encoding) for line in file)
    for _ in _split(lines, layout.options.separator or ","):
        if file.tell() - start >= least:
            break
    size = file.tell() - start
    file.seek(start)
    return file.read(size)


def _opened(path: Path, layout: Layout, span: Span) -> TextIO:
    if span == Span():
        return path.open(encoding=layout.options.encoding)
    with path.open("rb") as file:
        file.seek(span.start)
        block = file.read(-1 if span.stop is None else span.stop - span.start)
    return io.TextIOWrapper(io.BytesIO(block), layout.options.encoding)


def read_text(layout: Layout, span: Span, path: Path, needed: Needed) -> Any:
    """The span's rows. Only a file's first span has the header, and only its last the footer."""
    options = layout.options if span.stop is None else replace(layout.options, footer_rows=0)
    layout = replace(layout, skip=0 if span.start else layout.skip, options=options)
    with _opened(path, layout, span) as file, warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)
        for _ in islice(_split(file, options.separator or ","), layout.skip):
            pass
        try:
            frame = pd.read_csv(file, **_parser_options(layout))
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            if "EOF inside string" not in str(error):
                _blank_rows(path, layout, span)
            raise InputError(
                f"Its cells cannot be told apart ({str(error).strip()}). Look for a quote that "
                "is never closed, or give --separator."
            ) from None
    frame.index = frame.index + span.above + layout.skip + 1
    # The parser pads a short row in silence, which leaves a gap in the last column.
    if frame[_named_width(layout) - 1].isna().any():
        frame = frame[~frame.index.isin(_blank_rows(path, layout, span))]
    return cleaned(frame, layout, needed, last=span.stop is None)


def _named_width(layout: Layout) -> int:
    return max(j for j, name in enumerate(layout.names) if name) + 1


def _blank_rows(path: Path, layout: Layout, span: Span) -> list[int]:
    """Go through the file again, and refuse any row with too few or too many cells."""
    least, most, blank = _named_width(layout), len(layout.names), []
    short, since = None, 0
    with _opened(path, layout, span) as file:
        rows = enumerate(_split(file, layout.options.separator or ","), span.above + 1)
        for number, row in islice(rows, layout.skip, None):
            if not (row and row[0].strip()) and not "".join(row).strip():
                blank.append(number)
                continue
            if len(row) > most:
                raise InputError(uneven(number, row, least))
            short = short or (uneven(number, row, least) if len(row) < least else None)
            since += short is not None
            if short and since > layout.options.footer_rows:
                raise InputError(short)
    return blank
