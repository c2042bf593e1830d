"""A load's row in ``file_load``: its start, its checkpoints and its end."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.etl.options import FileOptions
from plantroom.etl.reading.batch import Reject
from plantroom.schema.catalog import Column
from plantroom.schema.stored_rows import Integers
from plantroom.schema.tables.base import utc_now
from plantroom.schema.tables.catalog import term
from plantroom.schema.tables.loads import COUNTS, IDS_PER_LOAD, load, reject

#: Characters of a rejected line that are kept.
REJECT_LENGTH = 100_000

# Built once, since they run for every file or batch.
_OF_DATASET = sa.select(load).where(load.c.dataset == sa.bindparam("name"))
_SAME_BYTES = _OF_DATASET.where(load.c.sha256 == sa.bindparam("digest"))
# PyMySQL spends longer on a result's columns than the server on such a look-up.
_ANY_SAME_BYTES = _SAME_BYTES.with_only_columns(load.c.id)
_UNFINISHED = _OF_DATASET.where(load.c.status == "loading").with_only_columns(
    load.c.id, load.c.path
)
_BEGIN = load.insert()
_SAVE = load.update().where(load.c.id == sa.bindparam("key"), load.c.status == "loading")
_ADVANCE = _SAVE.where(load.c.batches == sa.bindparam("done"))


class Overtaken(Exception):
    """What a load had prepared no longer fits, because the dataset changed meanwhile."""


@dataclass
class Load:
    """A row of ``file_load``, which the batches move on."""

    id: int
    dataset: str
    path: str
    sha256: str
    options: FileOptions
    score_only: bool
    status: str
    running: str | None
    batch_size: int
    batches: int
    #: What the committed batches add to the dataset, in the form that its writer chooses.
    draft: dict[str, Any]
    ids_used: int
    positions: list[int]
    recording_id: int | None
    first_at: int | None
    last_at: int | None
    revision: int | None
    counts: dict[str, int] = field(default_factory=dict)

    @property
    def first_id(self) -> int:
        return self.id * IDS_PER_LOAD

    def fits(self, columns: Iterable[Column]) -> bool:
        """Whether the columns that it fills are among these, with the types that it read."""
        types = {column.position: column.is_text for column in columns}
        return all(types.get(at) == (at in self.draft["text"]) for at in self.positions)

    def take_ids(self, count: int, multiple: int = 1) -> Integers:
        """Use up the next ids of the load's own range, starting at a multiple of some number."""
        self.ids_used += -self.ids_used % multiple + count
        return np.arange(self.ids_used - count, self.ids_used) + self.first_id


def find_loads(conn: Connection, *where: sa.ColumnElement[bool]) -> list[Load]:
    """Return loads, in the order in which they were published."""
    return _loads(conn.execute(sa.select(load).where(*where)))


def same_content(conn: Connection, dataset: str, sha256: str, sheet: str | None) -> list[Load]:
    """Return every load of some bytes into a dataset. Each sheet is content of its own."""
    found = _loads(conn.execute(_SAME_BYTES, {"name": dataset, "digest": sha256}))
    return [each for each in found if each.options.sheet == sheet]


def is_known(conn: Connection, dataset: str, sha256: str) -> bool:
    """Whether :func:`same_content` could find anything."""
    return conn.scalar(_ANY_SAME_BYTES, {"name": dataset, "digest": sha256}) is not None


def unfinished_before(conn: Connection, entry: Load) -> list[int]:
    """Return the earlier loads of a load's path that are running or were killed."""
    rows = conn.execute(_UNFINISHED, {"name": entry.dataset})
    return [key for key, path in rows if path == entry.path and key < entry.id]


def published(dataset: str) -> sa.ColumnElement[bool]:
    """The condition for a dataset's loads whose rows are in its views."""
    return (load.c.dataset == dataset) & (load.c.status == "loaded")


def running_key(dataset: str, sha256: str, options: FileOptions, score_only: bool) -> str:
    """What a killed load is found by, and what racing loaders meet on."""
    return hashlib.sha256(repr((dataset, sha256, options, score_only)).encode()).hexdigest()


def begin(conn: Connection, **values: Any) -> Load:
    """Record a new load."""
    row = {"status": "loading", "batches": 0, "ids_used": 0, "started_at": utc_now()}
    row |= dict.fromkeys(COUNTS, 0) | values
    key = conn.execute(_BEGIN, row).inserted_primary_key
    return _load({"id": key[0] if key else 0, **row})


def claim_next_batch(conn: Connection, entry: Load) -> bool:
    """Move the checkpoint on, unless another loader already has. This locks the load's row."""
    step = {"key": entry.id, "done": entry.batches, "batches": entry.batches + 1}
    return conn.execute(_ADVANCE, step).rowcount == 1


def save(conn: Connection, entry: Load, **more: Any) -> bool:
    """Write what a transaction changed about a load, unless someone has ended it."""
    names = ("draft", "ids_used", "recording_id", "first_at", "last_at")
    values = {name: getattr(entry, name) for name in names} | entry.counts | more
    return conn.execute(_SAVE, {"key": entry.id, **values}).rowcount == 1


def end(conn: Connection, status: str, *where: sa.ColumnElement[bool], **more: Any) -> int:
    """Give some loads a final status, and say how many there were."""
    values = {"status": status, "running": None, "draft": None, "finished_at": utc_now(), **more}
    return conn.execute(load.update().where(*where), values).rowcount


def add_rejects(conn: Connection, entry: Load, rejects: Sequence[Reject]) -> None:
    """Keep refused lines with their text and reason."""
    if rejects:
        rows = [
            {
                "file_load_id": entry.id,
                "line": int(r.line),
                "text": r.text[:REJECT_LENGTH],
                "reason": r.reason,
            }
            for r in rejects
        ]
        conn.execute(reject.insert(), rows)
        entry.counts["rejected"] += len(rejects)


def first_reject(conn: Connection, load_id: int) -> sa.Row[Any] | None:
    """Return a load's first refused line."""
    select = sa.select(reject).where(reject.c.file_load_id == load_id)
    return conn.execute(select.order_by(reject.c.line).limit(1)).first()


def add_terms(conn: Connection, dataset_id: int, terms: Mapping[float, str]) -> None:
    """Store the texts behind a batch's codes, where they are new."""
    codes = sorted(map(int, terms))
    for start in range(0, len(codes), 5000):
        some = codes[start : start + 5000]
        where = term.c.dataset_id == dataset_id, term.c.code.in_(some)
        new = sorted(set(some).difference(conn.scalars(sa.select(term.c.code).where(*where))))
        if rows := [{"dataset_id": dataset_id, "code": c, "text": terms[c]} for c in new]:
            conn.execute(term.insert(), rows)


def _loads(result: sa.Result[Any]) -> list[Load]:
    rows = sorted(result.mappings(), key=lambda row: row["revision"] or 0)
    return [_load(dict(row)) for row in rows]


def _load(row: dict[str, Any]) -> Load:
    values = {name: row.get(name) for name in Load.__dataclass_fields__}
    values |= {"options": FileOptions(**row["options"]), "counts": {n: row[n] for n in COUNTS}}
    return Load(**values)  # type: ignore[arg-type]
