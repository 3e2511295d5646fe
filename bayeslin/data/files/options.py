"""What the user can say about a file. Each option is also a flag of the command line."""

import codecs
from dataclasses import dataclass, replace

from bayeslin.errors import InputError, flag, whole

HEAD_ROWS = 200  # in which the separator and the names are looked for
SPACES = " "  # as a separator: any run of spaces and tabs
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": SPACES}
OTHER_MARK = {".": ",", ",": "."}
# pandas' own list would also erase a level named "None".
MISSING_MARKS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?")


@dataclass(frozen=True)
class Options:
    """How to read a file, where the file alone does not settle it. Rows count from 1."""

    encoding: str = "utf-8"  # it is never guessed
    separator: str | None = None  # one character, or a name from SEPARATORS
    decimal: str | None = None
    thousands: str | None = None  # it implies the decimal mark
    sheet: str | int | None = None
    header_row: int | None = None  # 0 if there are no names
    first_row: int | None = None  # of the values
    footer_rows: int = 0  # filled rows at the end that are not data
    na: tuple[str, ...] = ()  # more marks for a missing value
    text: tuple[str, ...] = ()  # columns of categories, even if they look like numbers or dates
    numbers: tuple[str, ...] = ()  # columns of numbers, even if leading zeros suggest codes
    date_format: str | None = None
    keep_totals: bool = False  # whether a row that looks like a total is data

    @property
    def head_rows(self) -> int:
        return max(self.first_row or 0, self.header_row or 0) + HEAD_ROWS

    def checked(self) -> Options:
        """The options in the one spelling that the readers expect."""
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(f"Unknown encoding {self.encoding!r}. Try cp1252 or utf-16.") from None
        encoding, header, first = codecs.lookup(self.encoding).name, self.header_row, self.first_row
        separator = SEPARATORS.get(str(self.separator).lower(), self.separator)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise InputError(f"--separator must be one character, tab or space, not {separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', but got {self.decimal!r}.")
        if self.thousands not in (None, *{".", ",", " ", "'"} - {self.decimal}):
            raise InputError(
                "--thousands must be a comma, a point, a space or an apostrophe, and not the "
                f"decimal mark, but got {self.thousands!r}."
            )
        if self.date_format not in (None, "ISO8601") and "%" not in str(self.date_format):
            raise InputError(f"--date-format must be like '%d/%m/%Y', not {self.date_format!r}.")
        return replace(
            self,
            encoding=encoding.removesuffix("-sig"),
            separator=separator,
            decimal=self.decimal or OTHER_MARK.get(self.thousands or ""),
            header_row=None if header is None else whole("--header-row", header, 0),
            first_row=None if first is None else whole("--first-row", first, (header or 0) + 1),
            footer_rows=whole("--footer-rows", self.footer_rows, 0),
            na=_several(self.na),
            text=_several(self.text),
            numbers=_several(self.numbers),
            keep_totals=flag("keep_totals", self.keep_totals),
        )


def _several(given: str | tuple[str, ...]) -> tuple[str, ...]:
    return (str(given),) if isinstance(given, str | int | float) else tuple(map(str, given))
