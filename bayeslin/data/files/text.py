"""Delimited text. pandas parses it, and we check that no row and no spelling was lost."""

import io
import mmap
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from operator import and_
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from bayeslin.data.files.cells import marks_that_fit
from bayeslin.data.files.dates import DOTTED_MONTH, as_dates
from bayeslin.data.files.layout import empty_rows, names_in, separator_in, split
from bayeslin.data.files.options import MISSING_MARKS, SPACES, Options
from bayeslin.data.files.pieces import Piece, named
from bayeslin.data.files.totals import ROW
from bayeslin.data.notation import are_codes

MAX_CELL_LINES = 10_000  # beyond these, an odd quote is taken for an inch mark
BLOCK_BYTES = 2**18  # few enough for the processor's cache


@dataclass(frozen=True, eq=False, kw_only=True)
class TextPiece(Piece):
    separator: str
    decimal: str  # the mark that pandas is given. Numbers with the other one arrive as text
    first_row: int
    lines_above: int  # the titles and names, which only the first piece has
    start: int = 0  # in bytes
    stop: int | None = None

    def rows(self, needed: Collection[str]) -> pd.DataFrame:
        body, has_quotes = self._body()
        frame = self._parsed(body, has_quotes, [])
        spare = _count(body, self.separator) - len(frame) * (len(self.header) - 1)
        is_plain = self.separator == "," and not spare  # so no cell has a decimal comma
        if texts := [name for name in frame if not self._is_faithful(frame[name], is_plain)]:
            frame = self._parsed(body, has_quotes, texts)
        lines = _count(body, "\n") + (body[-1] != ord("\n")) if has_quotes else len(frame)
        if lines == len(frame) and self._has_whole_rows(frame, spare, has_quotes):
            return frame
        return frame.drop(self._empty_rows(body, len(frame)))

    def _body(self) -> tuple[memoryview, bool]:
        """The rows in UTF-8, and whether they have a quote."""
        with self.path.open("rb") as file:
            data: bytes | mmap.mmap = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if self.start or self.stop:
            data = data[self.start : self.stop]
        if self.options.encoding != "utf-8" or re.search(rb"\r[^\n]", data[:BLOCK_BYTES]):
            data = io.TextIOWrapper(io.BytesIO(data), self.options.encoding).read().encode()
        above = re.match(rb"(.*\n){%d}" % self.lines_above, data)
        start = above.end() if above else 0
        return memoryview(data)[start:], data.find(b'"', start) >= 0

    def _parsed(self, body: memoryview, has_quotes: bool, texts: list[str]) -> pd.DataFrame:
        # pandas uses several threads only if it is given a path.
        by_path = isinstance(body.obj, mmap.mmap) and self.lines_above <= 1
        gaps = [*MISSING_MARKS, *self.options.na]
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # such a column is read again
            try:
                frame = pd.read_csv(
                    self.path if by_path else io.BytesIO(body),
                    skiprows=self.lines_above if by_path else 0,
                    sep=r"\s+" if self.separator == SPACES else self.separator,
                    names=self.columns,
                    index_col=False,
                    dtype=dict.fromkeys(texts, str) or None,
                    decimal=self.decimal,
                    na_values={name: [""] if name in texts else gaps for name in self.columns},
                    keep_default_na=False,
                    skipinitialspace=has_quotes,  # slow, and needed only before a quote
                    skip_blank_lines=False,  # so that the index counts the file's own rows
                )
            except pd.errors.ParserError, pd.errors.ParserWarning:
                self._empty_rows(body, None)  # which raises an error that names the faulty row
        return frame.set_axis(pd.RangeIndex(self.first_row, self.first_row + len(frame), name=ROW))

    def _is_faithful(self, column: pd.Series, is_plain: bool) -> bool:
        """Whether parsing kept all that the rules ask about, such as a leading zero or a mark.

        The first cells can only rule a reading out, so they decide the speed and never the values.
        """
        found, known = infer_dtype(column), self.spelling(column.name)
        if column.name in self.options.text or known.verbatim:
            return found == "string" and not column.hasnans
        if found in ("string", "boolean"):
            return found == "string" or known.kind in ("", "flags")
        if column.dtype.kind not in "iuf" or known.kind not in ("", "numbers"):
            return False
        first, form = self.head[column.name], self.options.date_format
        if all(map(DOTTED_MONTH.fullmatch, first)):  # or there are no first cells to tell from
            return not column.count()
        if form and as_dates(first, form).notna().any():
            return False
        if are_codes(first) and len(first[0]) > 1 and column.min() < 10 ** (len(first[0]) - 1):
            return False
        is_given = bool(self.options.decimal) or (is_plain and "." not in "".join(first))
        has_mark = is_given or any(marks_that_fit([cell]) == {self.decimal} for cell in first)
        return column.dtype.kind != "f" or (has_mark and known.form in ("", self.decimal))

    def _has_whole_rows(self, frame: pd.DataFrame, spare: int, has_quotes: bool) -> bool:
        """pandas pads a short row in silence.

        `spare` is the number of separators beyond those that whole rows have between their cells.
        """
        gaps = (_is_empty(frame[name]) for name in reversed(self.columns))
        may_be_short = (last := next(gaps)).any()
        if self.separator == SPACES or not (spare or may_be_short):
            return not may_be_short
        texts = (frame[n] for n in frame if has_quotes and infer_dtype(frame[n]) == "string")
        inside = sum(column.str.count(re.escape(self.separator)).sum() for column in texts)
        has_empty_rows = all(rows.any() for rows in accumulate(gaps, and_, initial=last))
        return spare == inside and not has_empty_rows

    def _empty_rows(self, body: memoryview, length: int | None) -> list[int]:
        lines = io.TextIOWrapper(io.BytesIO(body), "utf-8")
        footer = self.options.footer_rows * self.is_last
        return empty_rows(lines, self.separator, self.header, self.first_row, footer, length)


