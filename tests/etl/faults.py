"""Faults that strike a real loader process at a random moment, and the checks that follow."""

import contextlib
import os
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from sqlalchemy import make_url
from sqlalchemy.exc import DBAPIError

from plantroom.schema import connect
from plantroom.schema.errors import PlantroomError
from plantroom.simulation import TARGET, ChillerPlant, write_gearbox
from tests.etl.files import query

ROWS, BATCH = 3000, 100
STEPS = 3 * ROWS // BATCH
PATIENCE = 120


@dataclass
class Work:
    """Three files of one kind, and what a load that nothing disturbs makes of them."""

    kind: str
    arguments: list
    views: dict
    #: The row counts that a reader may see: those after each whole file.
    whole_counts: set

    def start(self, url, *options):
        command = [sys.executable, "-m", "plantroom", "load", self.kind, *self.arguments]
        command += ["--batch-size", str(BATCH), "--db", url, *options]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, **quiet)

    def contents(self, url):
        with connect(url) as db:
            history = "SELECT file, lines_read, loaded, duplicates FROM load_history ORDER BY file"
            selects = [f"SELECT * FROM {view} ORDER BY {key}" for view, key in self.views.items()]
            return [[tuple(map(_plain, row)) for row in query(db, s)] for s in [*selects, history]]


def _plain(cell):
    return cell if isinstance(cell, int | float) else str(cell)


def gearbox_work(folder):
    write_gearbox(folder / "gearbox", 3, ROWS)
    views = dict.fromkeys(["gearbox", "gearbox_windows", "gearbox_test"], "recording, seq")
    return Work("gearbox", [folder / "gearbox"], views, {0, ROWS, 2 * ROWS, 3 * ROWS})


def chiller_work(folder):
    """Each export overlaps the one before it by a third."""
    (folder / "chiller").mkdir()
    plant, step = ChillerPlant(ROWS), 2 * ROWS // 3
    for number in range(3):
        start = plant.start + timedelta(minutes=30) * step * number
        ChillerPlant(ROWS, start=start).write(folder / "chiller" / f"{number}.csv")
    views = dict.fromkeys(["chiller", "chiller_test"], "ts")
    counts = {0, ROWS, ROWS + step, ROWS + 2 * step}
    return Work("chiller", [folder / "chiller", "--target", TARGET], views, counts)


def clean_contents(work, folder):
    url = f"sqlite:///{folder / f'clean-{work.kind}.db'}"
    finish(work.start(url))
    return work.contents(url)


def finish(process, codes=(0,)):
    _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode in codes and "Traceback" not in errors, (process.returncode, errors)
    return errors


class Reader(threading.Thread):
    """Watches from another connection: how far the load is, and every row count that shows."""

    def __init__(self, url, view):
        super().__init__(daemon=True)
        self.db, self.view = connect(url), view
        self.counts, self.batches, self.done = set(), 0, threading.Event()

    def run(self):
        while not self.done.wait(0.03):
            # The view may not exist yet, and the server may be down.
            with contextlib.suppress(DBAPIError):
                self.batches = query(self.db, "SELECT SUM(batches) FROM file_load")[0][0] or 0
                self.counts.add(query(self.db, f"SELECT COUNT(*) FROM {self.view}")[0][0])
        self.db.close()

    def wait_for(self, batches, process):
        deadline = time.monotonic() + PATIENCE
        while self.batches < batches and process.poll() is None:
            assert time.monotonic() < deadline, "the load makes no progress"
            time.sleep(0.002)


@dataclass
class Scene:
    """What a fault may strike. `disk` is a small file system that holds the database."""

    work: Work
    url: str
    server: object = None
    disk: Path | None = None


def kill_loader(scene, loader):
    loader.kill()
    finish(loader, (0, -9))


def crash_server(scene, loader):
    scene.server.kill()
    finish(loader, (0, 1))
    scene.server.start()


def restart_server(scene, loader):
    scene.server.restart()
    finish(loader, (0, 1))


def drop_connections(scene, loader):
    name = make_url(scene.url).database
    sessions = f"SELECT id FROM information_schema.processlist WHERE db = '{name}'"
    for (session,) in scene.server.execute(sessions):
        with contextlib.suppress(Exception):  # It may have ended by itself.
            scene.server.execute(f"KILL {session}")
    finish(loader)


def fill_disk(scene, loader):
    ballast = scene.disk / "ballast"
    with ballast.open("wb") as file, contextlib.suppress(OSError):
        while free := shutil.disk_usage(scene.disk).free:
            os.posix_fallocate(file.fileno(), file.seek(0, os.SEEK_END), max(free // 2, 4096))
    # A server may wait for space rather than fail, and then it is crashed as well.
    with contextlib.suppress(subprocess.TimeoutExpired):
        loader.wait(2)
    if scene.server and (loader.poll() != 0 or not scene.server.running):
        scene.server.kill()
    finish(loader, (0, 1))
    ballast.unlink()
    if scene.server:
        scene.server.start()


def survive(scene, fault, rng, expected):
    """Strike a load with a fault (None for a race), run it again, and check the outcome.

    Returns whether the fault left a load half done, which the second run then had to resume.
    """
    reader = Reader(scene.url, scene.work.kind)
    reader.start()
    loader = scene.work.start(scene.url)
    try:
        if fault is None:
            rival = scene.work.start(scene.url)
            finish(loader), finish(rival)
        else:
            reader.wait_for(rng.randrange(1, STEPS), loader)
            time.sleep(rng.uniform(0, 0.01))
            fault(scene, loader)
        half_done = _half_done(scene.url)
        finish(scene.work.start(scene.url))
    finally:
        loader.kill()
        reader.done.set()
        reader.join()
    assert reader.counts <= scene.work.whole_counts, f"a reader saw {sorted(reader.counts)} rows"
    assert scene.work.contents(scene.url) == expected
    # Logs that were staged side by side and turn out to overlap are rightly staged anew.
    if scene.work.kind == "gearbox":
        with connect(scene.url) as db:
            ids = {key for (key,) in query(db, "SELECT load_id FROM load_history")}
        assert half_done <= ids, "a load started again instead of resuming"
    return bool(half_done)


def _half_done(url):
    with contextlib.suppress(PlantroomError), connect(url) as db:
        return {key for (key,) in query(db, "SELECT id FROM file_load WHERE status = 'loading'")}
    return set()


@contextlib.contextmanager
def small_disk(folder, megabytes):
    """Mount a file system in memory on a folder, and give None where that is not allowed."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
    mounted = sys.platform == "linux" and not subprocess.run(mount, capture_output=True).returncode
    try:
        yield folder if mounted else None
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)
