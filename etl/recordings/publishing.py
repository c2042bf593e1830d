"""Publishing a recording or a table's file, and keeping it true to the loads that remain."""

from dataclasses import replace
from functools import reduce
from itertools import count
from pathlib import PurePath
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.etl import ledger
from plantroom.etl.ledger import Load, Overtaken
from plantroom.etl.options import FileOptions
from plantroom.etl.recordings.identity import candidates
from plantroom.etl.spans import Span, cut, find_spans, swap_spans
from plantroom.schema.catalog import WINDOWS, Dataset, get_dataset, lock_dataset
from plantroom.schema.tables.base import NAME_LENGTH
from plantroom.schema.tables.catalog import recording, span
from plantroom.schema.tables.loads import load

_NAMES = sa.union_all(
    *(
        sa.select(recording.c.name).where(recording.c.dataset_id == sa.bindparam("key"), near)
        for near in (
            recording.c.name == sa.bindparam("first"),
            recording.c.name.between(sa.bindparam("low"), sa.bindparam("high")),
        )
    )
)


def publish(conn: Connection, dataset: Dataset, entry: Load, superseded: list[Load]) -> list[str]:
    """Make a staged file visible, and return any notices. The dataset must be locked."""
    draft = entry.draft
    if candidates(conn, dataset, draft["heads"]) != draft["alike"]:
        raise Overtaken
    members, key = _members(conn, dataset), draft["continues"]
    gone = [each.id for each in superseded]
    for other in {each.recording_id for each in superseded} - {key}:
        _settle(conn, members, other, _loads_of(conn, dataset, other, gone))
    if key is None:
        return _add(conn, members, entry)
    entry.recording_id = key
    others = _loads_of(conn, dataset, key, gone)
    if entry.counts["loaded"]:
        # The stored last row goes if it was cut short, and no earlier load vouches for it then.
        last = draft["shared"] - 1
        longer = load.c.id.in_([each.id for each in others]), load.c.last_at > last
        conn.execute(load.update().where(*longer).values(last_at=last))
        others = [replace(each, last_at=min(each.last_at or 0, last)) for each in others]
        _settle(conn, members, key, [*others, replace(entry, last_at=last)])
        conn.execute(recording.update().where(recording.c.id == key), {"head": draft["heads"][-1]})
    _settle(conn, members, key, [*others, entry], entry)
    return []


def withdraw(conn: Connection, dataset: Dataset, gone: Load) -> None:
    """Shorten a load's recording to what its other loads supply. The dataset must be locked."""
    others = _loads_of(conn, dataset, gone.recording_id, [gone.id])
    _settle(conn, _members(conn, dataset), gone.recording_id, others)


def _members(conn: Connection, dataset: Dataset) -> list[Dataset]:
    if dataset.kind != "gearbox":
        return [dataset]
    lock_dataset(conn, dataset.name + WINDOWS)
    return [dataset, get_dataset(conn, dataset.name + WINDOWS)]


def _loads_of(conn: Connection, dataset: Dataset, key: int | None, but: list[int]) -> list[Load]:
    its = ledger.published(dataset.name), load.c.recording_id == key, load.c.id.not_in(but)
    return ledger.find_loads(conn, *its)


def _stem(path: str) -> str:
    return PurePath(PurePath(path).name.removesuffix(".gz")).stem[:NAME_LENGTH].strip() or "unnamed"


def namesakes(
    conn: Connection, dataset: Dataset, entry: Load, spared: frozenset[str]
) -> list[Load]:
    """The loads of the last recording from the same path, or else of the same name and label.

    Loads from other paths among ``spared`` do not count.
    """
    stem, facts = _stem(entry.path), _facts(dataset, [entry])
    like = ledger.published(dataset.name), load.c.path.contains(stem, autoescape=True)
    named = [each for each in ledger.find_loads(conn, *like) if _stem(each.path) == stem]
    named = [each for each in named if _facts(dataset, [each])["machine"] == facts["machine"]]
    named = [each for each in named if each.options.sheet == entry.options.sheet]
    named = [each for each in named if each.path == entry.path or each.path not in spared]
    found = [each for each in named if each.path == entry.path] or [
        each for each in named if _facts(dataset, [each])["label"] == facts["label"]
    ]
    return _loads_of(conn, dataset, found[-1].recording_id, []) if found else []


