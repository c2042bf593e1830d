"""Making a staged file visible, all at once."""

from pathlib import Path

from sqlalchemy import Connection

from plantroom.etl import ledger
from plantroom.etl.files import storable
from plantroom.etl.ledger import Load, Overtaken
from plantroom.etl.logs import writer as logs
from plantroom.etl.recordings import publishing as recordings
from plantroom.etl.request import LoadRequest, LoadResult
from plantroom.etl.unloading import abandon, tidy
from plantroom.schema.catalog import find_dataset, lock_dataset
from plantroom.schema.database import Database
from plantroom.schema.dataset_ddl import is_built
from plantroom.schema.errors import RefusedFile
from plantroom.schema.tables.base import utc_now
from plantroom.schema.tables.loads import load


def publish(
    db: Database, path: Path, request: LoadRequest, staged: Load, notices: list[str]
) -> LoadResult:
    """Publish a staged load, or abandon it if the dataset has changed under it."""
    tries = 0

    def attempt() -> tuple[Load, list[str] | None, bool]:
        nonlocal tries
        tries += 1
        with db.write() as conn:
            return _publish(conn, staged, request, notices)

    try:
        entry, more, untidy = db.retrying(attempt)
    except (Overtaken, RefusedFile):
        abandon(db, staged)
        raise
    if more is None and tries == 1:  # On a later try, it is our own commit that we found.
        return LoadResult(path, entry.dataset, "unchanged", entry.id, entry.recording_id)
    if untidy:
        tidy(db, entry.dataset)
    return LoadResult(
        path,
        entry.dataset,
        "loaded",
        entry.id,
        entry.recording_id,
        **entry.counts,
        problem=_problem(db, path, entry),
        notices=tuple(more or notices),
    )


def _publish(
    conn: Connection, staged: Load, request: LoadRequest, notices: list[str]
) -> tuple[Load, list[str] | None, bool]:
    """Return the load, its notices (None if it was published already), and if rows are now dead."""
    name = staged.dataset
    lock_dataset(conn, name)
    dataset = find_dataset(conn, name)
    same = ledger.same_content(conn, name, staged.sha256, staged.options.sheet)
    entry = next((each for each in same if each.id == staged.id), None)
    if entry and entry.status == "loaded":
        return entry, None, False
    if not (entry and entry.status == "loading" and dataset and is_built(dataset)):
        raise Overtaken
    if not entry.fits(dataset.columns):
        raise Overtaken
    superseded = _superseded(conn, entry, same)
    if dataset.kind == "chiller":
        logs.publish(conn, dataset, entry, superseded)
    else:
        if request.replace:
            superseded += recordings.namesakes(conn, dataset, entry, request.together)
        notices = [*notices, *recordings.publish(conn, dataset, entry, superseded)]
    if gone := sorted({each.id for each in superseded}):
        why = {"message": f"By load {entry.id}.", "revision": dataset.revision}
        ledger.end(conn, "superseded", load.c.id.in_(gone), **why)
        notices = [*notices, f"It supersedes load {', '.join(map(str, gone))}."]
    done = {"running": None, "draft": None, "revision": dataset.revision, "finished_at": utc_now()}
    message = storable(" ".join(notices)) or None
    if not ledger.save(conn, entry, status="loaded", message=message, **done):
        raise Overtaken
    # A killed load of this path's earlier content can never be resumed now.
    if dead := ledger.unfinished_before(conn, entry):
        ledger.end(conn, "abandoned", load.c.id.in_(dead))
    return entry, notices, bool(gone or dead)


def _superseded(conn: Connection, entry: Load, same: list[Load]) -> list[Load]:
    """Return the loads that the draft displaces, if they are still those that it must."""
    planned = set(entry.draft["supersedes"])
    still = load.c.id.in_(planned), load.c.status == "loaded"
    found = ledger.find_loads(conn, *still) if planned else []
    if len(found) < len(planned) or {each.id for each in same if each.status == "loaded"} - planned:
        raise Overtaken
    return found


def _problem(db: Database, path: Path, entry: Load) -> str | None:
    if not (count := entry.counts["rejected"]):
        return None
    with db.read() as conn:
        first = ledger.first_reject(conn, entry.id)
    rest = f" {count - 1:,} more rejected: see view rejected_row." if count > 1 else ""
    return first and f"{path.name} line {first.line}: {first.reason}{rest}"
