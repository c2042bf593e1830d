"""Many small files in one transaction, since their commits would cost more than their rows."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from plantroom.etl.ledger import Overtaken
from plantroom.etl.publishing import publish
from plantroom.etl.request import LoadRequest, LoadResult
from plantroom.etl.staging import stage
from plantroom.schema.catalog import holding
from plantroom.schema.database import Database
from plantroom.schema.errors import PlantroomError

T = TypeVar("T")
SMALL_BYTES = 200_000
MOST_FILES = 50


class _Spoilt(Exception):
    """A file needs more than a shared transaction allows."""


class _OneTransaction(Database):
    """A database whose reads and writes all go into one open transaction."""

    def __init__(self, db: Database, conn: Connection) -> None:
        vars(self).update(vars(db))
        self.conn, self.writes = conn, 0

    @contextmanager
    def read(self) -> Iterator[Connection]:
        yield self.conn

    @contextmanager
    def write(self) -> Iterator[Connection]:
        self.writes += 1
        yield self.conn

    def ddl(self) -> AbstractContextManager[Connection]:  # type: ignore[override]
        raise _Spoilt  # MySQL would commit.

    def retrying(self, work: Callable[[], T]) -> T:
        return work()


def is_small(path: Path) -> bool:
    """Whether a file is worth bundling."""
    with suppress(OSError):
        return path.stat().st_size < SMALL_BYTES
    return False


def load_bundle(
    db: Database, files: Iterable[Path], request: LoadRequest
) -> tuple[list[LoadResult], int]:
    """Load files from the front, up to about a batch of rows.

    Returns their results, and how many of the files after them must be loaded one by one: a
    file that is refused, or that changes the columns, ends the bundle.
    """
    results: list[LoadResult] = []
    try:
        with db.write() as conn, holding(conn, request.dataset or ""):
            shared, rows = _OneTransaction(db, conn), 0
            for path in islice(files, MOST_FILES):
                before = shared.writes
                try:
                    staged = stage(shared, path, request)
                    results.append(
                        publish(shared, path, request, *staged)
                        if isinstance(staged, tuple)
                        else staged
                    )
                except (PlantroomError, OSError, Overtaken, _Spoilt):
                    if shared.writes > before:
                        raise _Spoilt from None
                    return results, 1
                if (rows := rows + results[-1].loaded) >= request.batch_size:
                    break
    except (_Spoilt, DBAPIError):
        return [], max(len(results), 1)
    return results, 0
