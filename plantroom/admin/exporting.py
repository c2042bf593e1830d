"""A view as a file, which appears whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from plantroom.admin import file_formats
from plantroom.admin.queries import find_view
from plantroom.admin.view_batches import has_more_rows, view_batches
from plantroom.schema.database import Database
from plantroom.schema.errors import PlantroomError, UsageError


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

    with _whole_file(out, overwrite) as file, closing(view_batches(db, view)) as batches:
        if out.suffix.lower() == ".xlsx" and has_more_rows(db, view, file_formats.EXCEL_ROWS):
            raise file_formats.too_long_for_excel()
        write(map(counted, batches), file)
    return rows


@contextmanager
def _whole_file(out: Path, overwrite: bool) -> Iterator[BinaryIO]:
    def refuse_existing() -> None:
        if not overwrite and os.path.lexists(out):
            raise PlantroomError(f"{out} exists. Choose another name, or pass --overwrite.")

    refuse_existing()
    draft = out.with_name(f".plantroom-{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        refuse_existing()  # Another program may have taken the name meanwhile.
        draft.replace(out)
    except OSError as error:
        raise PlantroomError(
            f"Cannot write {out}: {error.strerror or error}. Check its folder and the free space."
        ) from None
    finally:
        if draft.exists():
            draft.unlink()
