"""MySQL and MariaDB, through PyMySQL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sqlalchemy import URL, Connection, Engine, create_engine, event

from plantroom.schema.engines.dialect import Dialect, run_sql
from plantroom.schema.errors import PlantroomError

if TYPE_CHECKING:
    from plantroom.schema.engines.binary_rows import Cells
    from plantroom.schema.engines.dialect import Floats, Integers

VALUES_PER_INSERT = 20_000
DDL_WAIT_SECONDS = 600
# Deadlocks and Galera's conflicts; lost connections; a table changed under a snapshot or a
# prepared statement; and objects that another Galera node made first, since GET_LOCK holds on
# one node only.
TRANSIENT = {1205, 1213, 1180, 1020, 1047, 1053, 1927, 2006, 2013, 1412, 1615}
TRANSIENT |= {1050, 1060, 1061, 1062}
GRANTS = "Ask for the grants that docs/mysql.md lists."
SPACE = "Free some space on the server's disk and run the command again."
REMEDIES = {
    **dict.fromkeys([1044, 1142, 1143, 1227], GRANTS),
    **dict.fromkeys([3, 1021, 1114], SPACE),
    **dict.fromkeys([2006, 2013], "Run the command again; a load resumes where it stopped."),
    1045: "Check the user name and password in the address.",
    1049: "Check the name, or create the database with CREATE DATABASE.",
    1461: "Raise max_prepared_stmt_count on the server.",
    2003: "Check the host and port, and that the server is running.",
    3948: "Set local_infile=ON on the server, or take ?local_infile=1 off the address.",
    4166: "Set local_infile=ON on the server, or take ?local_infile=1 off the address.",
}


class MySQL(Dialect):
    name = "mysql"
    div = "DIV"
    least = "LEAST"
    greatest = "GREATEST"
    ordered_join = "STRAIGHT_JOIN"
    by_primary_key = "FORCE INDEX (PRIMARY)"
    plans_each_range = True
    writers = 3

    def text_literal(self, text: str) -> str:
        if "\\" in text or not text.isprintable():
            # What a backslash means depends on the client's sql_mode.
            return f"_utf8mb4 X'{text.encode().hex()}'"
        return "'" + text.replace("'", "''") + "'"

    def floor(self, expression: str) -> str:
        return f"CAST(FLOOR({expression}) AS SIGNED)"

    def create_engine(self, url: URL) -> Engine:
        # The driver would take any text, even "0", as a yes.
        infile = url.query.get("local_infile") in ("1", "true")
        engine = create_engine(
            url.difference_update_query(["local_infile"]),
            # The driver would encode a password given as text in Latin-1.
            connect_args={"charset": "utf8mb4", "local_infile": infile}
            | ({"password": url.password.encode()} if url.password else {}),
            execution_options={"local_infile": infile},
            isolation_level="REPEATABLE READ",
            hide_parameters=True,
            max_overflow=-1,
            pool_pre_ping=True,  # A long fit outlasts wait_timeout.
            # Closing a Connection has ended its transaction. A second rollback costs a round
            # trip, and logs a traceback if the server has gone.
            pool_reset_on_return=None,
        )
        event.listen(engine, "connect", _configure)
        event.listen(engine, "do_execute_no_params", _select_in_binary)
        return engine

    def is_transient(self, error: BaseException) -> bool:
        return _code(error) in TRANSIENT

    def remedy(self, error: BaseException) -> str:
        return REMEDIES.get(_code(error), "")

    @contextmanager
    def ddl_lock(self, conn: Connection) -> Iterator[None]:
        name = "MD5(CONCAT('plantroom.', DATABASE()))"
        if not run_sql(conn, f"SELECT GET_LOCK({name}, {DDL_WAIT_SECONDS})").scalar():
            raise PlantroomError("Another process is still changing the tables. Try again later.")
        try:
            yield
            run_sql(conn, "COMMIT")  # The next holder must see the rows written under the lock.
        finally:
            if not conn.invalidated:
                run_sql(conn, f"DO RELEASE_LOCK({name})")

    def replace_view(self, conn: Connection, name: str, select: str) -> None:
        # With the default, its definer's rights, a view breaks when that account goes.
        run_sql(conn, f"CREATE OR REPLACE SQL SECURITY INVOKER VIEW {self.quote(name)} AS {select}")

    def add_columns(self, conn: Connection, table: str, columns: Sequence[str]) -> None:
        if columns:
            run_sql(conn, f"ALTER TABLE {table} ADD ({' DOUBLE, '.join(columns)} DOUBLE)")

    def insert_rows(
        self,
        conn: Connection,
        table: str,
        columns: Sequence[str],
        first_id: int,
        values: Floats,
        times: Integers | None,
    ) -> None:
        from plantroom.schema.engines.number_text import render_rows

        names = ",".join(["id", *columns, *["ts"] * (times is not None)])
        per = max(VALUES_PER_INSERT // len(columns), 1)
        pieces = render_rows(first_id, values, times, per)
        if conn.get_execution_options().get("local_infile"):
            _load_data(conn, table, names, pieces, len(values))
        else:
            for piece in pieces:
                run_sql(conn, f"INSERT INTO {table} ({names}) VALUES ({piece})")

    def fetch_rows(
        self, conn: Connection, table: str, columns: Sequence[str], where: str, timed: bool
    ) -> tuple[Floats, Integers | None]:
        cells = [*["TIMESTAMPDIFF(MICROSECOND, '1970-01-01', ts)"] * timed, *columns]
        sql = f"SELECT {', '.join(cells)} FROM {table} WHERE {where} ORDER BY id"
        found: list[Cells] = []
        conn.exec_driver_sql(sql, execution_options={"no_parameters": True, "cells": found})
        return found[0].floats(timed), found[0].bits[:, 0] if timed else None


def _select_in_binary(cursor: Any, sql: str, context: Any) -> bool:
    """Take over a marked statement here, where SQLAlchemy still handles the driver's errors."""
    if (found := context.execution_options.get("cells")) is not None:
        from plantroom.schema.engines.binary_rows import select

        found.append(select(cursor.connection, sql))
    return found is not None


