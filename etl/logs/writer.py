"""Writing a log's batches, publishing them, and taking a log's load out again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.etl import ledger
from plantroom.etl.ledger import Load
from plantroom.etl.logs.merging import collapse
from plantroom.etl.logs.ordering import in_time_order, times_of
from plantroom.etl.logs.timeline import Incoming, Timeline
from plantroom.etl.opening import OpenFile
from plantroom.etl.reading.batch import Batch, Reject
from plantroom.etl.spans import spans_of
from plantroom.schema.catalog import Dataset, save_settings
from plantroom.schema.database import Database
from plantroom.schema.errors import RefusedFile
from plantroom.schema.stored_rows import expand, fetch, to_datetime
from plantroom.schema.tables.loads import claim, load

REMEMBERED = ("timezone", "time_column", "date_order")


class LogWriter:
    """Merges each batch of a file with what is stored for its instants."""

    def __init__(self, db: Database, file: OpenFile) -> None:
        self.db, self.file = db, file

    def plan(self, superseded: Sequence[int]) -> dict[str, object]:
        """Return the start of a new load's draft."""
        source = self.file.source
        if source.utc != self.file.dataset.settings.utc:
            with self.db.read() as conn:
                _check_clock(conn, self.file.dataset, self.file.path.name, source.utc, superseded)
        clock = {"utc": source.utc, "utc_offset_minutes": source.utc_offset_minutes}
        return {"supersedes": superseded, **clock}

    def steps(self, entry: Load) -> Iterator[Batch]:
        """Yield what each transaction writes."""
        return in_time_order(self.file.batches, entry.batch_size)

    def write(self, conn: Connection, entry: Load, batch: Batch) -> None:
        """Write one step."""
        timeline = Timeline(conn, self.file.dataset, entry)
        if entry.batches == 0 and entry.draft["supersedes"]:
            withdraw(timeline, ledger.find_loads(conn, load.c.id.in_(entry.draft["supersedes"])))
        if not len(batch.values):
            return
        rows = collapse(times_of(batch), batch.values)
        replacing = bool(entry.options.replace)
        new = Incoming(rows.times, rows.values, entry.positions, not entry.score_only, replacing)
        outcome = timeline.merge(new)
        refused = rows.clashes | outcome.clashes[rows.instant]
        adds = rows.adds & outcome.adds[rows.instant] & ~refused
        entry.counts["loaded"] += int(adds.sum())
        entry.counts["duplicates"] += int((~adds & ~refused).sum())
        places = np.flatnonzero(refused)
        rejects = [
            Reject(batch.lines[at], text, self._reason(times_of(batch)[at], rows.clashes[at]))
            for at, text in zip(places, batch.texts(places) if len(places) else (), strict=True)
        ]
        ledger.add_rejects(conn, entry, rejects)
        _claim(conn, entry, outcome.ids[~outcome.clashes], rows.times[~outcome.clashes])

    def _reason(self, time: int, same_batch: bool) -> str:
        utc = self.file.source.utc
        moment = f"{to_datetime(time)}{' UTC' if utc else ''}"
        clocks = "" if utc else " If the clocks went back, pass --timezone."
        if same_batch:
            return f"{moment} comes earlier in the file with other values, which stand.{clocks}"
        return f"{moment} is stored with other values. Pass --replace to take these.{clocks}"


def publish(conn: Connection, dataset: Dataset, entry: Load, superseded: list[Load]) -> None:
    """Make a staged log visible. The dataset must be locked."""
    old, draft, options = dataset.settings, entry.draft, entry.options
    utc, offset = draft["utc"], draft["utc_offset_minutes"]
    gone = [each.id for each in superseded]
    if utc != old.utc:
        _check_clock(conn, dataset, entry.path, utc, gone)
    Timeline(conn, dataset, entry).publish(draft["revision"])
    # The first file sets what is remembered, and reloading with another value corrects it.
    new = replace(old, utc=utc)
    if old.utc_offset_minutes is None:
        new = replace(new, utc_offset_minutes=offset)
    for name in REMEMBERED:
        value, before = getattr(options, name), [getattr(s.options, name) for s in superseded]
        if value is not None and (getattr(old, name) is None or (before and value not in before)):
            new = replace(new, **{name: value})
    save_settings(conn, dataset, new)


def forget_settings(conn: Connection, dataset: Dataset) -> None:
    """Forget how a log's times were read once its last file has gone: it may have been wrong."""
    if _alone(conn, dataset, []):
        blank: dict[str, Any] = dict.fromkeys([*REMEMBERED, "utc_offset_minutes"])
        save_settings(conn, dataset, replace(dataset.settings, **blank))


def withdraw(timeline: Timeline, gone: Sequence[Load]) -> None:
    """Rebuild the time that some loads covered from what the other loads vouch for."""
    conn, dataset = timeline.conn, timeline.dataset
    for first, last in ((g.first_at, g.last_at) for g in gone):
        if first is None or last is None:
            continue
        timeline.take(first, last)
        others = ledger.published(dataset.name), load.c.id.not_in([each.id for each in gone])
        for other in ledger.find_loads(
            conn, *others, load.c.last_at >= first, load.c.first_at <= last
        ):
            for rows in _claimed(conn, dataset, other, first, last):
                timeline.merge(rows)


def _claimed(
    conn: Connection, dataset: Dataset, entry: Load, first: int, last: int
) -> Iterator[Incoming]:
    """Yield a load's accepted rows. They were accepted over what came before, so they replace."""
    where = claim.c.file_load_id == entry.id, claim.c.last_at >= first, claim.c.first_at <= last
    claims = conn.execute(sa.select(claim).where(*where).order_by(claim.c.first_at)).all()
    for batch in sorted({each.batch for each in claims}):
        its = [each for each in claims if each.batch == batch]
        ids = expand([each.first_id for each in its], [each.n_rows for each in its])
        values, times = fetch(conn, dataset, dataset.physical(entry.positions), ids)
        assert times is not None
        if (inside := (times >= first) & (times <= last)).any():
            yield Incoming(
                times[inside], values[inside], entry.positions, not entry.score_only, True
            )


def _claim(conn: Connection, entry: Load, ids: np.ndarray, times: np.ndarray) -> None:
    if not len(ids):
        return
    owner = {"file_load_id": entry.id, "batch": entry.batches}
    fields = ("first_id", "n_rows", "first_at", "last_at")
    rows = [owner | dict(zip(fields, each, strict=False)) for _, each in spans_of(ids, times)]
    conn.execute(claim.insert(), rows)
    ends = [
        int(times[0]),
        int(times[-1]),
        *(at for at in (entry.first_at, entry.last_at) if at is not None),
    ]
    entry.first_at, entry.last_at = min(ends), max(ends)


def _alone(conn: Connection, dataset: Dataset, gone: Sequence[int]) -> bool:
    others = sa.select(load.c.id).where(ledger.published(dataset.name), load.c.id.not_in(gone))
    return conn.scalar(others.limit(1)) is None


def _check_clock(
    conn: Connection, dataset: Dataset, file: str, utc: bool, gone: Sequence[int]
) -> None:
    if _alone(conn, dataset, gone):
        return
    if not utc:
        raise RefusedFile(
            f"{file} has clock times, and {dataset.name} holds UTC. "
            "Pass --timezone with the plant's zone, such as Asia/Singapore."
        )
    raise RefusedFile(
        f"{file} gives UTC times, and {dataset.name} holds clock times. Load it into another "
        f"--dataset, or drop {dataset.name} and load all its files with --timezone."
    )
