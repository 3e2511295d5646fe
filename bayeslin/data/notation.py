"""Tell from a column's distinct texts whether they are words, or numbers and dates in disguise."""

import re
from collections import Counter
from collections.abc import Collection

from bayeslin.errors import InputError, listing

# A number as people write it: with a sign, a currency, marks between its digits or a percent.
NUMBER = re.compile(r"[-+\u2212(]?[$€£]? ?-?[.,]?\d[\d.,'\u2019\s]*([eE][-+]?\d+)?\s?[%$€£]?[-)]?")
WITH_UNIT = re.compile(
    r"[-+]?[$€£]?[\d.,]+ ?(\D{1,10})|([A-Z]{3} |[A-Z]{1,2}\$|[¥₹₩₽]) ?-?[\d.,'\u2019]+"
)
# A few values count as amounts only if their unit is clear: 2WD, 4th and 1970s are labels.
CLEAR_UNIT = re.compile(r"[^ ]+ [^ ]+|[-+]?[\d.,]+([kmcµ]?[gm]|m?[lL]|lbs?|oz|ft|min|h|°[CF]?)")
CLOCK = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[APap][Mm])?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
DAY, YEAR = r"(?:[0-2]?\d|3[01])", r"(?:[12]\d)?\d\d"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    rf"({DAY}([-/. ])({DAY}|{MONTH}|[a-zäéû]{{3,9}}(?=.[12]\d{{3}}))\2{YEAR}"
    rf"|{YEAR}[-/.]({DAY}|{MONTH})[-/.]{DAY}|([a-z]+, )?{MONTH} {DAY},? {YEAR})"
    r"(,?[ T]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
PADDING = re.compile(r"^0+(?=\d+$)|(?<=\d)\.0+$")  # of a whole number
FEW_LEVELS = 7  # as many whole numbers as this may well be a scale, such as 1, 2, 3 and "4+"
MANY_TIMES = 100  # more than a day has quarter-hours


def value_of(level: str) -> str:
    """The same for 7, "007" and "7.0", and for True, "TRUE" and 1: files lose such differences."""
    return {"false": "0", "true": "1"}.get(level.lower()) or PADDING.sub("", level)


def are_dates(texts: Collection[str]) -> bool:
    return sum(bool(DATE.fullmatch(text)) for text in texts) > max(len(texts) / 2, 2)


def are_codes(texts: Collection[str]) -> bool:
    """Whether these are digits of one length, as postcodes are."""
    return len(set(map(len, texts))) == 1 and all(map(str.isdecimal, texts))


def strays_among_numbers(texts: Collection[str]) -> list[str] | None:
    """The texts that are no numbers, if the rest show that numbers were meant."""
    strays = [text for text in texts if not NUMBER.fullmatch(text.strip())]
    numbers = set(texts).difference(strays)
    serials = sum(text[:1].isalpha() and text[-1].isdigit() for text in strays)
    if serials > FEW_LEVELS and all(map(str.isdigit, numbers)):  # as tickets 3101 and A/5 21171
        return None
    measured = len(numbers) > FEW_LEVELS or sum(not n.isdigit() for n in numbers) > 2
    only_marks = bool(strays) and not any(map(str.isalnum, "".join(strays)))  # as "-" for a gap
    return strays if (measured or only_marks) and len(numbers) >= 2 * len(strays) else None


def require_words(name: str, texts: list[str]) -> None:
    """Refuse text that would turn measurements into a category for each value."""
    strays = strays_among_numbers(texts)
    units = Counter(found[1] or found[2] for found in map(WITH_UNIT.fullmatch, texts) if found)
    unit, times = units.most_common(1)[0] if units else ("", 0)
    fewest = 2 if all(map(CLEAR_UNIT.fullmatch, texts)) else 2 * FEW_LEVELS
    if are_dates(texts):
        odd = sorted(texts, key=lambda text: bool(ISO_DATE.fullmatch(text)))
        fault = (
            f"dates as text, such as {listing(odd, 2)}. Write them as in 2024-12-31, or convert "
            "them with pandas.to_datetime and their format"
        )
    elif sum(bool(CLOCK.fullmatch(text)) for text in texts) > max(len(texts) / 2, MANY_TIMES):
        fault = f"times, such as {listing(texts, 2)}. Convert them to numbers, such as hours"
    elif strays:
        fault = (
            f"numbers, but also {listing(strays, 5)}. Correct those cells, or make them missing "
            'with read_table\'s na= or pandas.to_numeric(..., errors="coerce")'
        )
    elif strays is not None and not are_codes(texts):
        fault = f"numbers as text, such as {listing(texts, 3)}. Convert them with pandas.to_numeric"
    elif times > max(len(texts) / 2, fewest):
        fault = f"numbers with the unit {unit.strip()!r}. Remove the unit from the cells"
    else:
        return
    raise InputError(
        f"Column {name!r} holds {fault}. "
        f'If these are categories, use .astype("category"), or C(`{name}`) in a formula.'
    )
