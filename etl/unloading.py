"""Taking loads and datasets out again, and deleting the rows that nothing shows any more."""

from collections.abc import Iterator

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.etl import ledger
from plantroom.etl.datasets import hide_unused_columns
from plantroom.etl.ledger import Load
from plantroom.etl.logs import writer as logs
from plantroom.etl.logs.timeline import Timeline
from plantroom.etl.recordings import publishing as recordings
from plantroom.etl.request import BATCH_SIZE
from plantroom.schema.catalog import WINDOWS, Dataset, find_dataset, get_dataset, lock_dataset
from plantroom.schema.database import Database
from plantroom.schema.dataset_ddl import drop_dataset_objects
from plantroom.schema.errors import PlantroomError, UsageError
from plantroom.schema.tables.catalog import span
from plantroom.schema.tables.loads import IDS_PER_LOAD, claim, load

LIVE = ("loading", "loaded")


def get_load(db: Database, load_id: int) -> Load:
    """Return a load that can be unloaded."""
    with db.read() as conn:
        found = ledger.find_loads(conn, load.c.id == load_id) if abs(load_id) < 2**31 else []
    if not found:
        raise PlantroomError(f"There is no load {load_id}. List them with: plantroom loads")
    if found[0].status not in LIVE:
        raise PlantroomError(f"Load {load_id} is {found[0].status}, so it has no rows to take out.")
    return found[0]


def unload(db: Database, load_id: int) -> None:
    """Take a file's rows out, keeping those that another file also supplied."""
    name = get_load(db, load_id).dataset

    def attempt() -> None:
        with db.write() as conn:
            lock_dataset(conn, name)
            dataset = get_dataset(conn, name)
            for entry in ledger.find_loads(conn, load.c.id == load_id, load.c.status == "loaded"):
                _withdraw(conn, dataset, entry)
            live = load.c.id == load_id, load.c.status.in_(LIVE)
            ledger.end(conn, "unloaded", *live, revision=dataset.revision)
            if dataset.kind == "chiller":
                logs.forget_settings(conn, dataset)

    db.retrying(attempt)
    tidy(db, name)


def drop_dataset(db: Database, name: str) -> None:
    """Delete a dataset with its views, its loads and its runs."""
    with db.ddl() as conn:
        dataset = get_dataset(conn, name)
        if dataset.kind == "windows":
            raise UsageError(f"{dataset.name} goes with its gearbox. Drop {dataset.source_name}.")
        members = _members(conn, dataset)
        # First the rows, in one transaction: a drop that dies later leaves an empty dataset.
        conn.execute(load.delete().where(load.c.dataset == dataset.name))
        conn.execute(span.delete().where(span.c.dataset_id.in_([each.id for each in members])))
        drop_dataset_objects(conn, members)


def abandon(db: Database, entry: Load) -> None:
    """Give up a load that was never published."""

    def attempt() -> None:
        with db.write() as conn:
            ledger.end(conn, "abandoned", load.c.id == entry.id, load.c.status == "loading")

    db.retrying(attempt)
    # Its columns stay: it may be staged again at once, and other loaders may be using them.
    db.retrying(lambda: _sweep(db, entry.dataset))


def forget_file(db: Database, name: str, made_dataset: bool) -> None:
    """Take back the columns, or the whole dataset, that a file added before it was refused."""
    with db.ddl() as conn:
        dataset = find_dataset(conn, name)
        used = ledger.find_loads(conn, load.c.dataset == name, load.c.status != "refused")
        if dataset and made_dataset and not used:
            drop_dataset_objects(conn, _members(conn, dataset))
    tidy(db, name)


def tidy(db: Database, name: str) -> None:
    """Delete what ended loads wrote and nothing refers to. A later call finishes a killed one."""
    db.retrying(lambda: _sweep(db, name))
    db.retrying(lambda: hide_unused_columns(db, name))


def _members(conn: Connection, dataset: Dataset) -> list[Dataset]:
    windows = find_dataset(conn, dataset.name + WINDOWS) if dataset.kind == "gearbox" else None
    return [windows, dataset] if windows else [dataset]


def _withdraw(conn: Connection, dataset: Dataset, entry: Load) -> None:
    if dataset.kind != "chiller":
        recordings.withdraw(conn, dataset, entry)
    elif entry.first_at is not None:
        entry.draft = {}
        timeline = Timeline(conn, dataset, entry)
        logs.withdraw(timeline, [entry])
        timeline.publish(dataset.revision)
        conn.execute(load.update().where(load.c.id == entry.id).values(ids_used=entry.ids_used))


def _sweep(db: Database, name: str) -> None:
    ended = load.c.dataset == name, load.c.status.not_in(LIVE)
    with db.read() as conn:
        if (dataset := find_dataset(conn, name)) is None:
            return
        loads = ledger.find_loads(
            conn, *ended, (load.c.ids_used > 0) | (load.c.status == "abandoned")
        )
        members = _members(conn, dataset)
        gaps = {each.id: [(m, list(_gaps(conn, m, each))) for m in members] for each in loads}
    for entry in loads:
        for member, ranges in gaps[entry.id]:
            for first, stop in ranges:
                _delete(db, member, first, stop)
        whole = [(entry.first_id, entry.first_id + IDS_PER_LOAD)]
        with db.write() as conn:
            conn.execute(claim.delete().where(claim.c.file_load_id == entry.id))
            if entry.status == "abandoned":
                conn.execute(load.delete().where(load.c.id == entry.id))
            elif all(ranges == whole for _, ranges in gaps[entry.id]):
                conn.execute(load.update().where(load.c.id == entry.id).values(ids_used=0))


def _gaps(conn: Connection, dataset: Dataset, entry: Load) -> Iterator[tuple[int, int]]:
    """Yield the stretches of a load's ids that are in no span and in no live load's claim."""
    at, end = entry.first_id, entry.first_id + IDS_PER_LOAD
    shown = sa.select(span.c.first_id, span.c.n_rows).where(
        span.c.dataset_id == dataset.id, span.c.first_id.between(at, end - 1)
    )
    claimed = (
        sa.select(claim.c.first_id, claim.c.n_rows)
        .join(load)
        .where(
            load.c.dataset == dataset.name,
            load.c.status.in_(LIVE),
            claim.c.first_id.between(at, end - 1),
        )
    )
    for first, count in [*sorted(map(tuple, conn.execute(sa.union(shown, claimed)))), (end, 0)]:
        if first > at:
            yield at, first
        at = max(at, first + count)


def _delete(db: Database, dataset: Dataset, first: int, stop: int) -> None:
    """Delete a batch at a time, since a cluster limits the size of a transaction."""
    key = sa.column("id", sa.BigInteger)
    table = sa.table(dataset.table, key)
    first, stop = -(-first // dataset.pack), stop // dataset.pack  # Only table rows wholly inside.
    while True:
        with db.write() as conn:
            low = conn.scalar(sa.select(sa.func.min(key)).where(key.between(first, stop - 1)))
            if low is None:
                return
            first = min(low + BATCH_SIZE, stop)
            conn.execute(table.delete().where(key.between(low, first - 1)))
