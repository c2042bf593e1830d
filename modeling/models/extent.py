"""Which rows a model trained on."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from plantroom.schema.rows import Rows
from plantroom.schema.stored_rows import to_datetime


class Stretch(NamedTuple):
    """The first and last training row of a log, a recording, or one class in a table's file."""

    #: 0 in a log.
    recording_id: int
    #: Empty, except in a table with a class target.
    label: str
    #: As ``Rows.at``: microseconds in a log, and otherwise ``seq``.
    first: int
    last: int


@dataclass(frozen=True)
class Extent:
    """The stretches that the training rows came from.

    Rows inside a stretch count as trained on even if a sample or random order passed them over,
    since their neighbours were.
    """

    split_order: str
    stretches: tuple[Stretch, ...]

    @classmethod
    def of(cls, rows: Rows, split_order: str) -> Self:
        """Describe the training side of a split."""
        ends: dict[tuple[int, str], tuple[int, int]] = {}
        for key, part in _spans(rows):
            first, last = int(rows.at[part].min()), int(rows.at[part].max())
            earlier = ends.get(key, (first, last))
            ends[key] = min(earlier[0], first), max(earlier[1], last)
        return cls(split_order, tuple(Stretch(*key, *pair) for key, pair in ends.items()))

    @property
    def period(self) -> tuple[datetime, datetime]:
        """A log's first and last training instant."""
        (only,) = self.stretches
        return to_datetime(only.first), to_datetime(only.last)

    def covers(self, rows: Rows) -> NDArray[np.bool_]:
        """Tell for each row, of the dataset that the model reads, whether it was trained on."""
        by_key = {(each.recording_id, each.label): each for each in self.stretches}
        inside = np.zeros(len(rows), np.bool_)
        for key, part in _spans(rows):
            if found := by_key.get(key):
                inside[part] = (rows.at[part] >= found.first) & (rows.at[part] <= found.last)
        return inside


def _spans(rows: Rows) -> Iterator[tuple[tuple[int, str], slice]]:
    by_class = rows.dataset.kind == "table"
    for span, count, stop in zip(rows.spans, rows.counts, np.cumsum(rows.counts), strict=True):
        if count:
            key = span.recording_id or 0, span.stratum if by_class else ""
            yield key, slice(stop - count, stop)
