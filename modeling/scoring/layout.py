"""A dataset's published rows by position: 0 for the first in order, with no holes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import Connection

from plantroom.schema.catalog import Column, Dataset
from plantroom.schema.rows import Rows, read_spans, rows_by_id
from plantroom.schema.stored_rows import Integers

ROWS_AT_ONCE = 40_000
VALUES_AT_ONCE = 2_000_000


class Layout:
    """Converts between positions and stored ids, from the spans alone."""

    def __init__(self, conn: Connection, dataset: Dataset) -> None:
        self._conn = conn
        self.dataset = dataset
        self.spans: Sequence[sa.Row[Any]] = read_spans(conn, dataset, sa.true())
        self._first_ids = np.array([each.first_id for each in self.spans], np.int64)
        self._by_id = np.argsort(self._first_ids)
        #: Where each span starts, and last where the dataset ends.
        self.edges = np.cumsum([0, *(each.n_rows for each in self.spans)], dtype=np.int64)

    def __len__(self) -> int:
        return int(self.edges[-1])

    def span_of(self, positions: ArrayLike) -> Integers:
        """Return the place in ``spans`` of each position."""
        return np.searchsorted(self.edges, np.asarray(positions), "right") - 1

    def ids(self, positions: Integers) -> Integers:
        """Return the id at each position, or 0 beyond the ends."""
        inside = (positions >= 0) & (positions < len(self))
        span = self.span_of(positions[inside])
        ids = np.zeros_like(positions)
        ids[inside] = self._first_ids[span] + positions[inside] - self.edges[span]
        return ids

    def positions(self, ids: Integers, counts: Integers | int = 1) -> Integers:
        """Return where each run of ids starts, or -1 unless one span holds all of it."""
        if not self.spans:
            return np.full(len(ids), -1)
        span = self._by_id[np.searchsorted(self._first_ids[self._by_id], ids, "right") - 1]
        offsets = ids - self._first_ids[span]
        held = (offsets >= 0) & (offsets + counts <= np.diff(self.edges)[span])
        return np.where(held, self.edges[span] + offsets, -1)

    def holds_any(self, ids: Integers, counts: Integers) -> NDArray[np.bool_]:
        """Tell for each run of ids whether any of it is published."""
        firsts = self._first_ids[self._by_id]
        stops = firsts + np.diff(self.edges)[self._by_id]
        begun: Integers = np.searchsorted(firsts, ids + counts)
        return begun > np.searchsorted(stops, ids, "right")

    def read(self, columns: Sequence[Column], start: int, stop: int) -> Rows:
        """Read the rows from one position up to another."""
        first, last = self.span_of([start, stop - 1])
        ids = np.split(self.ids(np.arange(start, stop)), self.edges[first + 1 : last + 1] - start)
        spans = self.spans[first : last + 1]
        return rows_by_id(self._conn, self.dataset, tuple(columns), spans, ids)

    def part(self, rows: Rows, offset: int, start: int, stop: int) -> Rows:
        """Cut the rows from one position up to another out of those read from ``offset`` on."""
        first, last = self.span_of([start, stop - 1])
        own = slice(start - offset, stop - offset)
        return replace(
            rows,
            values=rows.values[own],
            at=rows.at[own],
            available=stop - start,
            spans=self.spans[first : last + 1],
            counts=np.diff(self.edges[first : last + 2].clip(start, stop)),
        )

    def stream(self, columns: Sequence[Column], start: int = 0) -> Iterator[Rows]:
        """Read from a position to the end, a bounded number of values at a time."""
        step = min(ROWS_AT_ONCE, VALUES_AT_ONCE // max(len(columns), 1))
        for first in range(start, len(self), step):
            yield self.read(columns, first, min(first + step, len(self)))
