"""Actual against expected energy, by local day and by week."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from plantroom.modeling.scoring.excess import Episode, sustained_excess
from plantroom.modeling.scoring.metering import get_log, read_metering, set_metering
from plantroom.modeling.scoring.predictions import Predicted, predict
from plantroom.modeling.scoring.totals import EnergyDay, EnergyWeek, read_days, read_weeks
from plantroom.schema.database import Database
from plantroom.schema.errors import UsageError


@dataclass(frozen=True)
class Energy:
    """A log's energy, and how its rows were turned into it."""

    dataset: str
    unit: str
    #: None if the log holds clock times.
    timezone: str | None
    days: list[EnergyDay]
    weeks: list[EnergyWeek]
    #: The periods of sustained excess that touch those days.
    episodes: list[Episode]
    predicted: Predicted


def energy(
    db: Database,
    dataset: str,
    *,
    unit: str | None = None,
    timezone: str | None = None,
    since: date | None = None,
    until: date | None = None,
    progress: Callable[[float], None] | None = None,
) -> Energy:
    """Score what is new, and return the days from ``since`` to ``until`` and their whole weeks.

    A ``unit`` or ``timezone`` is remembered, and applies to the views too.
    """
    if since and until and since > until:
        raise UsageError(f"The period ends on {until}, before it starts on {since}. Swap the two.")
    set_metering(db, dataset, unit, timezone)
    with db.read() as conn:
        log = get_log(conn, dataset)
        metering = read_metering(conn, log)
    if metering.unit is None:
        raise UsageError(
            f"The target of {log.name} does not state its unit. Pass --unit kW if it is power, "
            "or --unit kWh if it is the energy of each row."
        )
    predicted = predict(db, log.name, progress=progress)
    with db.read() as conn:
        days = read_days(conn, log.name, since, until)
        weeks = read_weeks(conn, log.name, since, until)
        episodes = sustained_excess(read_days(conn, log.name) if since or until else days)
    episodes = [each for each in episodes if each.touches(since or date.min, until or date.max)]
    zone = str(metering.zone) if log.settings.utc else None
    return Energy(log.name, metering.unit, zone, days, weeks, episodes, predicted)
