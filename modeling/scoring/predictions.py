"""Scoring the rows of a dataset that have no prediction yet, or whose prediction is out of date."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy import Connection

from plantroom.modeling.models.model import Model
from plantroom.modeling.runs.models import current_model, read_model
from plantroom.modeling.scoring.flags import columns_read
from plantroom.modeling.scoring.health import Searched, check_sensors, frozen_periods
from plantroom.modeling.scoring.layout import Layout
from plantroom.modeling.scoring.metering import read_metering, refuse_running_total
from plantroom.modeling.scoring.pieces import Pieces, batches_left, digests
from plantroom.modeling.scoring.records import read_view
from plantroom.modeling.scoring.scorer import Scored, Scorer
from plantroom.modeling.scoring.storage import forget, store
from plantroom.schema.catalog import get_dataset
from plantroom.schema.database import Database
from plantroom.schema.stored_rows import Integers, runs, to_datetime
from plantroom.schema.tables.base import Moment
from plantroom.schema.tables.catalog import recording
from plantroom.schema.tables.loads import load
from plantroom.schema.tables.scores import Flag


@dataclass(frozen=True)
class Predicted:
    """What a call of :func:`predict` did."""

    #: The dataset whose rows were scored, such as ``gearbox_windows``.
    dataset: str
    run_id: int
    #: Rows that had no prediction, or were scored again with the current model on request.
    n_new: int
    #: How many of those have each flag.
    flagged: dict[str, int]
    #: Rows that keep the prediction of an earlier model.
    n_earlier: int


@dataclass(frozen=True)
class Prediction:
    """A row of the view ``prediction``."""

    ts: datetime | None
    recording: str | None
    seq: int | None
    actual: float | None
    predicted: float | None
    actual_label: str | None
    predicted_label: str | None
    flag: str | None
    trained: bool
    run_id: int


def predict(
    db: Database,
    dataset: str,
    *,
    recording_ids: Collection[int] | None = None,
    rescore: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Predicted:
    """Score new rows with the dataset's current model, and store the predictions.

    A stored prediction keeps the model that made it, unless ``rescore`` is set. Where later rows
    change its flag or hours, that same model makes it again. Each batch is committed as it ends.
    """
    model = current_model(db, dataset)
    writer = _Writer(db, progress)
    if model.kind == "chiller":
        check_sensors(db, model.dataset, lambda conn: writer.follow(_Work(conn, model, rescore)))
    with db.read() as conn:
        work = _Work(conn, model, rescore)
        forget(db, work.layout.dataset.id, work.unloaded())
        batches = list(work.batches(recording_ids))
        begun = writer.share
        for number, (start, stop) in enumerate(batches, 1):
            for run_id, first, last in work.by_model(start, stop):
                scorer = work.scorer(run_id)
                writer.store(work, scorer.score(first, scorer.read(first, last)))
            writer.reach(1 - (1 - begun) * (1 - number / len(batches)))
    flags = writer.flags
    flagged = {flag.name.lower(): flags[flag] for flag in Flag if flag and flags[flag]}
    return Predicted(model.dataset, work.run_id, flags.total(), flagged, work.n_earlier)


def read_predictions(
    db: Database, dataset: str, load_id: int | None = None, limit: int | None = None
) -> list[Prediction]:
    """Return stored predictions in order: all of a dataset's, or those of one loaded file."""
    with db.read() as conn:
        name = get_dataset(conn, dataset).name
        where = [] if load_id is None else [_of_load(conn, load_id)]
        order = ["ts", "recording", "seq"]
        return read_view(conn, "prediction", Prediction, name, order, *where, limit=limit)


def _of_load(conn: Connection, load_id: int) -> sa.ColumnElement[bool]:
    select = sa.select(recording.c.name, load.c.first_at, load.c.last_at).select_from(load)
    select = select.outerjoin(recording, recording.c.id == load.c.recording_id)
    name, first, last = conn.execute(select.where(load.c.id == load_id)).first() or [None] * 3
    if name is not None:
        return sa.column("recording") == sa.literal(name)
    if first is None or last is None:
        return sa.false()
    return sa.column("ts", Moment).between(to_datetime(first), to_datetime(last))


