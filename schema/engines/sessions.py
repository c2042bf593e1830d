"""What administration needs from each engine: guarded statements, id counters and job locks."""

import hashlib
import re
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from plantroom.schema.engines.dialect import run_sql
from plantroom.schema.errors import PlantroomError

READ_ONLY = "The statement does more than read. To allow that, pass --write."
YEAR_SECONDS = 365 * 86_400


class Sessions(ABC):
    """One engine's part in ``sql``, ``db check``, ``db copy`` and ``run``."""

    @contextmanager
    def statement(self, engine: Engine, sql: str, *, write: bool) -> Iterator[Any]:
        """Run one statement of the user's, and give the driver's cursor, which streams its rows.

        The connection is never used again, so nothing that the statement sets can outlive it.
        """
        with engine.connect() as conn:
            cursor = None
            try:
                cursor = self._cursor(conn.connection.driver_connection, sql, write)
                cursor.execute(sql)
                yield cursor
            except engine.dialect.loaded_dbapi.Error as error:
                if not write and self._was_refused(error):
                    raise PlantroomError(READ_ONLY) from None
                raise DBAPIError(None, None, error) from None
            finally:
                if cursor is not None:
                    self._abandon(cursor)
                conn.invalidate()

    @abstractmethod
    def next_id(self, conn: Connection, table: str) -> int:
        """Return the id that a table's next row would get."""

    @abstractmethod
    def set_next_id(self, conn: Connection, table: str, next_id: int) -> None:
        """Keep a table from giving out any lower id."""

    @abstractmethod
    def damage(self, conn: Connection) -> list[str]:
        """Return what the engine finds wrong with its own pages."""

    @abstractmethod
    def try_lock(self, engine: Engine, name: str) -> AbstractContextManager[bool]:
        """Hold a lock for the block if it is free, and say whether. It dies with its process."""

    @abstractmethod
    def _cursor(self, connection: Any, sql: str, write: bool) -> Any:
        """Return a cursor that commits each statement, or else cannot change anything."""

    @abstractmethod
    def _was_refused(self, error: BaseException) -> bool:
        """Whether the error came from the read-only guard."""

    @abstractmethod
    def _abandon(self, cursor: Any) -> None:
        """Give up a cursor without reading its remaining rows."""


class SQLiteSessions(Sessions):
    def next_id(self, conn: Connection, table: str) -> int:
        last = conn.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,))
        return int(last.scalar() or 0) + 1

    def set_next_id(self, conn: Connection, table: str, next_id: int) -> None:
        last = max(next_id, self.next_id(conn, table)) - 1
        conn.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
        conn.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, last))

    def damage(self, conn: Connection) -> list[str]:
        return [line for line in run_sql(conn, "PRAGMA quick_check(5)").scalars() if line != "ok"]

    @contextmanager
    def try_lock(self, engine: Engine, name: str) -> Iterator[bool]:
        from filelock import FileLock, Timeout

        # Beside the database, since whoever writes to that can write to its folder.
        lock = FileLock(f"{engine.url.database}-{_digest(name)}.lock", blocking=False)
        with ExitStack() as stack:
            with suppress(Timeout):
                stack.enter_context(lock)
            yield lock.is_locked

    def _cursor(self, connection: Any, sql: str, write: bool) -> Any:
        # Python hears Ctrl-C only while its own code runs.
        connection.set_progress_handler(lambda: False, 100_000)
        if not write:
            connection.execute("PRAGMA query_only = ON")
            connection.set_authorizer(_authorize)
        return connection.cursor()

    def _was_refused(self, error: BaseException) -> bool:
        code = getattr(error, "sqlite_errorcode", 0)
        return code in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY)

    def _abandon(self, cursor: Any) -> None:
        cursor.close()


_DESCRIBING_PRAGMAS = {
    *("table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo"),
    *("foreign_key_list", "foreign_key_check", "integrity_check", "quick_check"),
    *("database_list", "function_list", "compile_options", "page_count", "freelist_count"),
}
_SETTING_PRAGMAS = {"journal_mode", "page_size", "user_version", "foreign_keys", "synchronous"}


