"""Whether a database's parts agree with each other. Nothing here changes anything."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import sqlalchemy as sa
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from plantroom.modeling.runs.models import read_model
from plantroom.schema.catalog import Dataset, count_rows, list_datasets
from plantroom.schema.database import Database
from plantroom.schema.engines import dialect_of, run_sql
from plantroom.schema.engines.sessions import SESSIONS
from plantroom.schema.errors import PlantroomError
from plantroom.schema.parameter import read_parameter, split_size
from plantroom.schema.tables import all_tables
from plantroom.schema.tables.catalog import BLOCK, recording, span
from plantroom.schema.tables.loads import load, reject
from plantroom.schema.tables.runs import run
from plantroom.schema.views import result_views
from plantroom.schema.views.packing import rows_between

REBUILD = "Rebuild the views: plantroom db upgrade"
RESTORE = "Restore a backup, or drop the dataset and load its files again."


@dataclass(frozen=True)
class Check:
    """One thing that was checked. Each problem comes with its remedy."""

    subject: str
    problems: list[str]


def check_database(db: Database) -> list[Check]:
    """Check the parameter row, tables, loads, datasets, views and models, in one snapshot."""
    with db.read() as conn:
        checks: dict[str, Callable[[Connection], Iterator[str]]] = {
            "parameter": _parameter,
            "tables": _tables,
            "loads": _loads,
            **{f"dataset {d.name}": partial(_dataset, d) for d in list_datasets(conn)},
            "views": _views,
            "models": _models,
        }
        return [Check(name, list(_guarded(db, check(conn)))) for name, check in checks.items()]


def _guarded(db: Database, problems: Iterator[str]) -> Iterator[str]:
    """A check that cannot run has found a problem, and the others go on."""
    try:
        yield from problems
    except DBAPIError as error:
        if error.connection_invalidated:
            raise
        yield str(db.explain(error))
    except PlantroomError as error:
        yield str(error)


def _parameter(conn: Connection) -> Iterator[str]:
    read_parameter(conn)  # The table's own constraints vouch for the values.
    yield from ()


def _tables(conn: Connection) -> Iterator[str]:
    for line in SESSIONS[conn.dialect.name].damage(conn):
        yield f"The file is damaged ({line}). Restore a backup."
    present = set(sa.inspect(conn).get_table_names())
    for table in all_tables().sorted_tables:
        if table.name not in present:
            yield f"Table {table.name} is missing. Restore a backup."
            continue
        for key in (key for key in table.foreign_keys if key.column.table.name in present):
            # A SQLite client has to ask for foreign keys, and few do.
            pointing = sa.select(key.parent).where(key.parent.is_not(None)).distinct().subquery()
            lost = sa.select(pointing).where(pointing.c[0].not_in(sa.select(key.column)))
            if (first := conn.scalar(lost.limit(1))) is not None:
                yield (
                    f"Table {table.name} has rows for {key.column.table.name} {first}, which is "
                    "gone. Delete them, or restore a backup."
                )


def _loads(conn: Connection) -> Iterator[str]:
    for each in conn.execute(sa.select(load.c.id, load.c.path).where(load.c.status == "loading")):
        yield (
            f"Load {each.id} of {each.path} is half-finished, so its rows are in no view. Unless "
            f"it is still running, load the file again, or run: plantroom unload {each.id}"
        )
    kept = sa.select(sa.func.count()).where(reject.c.file_load_id == load.c.id).scalar_subquery()
    uneven = sa.select(load.c.id, load.c.rejected, kept).where(
        load.c.status == "loaded", load.c.rejected != kept
    )
    for key, counted, stored in conn.execute(uneven):
        yield (
            f"Load {key} rejected {counted:,} lines, but rejected_row has {stored:,}. "
            "Unload it and load the file again."
        )


def _dataset(dataset: Dataset, conn: Connection) -> Iterator[str]:
    if not sa.inspect(conn).has_table(dataset.table):
        if dataset.built:
            yield f"Its table, {dataset.table}, is missing. {RESTORE}"
        return
    if broken := [*_spans(conn, dataset), *_recordings(conn, dataset)]:
        yield from (f"{problem} {RESTORE}" for problem in broken)
        return
    size = split_size(conn, dataset, read_parameter(conn))
    for suffix, expected in {"": size.n_rows, "_train": size.n_train, "_test": size.n_test}.items():
        name = dataset.name + suffix
        if problem := _unreadable(conn, name):
            yield problem
        elif (found := _scalar(conn, f"SELECT COUNT(*) FROM {_quote(conn, name)}")) != expected:
            yield f"View {name} has {found:,} rows and should have {expected:,}. {REBUILD}"


def _spans(conn: Connection, dataset: Dataset) -> Iterator[str]:
    """Spans say which stored rows are published."""
    d, select = dialect_of(conn), sa.select(span).where(span.c.dataset_id == dataset.id)
    spans = conn.execute(select.order_by(span.c.first_id)).all()
    if any(one.first_id + one.n_rows > other.first_id for one, other in pairwise(spans)):
        yield "Some rows are published twice."
    if any({s.first_id // BLOCK, (s.first_id + s.n_rows - 1) // BLOCK} != {s.block} for s in spans):
        yield "Some published rows are filed under the wrong block."
    rows = rows_between(d, dataset, "s.first_id", "s.first_id + s.n_rows - 1")
    own = f"s.dataset_id = {dataset.id}"
    stored = _scalar(conn, f"SELECT COUNT(*) FROM dataset_span s {rows} AND {own}")
    if stored != (published := count_rows(conn, dataset)):
        yield f"{published - stored:,} of its {published:,} published rows are missing."
    if dataset.kind == "chiller":
        in_time = sorted(spans, key=lambda each: each.first_at)
        if any(one.last_at >= other.first_at for one, other in pairwise(in_time)):
            yield "Some instants are published twice."


def _recordings(conn: Connection, dataset: Dataset) -> Iterator[str]:
    if dataset.kind not in ("gearbox", "table"):
        return
    published = sa.select(sa.func.coalesce(sa.func.sum(span.c.n_rows), 0)).where(
        span.c.dataset_id == dataset.id, span.c.recording_id == recording.c.id
    )
    select = sa.select(recording.c.name, recording.c.n_rows, published.scalar_subquery())
    for name, expected, found in conn.execute(select.where(recording.c.dataset_id == dataset.id)):
        if found != expected:
            yield f"Recording {name} has {int(found):,} rows and should have {expected:,}."


def _views(conn: Connection) -> Iterator[str]:
    return filter(None, (_unreadable(conn, name) for name in result_views(dialect_of(conn))))


def _models(conn: Connection) -> Iterator[str]:
    for run_id in conn.scalars(sa.select(run.c.id).where(run.c.command == "train")).all():
        try:
            read_model(conn, run_id)
        except PlantroomError as error:
            yield str(error)


def _unreadable(conn: Connection, view: str) -> str | None:
    try:
        run_sql(conn, f"SELECT * FROM {_quote(conn, view)} LIMIT 0").all()
    except DBAPIError as error:
        if error.connection_invalidated:
            raise
        return f"View {view} cannot be read ({(error.orig or error).args[-1]}). {REBUILD}"
    return None


def _quote(conn: Connection, name: str) -> str:
    return dialect_of(conn).quote(name)


def _scalar(conn: Connection, sql: str) -> int:
    return int(run_sql(conn, sql).scalar_one())
