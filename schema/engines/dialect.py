"""What each engine has to supply."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from sqlalchemy import URL, Connection, CursorResult, Engine

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Floats = NDArray[np.float64]
    Integers = NDArray[np.int64]


def run_sql(conn: Connection, sql: str) -> CursorResult[*tuple[Any, ...]]:
    """Run SQL text as it stands: neither ``%`` nor ``:`` marks a parameter."""
    return conn.exec_driver_sql(sql, execution_options={"no_parameters": True})


class Dialect(ABC):
    """SQL spellings, connection settings and the bulk paths of one engine."""

    name: str
    #: Integer division, as an operator.
    div: str
    least: str
    greatest: str
    #: A join whose left side is always read first.
    ordered_join: str
    #: Follows a table's alias, to keep the planner on its primary key.
    by_primary_key: str
    #: Whether a join on a range chooses its index anew for each outer row.
    plans_each_range: bool
    #: How many files are worth writing at once.
    writers: int

    def quote(self, name: str) -> str:
        """Quote an identifier. SQLite takes backticks too, and never mistakes them for text."""
        return "`" + name.replace("`", "``") + "`"

    def write_turns(self) -> AbstractContextManager[Any]:
        """Return what one process's threads queue on before they write."""
        return nullcontext()

    @abstractmethod
    def text_literal(self, text: str) -> str:
        """Spell a string for SQL that is printed for the user. Statements we run bind theirs."""

    @abstractmethod
    def floor(self, expression: str) -> str:
        """Round a number that is not negative down to a 64-bit integer."""

    @abstractmethod
    def create_engine(self, url: URL) -> Engine:
        """Return an engine whose transactions each see one snapshot."""

    @abstractmethod
    def is_transient(self, error: BaseException) -> bool:
        """Whether the work that met this driver error may succeed if it is done again."""

    @abstractmethod
    def remedy(self, error: BaseException) -> str:
        """Return what to do about a driver error, or nothing."""

    @abstractmethod
    def ddl_lock(self, conn: Connection) -> AbstractContextManager[None]:
        """Keep other processes from changing tables and views meanwhile."""

    @abstractmethod
    def replace_view(self, conn: Connection, name: str, select: str) -> None:
        """Create a view, or redefine it with no moment at which it is missing."""

    @abstractmethod
    def add_columns(self, conn: Connection, table: str, columns: Sequence[str]) -> None:
        """Add columns of doubles to a table."""

    @abstractmethod
    def insert_rows(
        self,
        conn: Connection,
        table: str,
        columns: Sequence[str],
        first_id: int,
        values: Floats,
        times: Integers | None,
    ) -> None:
        """Insert rows under consecutive ids. NaN becomes NULL, and times go to ``ts``."""

    @abstractmethod
    def fetch_rows(
        self, conn: Connection, table: str, columns: Sequence[str], where: str, timed: bool
    ) -> tuple[Floats, Integers | None]:
        """Return some thousands of rows in id order: values and, if ``timed``, microseconds."""
