"""A job's first step: loading the files that are new, whole and wanted."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.etl.files import storable
from plantroom.etl.request import LoadResult
from plantroom.jobs import awaited
from plantroom.jobs import seen as memory
from plantroom.jobs.job import Source, digest
from plantroom.jobs.journal import Journal
from plantroom.jobs.listing import describe_failure, list_files
from plantroom.jobs.settling import Sighting, is_finished, watch
from plantroom.schema.tables.jobs import job_file
from plantroom.schema.tables.loads import load, reject

#: Files go to the loader in groups, so that each is checked just before it is read.
GROUP_FILES, GROUP_BYTES = 100, 64 * 2**20
#: A log that changed this recently may get its next line at any moment, so it goes alone.
LIVE_SECONDS = 2 * 86_400
#: A file that has been unfinished at every run for this long raises an alarm.
MOST_WAITING_DAYS = 2

Files = dict[str, Sighting]


def take_in(journal: Journal) -> None:
    """Load every source's new files, and raise an alarm for each source that has gone stale."""
    with journal.db.read() as conn:
        seen = memory.read_seen(conn, journal.job_id)
    intakes = [_Intake(journal, source, seen) for source in journal.job.sources]
    listed = [intake.list_files() for intake in intakes]
    pairs = list(zip(intakes, listed, strict=True))
    watch(file for intake, files in pairs for file in intake.new(files).values())
    for intake, files in pairs:
        with journal.step(intake.source.label):
            intake.load(files)
            intake.take_restless()
        intake.check_staleness()
    gone = sorted(seen.stamps.difference(*listed))
    # The files of a drive that is not mounted are not gone, and one that waits has a past.
    failed = any(event.kind == "failed" for event in journal.outcome.events)
    if gone and not failed and not journal.outcome.counts["files_waiting"]:
        journal.save(lambda conn: memory.forget(conn, journal.job_id, gone))


