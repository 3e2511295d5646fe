"""Dates as a file spells them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import compress

import numpy as np
import pandas as pd

from bayeslin.data.columns import level_name
from bayeslin.data.notation import ISO_DATE
from bayeslin.data.spelling import ZONE, Spelling
from bayeslin.errors import InputError

# In strptime's letters: d is the day, m and b are the month, and y and Y are the year.
DAYS = ("Ymd", "dmY", "mdY", "dmy", "mdy", "ymd", "dbY", "dby", "bdY", "Ybd")
MONTHS = ("Ym", "mY", "bY", "by")
MONTH = re.compile(r"\d{4}[-/]\d\d|\d\d[-/]\d{4}|[A-Za-z]{3}(-\d\d|[- ]?\d{4})")
DOTTED_MONTH = re.compile(r"(0[1-9]|1[0-2])\.(19|20)\d\d")  # which is a number too
LONG_MONTH = re.compile(
    r"(?i)january|february|march|april|june|july|august|sept(ember)?|october|november|december"
)
TIME = re.compile(
    r"(?i)\d\d?:\d\d(:\d\d)?(\.\d+)?( ?)(?P<noon>[AP]M)?( ?)(?:(?P<utc>UTC|GMT)|(Z|[-+][\d:]+))?$"
)
ZONED = re.compile(r"(?i).*:\d\d.*(UTC|GMT|Z|[-+]\d\d:?(\d\d)?)")
VERSION = re.compile(r"%[dmy]\.%[dmy]\.%[dmy]")  # the formats that fit 1.2.10
ONES = str.maketrans("0123456789", "1" * 10)
# strptime puts a two-digit year from 1969 to 2068. The code 19%y puts it from 1932 to 2031.
FIRST_OPEN_YEAR = 2032
MONTHLY_YEARS = range(1600, 2101)  # beyond these, a cell such as 4711-12 is a code


def as_dates(cells: Sequence[object], form: str) -> pd.DatetimeIndex:
    """The dates in UTC, or NaT for a cell of another format. A workbook's own dates fit any."""
    given = [cell if isinstance(cell, str | datetime) else level_name(cell) for cell in cells]
    codes = form.replace("%B", "%b").replace("19%y", "%y")
    if "%b" in codes:
        given = [_short_month(cell) if isinstance(cell, str) else cell for cell in given]
    try:
        dates = pd.to_datetime(given, format=codes, errors="coerce", utc=True).tz_localize(None)
    except (ValueError, re.error) as error:
        raise InputError(f"--date-format cannot be used: {error}.") from None
    if form != "ISO8601" and given and all(str(cell).isdecimal() for cell in given):
        dates = dates.where(dates.strftime(codes) == given)  # 150011 is not 1500-1-1
    if "19%y" in form:
        is_late = (dates.year >= FIRST_OPEN_YEAR) & np.array([type(c) is str for c in given], bool)
        return dates.where(~is_late, dates - pd.DateOffset(years=100))
    return dates


def _short_month(text: str) -> str:
    return LONG_MONTH.sub(lambda name: name[0][:3], text)


def formats_for(cells: Iterable[object]) -> Iterator[str]:
    """The formats that suit cells like these, whatever their digits are."""
    for shape in sorted({_short_month(str(cell).translate(ONES)) for cell in cells}):
        time = TIME.search(shape)
        date = shape[: time.start()] if time else shape
        marks = re.split(r"\d+|[A-Za-z]{3}", date)  # before, between and after the parts
        if ISO_DATE.fullmatch(shape) and not (time and (time["noon"] or time["utc"])):
            yield "ISO8601"
        elif re.fullmatch(r"[-/., ]*T?", "".join(marks)):
            orders = DAYS if len(marks) == 4 else MONTHS if MONTH.fullmatch(shape) else ()
            for order in orders:
                with suppress(ValueError):
                    datetime.strptime(date, form := "%{}".join(marks).format(*order))
                    yield form + (_clock(time) if time else "")


