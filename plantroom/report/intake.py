"""What was loaded, and what was refused."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.schema.tables.loads import COUNTS, load, reject

LISTED_LOADS, LISTED_PROBLEMS, LINES_PER_FILE = 100, 20, 5
#: A plant that loads files for years would otherwise never be free of problems.
RECENT = timedelta(days=7)
Load = sa.Row[Any]


@dataclass(frozen=True)
class Intake:
    """Loads, newest first."""

    loads: list[Load]
    #: Refused or unfinished files that no later load made good.
    refused: list[Load]
    unfinished: list[Load]
    #: Why some of the refused were, and the first rejected lines of some files, by load.
    messages: dict[int, str]
    lines: dict[int, list[sa.Row[Any]]]

    @property
    def with_rejects(self) -> list[Load]:
        return _with_rejects(self.loads)

    def recent(self, some: list[Load]) -> list[Load]:
        """Those that came within a week of their dataset's latest load."""
        latest = {each.dataset: each.started_at for each in reversed(self.loads)}
        return [each for each in some if latest[each.dataset] - each.started_at < RECENT]


def read_intake(conn: Connection, wanted: Callable[[str], bool]) -> Intake:
    """Read the loads of the datasets that are wanted, by name."""
    names = "id", "dataset", "path", "sha256", "status", "started_at", *COUNTS
    select = sa.select(*(load.c[name] for name in names)).where(load.c.status != "abandoned")
    loads = [row for row in conn.execute(select.order_by(load.c.id.desc())) if wanted(row.dataset)]
    standing = _standing(loads)
    refused = [each for each in standing if each.status == "refused"]
    listed = load.c.id.in_([each.id for each in refused[:LISTED_PROBLEMS]])
    messages = conn.execute(sa.select(load.c.id, load.c.message).where(listed))
    return Intake(
        loads,
        refused,
        [each for each in standing if each.status == "loading"],
        {key: message or "" for key, message in messages},
        {e.id: _first_lines(conn, e.id) for e in _with_rejects(loads)[:LISTED_PROBLEMS]},
    )


def _standing(loads: list[Load]) -> list[Load]:
    """The loads with no later one of the same path, nor a later success with the same bytes."""
    found, paths, contents = [], set(), set()
    for each in loads:
        if (each.dataset, each.path) not in paths and each.sha256 not in contents:
            found.append(each)
        paths.add((each.dataset, each.path))
        if each.status == "loaded":
            contents.add(each.sha256)
    return found


def _with_rejects(loads: list[Load]) -> list[Load]:
    return [each for each in loads if each.status == "loaded" and each.rejected]


def _first_lines(conn: Connection, load_id: int) -> list[sa.Row[Any]]:
    select = sa.select(reject).where(reject.c.file_load_id == load_id).order_by(reject.c.line)
    return list(conn.execute(select.limit(LINES_PER_FILE)))
