"""How a file wrote each column. A fit keeps this, so that later files are read the same way."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from bayeslin.data.notation import NUMBER
from bayeslin.data.records import from_plain, to_plain
from bayeslin.errors import InputError

ATTRIBUTE = "bayeslin.spellings"
ZONE = "a time zone"  # the unit of dates that have one


@dataclass(frozen=True)
class Spelling:
    """What was settled about one column. An empty field was left open."""

    name: str
    kind: str = ""  # "numbers", "dates", "flags", "text" or "categories"
    form: str = ""  # the decimal mark, or the format of the dates
    unit: str = ""  # a currency, a percent sign or ZONE
    na: tuple[str, ...] = ()  # the user's own marks for a missing value
    assumed: bool = False  # whether the cells fit the other decimal mark, or another century
    verbatim: bool = False  # whether a word such as NA is a level


def as_attrs(spellings: Iterable[Spelling]) -> dict[str, str]:
    """For a pandas frame. It is one text because pandas copies `attrs` at every step."""
    return {ATTRIBUTE: json.dumps(to_plain(tuple(spellings)))}


def spellings_in(frame: object) -> tuple[Spelling, ...]:
    """The spellings of a frame that `read_table` made. Any other table has none."""
    attrs = getattr(frame, "attrs", None)
    text = attrs.get(ATTRIBUTE, "[]") if isinstance(attrs, dict) else "[]"
    return from_plain(tuple[Spelling, ...], json.loads(text))


def units_clash(first: str, second: str) -> bool:
    """A currency sign may be left out, but a percent sign or a time zone changes the value."""
    return first != second and (bool(first and second) or bool({"%", ZONE} & {first, second}))


def require_as_trained(trained: Iterable[Spelling], given: Iterable[Spelling]) -> None:
    """Refuse a new column whose unit, or whose assumed decimal mark, differs from training's."""
    known = {old.name: old for old in trained if old.kind in ("numbers", "dates")}
    for new in given:
        if (old := known.get(new.name)) is None or new.kind != old.kind:
            continue
        bare = "no unit" if new.kind == "numbers" else "no time zone"
        if units_clash(old.unit, new.unit):
            raise InputError(
                f"Column {new.name!r} was written with {old.unit or bare} in training, but "
                f"with {new.unit or bare} in this file. Write it as in training."
            )
        if new.kind == "dates":
            continue
        if unread := [na for na in old.na if na not in new.na and NUMBER.fullmatch(na)]:
            raise InputError(
                f"In training, {unread[0]} marked a gap in column {new.name!r}, but it would now "
                "be a number. Read the file with read_table(path, like=fit)."
            )
        if new.assumed and old.form not in ("", new.form):
            raise InputError(
                f"Column {new.name!r} had the decimal mark {old.form!r} in training, but was now "
                f"read with {new.form!r}. Read the file with read_table(path, like=fit)."
            )
