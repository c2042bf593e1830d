"""Scratch databases and input files that several suites use."""

import contextlib
import itertools
import shutil
import tempfile
from datetime import timedelta
from pathlib import Path

from benchmarks.harness import PLANTROOM
from plantroom.simulation import TARGET, ChillerPlant
from tests.servers import Server

NAMES = {"sqlite": "SQLite", "mysql": "MySQL", "mariadb": "MariaDB"}
ENGINES = ("sqlite", "mysql")


class Place:
    """A scratch folder, and empty databases on one engine with its stock settings."""

    def __init__(self, engine, folder, server):
        self.name, self.folder, self.server = NAMES[engine], folder, server
        self.url, self._numbers = None, itertools.count()

    def fresh(self):
        """Drop the last database, so that its pages do not slow the next, and make another."""
        if self.server:
            if self.url:
                self.server.drop_database(self.url)
                if self.server.flavour == "mysql":
                    self.server.execute("RESET BINARY LOGS AND GTIDS")
            self.url = self.server.create_database()
        else:
            shutil.rmtree(self.folder / "db", ignore_errors=True)
            (self.folder / "db").mkdir()
            self.url = f"sqlite:///{self.folder}/db/{next(self._numbers)}.db"
        return self.url


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="plantroom-bench-") as folder:
        yield Path(folder)


@contextlib.contextmanager
def place(engine):
    with scratch() as folder, contextlib.ExitStack() as stack:
        server = stack.enter_context(Server(engine)) if engine != "sqlite" else None
        yield Place(engine, folder, server)


def load_command(kind, path, url):
    target = ["--target", TARGET] if kind == "chiller" else []
    return [PLANTROOM, "load", kind, path, *target, "--db", url]


def write_logs(folder, n_files, n_rows, n_sensors=39, minutes=1):
    """Write consecutive logs of a simulated plant, and return their folder."""
    folder.mkdir(parents=True)
    interval = timedelta(minutes=minutes)
    for number in range(n_files):
        start = ChillerPlant().start + interval * n_rows * number
        ChillerPlant(n_rows, n_sensors, interval, start).write(folder / f"{number:05d}.csv")
    return folder
