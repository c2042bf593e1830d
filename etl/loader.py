"""Loading many files: staged side by side, and published in the order given."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

from plantroom.etl import ledger
from plantroom.etl.bundles import is_small, load_bundle
from plantroom.etl.files import Paths, find_files, storable, stored_path
from plantroom.etl.ledger import Load, Overtaken
from plantroom.etl.opening import OutOfTurn, check_request, open_file
from plantroom.etl.options import FileOptions, checked
from plantroom.etl.publishing import publish
from plantroom.etl.request import LoadRequest, LoadResult
from plantroom.etl.staging import Progress, stage
from plantroom.etl.unloading import forget_file
from plantroom.schema.catalog import find_dataset
from plantroom.schema.database import Database
from plantroom.schema.errors import MissingRows, PlantroomError, RefusedFile, UsageError
from plantroom.schema.tables.base import utc_now
from plantroom.schema.tables.loads import load

#: Times that one file is staged anew because other loads keep changing its rows.
ATTEMPTS = 20
HEAD_ROWS = 100

Staged = tuple[Load, list[str]] | LoadResult | Exception


def load_gearbox(db: Database, paths: Paths, **options: Any) -> list[LoadResult]:
    """Load vibration recordings. The options are the fields of :class:`LoadRequest`."""
    return load_files(db, paths, LoadRequest("gearbox", **options))


def load_chiller(
    db: Database, paths: Paths, target: str | None = None, **options: Any
) -> list[LoadResult]:
    """Load timestamped logs. The options are the fields of :class:`LoadRequest`."""
    return load_files(db, paths, LoadRequest("chiller", **_targets(target) | options))


def load_table(
    db: Database, paths: Paths, target: str | Sequence[str] | None = None, **options: Any
) -> list[LoadResult]:
    """Load labelled tables. Several targets are one-hot classes."""
    return load_files(db, paths, LoadRequest("table", **_targets(target) | options))


def load_files(
    db: Database,
    paths: Paths,
    request: LoadRequest,
    *,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[LoadResult]:
    """Load files and folders. A bad file gives a refused result, and the others still load.

    ``jobs`` files are written at once. ``progress`` is told the share of the bytes done.
    """
    request, files, remote = checked(request), find_files(paths), _on_cluster()
    if remote and db.dialect.name == "sqlite":
        raise UsageError(
            "Remote workers cannot share a SQLite file, since its locks do not hold between "
            "machines. Use MySQL, or --jobs instead of --scheduler."
        )
    request = replace(request, together=frozenset(map(stored_path, files)))
    run = _Run(db, request, _Meter(files, progress))
    jobs = jobs or (-1 if remote else db.dialect.writers)
    # The first file that fits sets the dataset up, and so it goes alone unless its head is enough.
    ready = request.kind != "table" and jobs != 1 and len(files) > 2 and run.sets_up(files[0])
    for path in takewhile(lambda _: not (ready or run.any_loaded), files):
        run.finish(path, run.stage(path))
    rest = files[len(run.results) :]
    for small, stretch in groupby(rest, lambda path: not remote and is_small(path)):
        some = list(stretch)
        if small:
            run.in_bundles(some)
        elif jobs != 1 and len(some) > 1:
            run.side_by_side(some, jobs, remote)
        for path in some:
            if path not in run.results:
                run.finish(path, run.stage(path))
    # Such a file lacked the target, or had only new sensors, before the others came.
    for path in run.out_of_turn if run.any_loaded else ():
        run.finish(path, run.stage(path))
    # A log may have clashed with a neighbour that this call corrected only afterwards.
    for path in files[:-1] if request.kind == "chiller" else ():
        if run.results[path].rejected and not isinstance(again := run.stage(path), LoadResult):
            run.finish(path, again)
    if run.made_dataset and run.results[files[0]].status == "refused":
        forget_file(db, request.dataset or "", made_dataset=True)
    return [run.results[path] for path in files]


class _Run:
    """The state of one call of :func:`load_files`."""

    def __init__(self, db: Database, request: LoadRequest, meter: "_Meter") -> None:
        self.db, self.request, self.meter = db, request, meter
        self.results: dict[Path, LoadResult] = {}
        self.out_of_turn: tuple[Path, ...] = ()
        self.any_loaded = self.overlapping = self.made_dataset = False

    def stage(self, path: Path) -> Staged:
        return _stage(self.db, path, self.request, self.meter.for_file(path))

    def sets_up(self, path: Path) -> bool:
        """Create the dataset from a file's head if need be, and say if others may now follow."""
        with self.db.read() as conn:
            dataset = find_dataset(conn, self.request.dataset or "")
        if dataset:
            return dataset.kind == "gearbox" or dataset.settings.date_order is not None
        with suppress(RefusedFile, OSError):
            if not is_small(path):
                head = replace(self.request, batch_size=HEAD_ROWS)
                check_request(head, None)
                options = FileOptions.of(head, path)
                file = self.db.retrying(lambda: open_file(self.db, path, head, options, None))
                self.made_dataset = True
                # The others may need its order of day and month, which publishing remembers.
                return file.source.date_order is None
        return False

    def in_bundles(self, files: list[Path]) -> None:
        waiting = deque(files)
        while len(waiting) > 1:
            results, alone = load_bundle(self.db, waiting, self.request)
            for result in results:
                self.finish(waiting.popleft(), result)
            for path in [waiting.popleft() for _ in range(alone)]:
                self.finish(path, self.stage(path))

    def side_by_side(self, files: list[Path], jobs: int, remote: bool) -> None:
        """Stop handing files out once two overlap, since each would then be staged twice."""
        request = replace(self.request, early=True)
        stage_all = self._on_workers if remote else self._in_threads
        with closing(stage_all(files, request, jobs)) as each_staged:
            for staged, path in zip(each_staged, files, strict=False):
                self.finish(path, staged or self.stage(path))

    def _on_workers(self, files: list[Path], request: LoadRequest, jobs: int) -> Generator[Staged]:
        from joblib import Parallel, delayed

        wanted = takewhile(lambda _: not self.overlapping, files)
        tasks = (delayed(_stage)(self.db, path, request, None) for path in wanted)
        yield from Parallel(jobs, return_as="generator", batch_size=1)(tasks)

    def _in_threads(
        self, files: list[Path], request: LoadRequest, jobs: int
    ) -> Generator[Staged | None]:
        """Leave no thread running after an error: one inside a library would crash the exit."""
        stopped = False

        def task(path: Path) -> Staged | None:
            def progress(share: float) -> None:
                if stopped:
                    raise CancelledError
                self.meter.for_file(path)(share)

            return None if stopped or self.overlapping else _stage(self.db, path, request, progress)

        with ThreadPoolExecutor(jobs) as pool:
            try:
                yield from pool.map(task, files)
            finally:
                stopped = True

    def finish(self, path: Path, staged: Staged) -> None:
        for _ in range(ATTEMPTS):
            if isinstance(staged, tuple):
                staged = _caught(publish, self.db, path, self.request, *staged)
            if not isinstance(staged, Overtaken | MissingRows):
                break
            self.overlapping, staged = True, self.stage(path)
        else:
            raise PlantroomError(
                f"{path.name}: {self.request.dataset} kept changing while it loaded. "
                "Try again when the other loads have ended; if none runs, run: plantroom db check"
            )
        if isinstance(staged, LoadResult):
            self.results[path], self.any_loaded = staged, True
        else:
            self.results[path] = self.db.retrying(lambda: self._refuse(path, staged))
        self.meter.for_file(path)(1.0)

    def _refuse(self, path: Path, error: object) -> LoadResult:
        name, stored = self.request.dataset or "", stored_path(path)
        problem = storable(str(error))
        if not os.path.lexists(path):  # A mistyped path is no part of the data's history.
            return LoadResult(path, name, "refused", problem=problem)
        if isinstance(error, OutOfTurn) and path not in self.out_of_turn:
            self.out_of_turn += (path,)
        with self.db.write() as conn:
            before = load.c.dataset == name, load.c.status == "refused", load.c.path == stored
            conn.execute(load.delete().where(*before))
            entry = ledger.begin(
                conn,
                dataset=name,
                path=stored,
                sha256="",
                options={},
                score_only=self.request.score_only,
                status="refused",
                batch_size=self.request.batch_size,
                positions=[],
                message=problem,
                finished_at=utc_now(),
            )
        return LoadResult(path, name, "refused", entry.id, problem=problem)


