"""Work out from the first rows of a text file or a sheet where its table is, and its marks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, zip_longest
from typing import Any
from unicodedata import normalize

from bayeslin.data.files.numbers import LAST_MARK, decimal_mark
from bayeslin.data.files.options import MISSING_MARKS, Options
from bayeslin.data.notation import FEW_LEVELS, NUMBER, are_codes
from bayeslin.errors import InputError, listing

Grid = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """All that is needed to read the rest, whole or in chunks."""

    names: tuple[str, ...]  # one for each column, and empty where the header has none
    skip: int  # rows above the first values
    options: Options  # with the separator and the decimal mark, where the head shows them
    codes: tuple[str, ...]  # columns of digits with leading zeros, whose values repeat
    padded: tuple[str, ...]  # such columns whose values mostly differ, as measurements would


def layout_of(head: Sequence[Sequence[Any]], options: Options) -> Layout:
    """`head` holds the first rows' cells. In a sheet, not all of them are text."""
    names, skip = _names([[str(cell).strip() for cell in row] for row in head], options)
    rows = [[cell.strip() if isinstance(cell, str) else "" for cell in row] for row in head[skip:]]
    if not options.decimal:
        kept = [name not in options.text for name in names]
        cells = (cell for row in rows for cell in compress(row, kept))
        options = replace(options, decimal=decimal_mark(cells, options.separator))
    codes: list[str] = []
    padded: list[str] = []
    for name, column in zip(names, zip_longest(*rows, fillvalue=""), strict=False):
        texts = set(column).difference(options.marks)
        is_open = name not in ("", *options.text, *options.numbers)
        if is_open and are_codes(texts) and any(text[0] == "0" != text for text in texts):
            (codes if len(texts) <= max(len(column) / 2, FEW_LEVELS) else padded).append(name)
    return Layout(names, skip, options, tuple(codes), tuple(padded))


def _names(head: Grid, options: Options) -> tuple[tuple[str, ...], int]:
    """The name of each column, and the number of rows above the first values."""
    filled = [j for j, row in enumerate(head) if any(row)]
    if not filled:
        raise InputError("It is empty. Save or export it again.")
    if options.header_row is None:
        header = _header(head, filled)
    elif (header := options.header_row - 1) >= 0 and header not in filled:
        raise InputError(f"Row {header + 1} has no names. Correct --header-row.")
    skip = header + 1 if options.first_row is None else max(options.first_row - 1, header + 1)
    body = {j: head[j] for j in filled if j >= skip}
    if not body:
        raise InputError(f"It has no rows below the names in row {header + 1}. Export it again.")
    rows = list(body.values())
    if options.first_row is None:
        _refuse_second_header(min(body), header, rows, options)
    names = (
        [" ".join(normalize("NFC", name).split()) for name in head[header]] if header >= 0 else []
    )
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if header < 0:
        names = [f"x{j}" for j in range(width)]
    elif names[0] == "#" and len(names) == width + 1:  # as NumPy writes it
        names = names[1:]
    elif len(names) == width - 1 and any(row[-1] for row in rows):  # as R writes row names
        labels = [row[0] for row in rows]
        if len(set(labels)) < len(labels) or any(map(LAST_MARK.fullmatch, labels)):
            raise InputError(uneven(min(body) + 1, rows[0], len(names)))
        names = ["", *names]
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        raise InputError(f"More than one column is named {listing(repeated)}. Rename them.")
    for j, row in body.items():
        if any(row[len(names) :]):
            raise InputError(uneven(j + 1, row, len(names)))
    names += [""] * (max(map(len, rows)) - len(names))  # separators at the ends of the rows
    return tuple(names), skip


def uneven(number: int, row: Sequence[str], names: int) -> str:
    remedy = (
        "Name every column, and put quotes round any cell that holds the separator"
        if len(row) > names
        else "Complete the row, or give --footer-rows if it is a note below the table"
    )
    return (
        f"Row {number} has {len(row)} cells ({listing(row, 3)}), but there are {names} names. "
        f"{remedy}. If the cells are split wrongly, give --separator."
    )


def _header(head: Grid, filled: list[int]) -> int:
    """The first row that has a name for every well-filled column, but perhaps the first."""
    rows = [head[j] for j in filled]
    times = Counter(j for row in rows for j, cell in enumerate(row) if cell)
    needed = sorted(j for j in times if 2 * times[j] >= max(times.values()))

    def named(row: Sequence[str], columns: list[int]) -> int:
        return sum(j < len(row) and bool(row[j]) for j in columns)

    at = max(range(len(rows)), key=lambda k: named(rows[k], needed[1:]))
    if not _holds_values(rows[at], rows[at + 1 :]):
        return filled[at]
    for k in reversed(range(at)):  # a header that lacks some names
        if 2 * named(rows[k], needed) > len(needed) and not _holds_values(rows[k], rows[at:]):
            return filled[k]
    raise InputError(
        f"Row {filled[at] + 1} holds numbers ({listing(rows[at], 4)}), and no row above it names "
        "the columns. Give --header-row with the row of the names, or 0 if there is none."
        + (" If the commas are decimal marks, give --separator ';'." if at else "")
    )


def _numeric_columns(rows: Grid) -> list[int]:
    numbers: Counter[int] = Counter()
    for row in rows[:20]:
        numbers.update(j for j, cell in enumerate(row) if NUMBER.fullmatch(cell))
    return [j for j in numbers if 2 * numbers[j] > len(rows[:20])]


def _holds_values(row: Sequence[str], below: Grid) -> bool:
    cells = [
        row[j] for j in _numeric_columns(below) if j < len(row) and row[j] not in MISSING_MARKS
    ]
    return bool(cells) and all(map(NUMBER.fullmatch, cells))


def _refuse_second_header(first: int, header: int, rows: Grid, options: Options) -> None:
    """Words above the numbers are either units, or the true names below a row of groups."""
    cells = [rows[0][j] for j in _numeric_columns(rows[1:]) if j < len(rows[0])]
    words = [cell for cell in cells if cell not in options.marks]
    if len(words) > 1 and not any(map(NUMBER.fullmatch, words)):
        raise InputError(
            f"Row {first + 1} has the words {listing(words, 4)} above columns of numbers. If it "
            f"holds units, give --first-row {first + 2}. If it holds the names, and row "
            f"{header + 1} does not, give --header-row {first + 1}."
        )