def _authorize(action: int, name: str | None, value: str | None, *_: object) -> int:
    """Deny what ``query_only`` lets through: ATTACH and VACUUM INTO make files."""
    if action == sqlite3.SQLITE_PRAGMA:
        pragma = (name or "").lower()
        allowed = pragma in _DESCRIBING_PRAGMAS or (pragma in _SETTING_PRAGMAS and value is None)
    else:
        allowed = action != sqlite3.SQLITE_ATTACH
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


class MySQLSessions(Sessions):
    def next_id(self, conn: Connection, table: str) -> int:
        # MySQL's information_schema serves a figure that may be a day old.
        definition = run_sql(conn, f"SHOW CREATE TABLE `{table}`").one()[1]
        found = re.search(r"\bAUTO_INCREMENT=(\d+)", definition)
        return int(found[1]) if found else 1

    def set_next_id(self, conn: Connection, table: str, next_id: int) -> None:
        run_sql(conn, f"ALTER TABLE `{table}` AUTO_INCREMENT = {next_id:d}")

    def damage(self, conn: Connection) -> list[str]:
        return []  # InnoDB verifies each page's checksum as it reads it.

    @contextmanager
    def try_lock(self, engine: Engine, name: str) -> Iterator[bool]:
        lock = f"MD5(CONCAT('plantroom.', DATABASE(), '.{_digest(name)}'))"
        with engine.connect() as conn:
            run_sql(conn, f"SET wait_timeout = {YEAR_SECONDS}")  # It idles through long fits.
            held = bool(run_sql(conn, f"SELECT GET_LOCK({lock}, 0)").scalar())
            conn.rollback()
            try:
                yield held
            finally:
                with suppress(DBAPIError):  # A lost connection has let go already.
                    run_sql(conn, f"DO RELEASE_LOCK({lock})")
                conn.invalidate()

    def _cursor(self, connection: Any, sql: str, write: bool) -> Any:
        from pymysql.cursors import SSCursor

        if not write and not is_plain_query(sql):
            raise PlantroomError(READ_ONLY)
        connection.autocommit(True)
        cursor = connection.cursor(SSCursor)
        cursor.execute("SET net_write_timeout = 86400")  # The reader may be a pager.
        if not write:
            cursor.execute("SET SESSION TRANSACTION READ ONLY")
        return cursor

    def _was_refused(self, error: BaseException) -> bool:
        return error.args[:1] == (1792,)

    def _abandon(self, cursor: Any) -> None:
        # The protocol cannot cut a result short, so PyMySQL would read it to its end.
        if (result := cursor.connection._result) is not None:
            result.unbuffered_active = False
        cursor.connection = None


# As the server reads text under the sql_mode that each connection sets.
_TEXT_OR_COMMENT = re.compile(
    r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|`[^`]*+`"""
    r"|/\*(?!M?!).*?\*/|(?:\#|--(?=[\x00-\x20\x7f]))[^\n]*+",
    re.DOTALL,
)
_QUERY = re.compile(r"[\s(]*(SELECT|WITH|TABLE|VALUES|SHOW|DESC|DESCRIBE|EXPLAIN)\b", re.IGNORECASE)
_TO_FILE = re.compile(r"\b(OUTFILE|DUMPFILE)\b", re.IGNORECASE)


def is_plain_query(sql: str) -> bool:
    """Whether a MySQL statement is a query that writes no file and hides no code in a comment.

    A read-only session stops changes to tables, but allows SET GLOBAL, KILL and INTO OUTFILE.
    """
    code = _TEXT_OR_COMMENT.sub(" ", sql)
    # An optimiser hint has quoting rules of its own, so nothing near one is taken for text.
    searched = sql if "/*+" in sql else code
    hidden = "/*!" in searched or "/*M!" in searched
    return bool(_QUERY.match(code)) and not hidden and not _TO_FILE.search(searched)


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest()[:16]


SESSIONS: dict[str, Sessions] = {"sqlite": SQLiteSessions(), "mysql": MySQLSessions()}
