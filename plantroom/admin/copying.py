"""Copying everything from one database to another, of any engine."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL, Connection

from plantroom.admin import copied_rows
from plantroom.schema import versions
from plantroom.schema.catalog import Dataset, count_rows, list_datasets
from plantroom.schema.database import Database, reach, relations
from plantroom.schema.dataset_ddl import build_dataset, drop_dataset_objects
from plantroom.schema.engines import run_sql
from plantroom.schema.engines.sessions import SESSIONS
from plantroom.schema.errors import PlantroomError, UsageError
from plantroom.schema.tables import all_tables
from plantroom.schema.versions import UNFINISHED, version_table
from plantroom.schema.views import build_result_views, result_views
from plantroom.schema.views.datasets import view_names


@dataclass(frozen=True)
class Copied:
    """What a copy moved."""

    target: str
    datasets: int
    #: The datasets' rows, as ``status`` counts them.
    rows: int
    #: Tables and views of the user's own, which stay in the source.
    left_behind: list[str]


@dataclass(frozen=True)
class _Target:
    """A database that is being filled. A later copy takes it over by changing the mark."""

    db: Database
    mark: str

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self.db.explained(), self.db.write() as conn:
            yield conn
            self.set_version(conn, self.mark)  # Last, since it makes other writers wait.

    @contextmanager
    def ddl(self) -> Iterator[Connection]:
        with self.db.explained(), self.db.ddl() as conn:
            self.set_version(conn, self.mark)
            yield conn

    def set_version(self, conn: Connection, version: str) -> None:
        ours = version_table.update().where(version_table.c.version_num == self.mark)
        if not conn.execute(ours.values(version_num=version)).rowcount:
            raise PlantroomError(f"Another copy into {self.db} has begun, so this one stops.")


def copy_database(
    db: Database, address: str | Path | URL, progress: Callable[[float], None] | None = None
) -> Copied:
    """Copy one snapshot of a database into an empty one, with every id kept.

    The target serves no command until the copy is whole. A copy that died starts afresh.
    """
    if not address:
        raise UsageError("The target's address is empty.")  # It would mean the default database.
    with reach(address) as other, db.read() as source:
        if repr(other) == repr(db):
            raise UsageError(f"{db} is both the source and the target. Name another database.")
        target = _Target(other, f"{UNFINISHED} {secrets.token_hex(4)})")
        datasets, present = list_datasets(source), set(relations(source))
        ours = _our_names(db, datasets)
        _claim(target, ours)
        stored = [dataset for dataset in datasets if dataset.table in present]
        tally = copied_rows.Tally(source, stored, progress)
        for table in all_tables().sorted_tables:
            copied_rows.copy_fixed_table(source, target.write, table, tally)
        _build(source, target, stored)
        for dataset in stored:
            copied_rows.copy_dataset(source, target.write, other.dialect.writers, dataset, tally)
        _finish(source, target, tally)
        rows = sum(count_rows(source, dataset) for dataset in datasets)
        return Copied(str(other), len(datasets), rows, sorted(present - ours))


def _our_names(db: Database, datasets: list[Dataset]) -> set[str]:
    derived = (name for dataset in datasets for name in (dataset.table, *view_names(dataset)))
    return {version_table.name, *all_tables().tables, *result_views(db.dialect), *derived}


def _claim(target: _Target, ours: set[str]) -> None:
    """Mark the target as unfinished before anything else, then leave it with empty tables."""
    tables = all_tables().sorted_tables
    with target.db.explained(), target.db.ddl() as conn:
        present = set(relations(conn))
        version = versions.stored_version(conn) or ""
        if not version.startswith(UNFINISHED):
            _refuse_used(target.db, conn, version, present, ours)
        version_table.create(conn, checkfirst=True)
        conn.execute(version_table.delete())
        conn.execute(version_table.insert().values(version_num=target.mark))
    with target.ddl() as conn:
        for table in tables:
            table.create(conn, checkfirst=True)
        drop_dataset_objects(conn, list_datasets(conn))
        for table in reversed(tables):
            conn.execute(table.delete())


def _refuse_used(
    db: Database, conn: Connection, version: str, present: set[str], ours: set[str]
) -> None:
    """Any command sets an empty database up, so tables of ours that have no rows do not count."""
    set_up = _our_names(db, []) if version_table.name in present else set()
    if taken := sorted(present & ours - set_up, key=lambda name: (name.startswith("_"), name)):
        found = ", ".join(taken[:5])
    elif version not in ("", versions.HEAD):
        found = f"the tables of format {version}"
    else:
        seeded = {"parameter", "dataset_slot"}
        tables = [t for t in all_tables().sorted_tables if t.name in present - seeded]
        used = (t.name for t in tables if run_sql(conn, f"SELECT 1 FROM {t.name} LIMIT 1").first())
        if (name := next(used, None)) is None:
            return
        found = f"rows in table {name}"
    raise PlantroomError(f"{db} is not empty: it has {found}. Copy into a new database.")


def _build(source: Connection, target: _Target, datasets: list[Dataset]) -> None:
    # A table also has columns that no view shows, such as those of a half-finished load.
    wanted = {dataset.id: copied_rows.value_columns(source, dataset) for dataset in datasets}
    with target.ddl() as conn:
        build_result_views(conn)
        for dataset in datasets:
            build_dataset(conn, dataset)
            built = set(copied_rows.value_columns(conn, dataset))
            missing = [name for name in wanted[dataset.id] if name not in built]
            target.db.dialect.add_columns(conn, dataset.table, missing)


def _finish(source: Connection, target: _Target, tally: copied_rows.Tally) -> None:
    serial = [
        t.name for t in all_tables().sorted_tables if any(c.autoincrement is True for c in t.c)
    ]
    # The source may have given out higher ids than it still holds.
    next_ids = {name: SESSIONS[source.dialect.name].next_id(source, name) for name in serial}
    with target.ddl() as conn:
        for name, next_id in next_ids.items():
            SESSIONS[conn.dialect.name].set_next_id(conn, name, next_id)
        for name, expected in tally.expected.items():
            if (found := copied_rows.count(conn, name)) != expected:
                raise PlantroomError(
                    f"{target.db} took {found:,} of the {expected:,} rows of {name}. "
                    "Run db check on the source, then copy again."
                )
        target.set_version(conn, versions.HEAD)
