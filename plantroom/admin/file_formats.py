"""Writing a stream of Arrow tables as CSV, Parquet or a workbook."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from plantroom.admin import arrow_columns
from plantroom.schema.errors import PlantroomError

#: The rows of a sheet, less one for the header.
EXCEL_ROWS = 1_048_575
EXCEL_CHARACTERS = 32_767
ROW_GROUP_BYTES = 32 * 2**20
# Spreadsheets read text that starts so as a formula, quoted or not.
_FORMULA = r"^[\s]*[=+\-@]|^[\t\r]"
_SIGNED_NUMBER = r"^[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# What XML cannot hold, and an underscore that would read as the start of its escape.
_UNSAFE_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_csv(batches: Iterable[pa.Table], file: BinaryIO) -> None:
    """Write UTF-8 with a byte-order mark, without which Excel garbles every other script."""
    from pyarrow import csv

    file.write(b"\xef\xbb\xbf")
    for number, batch in enumerate(batches):
        names = _defused(arrow_columns.texts(batch.column_names)).to_pylist()
        table = pa.table([_csv_column(column) for column in batch.columns], names)
        csv.write_csv(table, file, csv.WriteOptions(include_header=number == 0))


def write_parquet(batches: Iterable[pa.Table], file: BinaryIO) -> None:
    """Write Parquet. Its types come first, so the rows wait on disk until all are known."""
    from pyarrow import parquet

    with TemporaryFile(dir=Path(file.name).parent) as spool:
        schemas, sizes = [], []
        for batch in batches:
            start = spool.tell()
            with pa.ipc.new_stream(spool, batch.schema) as stream:
                stream.write_table(batch)
            schemas.append(batch.schema)
            sizes.append(spool.tell() - start)
        spool.seek(0)
        schema = pa.schema(map(_common_field, zip(*schemas, strict=True)))
        # Measurements seldom repeat, so a dictionary of them is wasted work.
        repeating = [field.name for field in schema if field.type != pa.float64()]
        with parquet.ParquetWriter(file, schema, use_dictionary=repeating) as writer:
            group: list[pa.Table] = []
            for number, size in enumerate(sizes, 1):
                group.append(pa.ipc.open_stream(spool.read(size)).read_all().cast(schema))
                if number == len(sizes) or sum(t.nbytes for t in group) >= ROW_GROUP_BYTES:
                    writer.write_table(pa.concat_tables(group))
                    group = []


def write_workbook(batches: Iterable[pa.Table], file: BinaryIO) -> None:
    """Write one sheet, in which every text cell is marked as text."""
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet("data")
    sheet.freeze_panes = "A2"
    written = 0
    try:
        for number, batch in enumerate(batches):
            if (written := written + len(batch)) > EXCEL_ROWS:
                raise too_long_for_excel()
            header = [batch.column_names] if number == 0 else []
            columns = (_without_bytes(column).to_pylist() for column in batch.columns)
            for row in chain(header, zip(*columns, strict=True)):
                sheet.append([_text_cell(sheet, c) if type(c) is str else c for c in row])
    except BaseException:
        with suppress(Exception):  # Left open, the sheet's writer complains at exit.
            sheet.close()
        raise
    book.save(file)


def too_long_for_excel() -> PlantroomError:
    """The refusal of a view that one sheet cannot hold."""
    return PlantroomError(
        f"The view has more than the {EXCEL_ROWS:,} rows that an Excel sheet holds. "
        "Export it to .csv or .parquet."
    )


WRITERS: dict[str, Callable[[Iterable[pa.Table], BinaryIO], None]] = {
    ".csv": write_csv,
    ".parquet": write_parquet,
    ".xlsx": write_workbook,
}


def _csv_column(column: Any) -> Any:
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring(column.cast(pa.string()), ".000000", "")
    column = _without_bytes(column)
    return _defused(column) if column.type == pa.string() else column


def _defused(texts: Any) -> Any:
    formula = pc.match_substring_regex(texts, _FORMULA)
    if not pc.any(formula).as_py():
        return texts
    formula = pc.and_not(formula, pc.match_substring_regex(texts, _SIGNED_NUMBER))
    return pc.if_else(formula, pc.binary_join_element_wise("'", texts, ""), texts)


def _without_bytes(column: Any) -> Any:
    if column.type != pa.binary():
        return column
    return arrow_columns.texts(
        [None if cell is None else cell.hex() for cell in column.to_pylist()]
    )


def _common_field(fields: Sequence[pa.Field]) -> pa.Field:
    kinds = {field.type for field in fields} - {pa.null()} or {pa.null()}
    if len(kinds) == 1:
        return fields[0].with_type(kinds.pop())
    return fields[0].with_type(pa.float64() if kinds == {pa.int64(), pa.float64()} else pa.string())


def _text_cell(sheet: Any, text: str) -> Any:
    from openpyxl.cell import WriteOnlyCell

    text = _UNSAFE_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    if len(text) > EXCEL_CHARACTERS:
        raise PlantroomError(
            f"The text that starts {text[:30]!r} is longer than the {EXCEL_CHARACTERS:,} "
            "characters that an Excel cell holds. Export to .csv or .parquet."
        )
    if not text.startswith(("=", "#")):
        return text
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # openpyxl takes these for a formula or an error.
    return cell
