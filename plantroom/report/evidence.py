"""What the page shows of one dataset: its models, studies, curves and energy."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.modeling.runs.models import current_run_id
from plantroom.modeling.runs.reading import read_run
from plantroom.modeling.runs.record import Run
from plantroom.modeling.scoring.excess import Episode, sustained_excess
from plantroom.modeling.scoring.totals import EnergyWeek, read_days
from plantroom.report import energy, run_charts
from plantroom.report.branches import TreeView, read_tree
from plantroom.report.canvas import Chart
from plantroom.report.machines import read_verdicts
from plantroom.report.run_charts import TestRows
from plantroom.report.vibration import Channel, read_channels
from plantroom.schema.catalog import Dataset
from plantroom.schema.stored_rows import to_microseconds
from plantroom.schema.tables import runs as tables
from plantroom.schema.tables.scores import energy_setting


@dataclass(frozen=True)
class Evidence:
    """A dataset's current model, and its latest run of each kind."""

    dataset: Dataset
    #: The current one first.
    models: list[Run]
    curves: list[Run]
    study: Run | None
    trees: list[TreeView]
    verdicts: list[sa.Row[Any]]
    channels: list[Channel]
    predictions: list[Chart]
    energy: list[Chart]
    weeks: list[EnergyWeek]
    episodes: list[Episode]

    @property
    def has_classes(self) -> bool:
        return self.dataset.is_vibration or self.dataset.settings.classes

    @property
    def ranked(self) -> Run | None:
        """The run whose weights and excluded columns speak for the dataset."""
        runs = [*self.models[:1], *filter(None, [self.study]), *self.models[1:]]
        return next((run for run in runs if run.rankings), next(iter(runs), None))


def read_evidence(conn: Connection, dataset: Dataset, weeks: list[EnergyWeek]) -> Evidence:
    run = tables.run.c
    kinds = sa.select(sa.func.max(run.id)).where(run.dataset_id == dataset.id)
    latest = conn.scalars(kinds.group_by(run.command, run.method, run.trained_on))
    ids = {*latest, current_run_id(conn, dataset.id)}
    runs = [read_run(conn, run_id) for run_id in sorted(filter(None, ids))]
    models = sorted((r for r in runs if r.command == "train"), key=lambda r: not r.is_current)
    regression = next((each for each in models if each.method == "svr"), None)
    tested = regression and read_test_rows(conn, dataset, regression)
    weeks = [w for w in weeks if (weeks[-1].week_start - w.week_start).days < 7 * energy.MOST_WEEKS]
    days = read_days(conn, dataset.name) if weeks else []
    return Evidence(
        dataset,
        models=models,
        curves=[each for each in runs if each.command == "curve"],
        study=next((each for each in reversed(runs) if each.command == "study"), None),
        trees=[read_tree(conn, each) for each in models if each.method == "id3"],
        verdicts=read_verdicts(conn, dataset.id),
        channels=read_channels(conn, dataset) if dataset.is_vibration else [],
        predictions=run_charts.predictions(tested) if tested else [],
        energy=[energy.daily_chart(days), energy.weekly_chart(weeks)] if days else [],
        weeks=weeks,
        episodes=[each for each in sustained_excess(days) if each.last_day >= weeks[0].week_start],
    )


def read_test_rows(conn: Connection, dataset: Dataset, run: Run) -> TestRows:
    row, is_log = tables.prediction.c, dataset.kind == "chiller"
    select = sa.select(row.ts if is_log else row.seq, row.actual, row.predicted)
    found = conn.execute(select.where(row.run_id == run.run_id)).all()
    rows = sorted((to_microseconds(at) if is_log else at, *values) for at, *values in found)
    at, actual, predicted = np.array(rows, float).reshape(-1, 3).T
    unit = conn.scalar(
        sa.select(energy_setting.c.unit).where(energy_setting.c.dataset_id == dataset.id)
    )
    named = unit is None or unit.lower() in run.target.lower()
    clock = f"Time ({'UTC' if dataset.settings.utc else 'local'})" if is_log else None
    return TestRows(at, actual, predicted, run.target + ("" if named else f" ({unit})"), clock)