def _clock(time: re.Match[str]) -> str:
    seconds, fraction, space, noon, gap, utc, offset = time.groups("")
    clock = f"{'%I' if noon else '%H'}:%M{seconds and ':%S'}{fraction and '.%f'}{space}"
    return f"{clock}{noon and '%p'}{gap}{utc and '%Z'}{offset and '%z'}"


def date_spelling(tally: Mapping[object, int], asked: str | None, old: Spelling) -> Spelling | None:
    """The format that fits. If it fits only most rows, converting them names one of the others."""
    cells, rows = list(tally), list(tally.values())
    given = [form for form in (asked, old.kind == "dates" and old.form) if form]
    read = {form: as_dates(cells, form) for form in {*given, *formats_for(cells)}}
    fits = {form: int(read[form].notna() @ np.array(rows, int)) for form in sorted(read)}
    mostly = [form for form in sorted(fits, key=fits.__getitem__) if 2 * fits[form] > sum(rows)]
    formats = [form for form in given if form in mostly][:1]
    # The user's own format settles the century, for the other columns and for later files too.
    is_assumed = "%y" not in (asked or "") and (formats != [old.form] or old.assumed)
    doubt, texts = "", list(map(str, cells))
    if not formats:
        formats = [form for form in mostly if fits[form] == sum(rows)]
        formats = [form for form in formats if _order(form) in map(_order, given)] or formats
        doubt = _doubt(formats, read) if formats else ""
        # A label such as 2012-13 is no faulty month, and a version such as 1.0.2 no faulty day.
        days = [form for form in mostly if re.search("%d|ISO", form) and not VERSION.match(form)]
        if not (formats := formats or days[-1:]) or _are_seasons(texts):
            return None
        years = read[formats[0]].dropna().year
        if all(map(MONTH.fullmatch, texts)) and not years.isin(MONTHLY_YEARS).all():
            return None
    offers = []
    for form in formats:
        if is_assumed and "%y" in form and read[form].max().year >= FIRST_OPEN_YEAR:
            doubt = doubt or "whose century is open"
            offers.append(f"{form.replace('%y', '19%y')!r} for the years 1932 to 2031")
            offers.append(f"{form!r} for the years 1969 to 2068")
        else:
            offers.append(repr(form))
    if doubt:
        raise InputError(
            f"Column {old.name!r} holds dates such as {texts[0]!r}, {doubt}. Give --date-format "
            f"{' or --date-format '.join(offers)}. If they are no dates, give --text {old.name!r}."
        )
    zones = {bool(ZONED.fullmatch(text)) for text in compress(texts, read[formats[0]].notna())}
    if len(zones) > 1:
        raise InputError(f"Only some dates in {old.name!r} have a time zone. Give each its zone.")
    is_early = "19%y" in (asked or "") and "19%y" not in formats[0]
    form = formats[0].replace("%y", "19%y") if is_early else formats[0]
    return Spelling(old.name, "dates", form, ZONE if any(zones) else "", assumed=is_assumed)


def _doubt(formats: list[str], read: Mapping[str, pd.DatetimeIndex]) -> str:
    """Why these formats, which fit every cell, do not settle the column."""
    if len(formats) > 1:
        return "whose order is open"
    if VERSION.fullmatch(formats[0]):
        return "which may also be version numbers"
    if formats == ["%b-%y"]:
        months = set(12 * read["%b-%y"].year + read["%b-%y"].month)
        if len(months) < 3 or len(months) <= max(months) - min(months):  # they are not successive
            return "whose number may be a year or a day. If it is a day, add the year in the file"
    return ""


def _order(form: str) -> str:
    """As "dmy" for "%d/%m/%Y %H:%M"."""
    return "".join(re.findall("%([dmyY])", form)).lower()


def _are_seasons(texts: Sequence[str]) -> bool:
    """Cells such as 2001-02 and 2002-03, which are months too."""
    found = [re.fullmatch(r"(\d{4})[-/](\d\d)", text) for text in texts]
    return len(texts) > 1 and all(f and (int(f[1]) + 1) % 100 == int(f[2]) for f in found)
