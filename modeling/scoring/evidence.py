"""Reading one stored recording, and having a model vote on each of its windows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from plantroom.modeling.models.model import Model
from plantroom.modeling.scoring.verdicts import Evidence
from plantroom.modeling.trust.clipping import Rails
from plantroom.modeling.trust.fitting import vibration_trust
from plantroom.modeling.trust.windows import by_channel, pool_votes
from plantroom.schema.catalog import WINDOWS, Dataset, get_dataset
from plantroom.schema.rows import Rows, iter_rows, read_rows


@dataclass(frozen=True)
class Ballot:
    """For each window of a recording: its class, and whether the model trained on any of it."""

    votes: NDArray[Any]
    trained: NDArray[np.bool_]


class Examiner:
    """A gearbox model at work on the recordings of one snapshot."""

    def __init__(self, conn: Connection, model: Model) -> None:
        self._conn, self.model, self.trust = conn, model, vibration_trust(model)
        self.gearbox: Dataset = get_dataset(conn, get_dataset(conn, model.dataset).source_name)
        self._windows = get_dataset(conn, self.gearbox.name + WINDOWS)
        self._window = self.gearbox.settings.window or 1

    def evidence(
        self, recording_id: int, load_pct: float | None, n_samples: int
    ) -> tuple[Evidence, Ballot]:
        """Measure the first samples of a recording that was taken at some load."""
        windows = read_rows(self._conn, self._windows, recording_id=recording_id)
        ballot = self.ballot(recording_id, load_pct, windows)
        columns = [each for each in self.gearbox.columns if each.name in self.trust.channels]
        rails, n_windows = (
            {name: Rails() for name in self.trust.channels},
            n_samples // self._window,
        )
        for rows in iter_rows(self._conn, self.gearbox, columns=columns, recording_id=recording_id):
            for column, samples in zip(columns, rows.values[rows.at < n_samples].T, strict=True):
                rails[column.name].add(samples)
        titles = {c.name: f"{c.name} ({c.header})" for c in columns if c.header != c.name}
        return Evidence(
            n_samples=n_samples,
            window=self._window,
            windows=by_channel(windows, self.trust.channels)[:n_windows],
            votes=ballot.votes[:n_windows],
            classes=self.model.classes,
            names=[titles.get(name, name) for name in rails],
            clipped=[each.clipped_share() for each in rails.values()],
            load_pct=load_pct,
        ), ballot

    def ballot(
        self, recording_id: int, load_pct: float | None, windows: Rows | None = None
    ) -> Ballot:
        """Have the model vote on a recording's windows, which are read unless they are given."""
        if self.trust.weights is None:
            if windows is None:
                windows = read_rows(self._conn, self._windows, recording_id=recording_id)
            return Ballot(self._votes(windows, load_pct), self.model.extent.covers(windows))
        votes, trained = [np.empty(0, np.int16)], [np.empty(0, np.bool_)]
        for rows in iter_rows(self._conn, self.gearbox, recording_id=recording_id):
            votes.append(self._votes(rows, load_pct).astype(np.int16))
            trained.append(self.model.extent.covers(rows))
        pooled = pool_votes(np.concatenate(votes), self.trust.weights, self._window)
        seen = np.concatenate(trained)[: len(pooled) * self._window].reshape(-1, self._window)
        return Ballot(pooled, np.asarray(seen.any(axis=1)))

    def _votes(self, rows: Rows, load_pct: float | None) -> NDArray[Any]:
        """Beyond its trained loads a model's answers are arbitrary, so it gets the nearest."""
        matrix = self.model.matrix(rows)
        for place, each in enumerate(self.model.inputs):
            if each.is_load:
                load = each.fill if load_pct is None else load_pct
                matrix[:, place] = min(max(load, each.low), each.high)
        return self.model.predict_matrix(matrix)
