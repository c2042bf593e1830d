"""Verdicts on stored recordings, kept in the database."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.modeling.models.model import Model
from plantroom.modeling.runs.models import current_model, lock_models
from plantroom.modeling.scoring.evidence import Examiner
from plantroom.modeling.scoring.verdicts import judge
from plantroom.schema.catalog import Dataset, get_dataset
from plantroom.schema.database import Database
from plantroom.schema.errors import PlantroomError, UsageError
from plantroom.schema.tables.base import utc_now
from plantroom.schema.tables.catalog import recording
from plantroom.schema.tables.loads import load
from plantroom.schema.tables.scores import verdict


@dataclass(frozen=True)
class Subject:
    """A stored recording to diagnose. What is None comes from how it was loaded."""

    recording_id: int
    file: str | None = None
    machine: str | None = None
    load_pct: float | None = None
    #: Judge only what this load's file holds, which may be the start of a longer recording.
    load_id: int | None = None


@dataclass(frozen=True)
class Diagnosis:
    """A verdict on one recording."""

    file: str
    #: A label, or ``unusable``.
    verdict: str
    #: The share of the recording's windows behind the verdict.
    share: float
    reason: str
    machine: str
    load_pct: float | None
    n_windows: int
    #: None for a file that could not be loaded. Its verdict is not stored.
    recording_id: int | None
    run_id: int | None


def gearbox_model(db: Database, dataset: str) -> Model:
    """Return the current model of a dataset that must be a gearbox."""
    with db.read() as conn:
        found = get_dataset(conn, dataset)
    if not found.is_vibration:
        raise UsageError(
            f"{found.name} is a {found.kind} dataset, and only recordings get a verdict. "
            f"Try: plantroom predict {found.name}"
        )
    return current_model(db, found.name)


def diagnose_recordings(
    db: Database,
    dataset: str,
    recordings: Iterable[int | Subject] | None = None,
    *,
    progress: Callable[[float], None] | None = None,
) -> list[Diagnosis]:
    """Diagnose stored recordings with the current model, and store each verdict.

    With none given, it takes those without a label that have no verdict or have grown since.
    """
    model, results = gearbox_model(db, dataset), []
    with db.read() as conn:
        examiner = Examiner(conn, model)
        wanted = _waiting(conn, examiner.gearbox) if recordings is None else list(recordings)
        for number, each in enumerate(wanted, 1):
            subject = each if isinstance(each, Subject) else Subject(each)
            result, n_rows = _diagnose(conn, examiner, subject)
            _store(db, examiner.gearbox, result, n_rows)
            results.append(result)
            if progress:
                progress(number / len(wanted))
    return results


def _waiting(conn: Connection, gearbox: Dataset) -> list[int | Subject]:
    judged = sa.exists().where(
        verdict.c.recording_id == recording.c.id, verdict.c.n_rows == recording.c.n_rows
    )
    select = sa.select(recording.c.id).where(
        recording.c.dataset_id == gearbox.id, recording.c.label.is_(None), ~judged
    )
    return list(conn.scalars(select.order_by(recording.c.id)))


def _diagnose(conn: Connection, examiner: Examiner, subject: Subject) -> tuple[Diagnosis, int]:
    stored = _recording(conn, examiner.gearbox, subject.recording_id)
    load_pct = stored.load_pct if subject.load_pct is None else subject.load_pct
    last = conn.scalar(sa.select(load.c.last_at).where(load.c.id == subject.load_id))
    n_samples = stored.n_rows if last is None else min(last + 1, stored.n_rows)
    evidence, ballot = examiner.evidence(stored.id, load_pct, n_samples)
    judgement = judge(evidence, examiner.trust)
    seen = "; the model trained on this recording" if ballot.trained.any() else ""
    result = Diagnosis(
        file=subject.file or _file_of(conn, examiner.gearbox, stored),
        verdict=judgement.verdict,
        share=judgement.share,
        reason=judgement.reason + seen,
        machine=subject.machine or stored.machine,
        load_pct=load_pct,
        n_windows=len(evidence.windows),
        recording_id=stored.id,
        run_id=examiner.model.run_id,
    )
    return result, evidence.n_samples


def _recording(conn: Connection, gearbox: Dataset, recording_id: int) -> sa.Row[Any]:
    own = recording.c.id == recording_id, recording.c.dataset_id == gearbox.id
    if found := conn.execute(recording.select().where(*own)).first():
        return found
    raise PlantroomError(
        f"{gearbox.name} has no recording {recording_id}. It may have been unloaded: "
        "see plantroom loads"
    )


def _file_of(conn: Connection, gearbox: Dataset, stored: sa.Row[Any]) -> str:
    own = load.c.dataset == gearbox.name, load.c.status == "loaded"
    paths = sa.select(load.c.path).where(*own, load.c.recording_id == stored.id)
    return str(conn.scalar(paths.order_by(load.c.id.desc()).limit(1)) or stored.name)


def _store(db: Database, gearbox: Dataset, result: Diagnosis, n_rows: int) -> None:
    """One model has one verdict on the same samples of a machine. Other models' verdicts stay."""
    record = asdict(result) | {"n_rows": n_rows, "diagnosed_at": utc_now()}
    key = "recording_id", "machine", "run_id", "n_rows"
    same = [verdict.c[name] == record[name] for name in key]

    def write() -> None:
        with db.write() as conn:
            lock_models(conn, gearbox.id)
            conn.execute(verdict.delete().where(*same))
            conn.execute(verdict.insert(), record)

    db.retrying(write)
