"""Each machine's latest verdict, and what came before it."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.schema.tables.catalog import dataset as datasets
from plantroom.schema.tables.catalog import recording
from plantroom.schema.tables.runs import label as run_class
from plantroom.schema.tables.scores import UNUSABLE, verdict

#: A fault this shortly before a healthy verdict may be of the same batch of files.
RECENT = timedelta(days=7)
LISTED_VERDICTS = 100
Tone = Literal["bad", "warn", "plain", "good"]
#: The order in which the reader should meet them.
TONES: tuple[Tone, ...] = ("bad", "warn", "plain", "good")


@dataclass(frozen=True)
class Machine:
    dataset: str
    name: str
    #: Its row of ``recording_verdict``.
    latest: sa.Row[Any]
    tone: Tone
    #: How many of its other recordings have each verdict.
    earlier: dict[str, int]
    recent_fault: bool
    #: How many recordings were loaded after it and have neither a label nor a verdict.
    waiting: int


def read_machines(conn: Connection, names: Collection[str], healthy: str) -> list[Machine]:
    """Return the machines of some datasets, those that need attention first."""
    knowing = set(conn.scalars(sa.select(run_class.c.run_id).where(run_class.c.label == healthy)))

    def tone(row: sa.Row[Any]) -> Tone:
        if row.verdict == UNUSABLE:
            return "warn"
        # With no label for a sound machine, nothing says which of a model's labels are faults.
        return "good" if row.verdict == healthy else "bad" if row.run_id in knowing else "plain"

    histories = defaultdict(list)
    for row in conn.execute(_last_of_each_verdict()):
        if row.dataset in names:
            histories[row.dataset, row.machine].append(row)
    waiting, found = _without_verdict(conn), []
    for key, (latest, *others) in histories.items():
        counts = {latest.verdict: latest.times - 1} | {row.verdict: row.times for row in others}
        since = latest.diagnosed_at - RECENT
        found.append(
            Machine(
                *key,
                latest,
                tone(latest),
                earlier={label: times for label, times in counts.items() if times},
                recent_fault=any(tone(row) == "bad" and row.diagnosed_at > since for row in others),
                waiting=sum(each > latest.recording_id for each in waiting[key]),
            )
        )
    return sorted(found, key=lambda m: (TONES.index(m.tone), not m.recent_fault, m.dataset, m.name))


def read_verdicts(conn: Connection, dataset_id: int) -> list[sa.Row[Any]]:
    """Return a dataset's latest verdicts, newest first."""
    select = sa.select(verdict).join(recording).where(recording.c.dataset_id == dataset_id)
    return list(conn.execute(select.order_by(verdict.c.id.desc()).limit(LISTED_VERDICTS)))


def _without_verdict(conn: Connection) -> defaultdict[tuple[str, str], list[int]]:
    """The ids of unlabelled recordings that were never diagnosed, by dataset and machine."""
    g = recording.c
    diagnosed = sa.exists().where(verdict.c.recording_id == g.id)
    select = sa.select(datasets.c.name, g.machine, g.id).join_from(recording, datasets)
    found = defaultdict(list)
    for dataset, machine, key in conn.execute(select.where(g.label.is_(None), ~diagnosed)):
        found[dataset, machine].append(key)
    return found


def _last_of_each_verdict() -> sa.Select[Any]:
    """For each machine and verdict, the last recording and how many there are. Newest first."""
    v, f = verdict.c, sa.func
    # A recording that was diagnosed again counts once, and keeps its place in time.
    firsts = sa.select(f.max(v.id).label("id"), f.min(v.id).label("place"))
    once = firsts.group_by(v.recording_id, v.machine).subquery()
    alike = recording.c.dataset_id, v.machine, v.verdict
    age = f.row_number().over(partition_by=alike, order_by=once.c.place.desc()).label("age")
    times = f.count().over(partition_by=alike).label("times")
    aged = (
        sa.select(v.id, recording.c.dataset_id, once.c.place, age, times)
        .select_from(once.join(verdict, v.id == once.c.id).join(recording))
        .subquery()
    )
    return (
        sa.select(verdict, datasets.c.name.label("dataset"), aged.c.times)
        .select_from(aged.join(verdict, v.id == aged.c.id))
        .join(datasets, datasets.c.id == aged.c.dataset_id)
        .where(aged.c.age == 1)
        .order_by(aged.c.place.desc())
    )
