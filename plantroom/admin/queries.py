"""The user's own SQL, read-only unless they say otherwise."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from sqlalchemy.exc import DBAPIError

from plantroom.schema.database import Database, relations
from plantroom.schema.engines import run_sql
from plantroom.schema.engines.sessions import SESSIONS
from plantroom.schema.errors import PlantroomError, UsageError
from plantroom.schema.names import did_you_mean

CELLS_PER_PAGE = 100_000
_MISSING_TABLE = re.compile(r"no such table: (?:main\.)?(.+)|Table '[^.]*\.(.+)' doesn't exist")
_MISSING_COLUMN = re.compile(r"""(?:no such column: "?|Unknown column ')([^'"]+)""")

Page = Sequence[Sequence[Any]]


@dataclass(frozen=True)
class Answer:
    """What a statement returned. Its rows can be read once, inside the ``with`` block."""

    #: Distinct names; none for a statement that returns no rows.
    columns: list[str]
    #: The rows as the driver gives them, some thousands at a time.
    pages: Iterator[Page]
    #: The rows that a writing statement touched.
    changed: int

    def __iter__(self) -> Iterator[Sequence[Any]]:
        return (row for page in self.pages for row in page)


@contextmanager
def run_query(db: Database, sql: str, *, write: bool = False) -> Iterator[Answer]:
    """Run one statement, and give its answer as a stream."""
    if not sql.strip():
        raise UsageError("The query is empty. Try: SELECT * FROM load_history")
    try:
        with SESSIONS[db.dialect.name].statement(db.engine, sql, write=write) as cursor:
            columns = _distinct([column[0] for column in cursor.description or ()])
            yield Answer(columns, _pages(cursor, len(columns)), max(cursor.rowcount, 0))
    except DBAPIError as error:
        if missing := _MISSING_TABLE.search(str(error.orig)):
            raise _no_such_view(missing[1] or missing[2], _relations(db)) from None
        if missing := _MISSING_COLUMN.search(str(error.orig)):
            raise _no_such_column(db, missing[1], sql) from None
        raise db.explain(error) from None


def find_view(db: Database, name: str) -> str:
    """Return a view's or table's name as the database spells it."""
    known = _relations(db)
    if found := [each for each in known if each.lower() == name.lower()]:
        return name if name in found else found[0]
    raise _no_such_view(name, known)


def plain_number(value: Decimal) -> int | float:
    """MySQL sums whole numbers to a DECIMAL, where SQLite gives an integer."""
    return float(value) if value.as_tuple().exponent else int(value)


def _relations(db: Database) -> list[str]:
    with db.read() as conn:
        return relations(conn)


def _no_such_view(name: str, known: list[str]) -> PlantroomError:
    hint = did_you_mean(name, (each for each in known if not each.startswith("_")))
    return PlantroomError(f"There is no view or table {name!r}. {hint}")


def _no_such_column(db: Database, name: str, sql: str) -> PlantroomError:
    """Offer the columns of whichever views and tables the statement mentions."""
    words, known = set(re.findall(r"\w+", sql.lower())), list[str]()
    for view in (each for each in _relations(db) if each.lower() in words):
        with db.read() as conn, suppress(DBAPIError):  # The view itself may lack the column.
            known += run_sql(conn, f"SELECT * FROM {db.dialect.quote(view)} LIMIT 0").keys()
    hint = did_you_mean(name.rpartition(".")[2], known)
    return PlantroomError(f"There is no column {name!r}. {hint}".strip())


def _pages(cursor: Any, width: int) -> Iterator[Page]:
    while width and (page := cursor.fetchmany(max(CELLS_PER_PAGE // width, 1))):
        yield page


def _distinct(names: list[str]) -> list[str]:
    """A join can repeat a name, and a JSON object would keep only one of the values."""
    taken: dict[str, None] = {}
    for name in names:
        free, count = name, 1
        while free in taken or (count > 1 and free in names):
            count += 1
            free = f"{name}_{count}"
        taken[free] = None
    return list(taken)
