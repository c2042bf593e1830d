"""Read the sheets of an Excel 97–2003 workbook."""

import io
from pathlib import Path
from typing import Any

import xlrd

from plantroom.etl.reading.grid import Grid
from plantroom.etl.reading.limits import MAX_XLS_BYTES, MIB
from plantroom.etl.reading.sheets import SheetText, chosen_titles, damage_refused
from plantroom.schema.errors import RefusedFile

_LAST_SERIAL = 2_900_000


def open_xls(path: Path, wanted: str | None) -> list[tuple[Grid, int]]:
    """Return each sheet, or the wanted one, with its number of lines."""
    if path.stat().st_size > MAX_XLS_BYTES:
        raise RefusedFile(
            f"{path.name}: it exceeds the limit of {MAX_XLS_BYTES // MIB} MiB. Save it as CSV."
        )
    grids = []
    with (
        damage_refused(path.name),
        xlrd.open_workbook(path, io.StringIO(), on_demand=True, ragged_rows=True) as book,
    ):
        for title in chosen_titles(path.name, book.sheet_names(), wanted):
            text = SheetText(path.name, title)
            text.add_rows(
                (line, [_value(cell, book.datemode) for cell in row])
                for line, row in enumerate(book.sheet_by_name(title).get_rows(), 1)
            )
            book.unload_sheet(title)
            grids.append(text.grid())
    return grids


def _value(cell: Any, datemode: int) -> object:
    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < _LAST_SERIAL:
        moment = xlrd.xldate_as_datetime(cell.value, datemode)
        return moment.time() if cell.value < 1 else moment
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code.get(cell.value, "#N/A")
    return cell.value
