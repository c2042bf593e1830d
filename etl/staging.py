"""Streaming one file into the database, batch by batch, where no view shows it yet."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from sqlalchemy import Connection

from plantroom.etl import ledger, repeats
from plantroom.etl.files import file_state, stored_path
from plantroom.etl.ledger import Load, Overtaken
from plantroom.etl.logs.writer import LogWriter
from plantroom.etl.opening import OpenFile, check_request, open_file
from plantroom.etl.options import FileOptions
from plantroom.etl.reading.batch import Batch
from plantroom.etl.recordings.writer import RecordingWriter
from plantroom.etl.request import LoadRequest, LoadResult
from plantroom.etl.unloading import abandon, forget_file
from plantroom.schema.catalog import find_dataset
from plantroom.schema.database import Database
from plantroom.schema.errors import MissingRows, PlantroomError, RefusedFile
from plantroom.schema.tables.loads import load

Progress = Callable[[float], None]


class Writer(Protocol):
    """What differs between logs and recordings while a file streams in."""

    def plan(self, superseded: Sequence[int]) -> dict[str, object]: ...

    def steps(self, entry: Load) -> Iterator[Batch]: ...

    def write(self, conn: Connection, entry: Load, step: Batch, /) -> None: ...


def stage(
    db: Database, path: Path, request: LoadRequest, progress: Progress | None = None
) -> tuple[Load, list[str]] | LoadResult:
    """Stage a file and return its load with any notices, or say that it is there already.

    It resumes from the last committed batch, so it is safe to repeat after any failure.
    """
    name, before = request.dataset or "", file_state(path)
    with path.open("rb") as stream:
        sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    options = FileOptions.of(request, path)
    key = ledger.running_key(name, sha256, options, request.score_only)
    with db.read() as conn:
        dataset = find_dataset(conn, name)
        check_request(request, dataset)
        known = ledger.is_known(conn, name, sha256)
        same = ledger.same_content(conn, name, sha256, options.sheet) if known else []
        earlier = [each for each in same if each.status == "loaded"]
        for old in earlier:
            options = options.over(old.options)
            if repeats.is_done(conn, old, options, request):
                return LoadResult(path, name, "unchanged", old.id, old.recording_id)
            repeats.check_copy(path, old, options, request)
        superseded = [each.id for each in earlier]
        if not request.score_only:
            superseded += repeats.completed_loads(conn, name, path, before[0])
    entry = next((each for each in same if each.running == key), None)
    if entry:
        request = replace(request, batch_size=entry.batch_size)
    file = open_file(db, path, request, options, dataset)
    try:
        writer = LogWriter(db, file) if request.kind == "chiller" else RecordingWriter(db, file)
        if entry is None:
            identity = {"sha256": sha256, "open_size": repeats.open_size(path, before[0])}
            text = [column.position for column in file.columns if column.is_text]
            draft = {"revision": file.dataset.revision, "text": text, **writer.plan(superseded)}
            entry = _begin(db, file, request, options, running=key, draft=draft, **identity)
        entry = _stream(db, file, writer, entry, progress)
        if file_state(path) != before:
            raise RefusedFile(f"{path.name} changed while it was read. Load it once it is whole.")
    except (RefusedFile, Overtaken, MissingRows) as error:
        if entry:
            abandon(db, entry)
        if isinstance(error, RefusedFile):
            forget_file(db, name, made_dataset=dataset is None)
        raise
    return entry, file.source.notices


def _begin(
    db: Database, file: OpenFile, request: LoadRequest, options: FileOptions, **more: object
) -> Load:
    used = replace(options, date_order=file.source.date_order or options.date_order)
    with db.write() as conn:
        return ledger.begin(
            conn,
            dataset=file.dataset.name,
            path=stored_path(file.path),
            options=vars(used),
            score_only=request.score_only,
            batch_size=request.batch_size,
            positions=[column.position for column in file.columns],
            **more,
        )


def _stream(
    db: Database, file: OpenFile, writer: Writer, entry: Load, progress: Progress | None
) -> Load:
    if entry.positions != [each.position for each in file.columns] or not entry.fits(file.columns):
        raise Overtaken
    for number, step in enumerate(_read_ahead(writer.steps(entry))):
        while entry.status == "loading" and entry.batches == number:
            entry = _commit(db, file, writer, entry, step)
        if progress:
            progress(step.progress)
    return entry


def _commit(db: Database, file: OpenFile, writer: Writer, entry: Load, step: Batch) -> Load:
    """Write a step with its checkpoint, and return the load as it then stands."""
    stale = False

    def attempt() -> Load:
        nonlocal stale, entry
        if stale:
            # The failed attempt changed the load in memory, and may even have committed.
            was, entry = entry.batches, _reread(db, entry)
            if entry.batches != was:
                return entry
        stale = True
        with db.write() as conn:
            if claimed := ledger.claim_next_batch(conn, entry):
                writer.write(conn, entry, step)
                ledger.add_terms(conn, file.dataset.id, step.terms)
                ledger.add_rejects(conn, entry, step.rejects)
                entry.counts["not_data"] += int(step.not_data)
                entry.counts["null_cells"] += int(step.null_cells)
                ledger.save(conn, entry)
        if claimed:
            return replace(entry, batches=entry.batches + 1)
        if (now := _reread(db, entry)).status == "loading" and now.batches == entry.batches:
            # Only a bundle's snapshot can hide the other loader's progress. This ends the bundle.
            raise PlantroomError(f"Another process is loading {file.path.name}.")
        return now

    return db.retrying(attempt)


def _reread(db: Database, entry: Load) -> Load:
    with db.read() as conn:
        found = ledger.find_loads(conn, load.c.id == entry.id)
    if not found or found[0].status not in ("loading", "loaded"):
        raise Overtaken
    return found[0]


def _read_ahead(steps: Iterator[Batch]) -> Iterator[Batch]:
    """Parse the next batch while the database takes this one."""
    step = next(steps, None)
    with ThreadPoolExecutor(1) as pool:
        while step is not None:
            # The last steps may read their text from temporary files that ending would close.
            ahead = pool.submit(next, steps, None) if step.progress < 1 else None
            yield step
            step = ahead.result() if ahead else next(steps, None)