def _facts(dataset: Dataset, loads: list[Load]) -> dict[str, Any]:
    """What a recording's loads say of it. The later load wins, and an option beats a name."""
    trusted = [each for each in loads if not each.score_only] or loads
    said = reduce(lambda earlier, each: each.options.over(earlier), trusted, FileOptions())
    return {
        "machine": said.machine or dataset.name,
        "label": said.label or said.name_label,
        "load_pct": said.name_load_pct if said.load_pct is None else said.load_pct,
        "score_only": all(each.score_only for each in loads),
        "n_rows": _extent(loads),
    }


def _extent(loads: list[Load]) -> int:
    return max((each.last_at + 1 for each in loads if each.last_at is not None), default=0)


def _add(conn: Connection, members: list[Dataset], entry: Load) -> list[str]:
    dataset, stem = members[0], _stem(entry.path)
    if entry.options.sheet:
        stem = f"{stem} {entry.options.sheet}"[:NAME_LENGTH].strip()
    # The numbered spellings sort between the stem and the character after their bracket.
    near = {"key": dataset.id, "first": stem, "low": f"{stem} (", "high": f"{stem} )"}
    taken = set(conn.scalars(_NAMES, near))
    spellings = (stem if number == 1 else f"{stem} ({number})" for number in count(1))
    name, facts = next(s for s in spellings if s not in taken), _facts(dataset, [entry])
    row = {"dataset_id": dataset.id, "name": name, "head": entry.draft["heads"][-1], **facts}
    key = conn.execute(recording.insert(), row).inserted_primary_key
    entry.recording_id = key[0] if key else None
    for member in members:
        spans = _drafted(conn, member, entry, name)
        swap_spans(conn, member, [], _flagged(conn, member, spans, facts, [entry]))
    notices = []
    if name != stem and not entry.score_only:
        notices.append(f"Stored as {name!r}, beside other content of that name (see --replace).")
    if dataset.kind == "gearbox" and not (facts["label"] or entry.score_only):
        notices.append(
            "It has no label, so it is in no split. Pass --label or --label-from-folder."
        )
    return notices


def _settle(
    conn: Connection,
    members: list[Dataset],
    key: int | None,
    loads: list[Load],
    new: Load | None = None,
) -> None:
    """Make a recording and its spans what these loads, one of them perhaps new, say they are."""
    facts, its = _facts(members[0], loads), recording.c.id == key
    name = conn.execute(sa.select(recording.c.name).where(its)).scalar_one()
    for member in members:
        old = find_spans(conn, member, span.c.recording_id == key)
        spans = [*old, *(_drafted(conn, member, new, name) if new else ())]
        wanted = _flagged(conn, member, spans, facts, loads)
        stale = [each.first_id for each in set(old).difference(wanted)]
        swap_spans(conn, member, stale, sorted(set(wanted).difference(old)))
    conn.execute(
        recording.update().where(its).values(facts) if loads else recording.delete().where(its)
    )


def _drafted(conn: Connection, member: Dataset, entry: Load, name: str) -> list[Span]:
    """Return a load's new spans. A table's rows are numbered on from the last that it has."""
    spans = [
        Span(*each)._replace(recording_id=entry.recording_id)
        for each in entry.draft.get(member.kind, ())
    ]
    if member.is_vibration:
        return [each._replace(stratum=name) for each in spans]
    last = conn.scalar(sa.select(sa.func.max(span.c.last_at)).where(span.c.dataset_id == member.id))
    base = (0 if last is None else last + 1) - entry.draft["shared"]
    return [
        s._replace(seq_base=base, first_at=s.first_at + base, last_at=s.last_at + base)
        for s in spans
    ]


def _flagged(
    conn: Connection, member: Dataset, spans: list[Span], facts: dict[str, Any], loads: list[Load]
) -> list[Span]:
    """Keep the rows that some load supplies. Labelled rows of ordinary loads are in the split."""
    per = member.settings.window or 1 if member.kind == "windows" else 1
    length, trained = (
        _extent(some) // per for some in (loads, [x for x in loads if not x.score_only])
    )
    for at in (length, trained):
        spans = [part for each in spans for part in cut(conn, member, each, at + each.seq_base)]

    def labelled(each: Span) -> bool:
        return bool(
            facts["label"] if member.is_vibration else each.stratum or not member.settings.classes
        )

    return [
        each._replace(in_split=labelled(each) and each.first_at - each.seq_base < trained)
        for each in spans
        if each.first_at - each.seq_base < length
    ]
