"""A view as a file, which appears whole or not at all."""

from contextlib import closing
from pathlib import Path
from typing import Any

from plantroom.admin import file_formats
from plantroom.admin.queries import find_view
from plantroom.admin.view_batches import has_more_rows, view_batches
from plantroom.schema.database import Database
from plantroom.schema.errors import UsageError
from plantroom.whole_file import whole_file


def export_view(db: Database, view: str, out: str | Path, *, overwrite: bool = False) -> int:
    """Write a view or table to a .csv, .parquet or .xlsx file. Return the number of rows."""
    out = Path(out)
    if (write := file_formats.WRITERS.get(out.suffix.lower())) is None:
        raise UsageError(f"{out}: the ending chooses the format. Use .csv, .parquet or .xlsx.")
    view = find_view(db, view)
    rows = 0

    def counted(batch: Any) -> Any:
        nonlocal rows
        rows += len(batch)
        return batch

    with whole_file(out, overwrite) as file, closing(view_batches(db, view)) as batches:
        if out.suffix.lower() == ".xlsx" and has_more_rows(db, view, file_formats.EXCEL_ROWS):
            raise file_formats.too_long_for_excel()
        write(map(counted, batches), file)
    return rows
