"""One model scoring a batch of rows into the records that are stored."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.models.model import Model
from plantroom.modeling.scoring.flags import Answers, answer, columns_read
from plantroom.modeling.scoring.layout import Layout
from plantroom.modeling.scoring.metering import Metering
from plantroom.modeling.scoring.pieces import Pieces, digests
from plantroom.modeling.scoring.sums import energy_sums
from plantroom.modeling.scoring.timeline import CONTEXT, Day, Periods, local_days, row_hours
from plantroom.modeling.trust.fitting import band_of
from plantroom.schema.rows import Rows
from plantroom.schema.stored_rows import Floats, Integers
from plantroom.schema.tables.scores import Flag

#: A table's cells by column. NaN is NULL.
Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Scored:
    """What a batch adds to ``scored_piece`` and to ``scored_row``."""

    pieces: Columns
    rows: Columns


@dataclass(frozen=True)
class Scorer:
    """A model, with what it needs to know of a dataset."""

    model: Model
    layout: Layout
    frozen: Periods
    #: None unless the dataset is a log.
    metering: Metering | None

    def read(self, start: int, stop: int) -> Rows:
        """Read what the model needs of the rows between two positions."""
        return self.layout.read(columns_read(self.model, self.layout.dataset), start, stop)

    def score(self, start: int, rows: Rows) -> Scored:
        """Score consecutive rows, the first of which is at a position."""
        stop = start + len(rows)
        answers = answer(self.model, rows, self.frozen)
        ids = self.layout.ids(np.arange(start, stop))
        cells: Columns = {"row_id": ids, "flag": answers.flags, "trained": answers.trained}
        cells |= self._answer_cells(answers)
        starts = np.cumsum(rows.counts) - rows.counts
        if self.metering is None:
            return Scored(self._pieces(rows, ids, starts), cells | _place_in_file(rows))
        hours = self._hours(rows.at, start, stop)
        days, day_of = local_days(rows.at, self.metering.zone)
        starts = np.union1d(starts, np.flatnonzero(np.diff(day_of)) + 1)
        pieces = self._pieces(rows, ids, starts) | _day_cells([days[d] for d in day_of[starts]])
        if self.metering.unit:
            pieces |= energy_sums(answers, hours, starts, self.metering.unit, band_of(self.model))
        return Scored(pieces, cells | {"ts": rows.at.astype("datetime64[us]"), "hours": hours})

    def _answer_cells(self, answers: Answers) -> Columns:
        if self.model.classes:
            return {"predicted_label": np.array(self.model.classes, object)[answers.predicted]}
        # The model has never seen an idle machine, and what it says of one is nonsense.
        predicted = np.where(answers.flags == Flag.OFF, np.nan, answers.predicted)
        return {"predicted": predicted, "actual": answers.actual}

    def _hours(self, at: Integers, start: int, stop: int) -> Floats:
        def times(first: int, last: int) -> Integers:
            return self.layout.read((), first, last).at if first < last else at[:0]

        before = times(max(start - CONTEXT, 0), start)
        after = times(stop, min(stop + CONTEXT, len(self.layout)))
        return row_hours(np.concatenate([before, at, after]))[len(before) :][: len(at)]

    def _pieces(self, rows: Rows, ids: Integers, starts: Integers) -> Columns:
        counts = np.diff(starts, append=len(ids))
        run_ids = np.full(len(starts), self.model.run_id)
        ends = rows.at[starts], rows.at[starts + counts - 1]
        pieces = Pieces(ids[starts], counts, run_ids, *ends, digest=np.zeros_like(counts))
        return vars(pieces) | {"digest": digests(self.layout, pieces, self.frozen, self.metering)}


def _place_in_file(rows: Rows) -> Columns:
    """A table's ``seq`` shifts when an earlier file is unloaded, so the view adds the base."""
    if rows.dataset.kind != "table":
        return {}
    return {"seq": rows.at - np.repeat([span.seq_base for span in rows.spans], rows.counts)}


def _day_cells(days: list[Day]) -> Columns:
    return {
        "day": np.array([each.day for each in days], "datetime64[D]"),
        "week_start": np.array([each.week_start for each in days], "datetime64[D]"),
        "day_hours": np.array([each.day_hours for each in days]),
        "week_hours": np.array([each.week_hours for each in days]),
    }
