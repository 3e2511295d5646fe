"""Dates as a file spells them. A format is taken only if no other order fits."""

import re
from collections.abc import Iterator

import pandas as pd

from bayeslin.data.notation import ISO_DATE
from bayeslin.errors import InputError

# In strptime's letters: d is the day, m, b and B are the month, and y and Y are the year.
ORDERS = ("Ymd", "dmY", "mdY", "dmy", "mdy", "ymd", "dbY", "dBY", "dby", "bdY", "BdY", "Ybd")
MONTH_ORDERS = ("Ym", "mY", "bY", "BY", "by")
MONTH = re.compile(r"\d{4}[-/]\d\d|\d\d[-/]\d{4}|[A-Za-z]{3,9}(-\d\d|[- ]?\d{4})")
PART = re.compile(r"\d+|[A-Za-z]{3,9}")
TIME = re.compile(r"\d\d?:\d\d(:\d\d)?(\.\d+)?( ?)([AP]M)?( ?)(?:(UTC|GMT)|(Z|[-+][\d:]+))?$", re.I)


def as_dates(texts: list[str], form: str) -> pd.DatetimeIndex:
    """The dates in UTC, with NaT for each text that does not follow the format."""
    try:
        dates = pd.to_datetime(texts, format=form, errors="coerce", utc=True).tz_localize(None)
    except (ValueError, re.error) as error:
        raise InputError(f"--date-format cannot be used: {error}.") from None
    if form != "ISO8601" and texts and all(map(str.isdecimal, texts)):
        return dates.where(dates.strftime(form) == texts)  # 150011 is not 1500-1-1
    return dates


def format_of(name: str, texts: list[str], given: list[str]) -> str | None:
    """The format of these distinct cells, or None if they are no dates. A given one comes first."""
    examples = {re.sub(r"\d", "0", text): text for text in texts[:200] if len(text) < 50}
    forms = dict.fromkeys(form for text in examples.values() for form in _formats(text))
    own = [form for form in forms if as_dates(texts[:200], form).notna().any()]
    shares = {form: as_dates(texts, form).notna().mean() for form in [*given, *own]}
    if fitting := [form for form in given if shares[form] > 0.5]:
        return fitting[0]
    fitting = list({form.replace("%B", "%b"): form for form in own if shares[form] == 1}.values())
    if not fitting:
        # Reading with the best format names the stray cell. A season such as 2012-13 is no stray.
        days = [form for form in own if "%d" in form or form == "ISO8601"]
        return max(
            (form for form in days if shares[form] > 0.5), key=shares.__getitem__, default=None
        )
    form = fitting[0]
    if len(fitting) == 1 and ("%y" not in form or as_dates(texts, form).max().year < 2032):
        return form
    raise InputError(
        f"Column {name!r} holds dates such as {texts[0]!r}, whose "
        + ("order is open. Give " if fitting[1:] else "century is open. For 1969 to 2068, give ")
        + " or ".join(f"--date-format {form!r}" for form in fitting)
        + f". If they are no dates, give --text {name!r}."
    )


def _formats(text: str) -> Iterator[str]:
    """Each order of day, month and year, with this cell's punctuation and time of day."""
    clock, time = "", TIME.search(text)
    if ISO_DATE.fullmatch(text) and not (time and (time[4] or time[6])):
        yield "ISO8601"
        return
    if time:
        seconds, fraction, space, noon, gap, zone, offset = (part or "" for part in time.groups())
        clock = f"{'%I' if noon else '%H'}:%M{seconds and ':%S'}{fraction and '.%f'}{space}"
        clock += f"{noon and '%p'}{gap}{zone and '%Z'}{offset and '%z'}"
    *marks, end = PART.split(text[: time.start()] if time else text)
    if re.fullmatch(r"[-/., ]*T?", "".join([*marks, end])) and re.search(r"\d\d", text):
        for order in MONTH_ORDERS if MONTH.fullmatch(text) else ORDERS if len(marks) == 3 else ():
            yield "%{}".join([*marks, end]).format(*order) + clock
