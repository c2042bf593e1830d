"""Read the sheets of an xlsx workbook."""

import io
import re
import warnings
from collections.abc import Iterator
from html import unescape
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.reader.strings import read_string_table
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS

from plantroom.etl.reading import arrays, limits
from plantroom.etl.reading.grid import Grid
from plantroom.etl.reading.sheet_xml import Irregular, Lookups, read_regular_sheet
from plantroom.etl.reading.sheets import SheetText, cell_text, chosen_titles, damage_refused
from plantroom.schema.errors import RefusedFile

_PLAIN_STRING = re.compile(rb'<si><t(?: xml:space="preserve")?>([^<]*)</t></si>')
#: The parts that openpyxl builds a tree of objects from.
_STRUCTURE = re.compile(r"(?:styles|workbook[^/]*|content_types\])\.xml$|\.rels$", re.IGNORECASE)


def open_xlsx(path: Path, wanted: str | None) -> list[tuple[Grid, int]]:
    """Return each sheet, or the wanted one, with its number of lines."""
    with path.open("rb") as file, damage_refused(path.name), warnings.catch_warnings():
        # They concern styles and extensions, which would matter only for saving.
        warnings.filterwarnings("ignore", module="openpyxl")
        # load_workbook would parse a whole sheet just to learn its size.
        reader: Any = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        _check_size(path, reader.archive)
        reader.read_manifest()
        reader.read_workbook()
        apply_stylesheet(reader.archive, reader.wb)
        texts = _shared_strings(path, reader)
        book = reader.wb
        lookups = Lookups(
            arrays.strings(texts), book.epoch, book._date_formats, book._timedelta_formats
        )
        parts = {
            sheet.name: link.target
            for sheet, link in reader.parser.find_sheets()
            if link.target in reader.valid_files and "chartsheet" not in link.Type
        }
        grids = []
        for title in chosen_titles(path.name, list(parts), wanted):
            text = SheetText(path.name, title)
            try:
                with reader.archive.open(parts[title]) as xml:
                    read_regular_sheet(xml, lookups, text)
            except Irregular:
                text = SheetText(path.name, title)
                with reader.archive.open(parts[title]) as xml:
                    text.add_rows(_any_rows(xml, texts, lookups))
            grids.append(text.grid())
        return grids


def _too_large(path: Path, what: str, limit: str) -> RefusedFile:
    return RefusedFile(
        f"{path.name}: {what} unpacks to more than the limit of {limit}. Save it as CSV."
    )


def _check_size(path: Path, archive: ZipFile) -> None:
    """Go by the sizes that the archive declares, since zipfile reads no further than those."""
    parts = archive.infolist()
    unpacked = sum(part.file_size for part in parts)
    if unpacked > limits.MAX_WORKBOOK_BYTES:
        raise _too_large(path, "the workbook", f"{limits.MAX_WORKBOOK_BYTES // limits.MIB:,} MiB")
    for part in parts:
        if limits.is_bomb(part.compress_size, part.file_size):
            raise _too_large(path, part.filename, f"{limits.MAX_PACKING_RATIO} times its size")
        if _STRUCTURE.search(part.filename) and part.file_size > limits.MAX_STRUCTURE_BYTES:
            raise _too_large(path, part.filename, f"{limits.MAX_STRUCTURE_BYTES // limits.MIB} MiB")


def _shared_strings(path: Path, reader: Any) -> list[str]:
    if (part := reader.package.find(SHARED_STRINGS)) is None:
        return []
    name = part.PartName[1:]
    if reader.archive.getinfo(name).file_size > limits.MAX_STRINGS_BYTES:
        raise _too_large(path, name, f"{limits.MAX_STRINGS_BYTES // limits.MIB} MiB")
    xml = reader.archive.read(name)
    plain = _PLAIN_STRING.findall(xml)
    if plain and len(plain) == xml.count(b"<si") and b"x005F_" not in xml:
        return [cell_text(unescape(text.decode())) for text in plain]
    return [cell_text(text) for text in read_string_table(io.BytesIO(xml))]


def _any_rows(
    xml: IO[bytes], texts: list[str], lookups: Lookups
) -> Iterator[tuple[int, list[object]]]:
    """Read a sheet in any valid form, cell by cell."""
    parser: Any = WorkSheetParser(
        xml, texts, True, lookups.epoch, lookups.date_styles, lookups.duration_styles
    )
    for line, cells in parser.parse():
        values = {cell["column"]: cell["value"] for cell in cells if cell["value"] is not None}
        parser.row_dimensions.clear()
        yield line, [values.get(column) for column in range(1, max(values, default=0) + 1)]
