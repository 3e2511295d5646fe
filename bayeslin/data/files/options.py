"""What the user can say about a file. Each option is also a flag of the command line."""

import codecs
from dataclasses import dataclass, replace

from bayeslin.errors import InputError, whole

SPACES = " "  # as a separator: any run of spaces and tabs
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": SPACES}
# pandas' own list would also erase a level named "None".
MISSING_MARKS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?")


@dataclass(frozen=True)
class Options:
    """How to read a file, where the file alone does not settle it.

    Attributes
    ----------
    encoding
        Of a text file. It is never guessed.
    separator
        One character, or "comma", "semicolon", "tab" or "space" (any run of spaces and tabs).
    decimal, thousands
        The marks in numbers. Each implies the other.
    sheet
        Of a workbook: a name, or a number from 1.
    header_row, first_row
        The rows of the names and of the first values, from 1. A `header_row` of 0 means none.
    footer_rows
        How many filled rows at the end are not data.
    na
        More marks for a missing value.
    text
        Columns that hold categories, even if they look like numbers or dates.
    date_format
        Of dates that are not written as in 2024-12-31, such as "%d/%m/%Y".
    """

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    sheet: str | int | None = None
    header_row: int | None = None
    first_row: int | None = None
    footer_rows: int = 0
    na: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    date_format: str | None = None

    @property
    def marks(self) -> tuple[str, ...]:
        return (*MISSING_MARKS, *self.na)

    def checked(self) -> "Options":
        """The options in the one spelling that the readers expect."""
        try:
            "".encode(self.encoding)
            encoding = codecs.lookup(self.encoding).name
        except LookupError:
            raise InputError(
                f"Unknown encoding {self.encoding!r}. Give one such as cp1252 or utf-16."
            ) from None
        separator = SEPARATORS.get(str(self.separator).lower(), self.separator)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise InputError(
                f"--separator must be one character, or tab or space, but got {separator!r}."
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', but got {self.decimal!r}.")
        if self.thousands not in (None, *{".", ",", " ", "'"} - {self.decimal}):
            raise InputError(
                "--thousands must be a comma, a point, a space or an apostrophe, and not the "
                f"decimal mark, but got {self.thousands!r}."
            )
        header, first = self.header_row, self.first_row
        return replace(
            self,
            encoding="utf-8-sig" if encoding == "utf-8" else encoding,
            separator=separator,
            decimal=self.decimal or {".": ",", ",": "."}.get(self.thousands or ""),
            header_row=None if header is None else whole("--header-row", header, 0),
            first_row=None if first is None else whole("--first-row", first, (header or 0) + 1),
            footer_rows=whole("--footer-rows", self.footer_rows, 0),
            na=(self.na,) if isinstance(self.na, str) else tuple(self.na),
            text=(self.text,) if isinstance(self.text, str) else tuple(self.text),
        )