@dataclass
class _Meter:
    """Adds the files' progress up, by their sizes."""

    files: list[Path]
    report: Progress | None

    def __post_init__(self) -> None:
        sized = self.files if self.report else ()
        self.sizes = {path: path.stat().st_size for path in sized if path.is_file()}
        self.shares: dict[Path, float] = {}
        self.total, self.done = sum(self.sizes.values()) or 1, 0.0

    def for_file(self, path: Path) -> Progress:
        def advance(share: float) -> None:
            self.done += (share - self.shares.get(path, 0)) * self.sizes.get(path, 0)
            self.shares[path] = share
            if self.report:
                self.report(self.done / self.total)

        return advance


def _stage(db: Database, path: Path, request: LoadRequest, progress: Progress | None) -> Staged:
    try:
        return _caught(db.retrying, lambda: stage(db, path, request, progress))
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        if error.filename != str(path):
            raise
        return RefusedFile(f"{path}: {error.strerror}. Check the path and its permissions.")


def _caught(work: Callable[..., Staged], *arguments: Any) -> Staged:
    """Return what concerns only one file as a value, so that the other files go on."""
    try:
        return work(*arguments)
    except (RefusedFile, Overtaken, MissingRows) as error:
        return error


def _on_cluster() -> bool:
    if "joblib" not in sys.modules:  # Then nobody has configured it, and importing it is slow.
        return False
    from joblib.parallel import get_active_backend

    return "Dask" in type(get_active_backend()[0]).__name__


def _targets(target: str | Sequence[str] | None) -> dict[str, Any]:
    return {"targets": (target,) if isinstance(target, str) else tuple(target or ())}
