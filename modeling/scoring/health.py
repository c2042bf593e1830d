"""Sensor health: keeping the stored stretches of a log up to date, and reading them."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, Self

import numpy as np
import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.modeling.runs.models import current_run_id, lock_models, read_model
from plantroom.modeling.scoring.habits import Habits, learn_habits
from plantroom.modeling.scoring.layout import VALUES_AT_ONCE, Layout
from plantroom.modeling.scoring.metering import get_log
from plantroom.modeling.scoring.records import read_view
from plantroom.modeling.scoring.stretches import Mask, Scanner, Stretch
from plantroom.modeling.scoring.timeline import Periods
from plantroom.modeling.training.cleaning import target_limits
from plantroom.modeling.trust.ranges import trusted_range
from plantroom.schema.catalog import Column, Dataset
from plantroom.schema.database import Database
from plantroom.schema.errors import PlantroomError
from plantroom.schema.rows import Rows
from plantroom.schema.stored_rows import Floats, to_datetime
from plantroom.schema.tables.scores import health_scan, sensor_stretch

#: Habits are learnt again, and the whole log searched, once it has grown by this factor.
REGROWTH = 1.25
_SAMPLE_BLOCKS = 8
_RACES = 5


@dataclass(frozen=True)
class SensorProblem:
    """A row of the view ``sensor_health``."""

    #: None for a gap, in which the log has no rows at all.
    sensor: str | None
    problem: str
    start_ts: datetime
    end_ts: datetime
    hours: float
    n_rows: int
    reading: float | None


@dataclass(frozen=True)
class Searched:
    """A batch of rows that a search has just been through, with more to come."""

    #: The position of the first row.
    start: int
    rows: Rows
    stretches: list[Stretch]
    scanner: Scanner

    def frozen(self, columns: Iterable[Column]) -> tuple[Periods, int]:
        """Return when any of some columns was frozen, and for how many rows that is final."""
        positions = {column.position for column in columns}
        periods = Periods(
            (each.first_at, each.last_at)
            for each in self.stretches
            if each.problem == "frozen" and each.position in positions
        )
        doubts = [at for at in map(self.scanner.undecided_from, positions) if at is not None]
        return periods, int(np.searchsorted(self.rows.at, doubts).min(initial=len(self.rows)))


#: Takes the snapshot that a search reads, and returns what to call with its batches.
Follower = Callable[[Connection], Callable[[Searched], None]]


@dataclass
class _Scan:
    """A search as far as it has come."""

    scanner: Scanner
    off: float | None
    #: The model whose trained ranges it applies.
    run_id: int | None
    learnt_rows: int
    n_rows: int = 0

    def to_json(self) -> dict[str, Any]:
        # Lists, since MySQL reorders the keys of a JSON object.
        scanner = {
            "habits": [(key, asdict(each)) for key, each in self.scanner.habits.items()],
            "tails": list(self.scanner.tails.values()),
        }
        return vars(self) | {"scanner": vars(self.scanner) | scanner}

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> Self:
        stored = state["scanner"]
        habits = {key: Habits(**each) for key, each in stored["habits"]}
        tails = {(each[0], each[1]): Stretch(*each) for each in stored["tails"]}
        scanner = Scanner(habits, stored["step"], stored["last_at"], tails)
        return cls(scanner, state["off"], state["run_id"], state["learnt_rows"], state["n_rows"])


def sensor_health(db: Database, dataset: str) -> list[SensorProblem]:
    """Bring a log's stretches up to date and return them in time order. It needs no model."""
    name = check_sensors(db, dataset).name
    with db.read() as conn:
        return read_view(conn, "sensor_health", SensorProblem, name, ["start_ts", "sensor"])


def check_sensors(db: Database, name: str, follower: Follower | None = None) -> Dataset:
    """Bring a log's stretches up to date. A log that only grew is read from where it ended."""
    for _ in range(_RACES):
        if dataset := db.retrying(lambda: _try_scan(db, name, follower)):
            return dataset
    raise PlantroomError(f"Other processes keep checking the sensors of {name}. Try again later.")


def frozen_periods(conn: Connection, dataset: Dataset, columns: Iterable[Column]) -> Periods:
    """Return the times at which any of some columns was frozen."""
    row = sensor_stretch.c
    select = sa.select(row.first_at, row.last_at).where(
        row.dataset_id == dataset.id,
        row.position.in_([column.position for column in columns]),
        row.problem == "frozen",
    )
    return Periods((first, last) for first, last in conn.execute(select))


