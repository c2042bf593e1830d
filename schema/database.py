"""An open database and its transactions."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self, TypeVar

from sqlalchemy import URL, Connection, inspect
from sqlalchemy.exc import DBAPIError

from plantroom.schema import urls
from plantroom.schema.engines import DIALECTS
from plantroom.schema.errors import PlantroomError, UsageError

T = TypeVar("T")
ATTEMPTS = 8


class Database:
    """A pool of connections to one database. Use :func:`connect` to get one.

    It can be pickled for a worker process, which then opens connections of its own.
    """

    def __init__(self, address: str | Path | URL | None = None) -> None:
        self.url = urls.resolve(address)
        self.dialect = DIALECTS[self.url.get_backend_name()]
        self.engine = self.dialect.create_engine(self.url)
        self._turn = self.dialect.write_turns()

    def __repr__(self) -> str:
        return urls.display(self.url)

    def __reduce__(self) -> tuple[type[Self], tuple[URL]]:
        return type(self), (self.url,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the idle connections."""
        self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Give a connection whose queries all see one snapshot."""
        with self.engine.connect() as conn:
            yield conn

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Give a transaction, committed if the block ends without an error."""
        with self._turn, self.engine.connect().execution_options(writes=True) as conn, conn.begin():
            yield conn

    @contextmanager
    def ddl(self) -> Iterator[Connection]:
        """Give a transaction for changing tables and views, one process at a time.

        MySQL commits at each DDL statement, so the block must be safe to run again.
        """
        with self.write() as conn, self.dialect.ddl_lock(conn):
            yield conn

    def retrying(self, work: Callable[[], T]) -> T:
        """Do work, and again after a deadlock or a lost connection.

        A connection can be lost after its commit, so the work must be safe to repeat.
        """
        for attempt in range(ATTEMPTS - 1):
            try:
                return work()
            except DBAPIError as error:
                if not self.dialect.is_transient(error.orig or error):
                    raise
                time.sleep(random.uniform(0.02, 0.04) * 2**attempt)
        return work()

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the driver's errors in a block into messages that name this database."""
        try:
            yield
        except DBAPIError as error:
            raise self.explain(error) from None

    def explain(self, error: DBAPIError) -> PlantroomError:
        """Turn a driver's error into a message with no statement and no password in it."""
        cause = error.orig or error
        said = str(cause.args[-1]) if cause.args else type(cause).__name__
        return PlantroomError(f"{self}: {said.rstrip('.')}. {self.dialect.remedy(cause)}".strip())


def relations(conn: Connection) -> list[str]:
    """Name every view, then every table."""
    inspector = inspect(conn)
    return [*inspector.get_view_names(), *inspector.get_table_names()]


def connect(address: str | Path | URL | None = None) -> Database:
    """Open a database, setting it up if it is empty and refusing it if it is outdated.

    The address is a URL or the path of a SQLite file. It defaults to ``PLANTROOM_DB``, and
    then to a file in the user's data folder.
    """
    from plantroom.schema.versions import ensure_current

    db = reach(address)
    with db.explained():
        db.retrying(lambda: ensure_current(db))
    return db


def reach(address: str | Path | URL | None) -> Database:
    """Open a database whatever its format, without setting it up."""
    url = urls.resolve(address)
    try:
        db = Database(url)
        with db.explained():
            db.retrying(db.engine.connect).close()
    except (TypeError, ValueError, OSError) as error:
        # The driver meets an option's name, or a certificate's path, only as it connects.
        where = urls.display(url)
        raise UsageError(f"{where}: {error}. Check the options after ? in the address.") from None
    return db
