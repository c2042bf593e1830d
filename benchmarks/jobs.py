"""A job with nothing to do, over 5,000 files and over one. It may take twice as long."""

import contextlib
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.harness import PLANTROOM, Result, time_process
from plantroom.jobs import run_job
from tests.servers import Server


def idle_job(folder, address, n_files):
    """Load some daily logs through a job, and time the next run."""
    (folder / "in").mkdir(parents=True)
    for number in range(n_files):
        day = datetime(2010, 1, 1) + timedelta(days=number)
        rows = (f"{day + timedelta(hours=hour)},{hour},{100 + hour}\n" for hour in range(24))
        (folder / "in" / f"{day:%Y-%m-%d}.csv").write_text("time,load,kW\n" + "".join(rows))
    job = folder / "job.toml"
    job.write_text(
        f'database = "{address}"\n'
        '[[source]]\nkind = "chiller"\npath = "in"\ntarget = "kW"\nstale_after = "1d"\n'
    )
    assert run_job(job).counts["files_loaded"] == n_files
    return time_process([PLANTROOM, "run", job], repeat=5)


def run(scale):
    n_files = 5000 if scale == "full" else 500
    for engine in ("sqlite", "mysql"):
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            server = stack.enter_context(Server(engine)) if engine == "mysql" else None
            one, many = (
                idle_job(folder / str(n), server.create_database() if server else "plant.db", n)
                for n in (1, n_files)
            )
        case, peer = f"idle job, {n_files:,} files, {engine}", "the same job over one file"
        yield Result(case, many.seconds, peer, one.seconds, many.peak_mb, target=0.5)