def _is_empty(column: pd.Series) -> np.ndarray:
    has_spaces = infer_dtype(column) == "string" and column.str.isspace()
    return np.asarray(column.isna() | has_spaces, bool)


def _count(data: bytes | memoryview, character: str) -> int:
    """This is several times faster than `bytes.count`."""
    codes, last = np.frombuffer(data, np.uint8), character.encode()[-1]
    starts = range(0, len(codes), BLOCK_BYTES)
    return sum(int(np.count_nonzero(codes[j : j + BLOCK_BYTES] == last)) for j in starts)


def text_pieces(path: Path, options: Options, size: int | None) -> list[Piece]:
    """The file in pieces of about `size` bytes, or whole."""
    with path.open(encoding=options.encoding.replace("utf-8", "utf-8-sig")) as file:
        lines = list(islice(file, options.head_rows))
    if any("\0" in line for line in lines):
        raise UnicodeError
    separator = options.separator or separator_in(lines)
    rows = list(split(lines, separator))
    if len(lines) == options.head_rows:
        rows.pop()  # a quoted cell with line breaks may have been cut
    grid = [[cell.strip() for cell in row] for row in rows]
    header, skip = names_in(grid, options)
    body = list(filter(any, grid[skip:]))[: -options.footer_rows or None]
    gaps = {*MISSING_MARKS, *options.na}
    head = {
        name: [row[j] for row in body if j < len(row) and row[j] not in gaps]
        for j, name in enumerate(named(header))
    }
    has_commas = any(marks_that_fit([c]) == {","} for row in body for c in row if "," in c)
    whole = TextPiece(
        path=path,
        options=replace(options, separator=separator if header[1:] else None),
        header=header,
        size=path.stat().st_size,
        separator=separator,
        decimal=options.decimal or ("," if has_commas and separator != "," else "."),
        head=head,
        first_row=skip + 1,
        lines_above=skip + sum(cell.count("\n") for row in rows[:skip] for cell in row),
    )
    can_be_cut = "\n".encode(options.encoding) == b"\n"  # which is not so in UTF-16
    return list(_cut(whole, size)) if size and can_be_cut else [whole]


def _cut(rest: TextPiece, size: int) -> Iterator[TextPiece]:
    """The last piece is the longest, so that it holds all of a footer."""
    with rest.path.open("rb") as file:
        for _ in range(rest.lines_above):
            file.readline()
        while True:
            block = file.read(size) + file.readline()
            lines, quotes = _count(block, "\n"), _count(block, '"')
            for _ in range(MAX_CELL_LINES):
                if quotes % 2:  # the block ends inside a quoted cell
                    lines, quotes = lines + 1, quotes + file.readline().count(b'"')
            stop, row = file.tell(), rest.first_row + lines
            if (left := rest.size - (stop - rest.start)) < size:
                yield rest
                return
            yield replace(rest, size=stop - rest.start, stop=stop, is_last=False)
            rest = replace(rest, size=left, start=stop, first_row=row, lines_above=0)
