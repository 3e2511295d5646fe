"""Read a table from a file as people save it."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import Any

from bayeslin.data.files.options import Options
from bayeslin.data.files.source import has_labels, joined, pieces_of


def read_table(
    path: str | PathLike[str], needed: Collection[str] | None = None, **options: Any
) -> Any:
    """A pandas frame from a CSV, TSV, Parquet or Excel file, or a folder of them.

    The separator, the header's row and the decimal mark come from the file's first rows.
    Where the file is ambiguous, the error names the option that settles it.

    Parameters
    ----------
    path
        Its ending tells Parquet and workbooks from text. A folder's files, which must have the
        same columns, are joined in the order of their names.
    needed
        The columns that will be used. Any other may be left out, or stay faulty text.
    **options
        `encoding`, `separator`, `decimal`, `thousands`, `sheet`, `header_row`, `first_row`,
        `footer_rows`, `na`, `text`, `numbers` and `date_format`. Messages spell them as flags.

    Returns
    -------
    pandas.DataFrame
        With numbers, flags, dates and text each as its own type, and NaN for a missing value.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "sales.csv"
    >>> _ = path.write_text("Sales in May\\n\\narea;price\\n50;1,5\\n80;?\\n")
    >>> read_table(path)
       area  price
    0    50    1.5
    1    80    NaN
    """
    pieces = pieces_of(Path(path).expanduser(), Options(**options).checked())
    frame = joined(pieces, [piece.read(needed) for piece in pieces], needed)
    frame.attrs = {}
    return frame if has_labels(frame) else frame.reset_index(drop=True)
