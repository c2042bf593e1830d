"""Writing and removing stored predictions."""

from functools import partial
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

_PIECES_AT_ONCE = 50
_ROWS_PER_INSERT = 500


def store(db: Database, dataset_id: int, scored: Scored) -> None:
    """Put a batch in place of every piece that holds any of its rows. It is safe to repeat."""
    ids = scored.rows["row_id"]
    ranges = [{"first": int(ids[start]), "last": int(ids[stop - 1])} for start, stop in runs(ids)]
    first, last = (sa.bindparam(name, type_=sa.BigInteger()) for name in ("first", "last"))
    overlapping = piece.delete().where(
        piece.c.dataset_id == dataset_id,
        piece.c.first_id.between(first - BLOCK, last),
        piece.c.first_id + piece.c.n_rows > first,
    )
    owners = {"piece_id": np.repeat(scored.pieces["first_id"], scored.pieces["n_rows"])}

    def write() -> None:
        with db.write() as conn:
            lock_models(conn, dataset_id)
            conn.execute(overlapping, ranges)
            _insert(conn, piece, scored.pieces, dataset_id=dataset_id, scored_at=str(utc_now()))
            _insert(conn, scored_row, scored.rows | owners, dataset_id=dataset_id)

    db.retrying(write)


def forget(db: Database, dataset_id: int, first_ids: Integers) -> None:
    """Remove some pieces with their rows."""

    def write(some: list[int]) -> None:
        with db.write() as conn:
            own = piece.c.dataset_id == dataset_id, piece.c.first_id.in_(some)
            conn.execute(piece.delete().where(*own))

    for start in range(0, len(first_ids), _PIECES_AT_ONCE):
        db.retrying(partial(write, first_ids[start : start + _PIECES_AT_ONCE].tolist()))


def _insert(conn: Connection, table: sa.Table, columns: Columns, **constants: object) -> None:
    """Give the driver many rows a statement: SQLAlchemy spends more on a row than SQLite does."""
    names = [*columns, *constants]
    cells = np.empty((len(next(iter(columns.values()))), len(names)), object)
    for place, values in enumerate([*map(_cells, columns.values()), *constants.values()]):
        cells[:, place] = values
    marks = ", ".join(["?" if conn.dialect.paramstyle == "qmark" else "%s"] * len(names))
    for start in range(0, len(cells), _ROWS_PER_INSERT):
        some = cells[start : start + _ROWS_PER_INSERT]
        tuples = ", ".join([f"({marks})"] * len(some))
        insert = f"INSERT INTO {table.name} ({', '.join(names)}) VALUES {tuples}"
        conn.exec_driver_sql(insert, tuple(some.ravel().tolist()))


def _cells(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind == "M":
        # As Moment spells it, so that ts joins to a dataset's on SQLite, where it is text.
        texts = np.datetime_as_string(values).tolist()
        return np.array([text.replace("T", " ").removesuffix(".000000") for text in texts], object)
    if values.dtype.kind == "f":
        return np.where(np.isfinite(values), values.astype(object), np.array(None))
    # sqlite3 looks for an adapter for each bool.
    return values.astype(np.int8) if values.dtype.kind == "b" else values
