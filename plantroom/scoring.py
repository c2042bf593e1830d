"""Files straight to answers: load them for scoring only, then diagnose or predict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from plantroom.etl.files import Paths, stored_path
from plantroom.etl.loader import load_files
from plantroom.etl.request import LoadRequest, LoadResult
from plantroom.modeling.runs.models import current_model
from plantroom.modeling.scoring.diagnosis import (
    Diagnosis,
    Subject,
    diagnose_recordings,
    gearbox_model,
)
from plantroom.modeling.scoring.predictions import Predicted, predict
from plantroom.schema.catalog import Dataset, get_dataset, list_datasets
from plantroom.schema.database import Database
from plantroom.schema.errors import UsageError
from plantroom.schema.tables.scores import UNUSABLE

Progress = Callable[[float], None] | None


@dataclass(frozen=True)
class Diagnosed:
    """A verdict for each file, and what became of the file's lines."""

    verdicts: list[Diagnosis]
    loads: list[LoadResult]


@dataclass(frozen=True)
class PredictedFiles:
    """What was scored, and what became of each file's lines."""

    predicted: Predicted
    loads: list[LoadResult]


def diagnose(
    db: Database,
    paths: Paths,
    dataset: str | None = None,
    *,
    machine: str | None = None,
    load_pct: float | None = None,
    progress: Progress = None,
    **reading: Any,
) -> Diagnosed:
    """Give each recording a verdict. The files join no split, and their names' labels are ignored.

    The dataset defaults to the only gearbox, or else to the one named ``gearbox``.
    ``reading`` takes fields of :class:`LoadRequest`, such as ``decimal`` and ``sheet``.
    """
    # Without a model this fails now, before any file is stored.
    gearbox = _source(db, gearbox_model(db, dataset or _default_gearbox(db)).dataset)
    request = LoadRequest(
        "gearbox", gearbox.name, score_only=True, machine=machine, load_pct=load_pct, **reading
    )
    loads = load_files(db, paths, request, progress=_part(progress, 0.0))
    subjects = [
        Subject(each.recording_id, stored_path(each.file), machine, load_pct, each.load_id)
        for each in loads
        if each.recording_id is not None
    ]
    found = iter(diagnose_recordings(db, gearbox.name, subjects, progress=_part(progress, 0.5)))
    verdicts = [
        _refused(each, machine or gearbox.name) if each.recording_id is None else next(found)
        for each in loads
    ]
    return Diagnosed(verdicts, loads)


def predict_files(
    db: Database,
    dataset: str,
    paths: Paths,
    *,
    rescore: bool = False,
    progress: Progress = None,
    **reading: Any,
) -> PredictedFiles:
    """Score the rows of some files, which join no split. ``reading`` is as for ``diagnose``."""
    source = _source(db, current_model(db, dataset).dataset)
    kind = "gearbox" if source.kind == "windows" else source.kind
    request = LoadRequest(kind, source.name, score_only=True, **reading)
    loads = load_files(db, paths, request, progress=_part(progress, 0.0))
    # A log's rows belong to no recording, and a day's energy needs all of them.
    own = None if kind == "chiller" else {each.recording_id or 0 for each in loads}
    result = predict(db, dataset, recording_ids=own, rescore=rescore, progress=_part(progress, 0.5))
    return PredictedFiles(result, loads)


def _default_gearbox(db: Database) -> str:
    with db.read() as conn:
        names = [each.name for each in list_datasets(conn) if each.kind == "gearbox"]
    if len(names) > 1 and "gearbox" not in names:
        raise UsageError(f"There are several gearboxes. Pass --dataset, one of: {', '.join(names)}")
    return names[0] if len(names) == 1 else "gearbox"


def _source(db: Database, name: str) -> Dataset:
    with db.read() as conn:
        return get_dataset(conn, get_dataset(conn, name).source_name)


def _refused(load: LoadResult, machine: str) -> Diagnosis:
    reason = load.problem or "the file holds no samples"
    return Diagnosis(stored_path(load.file), UNUSABLE, 0.0, reason, machine, None, 0, None, None)


def _part(progress: Progress, start: float) -> Progress:
    """Loading fills the first half of the bar, and scoring the second."""
    return progress and (lambda share: progress(start + share / 2))
