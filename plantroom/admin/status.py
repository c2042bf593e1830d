"""What a database holds, read from its catalog and never from its rows."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.modeling.runs.models import current_run_id
from plantroom.schema.catalog import Dataset, get_dataset, list_datasets
from plantroom.schema.database import Database
from plantroom.schema.parameter import Parameter, read_parameter, split_size
from plantroom.schema.tables.catalog import span
from plantroom.schema.tables.jobs import job, job_run
from plantroom.schema.tables.loads import load
from plantroom.schema.tables.runs import run


@dataclass(frozen=True)
class CurrentModel:
    """The model that ``diagnose`` and ``predict`` use, with its test score."""

    run_id: int
    method: str
    accuracy: float | None
    r2: float | None


@dataclass(frozen=True)
class DatasetStatus:
    """One dataset at a glance."""

    dataset: str
    kind: str
    n_files: int
    n_columns: int
    n_rows: int
    n_train: int
    n_test: int
    #: The period that a log covers.
    first_ts: datetime | None
    last_ts: datetime | None
    model: CurrentModel | None


@dataclass(frozen=True)
class JobStatus:
    """A job's latest run."""

    job: str
    started_at: datetime
    status: str


@dataclass(frozen=True)
class Status:
    """A database at a glance."""

    database: str
    split: Parameter
    datasets: list[DatasetStatus]
    #: How many loads have each status.
    loads: dict[str, int]
    rejected_rows: int
    runs: int
    jobs: list[JobStatus]


def get_status(db: Database) -> Status:
    """Summarise a database from one snapshot."""
    with db.read() as conn:
        split = read_parameter(conn)
        loads = sa.select(load.c.status, sa.func.count()).group_by(load.c.status)
        rejected = sa.select(sa.func.sum(load.c.rejected)).where(load.c.status == "loaded")
        return Status(
            str(db),
            split,
            [_dataset(conn, dataset, split) for dataset in list_datasets(conn)],
            dict(sorted(conn.execute(loads).all())),
            int(conn.scalar(rejected) or 0),
            conn.scalar(sa.select(sa.func.count()).select_from(run)) or 0,
            _jobs(conn),
        )


def _log_period(conn: Connection, dataset: Dataset) -> tuple[datetime | None, datetime | None]:
    """Return the times of a log's first and last rows."""
    ends = sa.select(sa.func.min(span.c.first_at), sa.func.max(span.c.last_at))
    found = conn.execute(ends.where(span.c.dataset_id == dataset.id)).one()
    if dataset.kind != "chiller" or found[0] is None:
        return None, None
    first, last = (datetime(1970, 1, 1) + timedelta(microseconds=at) for at in found)
    return first, last


def _dataset(conn: Connection, dataset: Dataset, split: Parameter) -> DatasetStatus:
    size = split_size(conn, dataset, split)
    files = sa.select(sa.func.count()).where(
        load.c.dataset == dataset.source_name, load.c.status == "loaded"
    )
    return DatasetStatus(
        dataset.name,
        dataset.kind,
        conn.scalar(files) or 0,
        len(dataset.columns),
        size.n_rows,
        size.n_train,
        size.n_test,
        *_log_period(conn, dataset),
        _model(conn, dataset),
    )


def _model(conn: Connection, dataset: Dataset) -> CurrentModel | None:
    owner = get_dataset(conn, dataset.source_name) if dataset.kind == "windows" else dataset
    scores = sa.select(run.c.id, run.c.method, run.c.accuracy, run.c.r2)
    found = conn.execute(scores.where(run.c.id == current_run_id(conn, owner.id))).first()
    return None if found is None else CurrentModel(*found)


def _jobs(conn: Connection) -> list[JobStatus]:
    runs = job_run.alias()
    latest = sa.select(sa.func.max(runs.c.id)).group_by(runs.c.job_id)
    select = sa.select(job.c.name, job_run.c.started_at, job_run.c.status).join_from(job, job_run)
    found = conn.execute(select.where(job_run.c.id.in_(conn.scalars(latest).all())))
    return [JobStatus(*row) for row in sorted(found)]
