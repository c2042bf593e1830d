"""Writing and removing stored predictions."""

from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy import Connection

from plantroom.modeling.runs.models import lock_models
from plantroom.modeling.scoring.scorer import Columns, Scored
from plantroom.schema.database import Database
from plantroom.schema.stored_rows import Integers, runs
from plantroom.schema.tables.base import utc_now
from plantroom.schema.tables.catalog import BLOCK
from plantroom.schema.tables.scores import piece, scored_row


def store(db: Database, dataset_id: int, scored: Scored) -> None:
    """Put a batch in place of whatever was stored for its rows. It is safe to repeat."""

    def write() -> None:
        with db.write() as conn:
            lock_models(conn, dataset_id)
            _delete(conn, dataset_id, scored.rows["row_id"], scored.rows["row_id"])
            _insert(conn, piece, scored.pieces, dataset_id=dataset_id, scored_at=str(utc_now()))
            _insert(conn, scored_row, scored.rows, dataset_id=dataset_id)

    db.retrying(write)


def forget(db: Database, dataset_id: int, row_ids: Integers, piece_ids: Integers) -> None:
    """Remove the predictions of some rows, and the pieces that hold any of some others."""

    def write() -> None:
        with db.write() as conn:
            lock_models(conn, dataset_id)
            _delete(conn, dataset_id, row_ids, piece_ids)

    db.retrying(write)


def _delete(conn: Connection, dataset_id: int, row_ids: Integers, piece_ids: Integers) -> None:
    first, last = sa.bindparam("first", type_=sa.BigInteger), sa.bindparam("last")
    rows = scored_row.c.dataset_id == dataset_id, scored_row.c.row_id.between(first, last)
    pieces = (
        piece.c.dataset_id == dataset_id,
        piece.c.first_id.between(first - BLOCK, last),
        piece.c.first_id + piece.c.n_rows > first,
    )
    for table, where, ids in ((scored_row, rows, row_ids), (piece, pieces, piece_ids)):
        if len(ids):
            ranges = [{"first": int(ids[a]), "last": int(ids[b - 1])} for a, b in runs(ids)]
            conn.execute(table.delete().where(*where), ranges)


def _insert(conn: Connection, table: sa.Table, columns: Columns, **constants: object) -> None:
    """Go straight to the driver, since SQLAlchemy's work on each row costs more than SQLite's."""
    cells = [_cells(values) for values in columns.values()]
    cells += [[value] * len(cells[0]) for value in constants.values()]
    marks = ", ".join(["?" if conn.dialect.paramstyle == "qmark" else "%s"] * len(cells))
    insert = f"INSERT INTO {table.name} ({', '.join([*columns, *constants])}) VALUES ({marks})"
    conn.exec_driver_sql(insert, list(zip(*cells, strict=True)))


def _cells(values: NDArray[Any]) -> list[Any]:
    if values.dtype.kind == "M":
        return list(map(str, values.tolist()))
    if values.dtype.kind == "f":
        values = np.where(np.isfinite(values), values.astype(object), np.array(None))
    elif values.dtype.kind == "b":
        values = values.astype(np.int8)  # sqlite3 looks for an adapter for each bool.
    return list(values.tolist())
