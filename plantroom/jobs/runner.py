"""Running a job once."""

from collections.abc import Callable
from pathlib import Path

from plantroom.jobs.follow_up import follow_up
from plantroom.jobs.intake import take_in
from plantroom.jobs.job_file import read_job
from plantroom.jobs.journal import Event, Journal, Outcome, has_mark
from plantroom.schema.database import connect
from plantroom.schema.engines.sessions import SESSIONS
from plantroom.schema.errors import PlantroomError


class JobBusy(PlantroomError):
    """Another process is running the same job."""


def run_job(path: str | Path, listener: Callable[[Event], None] | None = None) -> Outcome:
    """Do what a job file asks, as far as it is not done yet. ``listener`` hears each event.

    Each step works out from the database what is due, so it also finishes a killed run's work.
    """
    job = read_job(path, check_kernels=False)
    with connect(job.database) as db, db.explained():
        # Checking a kernel takes longer than all of an idle run, so a sound one is remembered.
        if unchecked := job.kernels and not has_mark(db, job, "kernels", job.kernels):
            job = read_job(path)
        with SESSIONS[db.dialect.name].try_lock(db.engine, str(job.path)) as held:
            if not held:
                raise JobBusy(f"{job.path} is already running, so this run does nothing.")
            journal = Journal(db, job, listener)
            if unchecked:
                journal.save(journal.marking(True, "kernels", job.kernels))
            return _run(journal)


def _run(journal: Journal) -> Outcome:
    with journal.step("loading"):
        take_in(journal)
    with journal.step("after loading"):
        follow_up(journal)
    return journal.finish()
