"""The SQL of every view. Views are derived, so they are rebuilt rather than migrated."""

from sqlalchemy import Connection

from plantroom.schema.engines import Dialect, dialect_of
from plantroom.schema.views import jobs, loads, runs, scores


def result_views(dialect: Dialect) -> dict[str, str]:
    """Return the SELECT of each documented view, with those that others read first."""
    modules = (loads, runs, scores, jobs)
    return {name: sql for module in modules for name, sql in module.views(dialect).items()}


def build_result_views(conn: Connection) -> None:
    """Create or redefine the documented views."""
    dialect = dialect_of(conn)
    for name, select in result_views(dialect).items():
        dialect.replace_view(conn, name, select)
