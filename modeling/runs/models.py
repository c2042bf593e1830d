"""Stored models, and which of them is each dataset's current one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.schema.catalog import get_dataset
from plantroom.schema.database import Database
from plantroom.schema.errors import PlantroomError
from plantroom.schema.tables import runs as tables
from plantroom.schema.tables.base import utc_now
from plantroom.schema.tables.catalog import dataset as datasets

if TYPE_CHECKING:
    from plantroom.modeling.models.model import Model

CHUNK_BYTES = 2**20
_LARGEST_ID = 2**31 - 1


@dataclass(frozen=True)
class Promotion:
    """A change of a dataset's current model."""

    dataset: str
    run_id: int
    #: The run that was current before. It equals ``run_id`` if nothing changed.
    previous_run_id: int | None


def load_model(db: Database, run_id: int) -> Model:
    """Return the model that a run fitted."""
    with db.read() as conn:
        return read_model(conn, run_id)


def current_model(db: Database, dataset: str) -> Model:
    """Return a dataset's current model. A gearbox and its windows share one."""
    with db.read() as conn:
        found = get_dataset(conn, get_dataset(conn, dataset).source_name)
        if (run_id := current_run_id(conn, found.id)) is None:
            method = "svm" if found.is_vibration or found.settings.classes else "svr"
            raise PlantroomError(
                f"{found.name} has no model yet. Train one: plantroom train {method} {found.name}"
            )
        return read_model(conn, run_id)


def promote(db: Database, run_id: int, *, reason: str = "promoted by hand") -> Promotion:
    """Make a run's model the current one of its dataset. Promoting an earlier run rolls back."""
    with db.read() as conn:
        run = _run_with_model(conn, run_id)
        read_model(conn, run_id)  # A model that cannot be read must not replace one that can.

    def change() -> Promotion:
        with db.write() as conn:
            lock_models(conn, run.dataset_id)
            if (previous := current_run_id(conn, run.dataset_id)) != run_id:
                record_promotion(conn, run.dataset_id, run_id, reason)
            return Promotion(run.dataset, run_id, previous)

    return db.retrying(change)


def current_run_id(conn: Connection, dataset_id: int) -> int | None:
    """Return the run whose model is current, if there is one."""
    history = tables.promotion.c
    newest = sa.select(history.run_id).where(history.dataset_id == dataset_id)
    run_id: int | None = conn.scalar(newest.order_by(history.turn.desc()).limit(1))
    return run_id


def find_run(conn: Connection, run_id: int) -> sa.Row[tuple[object, ...]]:
    """Return a row of table ``run``, with its dataset's name as ``dataset``."""
    select = sa.select(tables.run, datasets.c.name.label("dataset")).join(datasets)
    if 0 < run_id <= _LARGEST_ID and (
        run := conn.execute(select.where(tables.run.c.id == run_id)).first()
    ):
        return run
    raise PlantroomError(f"There is no run {run_id}. List them: plantroom runs")


def read_model(conn: Connection, run_id: int) -> Model:
    """Like :func:`load_model`, within a snapshot."""
    from plantroom.modeling.models.archive import from_bytes

    _run_with_model(conn, run_id)
    chunk = tables.model_chunk.c
    parts = sa.select(chunk.content).where(chunk.run_id == run_id).order_by(chunk.part)
    return from_bytes(b"".join(conn.scalars(parts)), run_id)


def write_model(conn: Connection, run_id: int, content: bytes) -> None:
    """Store a model's bytes, one chunk a statement, which fits any server's packet."""
    for part, start in enumerate(range(0, len(content), CHUNK_BYTES)):
        row = {"run_id": run_id, "part": part, "content": content[start : start + CHUNK_BYTES]}
        conn.execute(tables.model_chunk.insert(), row)


def lock_models(conn: Connection, dataset_id: int) -> None:
    """Wait for others who change a dataset's models. Do it first in a transaction.

    On Galera, the history's primary key catches a race instead.
    """
    row = datasets.c
    conn.execute(datasets.update().where(row.id == dataset_id).values(revision=row.revision))


def record_promotion(conn: Connection, dataset_id: int, run_id: int, reason: str) -> None:
    """Add a turn to a dataset's history, under :func:`lock_models`."""
    history = tables.promotion.c
    last = conn.scalar(sa.select(sa.func.max(history.turn)).where(history.dataset_id == dataset_id))
    row = {"dataset_id": dataset_id, "turn": (last or 0) + 1, "run_id": run_id}
    conn.execute(tables.promotion.insert().values(**row, reason=reason, promoted_at=utc_now()))


def _run_with_model(conn: Connection, run_id: int) -> sa.Row[tuple[object, ...]]:
    run = find_run(conn, run_id)
    if run.command != "train":
        raise PlantroomError(
            f"Run {run_id} is a {run.command}, which leaves no model. "
            f"Train one: plantroom train {run.method} {run.dataset}"
        )
    return run
