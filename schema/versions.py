"""Setting a database up, and keeping it in step with the code."""

from pathlib import Path

import sqlalchemy as sa
from sqlalchemy import URL, Connection

from plantroom.schema.database import Database, reach, relations
from plantroom.schema.engines import dialect_of
from plantroom.schema.errors import PlantroomError
from plantroom.schema.urls import display

#: The newest migration. Knowing it here spares every command the import of Alembic.
HEAD = "0001"
#: Not Alembic's usual name, so that another application can share the database.
VERSION_TABLE = "plantroom_version"
#: Stands for the format of a copy until it is whole, so that no command takes it for one.
UNFINISHED = "(unfinished copy"

version_table = sa.Table(
    VERSION_TABLE, sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)


def stored_version(conn: Connection) -> str | None:
    """Return the migration that a database is at, or None if it was never set up."""
    if not sa.inspect(conn).has_table(VERSION_TABLE):
        return None
    found: str | None = conn.scalar(sa.select(version_table.c.version_num))
    return found


def ensure_current(db: Database) -> None:
    """Set an empty database up, and refuse one that is at another version."""
    with db.read() as conn:
        found = stored_version(conn)
    if found is None:
        with db.ddl() as conn:
            found = stored_version(conn) or _set_up(conn)
    _refuse_unknown(db, found)
    if found != HEAD:
        raise PlantroomError(
            f"{db} has format {found}, and this plantroom needs {HEAD}. "
            "Back it up, then run: plantroom db upgrade"
        )


def upgrade(address: str | Path | URL | None = None) -> tuple[str | None, str]:
    """Migrate a database and rebuild its views. Return its format before and after."""
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "plantroom.schema:migrations")
    with reach(address) as db, db.explained(), db.ddl() as conn:
        before = stored_version(conn)
        _refuse_unknown(db, before or HEAD)
        config.attributes["connection"] = conn
        command.upgrade(config, "head")
    return before, HEAD


def derive(conn: Connection) -> None:
    """Add what follows from the fixed tables: their first rows, dataset tables and views."""
    from plantroom.schema.catalog import list_datasets
    from plantroom.schema.dataset_ddl import build_dataset
    from plantroom.schema.tables.catalog import PACK, parameter, slot
    from plantroom.schema.views import build_result_views

    if conn.scalar(sa.select(parameter.c.id)) is None:
        conn.execute(parameter.insert().values(id=1))
    if conn.scalar(sa.select(slot.c.slot)) is None:
        conn.execute(slot.insert(), [{"zero": 0, "slot": number} for number in range(PACK)])
    build_result_views(conn)
    for dataset in list_datasets(conn):
        build_dataset(conn, dataset)


def _refuse_unknown(db: Database, found: str) -> None:
    if found.startswith(UNFINISHED):
        raise PlantroomError(f"{db} holds a copy that did not finish. Run db copy again.")
    if found > HEAD:
        raise PlantroomError(f"{db} was written by a newer plantroom. Install that version.")


def claim_database(conn: Connection) -> None:
    """Create the version table, which marks a database as ours even if its set-up then dies."""
    from plantroom.schema.tables import all_tables
    from plantroom.schema.views import result_views

    present = set(relations(conn))
    if VERSION_TABLE in present:
        return
    if taken := sorted(present & {*all_tables().tables, *result_views(dialect_of(conn))}):
        raise PlantroomError(
            f"{display(conn.engine.url)} already has {', '.join(taken)}, which plantroom did not "
            "make. Give plantroom a database of its own."
        )
    version_table.create(conn)


def _set_up(conn: Connection) -> str:
    """Create today's tables directly; a test holds them equal to what the migrations build."""
    from plantroom.schema.tables import all_tables

    claim_database(conn)
    present = sa.inspect(conn).get_table_names()
    for table in all_tables().sorted_tables:
        if table.name not in present:
            table.create(conn)
    derive(conn)
    conn.execute(version_table.insert().values(version_num=HEAD))
    return HEAD
