"""Find the names of the columns, and the first row of values, at the top of a file or a sheet."""

from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

from bayeslin.data.files.options import MISSING_MARKS, Options
from bayeslin.data.notation import NUMBER
from bayeslin.errors import InputError, listing

Grid = Sequence[Sequence[str]]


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
        raise InputError(f"It has no rows below the names in row {header + 1}. Export it again.")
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
            raise InputError(uneven(j + 1, row, len(names)))
    return names + [""] * (max(map(len, rows)) - len(names)), skip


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
    for k in (at, *above):
        cells = _above_numbers(filled[k], below)
        if not (cells and all(map(NUMBER.fullmatch, cells))):
            return k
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