def _try_scan(db: Database, name: str, follower: Follower | None) -> Dataset | None:
    """Return None if another process stored a scan meanwhile."""
    with db.read() as conn:
        dataset = get_log(conn, name)
        stored, run_id = _stored(conn, dataset), current_run_id(conn, dataset.id)
        if stored and (stored.revision, stored.state["run_id"]) == (dataset.revision, run_id):
            return dataset
        layout = Layout(conn, dataset)
        scan = (stored and _resumed(stored, layout, run_id)) or _begun(conn, layout, run_id)
        whole, found = scan.n_rows == 0, _search(layout, scan, follower and follower(conn))
    with db.write() as conn:
        lock_models(conn, dataset.id)
        if _stored(conn, dataset) != stored:
            return None
        _store(conn, dataset, found, whole)
        conn.execute(health_scan.delete().where(health_scan.c.dataset_id == dataset.id))
        conn.execute(health_scan.insert().values((dataset.id, dataset.revision, scan.to_json())))
    return dataset


def _stored(conn: Connection, dataset: Dataset) -> sa.Row[Any] | None:
    return conn.execute(health_scan.select().where(health_scan.c.dataset_id == dataset.id)).first()


def _resumed(stored: sa.Row[Any], layout: Layout, run_id: int | None) -> _Scan | None:
    """Return the stored scan if the log has only gained some rows at its end."""
    scan = _Scan.from_json(stored.state)
    if scan.scanner.last_at is None or scan.run_id != run_id:
        return None
    old = [each for each in layout.spans if each.first_at <= scan.scanner.last_at]
    intact = sum(each.n_rows for each in old) == scan.n_rows and all(
        each.revision <= stored.revision for each in old
    )
    same_columns = list(scan.scanner.habits) == [each.position for each in layout.dataset.columns]
    return scan if intact and same_columns and len(layout) < REGROWTH * scan.learnt_rows else None


def _begun(conn: Connection, layout: Layout, run_id: int | None) -> _Scan:
    dataset = layout.dataset
    values, step = _sample(layout)
    off = target_limits(_target(dataset, values), is_power=True).off
    running = values[_running(dataset, values, off)]
    habits = {
        column.position: Habits() if column.is_text else learn_habits(column.name, readings)
        for column, readings in zip(dataset.columns, running.T, strict=True)
    }
    if run_id is not None:
        # The model's own ranges, so that this view explains the flags on its predictions.
        inputs = read_model(conn, run_id).inputs
        positions = {column.name: column.position for column in dataset.columns}
        for each, low, high in zip(inputs, *trusted_range(inputs), strict=True):
            if each.term is None and (position := positions.get(each.name)) is not None:
                habits[position] = replace(habits[position], low=float(low), high=float(high))
    return _Scan(Scanner(habits, step), off, run_id, len(layout))


def _sample(layout: Layout) -> tuple[Floats, int]:
    """Return all rows or some blocks of them from end to end, and their usual step."""
    columns = layout.dataset.columns
    if len(layout) < 2:
        return np.empty((0, len(columns))), 0
    edges = np.unique(np.arange(_SAMPLE_BLOCKS + 1) * len(layout) // _SAMPLE_BLOCKS).tolist()
    most = VALUES_AT_ONCE // len(columns) // _SAMPLE_BLOCKS
    blocks = [
        layout.read(columns, start, min(stop, start + most))
        for start, stop in itertools.pairwise(edges)
    ]
    steps = np.diff(np.concatenate([block.at for block in blocks])).astype(np.float64)
    return np.concatenate([block.values for block in blocks]), int(np.median(steps))


def _target(dataset: Dataset, values: Floats) -> Floats:
    if not dataset.targets:
        return np.full(len(values), np.nan)
    return values[:, dataset.columns.index(dataset.targets[0])]


def _running(dataset: Dataset, values: Floats, off: float | None) -> Mask:
    return ~(np.abs(_target(dataset, values)) < (off or 0))


def _search(
    layout: Layout, scan: _Scan, follow: Callable[[Searched], None] | None
) -> list[Stretch]:
    found: dict[tuple[int, str, int], Stretch] = {}
    for rows in layout.stream(layout.dataset.columns, scan.n_rows):
        running = _running(layout.dataset, rows.values, scan.off)
        stretches = list(scan.scanner.add(rows.at, rows.values, running))
        found |= {each[:3]: each for each in stretches}
        start, scan.n_rows = scan.n_rows, scan.n_rows + len(rows)
        if follow and scan.n_rows < len(layout):
            follow(Searched(start, rows, stretches, scan.scanner))
    return list(found.values())


def _store(conn: Connection, dataset: Dataset, found: list[Stretch], whole: bool) -> None:
    records = [
        {name: value for name, value in each._asdict().items() if name != "n_running"}
        | {"start_ts": to_datetime(each.first_at), "end_ts": to_datetime(each.last_at)}
        for each in found
    ]
    delete = sensor_stretch.delete().where(sensor_stretch.c.dataset_id == dataset.id)
    if whole:
        conn.execute(delete)
    elif records:
        key = (sensor_stretch.c[name] == sa.bindparam(name) for name in Stretch._fields[:3])
        conn.execute(delete.where(*key), records)
    if records:
        conn.execute(sensor_stretch.insert(), [{"dataset_id": dataset.id, **r} for r in records])
