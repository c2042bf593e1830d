"""The files that a job has dealt with, known without reading them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.etl.request import LoadRequest
from plantroom.jobs.job import Source, digest
from plantroom.jobs.settling import Sighting
from plantroom.schema.tables.catalog import dataset
from plantroom.schema.tables.jobs import job_file
from plantroom.schema.tables.loads import load

STAMPS_PER_DELETE = 2000


@dataclass(frozen=True)
class Seen:
    """What a job remembers of its files."""

    stamps: set[str]
    #: For each refused file's stamp, the columns that its dataset had then.
    refused_by: dict[str, str]
    #: For each file with a problem, the digest of what was reported.
    said: dict[str, str]

    def is_done(self, stamp: str, shape: str) -> bool:
        """Whether a file needs no look while its dataset has this shape."""
        return stamp in self.stamps and self.refused_by.get(stamp, shape) == shape


def read_seen(conn: Connection, job_id: int) -> Seen:
    """Return what a job remembers."""
    row, ours = job_file.c, job_file.c.job_id == job_id
    troubled = sa.select(row.stamp, row.refused_by, row.said).where(ours, row.said.is_not(None))
    problems = conn.execute(troubled).all()
    return Seen(
        set(conn.scalars(sa.select(row.stamp).where(ours)).all()),
        {stamp: shape for stamp, shape, _ in problems if shape is not None},
        {stamp: said for stamp, _, said in problems},
    )


def stamper(source: Source) -> Callable[[Sighting], str]:
    """Return the function that names a file's path, size and time together with its options."""
    request = source.request
    # Only what was given counts, so that a version with more options does not read all again.
    plain = vars(LoadRequest(request.kind, batch_size=request.batch_size))
    options = {key: value for key, value in vars(request).items() if value != plain[key]}
    if request.names:
        options["names"] = request.names.read_bytes()
    how = digest(request.kind, sorted(options.items()), source.diagnose)
    return lambda file: digest(how, file.path, file.size, file.mtime_ns)


def dataset_shape(conn: Connection, name: str) -> tuple[int | None, str]:
    """Return a dataset's id and a digest of its columns, or None and nothing."""
    found = conn.execute(sa.select(dataset.c.id, dataset.c.built).filter_by(name=name)).first()
    return (found.id, found.built or "") if found else (None, "")


def unloaded_contents(conn: Connection, name: str) -> set[str]:
    """Return the digests of the files that someone took out of a dataset and never put back."""

    def contents(status: str) -> sa.Select[tuple[str]]:
        return sa.select(load.c.sha256).where(load.c.dataset == name, load.c.status == status)

    return set(conn.scalars(contents("unloaded").where(load.c.sha256.not_in(contents("loaded")))))


def content_digest(file: Sighting) -> str:
    """Return the digest that a load of the file would be known by."""
    with Path(file.path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def forget(conn: Connection, job_id: int, stamps: Sequence[str]) -> None:
    """Delete some stamps."""
    for start in range(0, len(stamps), STAMPS_PER_DELETE):
        some = job_file.c.stamp.in_(stamps[start : start + STAMPS_PER_DELETE])
        conn.execute(job_file.delete().where(job_file.c.job_id == job_id, some))
