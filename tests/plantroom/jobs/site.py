"""A folder with a job file and an inbox, as a plant would have it."""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

from plantroom.schema import connect
from tests.plantroom.admin.plant import command, query

LOG_SOURCE = '[[source]]\nkind = "chiller"\npath = "in"\ntarget = "kW"\n'


def log(first, stop, header="time,load,kW"):
    """Rows a minute apart, in which both values follow from the row's number."""
    rows = (f"2024-01-01 {i // 60:02}:{i % 60:02},{i}.5,{200 + i}.9\n" for i in range(first, stop))
    return header + "\n" + "".join(rows)


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)
    return path


@dataclass
class Site:
    folder: Path
    url: str

    def __post_init__(self):
        self.inbox, self.job = self.folder / "in", self.folder / "nightly.toml"
        self.inbox.mkdir(exist_ok=True)
        self.plan(LOG_SOURCE)

    def plan(self, text):
        self.job.write_text(f"database = {json.dumps(self.url)}\n{text}", encoding="utf-8")

    def put(self, name, content):
        path = self.inbox / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run(self):
        """The exit code and the lines written."""
        result = command("run", self.job)
        return result.exit_code, result.output.splitlines()

    def command(self, *words):
        result = command(*words, "--db", self.url)
        assert result.exit_code == 0, result.output

    def query(self, sql):
        with connect(self.url) as db:
            return query(db, sql)

    def count(self, view):
        return self.query(f"SELECT COUNT(*) FROM {view}")[0][0]
