"""Settle each column's spelling from all its cells, whatever their order."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import islice

from bayeslin.data.columns import level_name
from bayeslin.data.files.dates import as_dates, format_of
from bayeslin.data.files.numbers import (
    GAP_MARKS,
    IN_BRACKETS,
    marks_that_fit,
    number_in,
    one_of_each_shape,
)
from bayeslin.data.files.options import MISSING_MARKS, Options
from bayeslin.data.notation import FEW_LEVELS, NUMBER, are_codes, strays_among_numbers
from bayeslin.data.spelling import Spelling
from bayeslin.errors import InputError, warn

Tally = Counter[object]  # how often each cell occurs in a column
MAX_DISTINCT = 10_000  # twice the levels that a category may have
THREE_DECIMALS = re.compile(r"[-+]?\d+\.\d{3}")
SEPARATOR_MARKS = {",": {"."}, ";": {","}}  # the decimal mark that goes with a separator
TRUTH = {"true": True, "false": False}
LATE_DAY = re.compile(r"(\d\d?[-/. ])?(1[3-9]|[23]\d)[-/. ]")


def thinned(tally: Tally) -> Tally:
    """The first cells, and one of each shape. Any other is checked when it is converted."""
    if len(tally) <= 2 * MAX_DISTINCT:
        return tally
    # Many dates share a shape, so those with a day above 12 need witnesses of their own.
    late_days = (cell for cell in tally if isinstance(cell, str) and LATE_DAY.match(cell))
    shapes = [*one_of_each_shape(tally), *one_of_each_shape(late_days)][:MAX_DISTINCT]
    return Counter({cell: tally[cell] for cell in [*islice(tally, MAX_DISTINCT + 1), *shapes]})


def judged(
    tallies: Mapping[str, Tally],
    options: Options,
    like: Mapping[str, Spelling],
    needed: Collection[str],
) -> dict[str, Spelling]:
    """The spellings of a file's columns. One that is in doubt, but not needed, stays text."""
    found, marks = {}, set()
    olds = {name: like.get(name, Spelling(name)) for name in tallies}
    filled = {name: _without(tallies[name], {*old.na, *options.na}) for name, old in olds.items()}
    for name in tallies.keys() - set(options.text):
        fits = marks_that_fit(filled[name].keys() - GAP_MARKS)
        marks |= fits if len(fits) == 1 else set()
    for name, old in olds.items():
        blank = Spelling(name, na=tuple(dict.fromkeys([*old.na, *options.na])))
        try:
            found[name] = _kind(blank, filled[name], options, old, name in needed)
            if found[name].kind == "numbers":
                found[name] = _notation(found[name], filled[name], options, old, marks)
        except InputError:
            if name in needed:
                raise
            found[name] = replace(blank, kind="text")
    return found


def _without(tally: Tally, na: set[str]) -> Tally:
    missing = na.union(MISSING_MARKS)
    return Counter({cell: n for cell, n in tally.items() if level_name(cell) not in missing})


def _kind(new: Spelling, tally: Tally, options: Options, old: Spelling, used: bool) -> Spelling:
    """Whether the column holds categories, flags, dates, numbers or text, in that order."""
    name, texts = new.name, [level_name(cell) for cell in tally]
    numeric = [c for c in tally if number_in(c, ".") or number_in(c, ",")]
    strays = tally.keys() - GAP_MARKS - set(numeric)
    if name in options.text and old.kind != "categories":
        return replace(new, kind="categories", verbatim=bool(strays) or not tally)
    if old.kind in ("text", "categories") and name not in options.numbers:
        return replace(new, kind=old.kind, verbatim=old.verbatim)
    if not tally:
        return new
    if all(text.lower() in TRUTH for text in texts):
        return replace(new, kind="flags")
    if name in options.numbers:
        return replace(new, kind="numbers")
    given = [form for form in (options.date_format, old.kind == "dates" and old.form) if form]
    may_be_dates = strays or any(as_dates(texts, form).notna().all() for form in given)
    if may_be_dates and (form := format_of(name, texts, given)):
        return replace(new, kind="dates", form=form)
    if old.kind == "numbers":
        return replace(new, kind="numbers")
    if are_codes(texts) and any(text[0] == "0" != text for text in texts):
        if len(set(texts)) <= min(max(tally.total() / 2, FEW_LEVELS), MAX_DISTINCT):
            return replace(new, kind="text")
        if used:
            warn(
                f"Column {name!r} has leading zeros, as an identifier has, and is read as numbers. "
                f"Leave it out, or settle it with --text {name!r} or --numbers {name!r}."
            )
    # A few words among numbers are faults, and reading the column as numbers names the first.
    measured, wrong = (sum(tally[cell] for cell in some) for some in (numeric, strays))
    are_few = wrong <= max(measured / 50, 1 if measured > 2 else 0)
    are_numbers = (are_few and numeric) or strays_among_numbers(set(texts)) is not None
    are_labels = all(map(IN_BRACKETS.fullmatch, texts))  # as (1) and (2) are
    return replace(new, kind="numbers" if are_numbers and not are_labels else "text")


def _notation(
    new: Spelling, tally: Tally, options: Options, old: Spelling, shown: set[str]
) -> Spelling:
    """The unit and the decimal mark. `shown` has the marks that the file's columns prove."""
    texts = [cell for cell in tally if isinstance(cell, str) and NUMBER.fullmatch(cell)]
    point, comma = ([number_in(text, mark) for text in texts] for mark in ".,")
    units = Counter(found[1] for found in (*point, *comma) if found and found[1])
    new = replace(new, unit=max(sorted(units), key=units.__getitem__, default=old.unit))
    if options.decimal:
        return replace(new, form=options.decimal)
    if None in point or None in comma:  # one mark fits, or else reading names a cell that does not
        return replace(new, form="." if point.count(None) <= comma.count(None) else ",")
    if point == comma:  # whole numbers, for which the mark matters only in a later file
        return replace(new, form=min(shown) if len(shown) == 1 else "")
    separator, is_ordinary = options.separator, all(map(THREE_DECIMALS.fullmatch, texts))
    marks = shown | SEPARATOR_MARKS.get(separator or "", set())
    if is_ordinary and separator == ",":
        marks = {"."}
    if old.kind == "numbers" and old.form:  # it stands, unless this file proves the other mark
        marks = marks | {old.form} if len(marks) == 1 and shown else {old.form}
    elif not shown and separator != ",":  # a semicolon alone proves nothing
        marks = {"."} if is_ordinary and separator != ";" else set()
    if len(marks) == 1:
        return replace(new, form=min(marks), assumed=True)
    cell = next(text for text, a, b in zip(texts, point, comma, strict=True) if a != b)
    mark = "," if "," in cell else "."
    raise InputError(
        f"In column {new.name!r}, the {mark!r} in {cell!r} may mark decimals or thousands. "
        f"Give --decimal {mark!r} or --thousands {mark!r}."
    )