def _configure(connection: Any, _record: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SET sql_mode = 'STRICT_ALL_TABLES,ONLY_FULL_GROUP_BY,NO_ENGINE_SUBSTITUTION'"
        )
        if "MariaDB" in connection.get_server_info():
            cursor.execute("SHOW VARIABLES LIKE 'wsrep_on'")
            if cursor.fetchall() == (("wsrep_on", "ON"),):
                # Otherwise a Galera node may answer before it has applied another's commit.
                cursor.execute("SET wsrep_sync_wait = 1")


def _code(error: BaseException) -> int:
    return error.args[0] if error.args and isinstance(error.args[0], int) else 0


def _load_data(conn: Connection, table: str, names: str, pieces: Iterator[str], rows: int) -> None:
    from pathlib import Path
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="plantroom-") as folder:
        path = Path(folder, "batch")
        with path.open("w") as file:
            file.writelines(f"{piece}),(" for piece in pieces)
        result = conn.exec_driver_sql(
            f"LOAD DATA LOCAL INFILE %s INTO TABLE {table} CHARACTER SET binary FIELDS TERMINATED"
            f" BY ',' ENCLOSED BY '''' LINES TERMINATED BY '),(' ({names})",
            (str(path),),
        )
    # LOCAL turns errors into warnings.
    if (warning := run_sql(conn, "SHOW WARNINGS LIMIT 1").first()) or result.rowcount != rows:
        raise PlantroomError(
            f"The server took {result.rowcount} of {rows} rows ({warning}). "
            "Take ?local_infile=1 off the address and run the command again."
        )
