"""Choose each column's reading from its cells, and the number of rows that hold each."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from bayeslin.data.files.cells import (
    FLAGS,
    IN_BRACKETS,
    MAX_CODES,
    NUMERIC_GAPS,
    Tally,
    marks_that_fit,
    number_in,
    text_of,
)
from bayeslin.data.files.dates import DOTTED_MONTH, date_spelling
from bayeslin.data.files.options import Options
from bayeslin.data.notation import FEW_LEVELS, are_codes
from bayeslin.data.spelling import Spelling
from bayeslin.errors import InputError, warn

THREE_DECIMALS = re.compile(r"[-+]?\d+\.\d{3}")
SEPARATOR_MARKS = {",": {"."}, ";": {","}}  # the decimal mark that goes with a separator


def judged(
    tallies: Mapping[str, Tally],
    options: Options,
    like: Mapping[str, Spelling],
    needed: Collection[str],
) -> dict[str, Spelling]:
    """The spellings of those columns of a file that are needed or empty."""
    shown, found = set(), {}
    for name in tallies.keys() - options.text:
        marks = marks_that_fit(tallies[name].keys() - NUMERIC_GAPS)
        if len(marks) == 1 and not _are_dotted_months(tallies[name]):
            shown |= marks
    for name, tally in tallies.items():
        if name in needed or not tally:
            old = like.get(name, Spelling(name))
            na = tuple(dict.fromkeys([*old.na, *options.na]))
            found[name] = replace(_spelling(tally, options, old, shown), na=na)
    return found


def _spelling(tally: Tally, options: Options, old: Spelling, shown: set[str]) -> Spelling:
    """What the user or a fit has said holds first, and then the first reading that fits."""
    name, texts = old.name, list(map(text_of, tally))
    filled = {cell: rows for cell, rows in tally.items() if cell not in NUMERIC_GAPS}
    numbers = {cell: rows for cell, rows in filled.items() if marks_that_fit([cell])}
    words = sum(filled.values()) - sum(numbers.values())
    if name in options.text and old.kind != "categories":
        return Spelling(name, "categories", verbatim=bool(words) or not tally)
    if old.kind in ("text", "categories") and name not in options.numbers:
        return old
    if not tally:
        return Spelling(name)
    if all(text.lower() in FLAGS for text in texts):
        return Spelling(name, "flags")
    if name not in options.numbers:
        if old.kind != "numbers" and _are_dotted_months(tally):
            return Spelling(name, "dates", "%m.%Y")
        if dates := date_spelling(filled, options.date_format, old):
            return dates
        if old.kind != "numbers" and not _are_numbers(name, numbers, words):
            return Spelling(name, "text")
    mark, is_assumed = _decimal_mark(numbers, options, old, shown)
    units: Counter[str] = Counter()
    for cell, rows in numbers.items():
        if (found := number_in(cell, mark or ".")) and found[1]:
            units[found[1]] += rows
    unit = max(sorted(units), key=units.__getitem__, default=old.unit)
    return Spelling(name, "numbers", mark, unit, assumed=is_assumed)


def _are_dotted_months(tally: Tally) -> bool:
    return all(isinstance(cell, str) and DOTTED_MONTH.fullmatch(cell) for cell in tally)


def _are_numbers(name: str, numbers: Tally, words: int) -> bool:
    """A few words among numbers are faults, and converting the column names the first."""
    rows, texts = sum(numbers.values()), list(map(text_of, numbers))
    if are_codes(texts) and any(text[0] == "0" != text for text in texts):
        if len(texts) <= min(max(rows / 2, FEW_LEVELS), MAX_CODES):
            return False
        warn(
            f"Column {name!r} has leading zeros, as an identifier has, and is read as numbers. "
            f"Leave it out, or settle it with --text {name!r} or --numbers {name!r}."
        )
    are_labels = all(map(IN_BRACKETS.fullmatch, texts))  # as (1) and (2) are
    return not are_labels and words <= max(rows / 50, 1 if rows > 2 else 0)


def _decimal_mark(
    numbers: Tally, options: Options, old: Spelling, shown: set[str]
) -> tuple[str, bool]:
    """The mark, and whether it is assumed. `shown` has those that the file's columns prove."""
    if options.decimal or len(fits := marks_that_fit(numbers)) == 1:
        return options.decimal or min(fits), False
    if not fits:  # converting with the usual mark names a cell that has the other
        return max(".,", key=lambda m: sum(n for c, n in numbers.items() if number_in(c, m))), False
    agreed = shown if len(shown) == 1 else set()
    doubtful = next((str(c) for c in numbers if number_in(c, ".") != number_in(c, ",")), "")
    if not doubtful:  # whole numbers, for which the mark matters only in a later file
        return min(agreed, default=""), False
    separator, mark = options.separator or "", "," if "," in doubtful else "."
    usual, trained = SEPARATOR_MARKS.get(separator, set()), {old.form} & {".", ","}
    is_ordinary = all(THREE_DECIMALS.fullmatch(str(cell)) for cell in numbers)
    if is_ordinary and separator == ",":
        marks = trained | {"."}
    elif trained:  # it stands, unless the other columns or the separator speak for the other
        marks = trained | agreed | (usual & {mark})
    elif shown or separator == ",":
        marks = shown | usual
    else:
        marks = {"."} if is_ordinary and separator != ";" else set()
    if len(marks) == 1:
        return min(marks), True
    raise InputError(
        f"In column {old.name!r}, the {mark!r} in {doubtful!r} may mark decimals or thousands. "
        f"Give --decimal {mark!r} or --thousands {mark!r}."
    )
