"""What a person should be told, each with keys that stay the same so they are told once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import takewhile
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.modeling.runs.models import current_run_id
from plantroom.modeling.scoring.diagnosis import Diagnosis
from plantroom.modeling.scoring.excess import LEAST_JUDGED, sustained_excess
from plantroom.modeling.scoring.totals import EnergyDay, read_days
from plantroom.schema.catalog import Dataset, get_dataset
from plantroom.schema.database import Database
from plantroom.schema.errors import UsageError
from plantroom.schema.names import did_you_mean
from plantroom.schema.tables import runs
from plantroom.schema.tables.catalog import recording
from plantroom.schema.tables.scores import UNUSABLE, verdict

HEALTHY = "healthy"
#: After this many running days that could not be judged, silence would be false comfort.
UNJUDGED_DAYS = 7


@dataclass(frozen=True)
class Finding:
    """A fault, an unusable recording, sustained excess, or a log that cannot be judged."""

    #: It is the same finding as any other that shares one of these. A period has one for each of
    #: its days, since a late file can move either end.
    keys: tuple[str, ...]
    kind: Literal["fault", "unusable", "excess", "unjudged"]
    dataset: str
    #: One line.
    message: str


def findings(
    db: Database,
    dataset: str,
    *,
    healthy: str = HEALTHY,
    verdicts: Iterable[Diagnosis] | None = None,
) -> list[Finding]:
    """Return what a log's stored predictions or a gearbox's verdicts show, oldest first.

    It scores nothing. Every label of a gearbox but ``healthy`` is a fault. ``verdicts`` defaults
    to the latest one on each recording of each machine.
    """
    with db.read() as conn:
        found = get_dataset(conn, get_dataset(conn, dataset).source_name)
        if not found.is_vibration:
            days = read_days(conn, found.name)
            return _of_excess(found, days) + _of_unjudged(found, days)
        _check_label(conn, found, healthy)
        judged = _latest_verdicts(conn, found) if verdicts is None else verdicts
        return [_of_verdict(found, each) for each in judged if each.verdict != healthy]


def _check_label(conn: Connection, gearbox: Dataset, healthy: str) -> None:
    own = runs.label.c.run_id == current_run_id(conn, gearbox.id)
    labels = list(conn.scalars(sa.select(runs.label.c.label).where(own)))
    if labels and healthy not in labels:
        raise UsageError(
            f"The model of {gearbox.name} has no label {healthy!r}, so every verdict would be a "
            f"fault. Set `healthy` to the label of a sound machine. {did_you_mean(healthy, labels)}"
        )


def _latest_verdicts(conn: Connection, gearbox: Dataset) -> Iterable[sa.Row[Any]]:
    """Of a recording that was judged at several lengths, the longest counts."""
    select = sa.select(verdict).join(recording).where(recording.c.dataset_id == gearbox.id)
    rows = conn.execute(select.order_by(verdict.c.recording_id, verdict.c.n_rows, verdict.c.id))
    return {(row.recording_id, row.machine): row for row in rows}.values()


def _of_verdict(gearbox: Dataset, found: Diagnosis | sa.Row[Any]) -> Finding:
    kind: Literal["fault", "unusable"] = "unusable" if found.verdict == UNUSABLE else "fault"
    message = f"{found.machine}: {found.file} is {found.verdict} ({found.reason})"
    return Finding((f"{kind}:{found.recording_id}:{found.machine}",), kind, gearbox.name, message)


def _of_excess(log: Dataset, days: Sequence[EnergyDay]) -> list[Finding]:
    return [
        Finding(
            _day_keys("excess", log, each.first_day, each.last_day),
            "excess",
            log.name,
            f"{log.name} used {each.describe()}",
        )
        for each in sustained_excess(days)
    ]


def _of_unjudged(log: Dataset, days: Sequence[EnergyDay]) -> list[Finding]:
    """Only a spell that lasts to the end of the log is news."""
    running = (day for day in reversed(days) if 2 * day.n_off < day.n_rows)
    spell = list(takewhile(lambda day: day.judged < LEAST_JUDGED and not day.trained, running))
    if len(spell) < UNJUDGED_DAYS:
        return []
    causes = {
        "an input is missing": sum(day.n_missing for day in spell),
        "a sensor is frozen": sum(day.n_frozen for day in spell),
        "an input is outside its trained range": sum(day.n_out_of_range for day in spell),
    }
    causes["the target has too few readings"] = sum(d.n_rows for d in spell) - sum(causes.values())
    message = (
        f"{log.name} could not be checked for excess since {spell[-1].day}, mostly as "
        f"{max(causes, key=causes.__getitem__)}. See: plantroom health {log.name}"
    )
    keys = _day_keys("unjudged", log, spell[-1].day, spell[0].day)
    return [Finding(keys, "unjudged", log.name, message)]


def _day_keys(kind: str, log: Dataset, first: date, last: date) -> tuple[str, ...]:
    return tuple(f"{kind}:{log.id}:{first + timedelta(n)}" for n in range((last - first).days + 1))
