"""Find a table's separator, names and first row, and refuse the rows that do not fit them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from unicodedata import normalize

from bayeslin.data.files.cells import marks_that_fit
from bayeslin.data.files.options import MISSING_MARKS, SPACES, Options
from bayeslin.data.notation import NUMBER
from bayeslin.errors import InputError, listing

Grid = Sequence[Sequence[str]]
SEPARATORS = ("\t", ";", "|", ",")  # a tie goes to the one least likely inside a cell
QUOTED = re.compile(r'"[^"]*"')
QUOTED_THEN_SPACE = re.compile(r'"[^"]+" +[-"\w]')  # as R's write.table begins each row
QUOTE = "Row {} opens a quote that runs on into other rows. Close the quote, or remove it."


def split(lines: Iterable[str], separator: str, row: int = 1) -> Iterator[list[str]]:
    """The cells of each row. `row` is the number of the first."""
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    try:
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            row += 1
            yield cells
    except csv.Error:  # a cell of over 128 kB
        raise InputError(QUOTE.format(row)) from None


def separator_in(lines: list[str]) -> str:
    """The mark that splits the most rows into the same number of cells."""

    def even_rows(mark: str) -> list[list[str]]:
        if mark != SPACES and mark not in outside_quotes:
            return []
        try:
            rows = [row for row in split(lines, mark) if "".join(row).strip()]
        except InputError:
            return []
        widths = Counter(map(len, rows))
        width = max(widths, key=lambda w: (widths[w], w), default=1)
        return [row for row in rows if len(row) == width > 1]

    def share_of_numbers(mark: str) -> float:
        cells = [cell for row in even[mark][-20:] for cell in row]
        return sum(bool(marks_that_fit([cell])) for cell in cells) / max(len(cells), 1)

    outside_quotes = "".join(QUOTED.sub("", line) for line in lines)
    even = {mark: even_rows(mark) for mark in (*SEPARATORS, SPACES)}
    best = max(SEPARATORS, key=lambda mark: (len(even[mark]), not even[mark] and mark == ","))
    if 2 * sum(bool(QUOTED_THEN_SPACE.match(line)) for line in lines) > len(lines):
        return SPACES
    # Spaces also stand inside cells. They separate only if they set the numbers apart as well.
    share = share_of_numbers(SPACES) if len(even[SPACES]) > len(even[best]) else 0
    return SPACES if share and share >= share_of_numbers(best) else best


def names_in(head: Grid, options: Options) -> tuple[list[str], int]:
    """Each column's name, which may be empty, and the number of rows above the first values."""
    filled = {j: row for j, row in enumerate(head) if any(row)}
    if not filled:
        raise InputError("It is empty. Save or export it again.")
    header = _header(filled) if options.header_row is None else options.header_row - 1
    if header >= 0 and header not in filled:
        raise InputError(f"Row {header + 1} has no names. Correct --header-row.")
    skip = max((options.first_row or 0) - 1, header + 1)
    if not (rows := [row for j, row in filled.items() if j >= skip]):
        raise InputError(
            f"It has no rows below the names in row {header + 1}. Export it again. If that row "
            "holds values, look for a stray quote, or give --separator and --header-row."
        )
    first, width = min(j for j in filled if j >= skip), Counter(map(len, rows)).most_common()[0][0]
    words = [c for c in _above_numbers(rows[0], rows[1:]) if c not in options.na]
    is_header = len(words) > 1 or (all(rows[0]) and not any(map(NUMBER.fullmatch, rows[0])))
    if options.first_row is None and words and is_header and not any(map(NUMBER.fullmatch, words)):
        raise InputError(
            f"Row {first + 1} has the words {listing(words, 4)} above columns of numbers. If it "
            f"holds the names, below a title or a row of groups, give --header-row {first + 1}. "
            f"If it holds units, give --first-row {first + 2}. For gaps, give --na {words[0]!r}."
        )
    given = filled.get(header, [f"x{j}" for j in range(width)])
    names = [" ".join(normalize("NFC", name).split()) for name in given]
    if names[0] == "#" and len(names) == width + 1:  # as NumPy writes it
        names = names[1:]
    elif len(names) == width - 1 and any(row[-1] for row in rows):  # as R writes row names
        labels = [row[0] for row in rows]
        are_measured = any(NUMBER.fullmatch(label) and not label.isdigit() for label in labels)
        names = names if are_measured or len(set(labels)) < len(labels) else ["", *names]
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        raise InputError(f"More than one column is named {listing(repeated)}. Rename them.")
    for j, row in filled.items():
        if j >= skip and any(row[len(names) :]):
            raise InputError(_uneven(j + 1, row, len(names)))
    return names + [""] * (max(map(len, rows)) - len(names)), skip


