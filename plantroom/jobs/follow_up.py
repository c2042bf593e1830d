"""What a job does after loading: diagnose, predict, retrain and report.

Each step imports its libraries only once it knows that it is due.
"""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.jobs import awaited
from plantroom.jobs.job import Retrain, Source, digest
from plantroom.jobs.journal import Journal
from plantroom.modeling.runs.models import current_run_id
from plantroom.schema.catalog import Dataset, count_rows, find_dataset, get_dataset
from plantroom.schema.errors import PlantroomError
from plantroom.schema.tables import all_tables
from plantroom.schema.tables.catalog import span

if TYPE_CHECKING:
    from plantroom.modeling.scoring.alerts import Finding

#: A nightly run that starts a little earlier than last night's must still count as a day later.
PUNCTUALITY = 0.98


def follow_up(journal: Journal) -> None:
    """Score with the current models before retraining, so that excess is flagged in time."""
    job = journal.job
    retrained = {plan.dataset for plan in job.retrains}
    scored = [source for source in job.sources if source.diagnose or source.predict]
    untrained = [s for s in scored if s.dataset in retrained and not _has_model(journal, s.dataset)]
    _score(journal, [source for source in scored if source not in untrained])
    for plan in job.retrains:
        with journal.step(f"retraining {plan.dataset}"):
            _retrain(journal, plan)
    _score(journal, untrained)
    with journal.step("writing the report"):
        _report(journal)


def _has_model(journal: Journal, name: str) -> bool:
    with journal.db.read() as conn:
        dataset = find_dataset(conn, name)
        return dataset is not None and current_run_id(conn, dataset.id) is not None


def _score(journal: Journal, sources: list[Source]) -> None:
    for source in sources:
        if source.diagnose:
            with journal.step(f"diagnosing {source.label}"):
                _diagnose(journal, source)
    # Sources of one dataset share its rows.
    for source in {(s.dataset, s.unit): s for s in sources if s.predict}.values():
        with journal.step(f"predicting {source.dataset}"):
            _predict(journal, source)


def _diagnose(journal: Journal, source: Source) -> None:
    db, machine = journal.db, source.machine
    with db.read() as conn:
        if (dataset := find_dataset(conn, source.dataset)) is None:
            return
        waiting = awaited.read(conn, journal.job_id, machine, dataset.id)
    if not waiting:
        return
    from plantroom.modeling.scoring.alerts import findings
    from plantroom.modeling.scoring.diagnosis import Subject, diagnose_recordings

    subjects = [
        Subject(each.recording_id, each.file, machine, each.load_pct, each.load_id)
        for each in waiting
    ]
    verdicts = diagnose_recordings(db, dataset.name, subjects)
    for each in verdicts:
        journal.say("note", f"{each.machine}: {each.file} is {each.verdict}.")
    _raise_alarms(journal, findings(db, dataset.name, healthy=source.healthy, verdicts=verdicts))
    journal.save(lambda conn: awaited.clear(conn, journal.job_id, machine, dataset.id))


def _predict(journal: Journal, source: Source) -> None:
    db = journal.db
    with db.read() as conn:
        dataset = find_dataset(conn, source.dataset)
        if dataset is None or not count_rows(conn, dataset):
            return
    step, state = ("predict", dataset.name, source.unit), [dataset.id, dataset.revision]
    if journal.mark(*step) == state:
        return
    from plantroom.modeling.cores import at_most
    from plantroom.modeling.scoring.alerts import findings
    from plantroom.modeling.scoring.metering import read_metering, set_metering
    from plantroom.modeling.scoring.predictions import predict

    if source.unit:
        set_metering(db, dataset.name, source.unit, None)
    with at_most(journal.job.jobs):
        done = predict(db, dataset.name)
    journal.say("note", f"Run {done.run_id} predicted {done.n_new:,} new rows of {done.dataset}.")
    if dataset.kind == "chiller":
        with db.read() as conn:
            if read_metering(conn, dataset).unit is None:
                raise PlantroomError(
                    "the target's header gives no unit, so excess energy cannot be watched. "
                    'Add unit = "kW" or unit = "kWh" to the source.'
                )
        _raise_alarms(journal, findings(db, dataset.name))
    journal.save(journal.marking(state, *step))


