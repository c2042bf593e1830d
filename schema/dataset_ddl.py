"""A dataset's table and views, derived from the catalog. Every step is safe to repeat."""

import hashlib
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.schema.catalog import Dataset
from plantroom.schema.engines import dialect_of, run_sql
from plantroom.schema.tables import catalog
from plantroom.schema.tables.base import TABLE_OPTIONS, Moment
from plantroom.schema.views.datasets import view_names, views


def data_table(dataset: Dataset) -> sa.Table:
    """Describe the table that stores a dataset's rows."""
    # Only a key spelt INTEGER is SQLite's own row id.
    key = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    parts: list[sa.schema.SchemaItem] = [
        sa.Column("id", key, primary_key=True, autoincrement=False)
    ]
    if dataset.kind == "chiller":
        parts += [sa.Column("ts", Moment, nullable=False), sa.Index(f"{dataset.table}_ts", "ts")]
    if dataset.kind == "table":
        parts.append(sa.Column("seq", sa.BigInteger, nullable=False))
    names = dataset.stored(column.physical for column in dataset.columns)
    parts += [sa.Column(name, sa.Double) for name in names]
    return sa.Table(dataset.table, sa.MetaData(), *parts, **TABLE_OPTIONS)


def is_built(dataset: Dataset) -> bool:
    """Whether the table and views were built from the catalog as it now stands."""
    return dataset.built == _shape(dataset)


def build_dataset(conn: Connection, dataset: Dataset) -> None:
    """Create or extend a dataset's table, and define its views. Call it under ``db.ddl()``."""
    dialect, table = dialect_of(conn), data_table(dataset)
    table.create(conn, checkfirst=True)
    for index in table.indexes:
        index.create(conn, checkfirst=True)
    present = set(run_sql(conn, f"SELECT * FROM {table.name} WHERE 1 = 0").keys())
    dialect.add_columns(conn, table.name, [c.name for c in table.c if c.name not in present])
    for name, select in views(dialect, dataset).items():
        dialect.replace_view(conn, name, select)
    row = catalog.dataset
    conn.execute(row.update().where(row.c.id == dataset.id).values(built=_shape(dataset)))


def drop_dataset_objects(conn: Connection, datasets: Sequence[Dataset]) -> None:
    """Drop datasets' views and tables, then their catalog entries and all that hangs on them."""
    row = catalog.dataset
    chosen = row.c.id.in_([dataset.id for dataset in datasets])
    conn.execute(row.update().where(chosen).values(built=None))
    for dataset in datasets:
        for name in view_names(dataset):
            run_sql(conn, f"DROP VIEW IF EXISTS {dialect_of(conn).quote(name)}")
        run_sql(conn, f"DROP TABLE IF EXISTS {dataset.table}")
    conn.execute(row.delete().where(chosen))


def _shape(dataset: Dataset) -> str:
    shape = [(column.position, column.name, column.is_text) for column in dataset.columns]
    return hashlib.sha256(repr(shape).encode()).hexdigest()
