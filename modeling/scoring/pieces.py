"""Which stored predictions still stand, and which rows are left to score."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy import Connection

from plantroom.modeling.scoring.layout import ROWS_AT_ONCE, Layout
from plantroom.modeling.scoring.metering import Metering
from plantroom.modeling.scoring.timeline import CONTEXT, Periods
from plantroom.schema.stored_rows import Integers
from plantroom.schema.tables.scores import piece

_FIELDS = ("first_id", "n_rows", "run_id", "first_at", "last_at", "digest")
_MIXER = np.random.default_rng(0).integers(2**62, size=2 * CONTEXT + 1) * 2 + 1


@dataclass(frozen=True)
class Pieces:
    """Rows of ``scored_piece`` in id order, as an array for each column."""

    first_id: Integers
    n_rows: Integers
    run_id: Integers
    first_at: Integers
    last_at: Integers
    digest: Integers

    @classmethod
    def read(cls, conn: Connection, dataset_id: int) -> Self:
        """Return all of a dataset's pieces."""
        select = sa.select(*piece.c[_FIELDS]).where(piece.c.dataset_id == dataset_id)
        rows = [tuple(row) for row in conn.execute(select.order_by(piece.c.first_id))]
        return cls(*np.array(rows, np.int64).reshape(-1, len(_FIELDS)).T.copy())

    def __getitem__(self, which: NDArray[np.bool_]) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))

    def runs_of(self, ids: Integers) -> Integers:
        """Return the run that scored each row, or 0."""
        if not len(self.first_id):
            return np.zeros_like(ids)
        place = np.searchsorted(self.first_id, ids, "right") - 1
        offsets = ids - self.first_id[place]
        return np.where((offsets >= 0) & (offsets < self.n_rows[place]), self.run_id[place], 0)


def digests(layout: Layout, pieces: Pieces, frozen: Periods, metering: Metering | None) -> Integers:
    """Sum up what a piece of a log depends on besides its own rows and model.

    That is the rows around it, which set its hours; how much of it is frozen, which later rows
    can change; and the unit and zone. Stored rows never change, so ids can stand for them.
    """
    if metering is None:
        return np.zeros_like(pieces.first_id)
    starts, reach = layout.positions(pieces.first_id)[:, None], np.arange(CONTEXT)
    around = np.hstack([starts - 1 - reach, starts + pieces.n_rows[:, None] + reach])
    parts = np.column_stack([layout.ids(around), frozen.overlap(pieces.first_at, pieces.last_at)])
    mixed: Integers = parts @ _MIXER + zlib.crc32(f"{metering.unit} {metering.zone}".encode())
    return mixed


def batches_left(
    done: tuple[Integers, Integers], stale: tuple[Integers, Integers], n_rows: int
) -> Iterator[tuple[int, int]]:
    """Yield the start and stop of batches that cover all that is not done.

    ``done`` and ``stale`` hold the starts and stops of ranges of positions. No stale piece is cut
    in two, or a crash between the halves would forget which model had scored the second.
    """
    order = np.argsort(done[0])
    starts, stops = np.append(done[0][order], n_rows), np.append(0, done[1][order])
    stops = np.maximum.accumulate(stops)
    for start, end in np.column_stack([stops, starts])[stops < starts].tolist():
        while start < end:
            stop = start + ROWS_AT_ONCE
            stop = min(end, int(stale[1][(stale[0] < stop) & (stop < stale[1])].max(initial=stop)))
            yield start, stop
            start = stop
