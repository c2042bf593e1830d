"""Everything that differs between database engines, in one module for each."""

from sqlalchemy import Connection

from plantroom.schema.engines.dialect import Dialect, run_sql
from plantroom.schema.engines.mysql import MySQL
from plantroom.schema.engines.sqlite import SQLite

__all__ = ["DIALECTS", "Dialect", "dialect_of", "run_sql"]

DIALECTS: dict[str, Dialect] = {"sqlite": SQLite(), "mysql": MySQL()}


def dialect_of(conn: Connection) -> Dialect:
    """Return the dialect that a connection speaks."""
    return DIALECTS[conn.dialect.name]
