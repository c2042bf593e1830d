"""Alembic's entry point, for ``plantroom db upgrade`` and for the ``alembic`` command."""

from typing import Any

from alembic import context
from sqlalchemy import Connection

from plantroom.schema.database import Database
from plantroom.schema.tables import all_tables
from plantroom.schema.versions import HEAD, VERSION_TABLE, claim_database, derive, stored_version


def is_fixed(name: str | None, kind: str, _parents: Any) -> bool:
    """Dataset tables come from the catalog, so autogenerate must not offer to drop them."""
    return kind != "table" or name in all_tables().tables


def migrate(conn: Connection) -> None:
    claim_database(conn)
    context.configure(
        connection=conn,
        target_metadata=all_tables(),
        version_table=VERSION_TABLE,
        include_name=is_fixed,
    )
    context.run_migrations()
    if stored_version(conn) == HEAD:
        derive(conn)


if given := context.config.attributes.get("connection"):
    migrate(given)
else:
    with Database(context.config.get_main_option("sqlalchemy.url")) as db, db.ddl() as opened:
        migrate(opened)
