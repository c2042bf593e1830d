"""Each sensor's missing, frozen and out-of-range stretches, summed up."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.schema.tables.base import Moment
from plantroom.schema.tables.scores import health_scan

LISTED_TROUBLES, MARKS_PER_SENSOR = 40, 60
Times = tuple[datetime, datetime]

_VIEW = sa.table(
    "sensor_health",
    *map(sa.column, ("dataset", "sensor", "problem", "hours", "n_rows")),
    *(sa.column(name, Moment) for name in ("start_ts", "end_ts")),
)


@dataclass(frozen=True)
class Trouble:
    """All of one sensor's stretches of one kind. A gap has no sensor."""

    dataset: str
    sensor: str | None
    problem: str
    n_stretches: int
    n_rows: int
    hours: float
    last_ended: datetime
    #: Whether it reaches into the log's last week.
    recent: bool
    #: Where its longest stretches start and how long they last, as shares of the log's period.
    marks: tuple[tuple[float, float], ...] = ()


def read_troubles(conn: Connection, periods: Mapping[str, Times]) -> list[Trouble]:
    """Return the troubles of the logs with these periods: recent ones first, then the longest."""
    h, f = _VIEW.c, sa.func
    sums = sa.select(h.dataset, h.sensor, h.problem, f.count(), f.sum(h.n_rows), f.sum(h.hours))
    select = sums.add_columns(f.max(h.end_ts)).group_by(h.dataset, h.sensor, h.problem)
    found = [
        Trouble(name, sensor, problem, count, int(rows), float(hours), end, recent)
        for name, sensor, problem, count, rows, hours, end in conn.execute(select)
        if name in periods
        for recent in [(periods[name][1] - end).days < 7]
    ]
    found.sort(key=lambda each: (not each.recent, -each.hours, each.dataset, each.sensor or ""))
    listed = [_marked(conn, each, periods[each.dataset]) for each in found[:LISTED_TROUBLES]]
    return listed + found[LISTED_TROUBLES:]


def read_scanned(conn: Connection) -> dict[int, int]:
    """Return the revision at which each dataset's sensors were last checked, by its id."""
    select = sa.select(health_scan.c.dataset_id, health_scan.c.revision)
    return dict(conn.execute(select).all())


def _marked(conn: Connection, trouble: Trouble, period: Times) -> Trouble:
    h, (first, last) = _VIEW.c, period
    same = h.dataset == trouble.dataset, h.sensor == trouble.sensor, h.problem == trouble.problem
    select = sa.select(h.start_ts, h.end_ts).where(*same).order_by(h.hours.desc(), h.end_ts.desc())
    whole = (last - first).total_seconds() or 1.0
    marks = tuple(
        ((start - first).total_seconds() / whole, (end - start).total_seconds() / whole)
        for start, end in conn.execute(select.limit(MARKS_PER_SENSOR))
    )
    return replace(trouble, marks=marks)
