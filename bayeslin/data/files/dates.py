"""Dates as a file spells them. Which number is the day is never guessed."""

import re
from typing import Any

import pandas as pd

from bayeslin.data.notation import DATE, ISO_DATE, NUMBER, are_dates
from bayeslin.errors import InputError

# The ways to write a date that leave no doubt which number is the day.
PLAIN_DATES: dict[Any, str] = {
    ISO_DATE: "ISO8601",
    r"\d{4}/\d\d?/\d\d?": "%Y/%m/%d",
    r"\d\d?-[A-Za-z]{3}-\d{4}": "%d-%b-%Y",
    r"\d\d? [A-Za-z]{3} \d{4}": "%d %b %Y",
    r"\d\d? (?:[A-Za-z]{4,}|May) \d{4}": "%d %B %Y",
    r"[A-Za-z]{3} \d\d?, \d{4}": "%b %d, %Y",
    r"(?:[A-Za-z]{4,}|May) \d\d?, \d{4}": "%B %d, %Y",
}


def may_be_dates(texts: list[str], given: str | None) -> bool:
    follows = all(map(NUMBER.match, texts)) if given else False
    return follows or are_dates(texts) or all(map(DATE.fullmatch, texts))


def dates_in(name: str, column: Any, texts: list[str], given: str | None) -> Any:
    """The column as dates, or None if it holds something else. `texts` are its distinct cells."""
    fits = {f: sum(bool(re.fullmatch(p, text)) for text in texts) for p, f in PLAIN_DATES.items()}
    plain = max(fits, key=fits.__getitem__)
    form = plain if 2 * fits[plain] > len(texts) else None
    if form := form if form == "ISO8601" else given or form:
        try:
            dates = pd.to_datetime(column, format=form, errors="coerce", utc=True)
        except ValueError as error:
            raise InputError(f"--date-format cannot be used: {error}.") from None
        if not len(wrong := column[dates.isna() & column.notna()]):
            return dates.dt.tz_localize(None)
    if not are_dates(texts):
        return None
    raise InputError(
        f"Column {name!r} holds dates, but row {wrong.index[0]} has {wrong.iloc[0]!r}. "
        "Correct that cell, or give the right --date-format."
        if form
        else f"Column {name!r} holds dates such as {texts[0]!r}, whose order of day, month and "
        "year must be given, as in --date-format %d/%m/%Y. If they are no dates, give --text."
    )
