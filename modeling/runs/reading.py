"""Reading runs back. Only a tree needs more than the database."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.modeling.runs.models import current_run_id, find_run, read_model
from plantroom.modeling.runs.record import CurvePoint, Ranking, Run, StudyPoint, Trial
from plantroom.schema.catalog import get_dataset
from plantroom.schema.database import Database
from plantroom.schema.parameter import Parameter
from plantroom.schema.tables import runs as tables
from plantroom.schema.tables.base import Moment

#: The lists of a run that have a table each, whose columns are their fields.
FINDINGS: dict[str, tuple[sa.Table, type]] = {
    "rankings": (tables.ranking, Ranking),
    "points": (tables.study_point, StudyPoint),
    "curve": (tables.curve_point, CurvePoint),
    "trials": (tables.trial, Trial),
}
JSON_FIELDS = ("features", "metrics", "settings", "left_out", "notes", "timings", "versions")


@dataclass(frozen=True)
class RunSummary:
    """The main columns of the view ``run_summary``."""

    run_id: int
    dataset: str
    command: str
    method: str
    trained_on: str
    is_current: bool
    split_order: str
    n_train: int
    n_test: int
    n_features: int
    accuracy: float | None
    r2: float | None
    baseline_score: float | None
    seconds: float
    created_at: datetime


def list_runs(db: Database, dataset: str | None = None) -> list[RunSummary]:
    """Return every run, or those of one dataset, oldest first."""
    types: dict[str, Any] = {"is_current": sa.Boolean, "created_at": Moment}
    view = sa.table(
        "run_summary", *(sa.column(f.name, types.get(f.name)) for f in fields(RunSummary))
    )
    select = sa.select(view).order_by(view.c.run_id)
    with db.read() as conn:
        if dataset is not None:
            select = select.where(view.c.dataset == get_dataset(conn, dataset).source_name)
        return [RunSummary(*row) for row in conn.execute(select)]


def get_run(db: Database, run_id: int) -> Run:
    """Return a run as the function that made it did."""
    with db.read() as conn:
        return read_run(conn, run_id)


def read_run(conn: Connection, run_id: int) -> Run:
    """Like :func:`get_run`, within a snapshot."""
    row = find_run(conn, run_id)._asdict()

    def listed(table: sa.Table, *names: str) -> list[Any]:
        select = sa.select(*(table.c[name] for name in names)).where(table.c.run_id == run_id)
        return list(conn.execute(select.order_by(*table.primary_key)))

    findings: dict[str, Any] = {
        name: [kind(*cells) for cells in listed(table, *(f.name for f in fields(kind)))]
        for name, (table, kind) in FINDINGS.items()
    }
    return Run(
        **{field.name: row[field.name] for field in fields(Run) if field.name in row},
        **findings,
        run_id=run_id,
        is_current=current_run_id(conn, row["dataset_id"]) == run_id,
        split=Parameter(*(row[field.name] for field in fields(Parameter))),
        excluded=dict(listed(tables.exclusion, "feature", "reason")),
        load_ids=[load_id for (load_id,) in listed(tables.source, "file_load_id")],
    )


def tree_text(db: Database, run_id: int, max_depth: int | None = None) -> str:
    """Return a run's tree with a line for each node, in the sensors' own units."""
    from plantroom.modeling.models.readable import as_text

    with db.read() as conn:
        return as_text(read_model(conn, run_id), max_depth)


def tree_sql(db: Database, run_id: int) -> str:
    """Return a SELECT that gives a tree's prediction for each row of its dataset's view."""
    from plantroom.modeling.models.readable import as_sql

    with db.read() as conn:
        model = read_model(conn, run_id)
        return as_sql(model, get_dataset(conn, model.dataset), db.dialect)
