"""The fixed tables, which Alembic owns. Dataset tables and views are derived from them."""

from importlib import import_module

from sqlalchemy import MetaData

from plantroom.schema.tables.base import metadata


def all_tables() -> MetaData:
    """Return the metadata with every fixed table in it."""
    for module in ("catalog", "loads", "runs", "scores", "jobs"):
        import_module(f"{__name__}.{module}")
    return metadata