def _raise_alarms(journal: Journal, found: Iterable[Finding]) -> None:
    for finding in found:
        new = [key for key in finding.keys if not journal.mark("finding", key)]
        if len(new) == len(finding.keys):
            journal.say("alarm", finding.message)
        if new:
            journal.save(*(journal.marking(True, "finding", key) for key in new))


def _retrain(journal: Journal, plan: Retrain) -> None:
    db, step = journal.db, ("retrain", plan.dataset, plan.method, sorted(plan.options.items()))
    with db.read() as conn:
        expected = any(source.dataset == plan.dataset for source in journal.job.sources)
        if expected and find_dataset(conn, plan.dataset) is None:
            return
        dataset = get_dataset(conn, plan.dataset)
        rows = _rows_in_split(conn, dataset)
    last = journal.mark(*step)
    if last is None or last["dataset"] != dataset.id:
        last = {"dataset": dataset.id, "rows": 0, "at": 0, "challenger": None}
    rested = time.time() - last["at"] >= PUNCTUALITY * plan.every.total_seconds()
    if rows and rested and abs(rows - last["rows"]) >= plan.min_new_rows:
        from plantroom.modeling.training.train import train

        began = time.time()
        run = train(db, plan.method, plan.dataset, jobs=journal.job.jobs, **plan.options)
        challenger = None if run.is_current else run.run_id
        last |= {"rows": rows, "at": began, "challenger": challenger if plan.promote else None}
        journal.save(journal.marking(last, *step))
        journal.say("note", f"Trained run {run.run_id}, {plan.method} on {plan.dataset}.")
    if last["challenger"] and plan.promote:
        from plantroom.modeling.scoring.contest import challenge

        outcome = challenge(db, last["challenger"])
        journal.say(
            "note", f"{'Promoted' if outcome.promoted else 'Not promoted'}: {outcome.reason}."
        )
        journal.save(journal.marking(last | {"challenger": None}, *step))


def _rows_in_split(conn: Connection, dataset: Dataset) -> int:
    total = sa.select(sa.func.sum(span.c.n_rows))
    return int(conn.scalar(total.where(span.c.dataset_id == dataset.id, span.c.in_split)) or 0)


def _report(journal: Journal) -> None:
    if (path := journal.job.report) is None:
        return
    diagnosed = (source.healthy for source in journal.job.sources if source.diagnose)
    healthy = next(diagnosed, Source.healthy)
    with journal.db.read() as conn:
        state = digest(healthy, _results(conn))
    if journal.mark("report", str(path)) != state or not path.exists():
        from plantroom.report.page import write_report

        write_report(journal.db, path, healthy=healthy)
        journal.say("note", f"Wrote {path}.")
        journal.save(journal.marking(state, "report", str(path)))


def _results(conn: Connection) -> list[object]:
    """Something that changes whenever what a report shows does, whoever changed it."""
    tables = all_tables().tables
    latest = [
        sa.func.max(tables[name].c[column])
        for name, column in [
            ("file_load", "id"),
            ("run", "id"),
            ("recording_verdict", "id"),
            ("run_promotion", "promoted_at"),
            ("scored_piece", "scored_at"),
        ]
    ]
    dataset, scan = tables["dataset"], tables["health_scan"]
    revisions = sa.select(dataset.c.id, dataset.c.revision, scan.c.revision).outerjoin(scan)
    return [
        *(conn.scalar(sa.select(each)) for each in latest),
        *map(tuple, conn.execute(revisions.order_by(dataset.c.id))),
    ]
