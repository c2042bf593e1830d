"""Writing a run: all of it in one transaction, or nothing."""

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy import Connection

from plantroom.modeling.models.archive import to_bytes
from plantroom.modeling.models.model import Model
from plantroom.modeling.models.readable import as_rules
from plantroom.modeling.runs.models import (
    current_run_id,
    lock_models,
    record_promotion,
    write_model,
)
from plantroom.modeling.runs.reading import FINDINGS, JSON_FIELDS
from plantroom.modeling.runs.record import Run
from plantroom.schema.catalog import get_dataset
from plantroom.schema.database import Database
from plantroom.schema.engines import dialect_of
from plantroom.schema.errors import PlantroomError
from plantroom.schema.stored_rows import Integers
from plantroom.schema.tables import runs as tables
from plantroom.schema.tables.catalog import dataset as datasets

Record = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Predictions:
    """Test rows by their keys, with values or class positions."""

    recording_ids: NDArray[np.int32]
    #: Microseconds if the rows are a log's, and otherwise ``seq``.
    at: Integers
    is_log: bool
    actual: NDArray[Any]
    predicted: NDArray[Any]


def store_run(
    db: Database,
    run: Run,
    read_from: int,
    predictions: Predictions | None = None,
    model: Model | None = None,
) -> Run:
    """Store a run of the dataset with the id ``read_from``, and return it with its own id."""
    token = uuid.uuid4().hex
    details = _details(run, model)
    content = None if model is None else to_bytes(model)
    with db.read() as conn:
        dataset_id = get_dataset(conn, run.dataset).id

    def write() -> Run:
        with db.write() as conn:
            lock_models(conn, dataset_id)
            _require_dataset(conn, read_from, run.dataset)
            run_id = conn.scalar(sa.select(tables.run.c.id).where(tables.run.c.token == token))
            if run_id is None:
                row = _row(run) | {"dataset_id": dataset_id, "token": token}
                run_id = conn.execute(tables.run.insert(), row).lastrowid
                _write_parts(conn, run_id, details, predictions)
                if content is not None:
                    write_model(conn, run_id, content)
                    if current_run_id(conn, dataset_id) is None:
                        record_promotion(conn, dataset_id, run_id, "first model")
            is_current = current_run_id(conn, dataset_id) == run_id
            return replace(run, run_id=run_id, is_current=is_current)

    return db.retrying(write)


def _require_dataset(conn: Connection, dataset_id: int, name: str) -> None:
    # By id, since a dataset of the same name may have taken its place.
    if conn.scalar(sa.select(datasets.c.id).where(datasets.c.id == dataset_id)) is None:
        raise PlantroomError(f"{name} was dropped while the run worked, so nothing was stored.")


def _row(run: Run) -> dict[str, Any]:
    copied = "command", "method", "trained_on", "target", "n_train", "n_test", "created_at"
    return {
        **{name: getattr(run, name) for name in (*copied, *JSON_FIELDS)},
        **{name: run.metrics.get(name) for name in tables.SCORES},
        **asdict(run.split),
        "n_features": len(run.features),
        "baseline": run.metrics["baseline"]["name"],
        "baseline_score": run.metrics["baseline"][run.score_name],
        "seconds": run.timings["total"],
    }


def _details(run: Run, model: Model | None) -> dict[sa.Table, list[Record]]:
    """The rows of the tables that hang on a run, but for their ``run_id``."""
    classes, counts = run.metrics.get("classes", []), run.metrics.get("confusion", [])
    rules = as_rules(model) if model is not None and model.method == "id3" else []
    return {
        **{t: _numbered(map(vars, getattr(run, name))) for name, (t, _) in FINDINGS.items()},
        tables.source: [{"file_load_id": load_id} for load_id in run.load_ids],
        tables.exclusion: _numbered({"feature": h, "reason": r} for h, r in run.excluded.items()),
        tables.label: [{"code": code, "label": c["label"]} for code, c in enumerate(classes)],
        tables.confusion: [
            {"actual": actual, "predicted": predicted, "n_rows": counts[actual][predicted]}
            for actual, predicted in product(range(len(counts)), repeat=2)
        ],
        tables.rule: _numbered(
            {
                "conditions": conditions,
                "label": rule.label,
                "share": rule.shares[rule.label],
                "n_rows": rule.rows,
                "depth": len(rule.conditions),
            }
            for conditions, rule in rules
        ),
    }


def _numbered(records: Iterable[Record]) -> list[Record]:
    return [{"entry": entry, **record} for entry, record in enumerate(records)]


def _write_parts(
    conn: Connection, run_id: int, details: dict[sa.Table, list[Record]], rows: Predictions | None
) -> None:
    for table, records in details.items():
        if records:
            conn.execute(table.insert(), [{"run_id": run_id, **record} for record in records])
    if rows is None:
        return
    cells = {"run_id": np.full(len(rows.at), run_id), "actual": rows.actual}
    cells["predicted"] = rows.predicted
    if not rows.is_log:
        cells |= {"recording_id": rows.recording_ids, "seq": rows.at}
    values = np.stack([*cells.values()], axis=1, dtype=np.float64)
    times = rows.at if rows.is_log else None
    first_id = run_id * tables.IDS_PER_RUN
    dialect_of(conn).insert_rows(conn, tables.prediction.name, [*cells], first_id, values, times)
