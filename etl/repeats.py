"""How a file relates to earlier loads: done already, in conflict with one, or its successor."""

import hashlib
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.etl import ledger
from plantroom.etl.files import stored_path
from plantroom.etl.ledger import Load
from plantroom.etl.options import FileOptions
from plantroom.etl.request import LoadRequest
from plantroom.schema.errors import RefusedFile
from plantroom.schema.tables.loads import load

LINE_ENDS = (b"\n", b"\r")
_OPEN_ENDED = sa.select(load.c.id, load.c.sha256, load.c.open_size).where(
    load.c.dataset == sa.bindparam("name"),
    load.c.open_size < sa.bindparam("size"),
    load.c.status == "loaded",
    load.c.path == sa.bindparam("path"),
)


def is_done(conn: Connection, old: Load, options: FileOptions, request: LoadRequest) -> bool:
    """Whether an earlier load of the same bytes has done all that is asked now."""
    if request.score_only != old.score_only:
        return request.score_only  # Scoring a file must not take it out of the split.
    if options != old.options:
        return False
    if request.kind != "chiller" or not (request.replace or old.counts["rejected"]):
        return True
    # What a log adds depends on its neighbours, and they may have changed.
    later = ledger.find_loads(conn, load.c.dataset == old.dataset, load.c.revision > old.revision)
    live = [each for each in later if each.status == "loaded"]
    if request.replace:
        rivals = (each for each in live if each.path not in request.together)
        return not any(each.options.replace and _overlap(each, old) for each in rivals)
    remaining = [(each.sha256, each.options) for each in live]
    return all((each.sha256, each.options) in remaining for each in later)


def check_copy(path: Path, old: Load, options: FileOptions, request: LoadRequest) -> None:
    """Refuse a copy that contradicts a file of the same call; each would undo the other."""
    said = [(o.label, o.name_label, o.name_load_pct) for o in (old.options, options)]
    if old.path != stored_path(path) and old.path in request.together and said[0] != said[1]:
        raise RefusedFile(
            f"{path} is a copy of {old.path} under another label or load. Remove the wrong one."
        )


def open_size(path: Path, size: int) -> int | None:
    """Return a file's size if its last line has no end, and so may have been cut short."""
    with path.open("rb") as stream:
        stream.seek(max(size - 1, 0))
        return None if stream.read(1) in LINE_ENDS else size


def completed_loads(conn: Connection, dataset: str, path: Path, size: int) -> list[int]:
    """Return the loads that read this file while one of its lines was half written."""
    found = []
    where = {"name": dataset, "size": size, "path": stored_path(path)}
    for key, sha256, left in conn.execute(_OPEN_ENDED, where).all():
        digest = hashlib.sha256()
        with path.open("rb") as stream:
            while piece := stream.read(min(left, 2**20)):
                digest.update(piece)
                left -= len(piece)
            if digest.hexdigest() == sha256 and stream.read(1) not in LINE_ENDS:
                found.append(key)
    return found


def _overlap(one: Load, other: Load) -> bool:
    if one.first_at is None or other.first_at is None:
        return False
    return max(one.first_at, other.first_at) <= min(one.last_at or 0, other.last_at or 0)