def _header(filled: dict[int, Sequence[str]]) -> int:
    """The first row that is no comment, and names each well-filled column but perhaps the first."""
    times = Counter(j for row in filled.values() for j, cell in enumerate(row) if cell)
    most = max(times.values())
    needed = sorted(j for j in times if 2 * times[j] >= most)

    def named(k: int, columns: list[int]) -> int:
        return sum(j < len(filled[k]) and bool(filled[k][j]) for j in columns)

    at = max(filled, key=lambda k: (named(k, needed[1:]), not filled[k][0].startswith("#")))
    below = [row for k, row in filled.items() if k > at]
    # If that row holds values, the names are above it, and some of them are lacking.
    above = [k for k in reversed(filled) if k < at and 2 * named(k, needed) > len(needed)]
    cells = {k: _above_numbers(filled[k], below) for k in (at, *above)}
    with_words = [k for k in cells if not all(map(NUMBER.fullmatch, cells[k]))]
    if candidates := with_words or [k for k in cells if not cells[k]]:
        return candidates[0]
    raise InputError(
        f"Row {at + 1} holds numbers ({listing(filled[at], 4)}), and no row above it names "
        "the columns. Give --header-row with the row of the names, or 0 if there is none."
        + (" If the commas are decimal marks, give --separator ';'." if at else "")
    )


def _above_numbers(row: Sequence[str], below: Grid) -> list[str]:
    """The row's cells in those columns that mostly hold numbers in the next rows."""
    times = Counter(j for each in below[:20] for j, c in enumerate(each) if NUMBER.fullmatch(c))
    return [
        c for j, c in enumerate(row) if 2 * times[j] > len(below[:20]) and c not in MISSING_MARKS
    ]


def empty_rows(
    lines: Iterable[str],
    separator: str,
    header: list[str],
    first_row: int,
    footer: int,
    length: int | None,
) -> list[int]:
    """The numbers of the empty rows, among the `length` that pandas found. Faults are refused."""
    least = max(j for j, name in enumerate(header, 1) if name)
    empty, short, since, number = [], "", 0, first_row - 1
    for number, row in enumerate(split(lines, separator, first_row), first_row):
        has_breaks = "\n" in (text := "".join(row))
        is_gap = row == [""] and len(header) == 1  # as pandas writes one in a single column
        if not (text.strip() or has_breaks or is_gap):
            empty.append(number)
            continue
        if has_breaks and _swallows_rows(row, separator, len(header)):
            raise InputError(QUOTE.format(number))
        if len(row) > len(header):
            raise InputError(_uneven(number, row, least))
        if len(row) < least and not short:
            short = QUOTE.format(number) if has_breaks else _uneven(number, row, least)
        since += bool(short)
        if since > footer:
            raise InputError(short)
    if number - first_row + 1 != length:
        raise InputError(
            "Its cells cannot be told apart. Look for a quote that is never closed, or give "
            "--separator."
        )
    return empty


def _swallows_rows(row: list[str], separator: str, width: int) -> bool:
    """Whether a quoted cell holds other rows, and not just text with line breaks.

    A few rows are told from text by their numbers: without the quotes, every line would be a whole
    row, with a number wherever this row has one.
    """
    numeric = [j for j, cell in enumerate(row) if NUMBER.fullmatch(cell.strip())]
    lines = [line.split(separator) for line in separator.join(row).split("\n")]
    are_alike = (
        len(c) == width and all(NUMBER.fullmatch(c[j].strip()) for j in numeric) for c in lines
    )
    if numeric and len(row) == width and all(are_alike):
        return True
    return any(_holds_rows(cell, separator, width) for cell in row)


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Whether the lines inside a cell are mostly whole rows: three, or any between dittos."""
    inner = [line.count(separator) + 1 for line in cell.split("\n")[1:-1] if line.strip()]
    is_ditto = "\n" in cell and {cell[0], cell[-1]} <= {separator, "\n"}
    whole = inner.count(width)
    return 2 * whole >= len(inner) and (is_ditto or whole >= 3)


def _uneven(number: int, row: Sequence[str], names: int) -> str:
    remedy = (
        "Name every column, and put quotes round any cell that holds the separator"
        if len(row) > names
        else "Complete the row, or give --footer-rows if it is a note below the table"
    )
    return (
        f"Row {number} has {len(row)} cells ({listing(row, 3)}), but there are {names} names. "
        f"{remedy}. If the cells are split wrongly, give --separator."
    )
