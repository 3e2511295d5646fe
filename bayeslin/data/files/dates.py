"""Dates as a file spells them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime

import pandas as pd

from bayeslin.data.columns import level_name
from bayeslin.data.notation import ISO_DATE
from bayeslin.errors import InputError

# In strptime's letters: d is the day, m, b and B are the month, and y and Y are the year.
ORDERS = ("Ymd", "dmY", "mdY", "dmy", "mdy", "ymd", "dbY", "dBY", "dby", "bdY", "BdY", "Ybd")
MONTH_ORDERS = ("Ym", "mY", "bY", "BY", "by")
MONTH = re.compile(r"\d{4}[-/]\d\d|\d\d[-/]\d{4}|[A-Za-z]{3,9}(-\d\d|[- ]?\d{4})")
PART = re.compile(r"\d+|[A-Za-z]{3,9}")
PUNCTUATION = re.compile(r"[-/., ]*T?")
TIME = re.compile(
    r"\d\d?:\d\d(:\d\d)?(\.\d+)?( ?)(?P<noon>[AP]M)?( ?)(?:(?P<zone>UTC|GMT)|(Z|[-+][\d:]+))?$",
    re.I,
)


def as_dates(cells: Sequence[object], form: str) -> pd.DatetimeIndex:
    """The dates in UTC, or NaT for a cell of another format. A workbook's own dates fit any."""
    given = [cell if isinstance(cell, str | datetime) else level_name(cell) for cell in cells]
    try:
        dates = pd.to_datetime(given, format=form, errors="coerce", utc=True).tz_localize(None)
    except (ValueError, re.error) as error:
        raise InputError(f"--date-format cannot be used: {error}.") from None
    if form != "ISO8601" and given and all(str(cell).isdecimal() for cell in given):
        return dates.where(dates.strftime(form) == given)  # 150011 is not 1500-1-1
    return dates


def are_dotted_months(texts: Iterable[str]) -> bool:
    """Cells such as 01.2020, which are numbers too."""
    return all(re.fullmatch(r"(0[1-9]|1[0-2])\.(19|20)\d\d", text) for text in texts)


def are_seasons(texts: Sequence[str]) -> bool:
    """Cells such as 2001-02 and 2002-03, which are months too."""
    found = [re.fullmatch(r"(\d{4})[-/](\d\d)", text) for text in texts]
    return len(texts) > 1 and all(f and (int(f[1]) + 1) % 100 == int(f[2]) for f in found)


def order_of(form: str) -> str:
    """As "dmy" for "%d/%m/%Y %H:%M"."""
    return "".join(re.findall("%([dmyY])", form)).lower()


def formats_for(shapes: Iterable[str]) -> Iterator[str]:
    """The formats that suit cells of these shapes, in which every digit is a 1."""
    for shape in sorted(shapes):
        time = TIME.search(shape)
        date = shape[: time.start()] if time else shape
        marks = PART.split(date)  # before, between and after the parts
        if ISO_DATE.fullmatch(shape) and not (time and (time["noon"] or time["zone"])):
            yield "ISO8601"
        elif PUNCTUATION.fullmatch("".join(marks)):
            orders = ORDERS if len(marks) == 4 else MONTH_ORDERS if MONTH.fullmatch(shape) else ()
            for order in orders:
                with suppress(ValueError):
                    datetime.strptime(date, form := "%{}".join(marks).format(*order))
                    yield form + (_clock(time) if time else "")


def _clock(time: re.Match[str]) -> str:
    seconds, fraction, space, noon, gap, zone, offset = time.groups("")
    clock = f"{'%I' if noon else '%H'}:%M{seconds and ':%S'}{fraction and '.%f'}{space}"
    return f"{clock}{noon and '%p'}{gap}{zone and '%Z'}{offset and '%z'}"
