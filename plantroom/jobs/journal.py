"""One run of a job: what it reports, and what it leaves in the database for the next."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from plantroom.etl.files import storable
from plantroom.jobs.job import Job, digest
from plantroom.schema.database import Database
from plantroom.schema.errors import PlantroomError
from plantroom.schema.tables import jobs as tables
from plantroom.schema.tables.base import utc_now

Kind = Literal["note", "refused", "alarm", "failed"]
#: The gravest first. A failure comes again at the next run, but most alarms do not.
EXIT_CODES: dict[Kind, int] = {"alarm": 4, "failed": 1, "refused": 3}
OUT_OF_MEMORY = "out of memory. Lower jobs or batch_size, or set a smaller training size."


@dataclass(frozen=True)
class Event:
    """One line of a run's log. Every kind but ``note`` is a problem."""

    kind: Kind
    message: str


@dataclass
class Outcome:
    """What a run did."""

    job_run_id: int
    status: str = "running"
    exit_code: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    events: list[Event] = field(default_factory=list)


def has_mark(db: Database, job: Job, *step: object) -> bool:
    """Whether any run of a job has finished a step. It starts no run."""
    select = sa.select(tables.job_mark.c.step).join(tables.job)
    ours = tables.job.c.digest == job.key, tables.job_mark.c.step == digest(*step)
    with db.read() as conn:
        return conn.scalar(select.where(*ours)) is not None


class Journal:
    """A run in progress. Make one only while holding the job's lock."""

    def __init__(self, db: Database, job: Job, listener: Callable[[Event], None] | None) -> None:
        self.db, self.job, self._listener = db, job, listener
        self.job_id, run_id, self._marks = db.retrying(self._begin)
        self.outcome = Outcome(run_id, counts=Counter(dict.fromkeys(tables.RUN_COUNTS, 0)))
        self._stored = 0

    def say(self, kind: Kind, message: str) -> None:
        """Report something at once. The next :meth:`save` stores it."""
        event = Event(kind, storable(" ".join(message.splitlines())))
        self.outcome.events.append(event)
        if self._listener:
            self._listener(event)

    @contextmanager
    def step(self, subject: str) -> Iterator[None]:
        """Report a block's failure and go on. Its work stays due for the next run."""
        try:
            yield
        except PlantroomError as error:
            self.say("failed", f"{subject}: {error}")
        except DBAPIError as error:
            self.say("failed", f"{subject}: {self.db.explain(error)}")
        except OSError as error:
            self.say("failed", f"{subject}: {error.filename or 'a file'}: {error.strerror}.")
        except MemoryError:
            self.say("failed", f"{subject}: {OUT_OF_MEMORY}")

    def save(self, *writes: Callable[[Connection], object]) -> None:
        """Commit what was reported together with the writes that keep it from being repeated.

        A run that is killed before this reports it again, which is better than never.
        """

        def attempt() -> None:
            with self.db.write() as conn:
                self._store(conn)
                for write in writes:
                    write(conn)

        self.db.retrying(attempt)
        self._stored = len(self.outcome.events)

    def mark(self, *step: object) -> Any:
        """Return what a step last finished with, or None."""
        return json.loads(self._marks.get(digest(*step), "null"))

    def marking(self, state: Any, *step: object) -> Callable[[Connection], None]:
        """Return a write for :meth:`save` that records what a step has finished with."""
        row = {"job_id": self.job_id, "step": digest(*step)}

        def write(conn: Connection) -> None:
            conn.execute(tables.job_mark.delete().filter_by(**row))
            conn.execute(tables.job_mark.insert().values(**row, state=json.dumps(state)))
            self._marks[digest(*step)] = json.dumps(state)

        return write

    def finish(self) -> Outcome:
        """Settle the run's status."""
        kinds = {event.kind for event in self.outcome.events}
        gravest = ((kind, code) for kind, code in EXIT_CODES.items() if kind in kinds)
        self.outcome.status, self.outcome.exit_code = next(gravest, ("done", 0))
        with self.step("recording the run"):
            self.save()
            return self.outcome
        if "alarm" not in kinds:
            self.outcome.status, self.outcome.exit_code = "failed", EXIT_CODES["failed"]
        return self.outcome

    def _begin(self) -> tuple[int, int, dict[str, str]]:
        job, run, mark = tables.job, tables.job_run, tables.job_mark
        key = self.job.key
        names = {"name": storable(self.job.name), "path": storable(self.job.path)}
        with self.db.write() as conn:
            if not conn.execute(job.update().where(job.c.digest == key).values(names)).rowcount:
                conn.execute(job.insert().values(digest=key, **names))
            job_id = conn.execute(sa.select(job.c.id).where(job.c.digest == key)).scalar_one()
            latest = sa.select(sa.func.max(run.c.id)).where(run.c.job_id == job_id)
            killed = run.c.id == conn.scalar(latest), run.c.status == "running"
            conn.execute(run.update().where(*killed).values(status="interrupted"))
            conn.execute(run.insert().values(job_id=job_id, status="running", started_at=utc_now()))
            marks = sa.select(mark.c.step, mark.c.state).where(mark.c.job_id == job_id)
            return (
                job_id,
                conn.execute(latest).scalar_one(),
                dict(conn.execute(marks).all()),
            )

    def _store(self, conn: Connection) -> None:
        outcome, event, run = self.outcome, tables.job_event, tables.job_run
        values: dict[str, Any] = {"status": outcome.status, **outcome.counts}
        if outcome.status != "running":
            values |= {"exit_code": outcome.exit_code, "finished_at": utc_now()}
        conn.execute(run.update().where(run.c.id == outcome.job_run_id).values(values))
        if new := list(enumerate(outcome.events[self._stored :], self._stored + 1)):
            # An attempt that lost its connection may have committed them.
            stored = event.c.job_run_id == outcome.job_run_id, event.c.entry > self._stored
            conn.execute(event.delete().where(*stored))
            rows = [{"job_run_id": outcome.job_run_id, "entry": n, **vars(e)} for n, e in new]
            conn.execute(event.insert(), rows)
