"""Excel and OpenDocument workbooks, through calamine."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path

import pandas as pd

from bayeslin.data.files.layout import names_in
from bayeslin.data.files.options import Options
from bayeslin.data.files.pieces import Piece
from bayeslin.data.files.totals import ROW
from bayeslin.errors import InputError, listing, unknown

Sheet = list[list[object]]  # from the cell A1, with "" for an empty one


@dataclass(frozen=True, eq=False, kw_only=True)
class SheetPiece(Piece):
    """A workbook cannot be cut, so its one piece holds the cells."""

    frame: pd.DataFrame

    def rows(self, needed: Collection[str]) -> pd.DataFrame:
        return self.frame.set_axis(self.columns, axis=1)


def sheet_piece(path: Path, options: Options) -> Piece:
    rows = _only_table(_sheets(path, options.sheet))
    head = [[str(cell).strip() for cell in row] for row in rows[: options.head_rows]]
    header, skip = names_in(head, options)
    body = {j + 1: row for j, row in enumerate(rows) if j >= skip and _filled(row)}
    cells = pd.DataFrame(list(body.values()), pd.Index(body, name=ROW), dtype=object)
    return SheetPiece(
        path=path, options=options, header=header, size=path.stat().st_size, frame=cells
    )


def _sheets(path: Path, sheet: str | int | None) -> dict[str, Sheet]:
    """pandas' own reader would make an error such as #DIV/0! an empty cell."""
    from python_calamine import CalamineError, CellError, SheetTypeEnum, load_workbook

    def plain(cell: object) -> object:
        if type(cell) is float:
            return int(cell) if cell.is_integer() else cell
        if type(cell) is date:
            return datetime.combine(cell, time())
        return cell.value if type(cell) is CellError else cell

    def cells(name: str) -> Sheet:
        found = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = found.to_python(skip_empty_area=False, preserve_errors=True)
        return [list(map(plain, row)) for row in rows]

    try:
        with load_workbook(path) as book:
            names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            return {n: cells(n) for n in (names if sheet is None else [_named(names, sheet)])}
    except CalamineError as error:
        raise InputError(f"It is no workbook that can be read ({error}). Save it again.") from None


def _named(names: list[str], sheet: str | int) -> str:
    if isinstance(sheet, str) and sheet in names:
        return sheet
    if str(sheet).isdigit() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(unknown("sheet", sheet, names))


def _filled(row: list[object]) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in row)


def _only_table(sheets: dict[str, Sheet]) -> Sheet:
    """A cover sheet has no two rows of several cells."""
    tables = [n for n in sheets if sum(len(row) - row.count("") > 1 for row in sheets[n]) > 1]
    tables = tables or [name for name in sheets if any(map(_filled, sheets[name]))]
    if len(tables) > 1:
        raise InputError(f"It has tables on the sheets {listing(tables)}. Choose with --sheet.")
    return sheets[tables[0]] if tables else []
