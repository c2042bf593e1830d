"""What a person should be told, each with a key that stays the same so they are told once."""

from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.modeling.runs.models import current_run_id
from plantroom.modeling.scoring.excess import sustained_excess
from plantroom.modeling.scoring.totals import read_days
from plantroom.schema.catalog import Dataset, get_dataset
from plantroom.schema.database import Database
from plantroom.schema.errors import UsageError
from plantroom.schema.names import did_you_mean
from plantroom.schema.tables import runs
from plantroom.schema.tables.catalog import recording
from plantroom.schema.tables.scores import UNUSABLE, verdict

HEALTHY = "healthy"


@dataclass(frozen=True)
class Finding:
    """A fault, an unusable recording, or an episode of sustained excess."""

    #: Unique within the database, and at most 64 characters.
    key: str
    kind: Literal["fault", "unusable", "excess"]
    dataset: str
    #: One line.
    message: str
    recording_id: int | None = None


def findings(db: Database, dataset: str, *, healthy: str = HEALTHY) -> list[Finding]:
    """Return all that a dataset's stored verdicts and predictions show, oldest first.

    It scores nothing. Every label of a gearbox but ``healthy`` is a fault.
    """
    with db.read() as conn:
        found = get_dataset(conn, get_dataset(conn, dataset).source_name)
        if found.is_vibration:
            _check_label(conn, found, healthy)
            return _of_verdicts(conn, found, healthy)
        return _of_energy(conn, found)


def _check_label(conn: Connection, gearbox: Dataset, healthy: str) -> None:
    own = runs.label.c.run_id == current_run_id(conn, gearbox.id)
    labels = list(conn.scalars(sa.select(runs.label.c.label).where(own)))
    if labels and healthy not in labels:
        raise UsageError(
            f"The model of {gearbox.name} has no label {healthy!r}, so every verdict would be a "
            f"fault. Set `healthy` to the label of a sound machine. {did_you_mean(healthy, labels)}"
        )


def _of_verdicts(conn: Connection, gearbox: Dataset, healthy: str) -> list[Finding]:
    select = sa.select(verdict).join(recording).where(recording.c.dataset_id == gearbox.id)
    latest = {row.recording_id: row for row in conn.execute(select.order_by(verdict.c.id))}
    results = []
    for row in latest.values():
        if row.verdict != healthy:
            kind: Literal["fault", "unusable"] = "unusable" if row.verdict == UNUSABLE else "fault"
            message = f"{row.machine}: {row.file} is {row.verdict} ({row.reason})"
            key = f"{kind}:{row.recording_id}"
            results.append(Finding(key, kind, gearbox.name, message, row.recording_id))
    return results


def _of_energy(conn: Connection, log: Dataset) -> list[Finding]:
    return [
        Finding(
            f"excess:{log.id}:{each.first_day}",
            "excess",
            log.name,
            f"{log.name} used {each.describe()}",
        )
        for each in sustained_excess(read_days(conn, log.name))
    ]
