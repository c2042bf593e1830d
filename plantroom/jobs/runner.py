"""Running a job once."""

from collections.abc import Callable
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from plantroom.jobs.follow_up import follow_up
from plantroom.jobs.intake import take_in
from plantroom.jobs.job import Job
from plantroom.jobs.job_file import read_job
from plantroom.jobs.journal import Event, Journal, Outcome
from plantroom.schema.database import connect
from plantroom.schema.engines.sessions import SESSIONS
from plantroom.schema.errors import PlantroomError


class JobBusy(PlantroomError):
    """Another process is running the same job."""


def run_job(job: Job | str | Path, listener: Callable[[Event], None] | None = None) -> Outcome:
    """Do what a job file asks, as far as it is not done yet. ``listener`` hears each event.

    Each step works out from the database what is due, so it also finishes a killed run's work.
    """
    job = job if isinstance(job, Job) else read_job(job)
    with connect(job.database) as db:
        try:
            with SESSIONS[db.dialect.name].try_lock(db.engine, str(job.path)) as held:
                if not held:
                    raise JobBusy(f"{job.path} is already running, so this run does nothing.")
                return _run(Journal(db, job, listener))
        except DBAPIError as error:
            raise db.explain(error) from None


def _run(journal: Journal) -> Outcome:
    with journal.step("loading"):
        take_in(journal)
    with journal.step("after loading"):
        follow_up(journal)
    return journal.finish()
