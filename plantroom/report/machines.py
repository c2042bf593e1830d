"""Each machine's latest verdict."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.schema.tables.catalog import dataset as datasets
from plantroom.schema.tables.catalog import recording
from plantroom.schema.tables.runs import label as run_class
from plantroom.schema.tables.scores import UNUSABLE, verdict

RECENT = 10
Tone = Literal["bad", "warn", "plain", "good"]
#: The order in which the reader should meet them.
TONES: tuple[Tone, ...] = ("bad", "warn", "plain", "good")


@dataclass(frozen=True)
class Machine:
    dataset: str
    name: str
    verdict: str
    reason: str
    file: str
    diagnosed_at: datetime
    run_id: int
    tone: Tone
    #: The verdicts on the recordings before it, newest first.
    earlier: list[tuple[str, Tone]]

    @property
    def earlier_faults(self) -> int:
        return sum(tone == "bad" for _, tone in self.earlier)


def read_machines(conn: Connection, names: Collection[str], healthy: str) -> list[Machine]:
    """Return the machines of some datasets, those that need attention first."""
    knowing = set(conn.scalars(sa.select(run_class.c.run_id).where(run_class.c.label == healthy)))

    def tone(row: sa.Row[Any]) -> Tone:
        if row.verdict == UNUSABLE:
            return "warn"
        # With no label for a sound machine, nothing says which of a model's labels are faults.
        return "good" if row.verdict == healthy else "bad" if row.run_id in knowing else "plain"

    histories = defaultdict(list)
    for row in conn.execute(_recent_verdicts()):
        if row.dataset in names:
            histories[row.dataset, row.name].append(row)
    found = [
        Machine(
            **latest._asdict(),
            tone=tone(latest),
            earlier=[(row.verdict, tone(row)) for row in earlier],
        )
        for latest, *earlier in histories.values()
    ]
    return sorted(found, key=lambda m: (TONES.index(m.tone), -m.earlier_faults, m.dataset, m.name))


def _recent_verdicts() -> sa.Select[Any]:
    """Each machine's latest verdicts, newest first."""
    v = verdict.c
    # A recording that was diagnosed again counts once, and keeps its place in time.
    firsts = sa.select(sa.func.max(v.id).label("id"), sa.func.min(v.id).label("first"))
    once = firsts.group_by(v.recording_id, v.machine).subquery()
    machine = recording.c.dataset_id, v.machine
    age = sa.func.row_number().over(partition_by=machine, order_by=once.c.first.desc())
    aged = (
        sa.select(v.id, recording.c.dataset_id, age.label("age"))
        .select_from(once.join(verdict, v.id == once.c.id).join(recording))
        .subquery()
    )
    return (
        sa.select(datasets.c.name.label("dataset"), v.machine.label("name"), v.verdict)
        .add_columns(v.reason, v.file, v.diagnosed_at, v.run_id)
        .select_from(aged.join(verdict, v.id == aged.c.id))
        .join(datasets, datasets.c.id == aged.c.dataset_id)
        .where(aged.c.age <= RECENT)
        .order_by(aged.c.age)
    )
