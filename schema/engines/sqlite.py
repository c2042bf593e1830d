"""SQLite."""

from __future__ import annotations

import sqlite3
import struct
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

from plantroom.schema.engines.dialect import Dialect, run_sql

if TYPE_CHECKING:
    from plantroom.schema.engines.dialect import Floats, Integers

BUSY_SECONDS = 120
VALUES_PER_INSERT = 2000
#: Stock builds give a function at most 127 arguments.
CELLS_PER_CALL = 100
REMEDIES = {
    sqlite3.SQLITE_BUSY: "Another program holds the file. Close it, or try again later.",
    sqlite3.SQLITE_CANTOPEN: "Check that the folder exists and that you may write to it.",
    sqlite3.SQLITE_FULL: "Free some disk space and run the command again.",
    sqlite3.SQLITE_IOERR: "Check the disk and its free space, and run the command again.",
    sqlite3.SQLITE_NOTADB: "Give the path of a plantroom database, or of a new file.",
    sqlite3.SQLITE_READONLY: "Check that you may write to the file and its folder.",
}


class SQLite(Dialect):
    name = "sqlite"
    div = "/"
    least = "MIN"
    greatest = "MAX"
    ordered_join = "CROSS JOIN"
    by_primary_key = "NOT INDEXED"
    plans_each_range = False
    writers = 2  # One parses while the other writes.

    def write_turns(self) -> AbstractContextManager[Any]:
        return threading.RLock()  # SQLite's own wait polls, and sleeps up to 100 ms at a time.

    def text_literal(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def floor(self, expression: str) -> str:
        # Some SQLite clients are built without floor().
        return f"CAST({expression} AS INTEGER)"

    def create_engine(self, url: URL) -> Engine:
        settings = {"timeout": BUSY_SECONDS, "isolation_level": None}
        engine = create_engine(url, connect_args=settings, hide_parameters=True, max_overflow=-1)
        event.listen(engine, "connect", _configure)
        event.listen(engine, "begin", _begin)
        return engine

    def is_transient(self, error: BaseException) -> bool:
        # Of two loaders that start on one file, the second meets the first one's row.
        raced = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_CONSTRAINT_UNIQUE
        return raced or _code(error) == sqlite3.SQLITE_BUSY

    def remedy(self, error: BaseException) -> str:
        return REMEDIES.get(_code(error), "")

    def ddl_lock(self, conn: Connection) -> AbstractContextManager[None]:
        return nullcontext()  # The write transaction is the lock.

    def replace_view(self, conn: Connection, name: str, select: str) -> None:
        run_sql(conn, f"DROP VIEW IF EXISTS {self.quote(name)}")
        run_sql(conn, f"CREATE VIEW {self.quote(name)} AS {select}")

    def add_columns(self, conn: Connection, table: str, columns: Sequence[str]) -> None:
        for column in columns:
            run_sql(conn, f"ALTER TABLE {table} ADD COLUMN {column} DOUBLE")

    def insert_rows(
        self,
        conn: Connection,
        table: str,
        columns: Sequence[str],
        first_id: int,
        values: Floats,
        times: Integers | None,
    ) -> None:
        import numpy as np

        if times is not None:
            # Seconds and microseconds are each exact in a double.
            values = np.column_stack([values, *np.divmod(times, 1_000_000)])
        fraction = times is not None and bool(values[:, -1].any())
        shape = table, tuple(columns), times is not None, fraction
        # Rows given no id are appended without a search, which takes a fifth less time. That
        # numbers them rightly once the first is in, unless another load has written beyond it.
        at_end = (run_sql(conn, f"SELECT MAX(id) FROM {table}").scalar() or 0) < first_id
        done = 0
        while done < len(values):
            append, left = at_end and done > 0, len(values) - done
            per = _rows_per_insert(left, values.shape[1]) if done else 1
            count = left // per if done else 1
            groups = np.ascontiguousarray(values[done : done + per * count])
            rows = struct.iter_unpack(f"{per * values.shape[1]}d", groups.data)
            if not append:
                rows = ((first_id + done + per * i, *row) for i, row in enumerate(rows))
            try:
                # SQLite binds NaN as NULL.
                _driver(conn).executemany(_insert_sql(*shape, per, append), rows)
            except sqlite3.Error as error:
                raise DBAPIError.instance(None, None, error, sqlite3.Error) from None
            done += per * count

    def fetch_rows(
        self, conn: Connection, table: str, columns: Sequence[str], where: str, timed: bool
    ) -> tuple[Floats, Integers | None]:
        import numpy as np

        # Stored values are finite, so infinity can stand for NULL, which struct cannot pack.
        cells = [f"IFNULL({column}, 9e999)" for column in columns]
        calls = [f"pack_key(id, {'CAST(ts AS BLOB)' if timed else 'zeroblob(0)'})"] + [
            f"pack_doubles({', '.join(cells[start : start + CELLS_PER_CALL])})"
            for start in range(0, len(cells), CELLS_PER_CALL)
        ]
        (collected := conn.info["collected"]).clear()
        row = f"CAST({' || '.join(calls)} AS BLOB)"
        run_sql(conn, f"SELECT COUNT(collect({row})) FROM {table} WHERE {where}").one()
        layout = [("id", np.int64), ("ts", "S32"), ("values", np.float64, (len(cells),))]
        rows = np.frombuffer(bytes(collected), layout)
        order = np.argsort(rows["id"], kind="stable")
        values = rows["values"][order]
        values[np.isinf(values)] = np.nan
        return values, rows["ts"][order].astype("M8[us]").view(np.int64) if timed else None


def _configure(connection: sqlite3.Connection, record: Any) -> None:
    # In WAL mode NORMAL can lose the last commits to a power cut, but never half of one:
    # a batch and its checkpoint go together, and the next run loads them again.
    for pragma in ("page_size=16384", "journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
    if connection.execute("PRAGMA encoding").fetchone() != ("UTF-8",):
        # Times are read as bytes, which CAST gives in the file's encoding.
        raise sqlite3.NotSupportedError("its text is UTF-16. Give the path of a new file")
    # The driver hands a function its arguments in a third of the time that it takes over a row.
    record.info["collected"] = collected = bytearray()
    connection.create_function("collect", 1, collected.extend)
    connection.create_function("pack_key", 2, struct.Struct("q32s").pack)
    for count in range(1, CELLS_PER_CALL + 1):
        connection.create_function("pack_doubles", count, struct.Struct(f"{count}d").pack)


def _begin(conn: Connection) -> None:
    # A deferred transaction that later writes fails at once if another writer came between.
    run_sql(conn, "BEGIN IMMEDIATE" if conn.get_execution_options().get("writes") else "BEGIN")


def _driver(conn: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, conn.connection.driver_connection)


def _code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _rows_per_insert(rows: int, width: int) -> int:
    """A power of two, so that few distinct statements are ever compiled."""
    return 1 << max(min(rows, VALUES_PER_INSERT // width), 1).bit_length() - 1


@lru_cache(maxsize=64)
def _insert_sql(
    table: str, columns: tuple[str, ...], timed: bool, fraction: bool, rows: int, append: bool
) -> str:
    """Spell an INSERT of many rows. Unless it appends, its first parameter is the first id."""
    cells = ["?"] * len(columns)
    if fraction:
        cells.append("datetime(?, 'unixepoch') || replace(printf('.%06d', ?), '.000000', '')")
    elif timed:
        cells.append("datetime(? + ?, 'unixepoch')")
    ids = ("NULL" if append else f"?1+{index}" for index in range(rows))
    tuples = ",".join(f"({row_id},{','.join(cells)})" for row_id in ids)
    names = ",".join(["id", *columns, *["ts"] * timed])
    # OR FAIL spares the statement journal; the caller's transaction rolls back on any error.
    return f"INSERT OR FAIL INTO {table} ({names}) VALUES {tuples}"
