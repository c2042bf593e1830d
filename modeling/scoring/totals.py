"""The stored energy of a log's days and weeks."""

from dataclasses import dataclass
from datetime import date, timedelta

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.modeling.scoring.records import read_view


@dataclass(frozen=True)
class _Figures:
    actual_kwh: float | None
    expected_kwh: float | None
    excess_kwh: float | None
    band_kwh: float | None
    bias_pct: float | None
    #: above, within or below the band, or unknown.
    status: str
    coverage: float
    judged: float
    trained: bool
    modelled_kwh: float | None
    n_rows: int
    n_off: int
    n_missing: int
    n_frozen: int
    n_out_of_range: int
    run_id: int


@dataclass(frozen=True)
class EnergyDay(_Figures):
    """A row of the view ``energy_daily``."""

    day: date


@dataclass(frozen=True)
class EnergyWeek(_Figures):
    """A row of the view ``energy_weekly``."""

    week_start: date


def read_days(
    conn: Connection, dataset: str, since: date | None = None, until: date | None = None
) -> list[EnergyDay]:
    """Return stored days in order, without scoring anything."""
    where = _between("day", since, until)
    return read_view(conn, "energy_daily", EnergyDay, dataset, ["day"], *where)


def read_weeks(
    conn: Connection, dataset: str, since: date | None = None, until: date | None = None
) -> list[EnergyWeek]:
    """Return in order the stored weeks that a period touches."""
    where = _between("week_start", since and since - timedelta(since.weekday()), until)
    return read_view(conn, "energy_weekly", EnergyWeek, dataset, ["week_start"], *where)


def _between(name: str, first: date | None, last: date | None) -> list[sa.ColumnElement[bool]]:
    column = sa.column(name, sa.Date)
    return ([column >= first] if first else []) + ([column <= last] if last else [])
