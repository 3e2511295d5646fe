"""Numbers as a file spells them: with a decimal mark, thousands marks, a currency or a percent."""

import re
from collections.abc import Collection

from bayeslin.data.files.options import OTHER_MARK

GAP_MARKS = {".", "None", "na", "NAN"}  # among numbers only: among words, they may be levels
IN_BRACKETS = re.compile(r"^([$€£]?)\s*\(([$€£]?[\d.][^()]*)\)$")  # an accountant's minus
PATTERNS = {
    mark: re.compile(
        r"(?P<sign>[-+\u2212]?)(?P<before>[$€£]?)\s?(?P<minus>-?)(?=[.,]?\d)"
        rf"(?P<whole>[1-9]\d{{0,2}}(?:[{other} \u00a0\u202f'\u2019]\d{{3}})+|\d*)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<power>[eE][-+]?\d+)?\s?(?P<after>[%$€£]?)"
    )
    for mark, other in OTHER_MARK.items()
}


def number_in(cell: object, mark: str) -> tuple[float, str] | None:
    """The cell's value and unit under this decimal mark, or None if it is no number."""
    if not isinstance(cell, str):
        return (cell, "") if isinstance(cell, int | float) else None
    if cell.isdecimal() or cell.lower().lstrip("+-") in ("inf", "infinity"):
        return int(cell) if cell.isdecimal() and len(cell) < 19 else float(cell), ""
    found = PATTERNS[mark].fullmatch(IN_BRACKETS.sub(r"-\1\2", cell) if ")" in cell else cell)
    if not found:
        return None
    whole = "".join(filter(str.isdecimal, found["whole"]))
    value = float(f"{whole}.{found['fraction'] or 0}{found['power'] or ''}")
    value *= -1 if found["minus"] or found["sign"] not in "+" else 1
    return value / (100 if found["after"] == "%" else 1), found["before"] or found["after"]


def marks_that_fit(cells: Collection[object]) -> set[str]:
    """The decimal marks under which every one of these cells is a number."""
    return {mark for mark in PATTERNS if all(number_in(cell, mark) for cell in cells)}
