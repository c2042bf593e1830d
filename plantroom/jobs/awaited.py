"""The files that a job has loaded and is still to diagnose.

Several files can share a recording, as one may be the start of another, and each needs its own
verdict. So a recording's row holds a JSON object: for each path, its load's id and percentage.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.etl.files import storable
from plantroom.etl.request import LoadResult
from plantroom.jobs.job import Source
from plantroom.schema.tables.catalog import recording
from plantroom.schema.tables.jobs import job_recording


@dataclass(frozen=True)
class Awaited:
    """A file without a verdict."""

    recording_id: int
    file: str
    load_id: int
    #: From the file's own source, since a machine may have one for each load.
    load_pct: float | None


def add(conn: Connection, job_id: int, source: Source, results: Iterable[LoadResult]) -> None:
    """Note some files of a source. It is safe to repeat."""
    for result in (result for result in results if result.recording_id):
        key = {"job_id": job_id, "recording_id": result.recording_id, "machine": source.machine}
        files = conn.scalar(sa.select(job_recording.c.files).filter_by(**key)) or {}
        files[storable(result.file)] = [result.load_id, source.request.load_pct]
        conn.execute(job_recording.delete().filter_by(**key))
        conn.execute(job_recording.insert().values(**key, files=files))


def read(conn: Connection, job_id: int, machine: str, dataset_id: int) -> list[Awaited]:
    """Return a machine's files, oldest recording first."""
    select = sa.select(job_recording).where(_of(job_id, machine, dataset_id))
    return [
        Awaited(row.recording_id, file, *loaded)
        for row in conn.execute(select.order_by(job_recording.c.recording_id))
        for file, loaded in row.files.items()
    ]


def clear(conn: Connection, job_id: int, machine: str, dataset_id: int) -> None:
    """Forget a machine's files."""
    conn.execute(job_recording.delete().where(_of(job_id, machine, dataset_id)))


def _of(job_id: int, machine: str, dataset_id: int) -> sa.ColumnElement[bool]:
    row, its = job_recording.c, sa.select(recording.c.id).filter_by(dataset_id=dataset_id)
    return sa.and_(row.job_id == job_id, row.machine == machine, row.recording_id.in_(its))