@dataclass
class _Intake:
    """One source during one run. Its files go by their stamps."""

    journal: Journal
    source: Source
    seen: memory.Seen
    #: The files that this run left because they were being written, by path.
    waiting: dict[str, Sighting] = field(default_factory=dict)

    def list_files(self) -> Files:
        def fail(error: OSError) -> None:
            self.journal.say("failed", f"{self.source.label}: {describe_failure(error)}")

        files = list_files(self.journal.job.path.parent, self.source.paths, fail)
        self.journal.outcome.counts["files_found"] += len(files)
        stamp = memory.stamper(self.source)
        return {stamp(file): file for file in files}

    def new(self, files: Files) -> Files:
        shape = self._shape()[1]
        return {stamp: f for stamp, f in files.items() if not self.seen.is_done(stamp, shape)}

    def load(self, files: Files) -> None:
        """A refusal waits for the end, as a later file may bring the columns that it lacked."""
        if not (new := self.new(files)):
            return
        refused: dict[str, tuple[LoadResult, str]] = {}
        for group in self._groups(new):
            results, shape = self._load(group), self._shape()[1]
            refused |= {s: (r, shape) for s, r in results.items() if r.status == "refused"}
            self._record(files, {s: r for s, r in results.items() if s not in refused})
        shape = self._shape()[1]
        self._record(files, {s: r for s, (r, then) in refused.items() if then == shape})
        again = {s: files[s] for s, (_, then) in refused.items() if then != shape}
        again |= {s: file for s, file in self.new(files).items() if s not in new}
        for group in self._groups(again):
            self._record(files, self._load(group))

    def take_restless(self) -> None:
        """Deal with the files that were unfinished at the last run too, and may always be."""
        journal, now = self.journal, time.time()
        step = "waiting", self.source.dataset, self.source.paths
        before = journal.mark(*step) or {}
        since = {path: before.get(path, now) for path in self.waiting}
        if since != before:
            journal.save(journal.marking(since, *step))
        for path in sorted(since.keys() & before.keys()):
            waited = now - since[path]
            if waited < journal.job.settle.total_seconds() or self._load_part(self.waiting[path]):
                continue
            told = "restless", path, since[path]
            if waited > MOST_WAITING_DAYS * 86_400 and not journal.mark(*told):
                journal.say(
                    "alarm",
                    f"{path} has been unfinished for over {MOST_WAITING_DAYS} days, so it is not "
                    "loaded. Have its writer start a new file now and then.",
                )
                journal.save(journal.marking(True, *told))

    def _load_part(self, file: Sighting) -> bool:
        """A log's rows stand alone, but a recording or a table is only of use whole."""
        if self.source.request.kind != "chiller":
            return False
        from plantroom.jobs.live_logs import load_finished_lines

        if result := load_finished_lines(self.journal.db, Path(file.path), self.source.request):
            stamp = digest("part", self.source.dataset, file.path)  # The file itself is not done.
            self._record({stamp: file}, {stamp: result})
        return result is not None

    def check_staleness(self) -> None:
        journal, limit = self.journal, self.source.stale_after
        if limit is None:
            return
        if journal.mark(*self._fresh) is None and journal.mark(*self._watched) is None:
            journal.save(journal.marking(time.time(), *self._watched))
        since = journal.mark(*self._fresh) or journal.mark(*self._watched)
        if time.time() - since > limit.total_seconds():
            journal.say(
                "alarm",
                f"{self.source.label} is stale: it has brought no new rows since "
                f"{datetime.fromtimestamp(since, UTC):%Y-%m-%d %H:%M} UTC. "
                "Check the logger or export that writes its files.",
            )

    @property
    def _fresh(self) -> tuple[object, ...]:
        """The mark for when the source last brought new rows."""
        return "fresh", self.source.dataset, self.source.paths

    @property
    def _watched(self) -> tuple[object, ...]:
        """The mark for when the job began to wait for the source's first rows."""
        return "watched", self.source.dataset, self.source.paths

    def _shape(self) -> tuple[int | None, str]:
        with self.journal.db.read() as conn:
            return memory.dataset_shape(conn, self.source.dataset)

    def _groups(self, files: Files) -> Iterator[Files]:
        group: Files = {}
        few_logs = self.source.request.kind == "chiller" and len(files) <= GROUP_FILES
        for stamp, file in files.items():
            live = few_logs and time.time() - file.mtime_ns / 1e9 < LIVE_SECONDS
            size = file.size + sum(each.size for each in group.values())
            if group and (live or len(group) == GROUP_FILES or size > GROUP_BYTES):
                yield group
                group = {}
            group[stamp] = file
        if group:
            yield group

    def _load(self, group: Files) -> dict[str, LoadResult]:
        db, job = self.journal.db, self.journal.job
        with db.read() as conn:
            unwanted = memory.unloaded_contents(conn, self.source.dataset)
        ready = {s: file for s, file in group.items() if self._is_ready(s, file, unwanted)}
        if not ready:
            return {}
        from plantroom.etl.loader import load_files

        paths = [file.path for file in ready.values()]
        results = load_files(db, paths, self.source.request, jobs=job.jobs)
        kept = {}
        for (stamp, file), result in zip(ready.items(), results, strict=True):
            if result.status == "refused" and not file.still_holds():
                self._leave(file)
            else:
                kept[stamp] = result
        return kept

    def _is_ready(self, stamp: str, file: Sighting, unwanted: set[str]) -> bool:
        try:
            if (path := Path(file.path)).exists() and not path.is_file():
                return True  # Opening a pipe would hang, and the loader refuses it unopened.
            if not is_finished(file, self.journal.job.settle):
                self._leave(file)
                return False
            if not unwanted or memory.content_digest(file) not in unwanted:
                return True
        except OSError as error:
            # Not remembered, since mending the permissions changes neither size nor time.
            self.journal.outcome.counts["files_refused"] += 1
            self.journal.say("refused", f"{file.path}: {error.strerror}. Check its permissions.")
            return False
        self.journal.say("note", f"{file.path} was unloaded, so it stays out.")
        self.journal.save(partial(self._remember, [{"stamp": stamp}]))
        return False

    def _leave(self, file: Sighting) -> None:
        self.waiting[file.path] = file
        self.journal.outcome.counts["files_waiting"] += 1
        self.journal.say("note", f"{file.path} may still be being written, so it waits.")

    def _record(self, files: Files, results: dict[str, LoadResult]) -> None:
        if not results:
            return
        ids = [result.load_id for result in results.values()]
        with self.journal.db.read() as conn:
            loads = {row.id: row for row in conn.execute(sa.select(load).where(load.c.id.in_(ids)))}
        shape, rows, arrivals = self._shape()[1], [], []
        for stamp, result in results.items():
            said = self._report(stamp, files[stamp], result, loads.get(result.load_id))
            refused_by = shape if result.status == "refused" else None
            rows.append({"stamp": stamp, "refused_by": refused_by, "said": said})
            if (stored := loads.get(result.load_id)) and stored.loaded:
                # A file that was written again with the same rows is no sign of life.
                loaded_at = stored.finished_at.replace(tzinfo=UTC).timestamp()
                arrivals.append(min(files[stamp].mtime_ns / 1e9, loaded_at))
        writes = [partial(self._remember, rows)]
        if self.source.diagnose:
            writes.append(partial(self._await_diagnosis, list(results.values())))
        if arrivals:
            fresh = max(*arrivals, self.journal.mark(*self._fresh) or 1)
            self.journal.save(*writes, self.journal.marking(fresh, *self._fresh))
        else:
            self.journal.save(*writes)

    def _report(self, stamp: str, file: Sighting, result: LoadResult, stored: Any) -> str | None:
        """Count a file and report its problem unless that is old news. Return its digest."""
        journal, counts = self.journal, self.journal.outcome.counts
        if result.status == "refused":
            said = digest(stamp, result.problem)
            if self.seen.said.get(stamp) != said:
                counts["files_refused"] += 1
                journal.say("refused", _placed(file, result.problem or "refused."))
            return said
        if result.status == "loaded":
            counts.update(files_loaded=1, rows_loaded=result.loaded)
            for line in (f"loaded {result.loaded:,} rows into {result.dataset}.", *result.notices):
                journal.say("note", _placed(file, line))
        if not stored or not stored.rejected:
            return None
        # A log that grows keeps its old bad lines, and only more of them are news.
        lines = sa.select(reject.c.line, reject.c.text).where(reject.c.file_load_id == stored.id)
        with journal.db.read() as conn:
            last = conn.execute(lines.order_by(reject.c.line.desc()).limit(1)).all()
        said = digest(self.source.dataset, file.path, stored.rejected, *map(tuple, last))
        if said not in self.seen.said.values():
            fallback = f"{stored.rejected:,} lines were rejected. See the view rejected_row."
            journal.say("refused", _placed(file, result.problem or fallback))
        return said

    def _remember(self, rows: list[dict[str, Any]], conn: Connection) -> None:
        job_id, stamps = self.journal.job_id, [row["stamp"] for row in rows]
        owners = {
            "job_id": job_id,
            "dataset_id": memory.dataset_shape(conn, self.source.dataset)[0],
        }
        memory.forget(conn, job_id, stamps)
        conn.execute(job_file.insert(), [owners | row for row in rows])
        self.seen.stamps.update(stamps)

    def _await_diagnosis(self, results: list[LoadResult], conn: Connection) -> None:
        awaited.add(conn, self.journal.job_id, self.source, results)


def _placed(file: Sighting, message: str) -> str:
    """Start a message with the file's whole path, since many folders hold a log.csv."""
    name = storable(Path(file.path).name)
    if message.startswith(storable(file.path)):
        return message
    rest = message.removeprefix(name) if message.startswith(name) else f": {message}"
    return file.path + rest
