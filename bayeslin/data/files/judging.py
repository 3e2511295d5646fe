"""Settle each column's spelling from the tally of all its cells."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from bayeslin.data.files.cells import TRUTH, text_of
from bayeslin.data.files.dates import are_dotted_months, are_seasons, order_of
from bayeslin.data.files.numbers import IN_BRACKETS, marks_that_fit, number_in
from bayeslin.data.files.options import Options
from bayeslin.data.files.tallies import MAX_CODES, Tally
from bayeslin.data.notation import FEW_LEVELS, are_codes
from bayeslin.data.spelling import Spelling
from bayeslin.errors import InputError, warn

THREE_DECIMALS = re.compile(r"[-+]?\d+\.\d{3}")
SEPARATOR_MARKS = {",": {"."}, ";": {","}}  # the decimal mark that goes with a separator
OPEN_CENTURY = "century is open. Write the years in full. Only if all are from 1969 to 2068, give "


def judged(
    tallies: Mapping[str, Tally],
    options: Options,
    like: Mapping[str, Spelling],
    needed: Collection[str],
) -> dict[str, Spelling]:
    """The spellings of a file's columns. One that is in doubt, but not needed, stays text."""
    numeric = (t for name, t in tallies.items() if not t.words and name not in options.text)
    shown = {min(marks) for t in numeric if len(marks := marks_that_fit(t.numbers)) == 1}
    found = {}
    for name, tally in tallies.items():
        old = like.get(name, Spelling(name))
        try:
            new = _spelling(tally, options, old, shown, name in needed)
        except InputError:
            if name in needed:
                raise
            new = Spelling(name, "text")
        found[name] = replace(new, na=tuple(dict.fromkeys([*old.na, *options.na])))
    return found


def given_formats(options: Options, old: Spelling) -> list[str]:
    """The date formats from the user and from training, which come before any other."""
    return [form for form in (options.date_format, old.kind == "dates" and old.form) if form]


def _spelling(
    tally: Tally, options: Options, old: Spelling, shown: set[str], is_used: bool
) -> Spelling:
    """What the user or a fit has said holds first, and then the first reading that fits."""
    name = old.name
    if name in options.text and old.kind != "categories":
        return Spelling(name, "categories", verbatim=bool(tally.words) or not tally.levels)
    if old.kind in ("text", "categories") and name not in options.numbers:
        return old
    if not tally.levels:
        return Spelling(name)
    if all(text.lower() in TRUTH for text in tally.levels):
        return Spelling(name, "flags")
    if name not in options.numbers:
        if old.kind != "numbers" and are_dotted_months(tally.levels):
            return Spelling(name, "dates", "%m.%Y")
        if form := _date_format(name, tally, given_formats(options, old)):
            return Spelling(name, "dates", form)
        if old.kind != "numbers" and not _are_numbers(name, tally, is_used):
            return Spelling(name, "text")
    mark, is_assumed = _decimal_mark(tally.numbers, options, old, shown)
    units: Counter[str] = Counter()
    for cell, rows in tally.numbers.items():
        if (found := number_in(cell, mark or ".")) and found[1]:
            units[found[1]] += rows
    unit = max(sorted(units), key=units.__getitem__, default=old.unit)
    return Spelling(name, "numbers", mark, unit, assumed=is_assumed)


def _date_format(name: str, tally: Tally, given: list[str]) -> str | None:
    """The one format that fits. If it fits only most cells, converting them names another."""
    mostly = [form for form, rows in tally.formats.most_common() if 2 * rows > tally.filled]
    if followed := [form for form in given if form in mostly]:
        return followed[0]
    if are_seasons(tally.levels):
        return None
    fitting = [form for form in tally.formats if tally.formats[form] == tally.filled]
    fitting = list({form.replace("%B", "%b"): form for form in fitting}.values())  # May is both
    fitting = [form for form in fitting if order_of(form) in map(order_of, given)] or fitting
    if not fitting:  # a label such as 2012-13 is no faulty month
        return next((form for form in mostly if "%d" in form or form == "ISO8601"), None)
    has_century = "%y" not in fitting[0] or "%y" in "".join(given)
    if len(fitting) == 1 and (has_century or tally.last_year[fitting[0]] < 2032):
        return fitting[0]
    raise InputError(
        f"Column {name!r} holds dates such as {tally.levels[0]!r}, whose "
        + ("order is open. Give " if fitting[1:] else OPEN_CENTURY)
        + " or ".join(f"--date-format {form!r}" for form in fitting)
        + f". If they are no dates, give --text {name!r}."
    )


def _are_numbers(name: str, tally: Tally, is_used: bool) -> bool:
    """A few words among numbers are faults, and converting the column names the first."""
    rows, texts = tally.numbers.total(), list(map(text_of, tally.numbers))
    if are_codes(texts) and any(text[0] == "0" != text for text in texts):
        if len(tally.levels) <= min(max(rows / 2, FEW_LEVELS), MAX_CODES):
            return False
        if is_used:
            warn(
                f"Column {name!r} has leading zeros, as an identifier has, and is read as numbers. "
                f"Leave it out, or settle it with --text {name!r} or --numbers {name!r}."
            )
    are_labels = all(map(IN_BRACKETS.fullmatch, texts))  # as (1) and (2) are
    return not are_labels and tally.words <= max(rows / 50, 1 if rows > 2 else 0)


def _decimal_mark(
    numbers: Counter[object], options: Options, old: Spelling, shown: set[str]
) -> tuple[str, bool]:
    """The mark, and whether it is assumed. `shown` has those that the file's columns prove."""
    if options.decimal or len(fits := marks_that_fit(numbers)) == 1:
        return options.decimal or min(fits), False
    if not fits:  # converting with the usual mark names a cell that has the other
        return max(".,", key=lambda m: sum(n for c, n in numbers.items() if number_in(c, m))), False
    doubtful = [str(cell) for cell in numbers if number_in(cell, ".") != number_in(cell, ",")]
    if not doubtful:  # whole numbers, for which the mark matters only in a later file
        return min(shown) if len(shown) == 1 else "", False
    separator, mark = options.separator or "", "," if "," in doubtful[0] else "."
    usual, trained = SEPARATOR_MARKS.get(separator, set()), {old.form} & {".", ","}
    is_ordinary = all(isinstance(c, float) or THREE_DECIMALS.fullmatch(str(c)) for c in numbers)
    if is_ordinary and separator == ",":
        marks = trained | {"."}
    elif trained:  # it stands, unless the other columns or the separator speak for the other
        marks = trained | (shown if len(shown) == 1 else set()) | (usual & {mark})
    elif shown or separator == ",":
        marks = shown | usual
    else:
        marks = {"."} if is_ordinary and separator != ";" else set()
    if len(marks) == 1:
        return min(marks), True
    raise InputError(
        f"In column {old.name!r}, the {mark!r} in {doubtful[0]!r} may mark decimals or thousands. "
        f"Give --decimal {mark!r} or --thousands {mark!r}."
    )