class _Work:
    """A dataset's stored pieces, held against its rows as they stand in one snapshot."""

    def __init__(self, conn: Connection, model: Model, rescore: bool) -> None:
        dataset = get_dataset(conn, model.dataset)
        self._conn, self._model, self.run_id = conn, model, model.run_id or 0
        self.layout = Layout(conn, dataset)
        self._metering = read_metering(conn, dataset) if dataset.kind == "chiller" else None
        if self._metering:
            refuse_running_total(self.layout, self._metering)
        self.scorer = cache(self._scorer)
        self._stored = Pieces.read(conn, dataset.id)
        run_ids = self._stored.run_id
        keep = [each for each in np.unique(run_ids).tolist() if self._keeps(each, rescore)]
        #: The pieces whose rows stay with the model that scored them.
        self.kept = self._stored[np.isin(run_ids, keep)]
        self._starts = self.layout.positions(self.kept.first_id, self.kept.n_rows)
        earlier = (self._starts >= 0) & (self.kept.run_id != self.run_id)
        self.n_earlier = int(self.kept.n_rows[earlier].sum())

    def unloaded(self) -> Integers:
        """Return the first id of each piece that has no published row left."""
        stored = self._stored
        return stored.first_id[~self.layout.holds_any(stored.first_id, stored.n_rows)]

    def batches(self, recording_ids: Collection[int] | None) -> Iterator[tuple[int, int]]:
        """Yield the positions that need scoring, of all recordings or some."""
        fresh, stops = self._fresh(), self._starts + self.kept.n_rows
        stale = ~fresh & (self._starts >= 0)
        unwanted = [
            recording_ids is not None and span.recording_id not in recording_ids
            for span in self.layout.spans
        ]
        edges, skip = self.layout.edges, np.array(unwanted, np.bool_)
        done = (
            np.append(self._starts[fresh], edges[:-1][skip]),
            np.append(stops[fresh], edges[1:][skip]),
        )
        return batches_left(done, (self._starts[stale], stops[stale]), len(self.layout))

    def by_model(self, start: int, stop: int) -> Iterator[tuple[int, int, int]]:
        """Cut a batch into runs of positions, each with the model that is to score it."""
        run_ids = self.kept.runs_of(self.layout.ids(np.arange(start, stop)))
        run_ids[run_ids == 0] = self.run_id
        for first, last in runs(np.arange(stop - start), np.diff(run_ids) != 0):
            yield int(run_ids[first]), start + first, start + last

    def _fresh(self) -> NDArray[np.bool_]:
        fresh = self._starts >= 0
        for run_id in np.unique(self.kept.run_id).tolist():
            own = fresh & (self.kept.run_id == run_id)
            now = digests(self.layout, self.kept[own], self.scorer(run_id).frozen, self._metering)
            fresh[own] = now == self.kept.digest[own]
        return fresh

    def _keeps(self, run_id: int, rescore: bool) -> bool:
        """A model that has lost a column cannot make its predictions again."""
        if run_id == self.run_id or rescore:
            return run_id == self.run_id
        names = {column.name for column in self.layout.dataset.columns}
        return all(each.is_load or each.name in names for each in self.scorer(run_id).model.inputs)

    def _scorer(self, run_id: int) -> Scorer:
        model = self._model if run_id == self.run_id else read_model(self._conn, run_id)
        dataset = self.layout.dataset
        frozen = frozen_periods(self._conn, dataset, columns_read(model, dataset))
        return Scorer(model, self.layout, frozen, self._metering)

    def score_searched(self, batch: Searched) -> Iterator[Scored]:
        """Score the rows of a batch that have no prediction, and whose flags are final."""
        frozen, n_final = batch.frozen(columns_read(self._model, self.layout.dataset))
        scorer = Scorer(self._model, self.layout, frozen, self._metering)
        positions = batch.start + np.arange(n_final)
        new = positions[self.kept.runs_of(self.layout.ids(positions)) == 0]
        for first, last in runs(new):
            start, stop = int(new[first]), int(new[last - 1]) + 1
            yield scorer.score(start, self.layout.part(batch.rows, batch.start, start, stop))


class _Writer:
    """Stores scored rows, counts the flags of the new ones, and tells of the progress."""

    def __init__(self, db: Database, progress: Callable[[float], None] | None) -> None:
        self._db, self._progress = db, progress
        self.flags: Counter[int] = Counter()
        self.share = 0.0

    def store(self, work: _Work, scored: Scored) -> None:
        store(self._db, work.layout.dataset.id, scored)
        new = work.kept.runs_of(scored.rows["row_id"]) == 0
        self.flags.update(dict(enumerate(np.bincount(scored.rows["flag"][new]).tolist())))

    def reach(self, share: float) -> None:
        self.share = max(self.share, share)
        if self._progress:
            self._progress(self.share)

    def follow(self, work: _Work) -> Callable[[Searched], None]:
        """Score rows as the sensor check reads them, since reading is most of the cost."""

        def take(batch: Searched) -> None:
            for scored in work.score_searched(batch):
                self.store(work, scored)
            self.reach((batch.start + len(batch.rows)) / len(work.layout))

        return take
