"""Numbers as a file spells them: with a decimal mark, thousands marks, a currency or a percent."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from bayeslin.data.files.options import Options
from bayeslin.data.notation import NUMBER
from bayeslin.errors import InputError

THOUSAND = re.compile(r"[$€£ ]*-?[1-9]\d{0,2}([.,])\d{3}[$€£% ]*")  # or else three decimals
LAST_MARK = re.compile(
    r"[^\d.,]{0,3}(?:\d{1,3}(?:[^\d]\d{3})+|\d*)([.,])\d+(?:[eE][-+]?\d+|\D{0,2})"
)
GROUPED = re.compile(r"[^\d.,]{0,3}\d{1,3}([.,])\d{3}(?:\1\d{3})+\D{0,2}")
IN_BRACKETS = re.compile(r"^([$€£]?)\s*\(([$€£]?[\d.][^()]*)\)$")  # an accountant's minus
GAP_MARKS = {".", "None", "na", "NAN"}  # among numbers only: among words, they may be levels
OTHER_MARK = {".": ",", ",": "."}
ENOUGH_VOTES = 500


def decimal_mark(cells: Iterable[str], separator: str | None) -> str | None:
    """The mark of the numbers that can be read in only one way, if there are any."""
    votes: Counter[str] = Counter()
    doubtful = ""
    for cell in (cell for cell in cells if not cell.isdigit()):
        if THOUSAND.fullmatch(cell):
            doubtful = cell
        elif found := GROUPED.fullmatch(cell):
            votes[OTHER_MARK[found[1]]] += 1
        elif NUMBER.fullmatch(cell) and (found := LAST_MARK.fullmatch(cell)):
            votes[found[1]] += 1
        if votes.total() > ENOUGH_VOTES:
            break
    # Semicolons come from countries where a point may well mark the thousands.
    if not votes and "." in doubtful and separator == ";":
        raise InputError(ambiguous(doubtful))
    return votes.most_common(1)[0][0] if votes else None


def ambiguous(cell: str) -> str:
    mark = "," if "," in cell else "."
    return (
        f"The {mark!r} in {cell!r} may mark decimals or thousands. "
        f"Give --decimal {mark!r} or --thousands {mark!r}."
    )


def numbers_in(cells: list[Any], options: Options) -> tuple[list[float | None], str]:
    """The numbers and their unit. NaN is missing, and None is no number in that unit."""
    if not all(cell is None or IN_BRACKETS.fullmatch(str(cell)) for cell in cells):  # or labels
        cells = [IN_BRACKETS.sub(r"-\1\2", c) if isinstance(c, str) else c for c in cells]
    decimal = options.decimal or "."
    groups = options.thousands or OTHER_MARK.get(options.decimal or "", "")
    point, group = re.escape(decimal), f"[{re.escape(groups)} \u00a0\u202f'\u2019]"
    number = re.compile(
        rf"(?P<sign>[-+\u2212]?)(?P<before>[$€£]?)\s?(?P<minus>-?)"
        rf"(?P<digits>(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d*)(?:{point}\d*)?)"
        r"(?P<power>[eE][-+]?\d+)?\s?(?P<after>[%$€£]?)"
    )
    others = re.compile(rf"[^\d{point}]")

    def parsed(cell: Any) -> tuple[float | None, str]:
        if cell is None or cell in GAP_MARKS:
            return np.nan, ""
        if isinstance(cell, int | float):
            return float(cell), ""
        match = number.fullmatch(cell) if isinstance(cell, str) else None
        if not match or not (digits := others.sub("", match["digits"])).strip(decimal):
            return None, ""
        value = float(digits.replace(decimal, ".") + (match["power"] or ""))
        value *= -1 if match["minus"] or match["sign"] not in "+" else 1
        return value / (100 if match["after"] == "%" else 1), match["before"] or match["after"]

    found = [parsed(cell) for cell in cells]
    units = Counter(unit for _, unit in found if unit)
    usual = units.most_common(1)[0][0] if units else ""
    # Among percentages, a bare 7 may mean 7% or 700%.
    return [
        value if unit == usual or not (unit or (usual == "%" and abs(value or 0) >= 1)) else None
        for value, unit in found
    ], usual
