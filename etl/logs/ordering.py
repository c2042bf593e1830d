"""Putting a log's batches in time order, with flat memory."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from tempfile import TemporaryFile
from typing import IO

import numpy as np
from numpy.typing import NDArray

from plantroom.etl.reading.batch import Batch
from plantroom.etl.row_selection import take_rows
from plantroom.schema.stored_rows import Integers


def times_of(batch: Batch) -> Integers:
    """Return the times of a log's batch."""
    assert batch.times is not None
    return batch.times


def in_time_order(batches: Iterable[Batch], batch_size: int) -> Iterator[Batch]:
    """Sort each batch, and hold back rows that would land among those of earlier batches.

    They follow in a second ascending sweep. Merging each batch of a shuffled file with all
    before it would take quadratic time. A file that runs newest first holds nothing back.
    """
    low, high = np.iinfo(np.int64).max, np.iinfo(np.int64).min
    with TemporaryFile() as numbers, TemporaryFile() as texts:
        held = _Held(numbers, texts)
        for batch in batches:
            times = times_of(batch)
            if len(times) and not (times[0] > high and (np.diff(times) >= 0).all()):
                order = np.argsort(times, kind="stable")
                early, late = times[order] < low, times[order] > high
                # One batch must not reach across the others, so only one end of it goes now.
                now = late if late.sum() >= early.sum() else early
                held.add(take_rows(batch, np.sort(order[~now])))
                batch = take_rows(batch, order[now])
            if len(times := times_of(batch)):
                low, high = min(low, times[0]), max(high, times[-1])
            yield batch
        yield from held.batches(batch_size)


class _Held:
    """Rows in temporary files: their times stay in memory, their values and text do not."""

    def __init__(self, numbers: IO[bytes], texts: IO[bytes]) -> None:
        self.numbers, self.texts = numbers, texts
        self.keys: list[Integers] = []
        self.last: Batch | None = None

    def add(self, batch: Batch) -> None:
        if not len(batch.values):
            return
        lines = [text.encode() for text in batch.texts(np.arange(len(batch.values)))]
        sizes = np.array([len(line) for line in lines], np.int64)
        starts = self.texts.tell() + np.cumsum(sizes) - sizes
        self.keys.append(np.column_stack([times_of(batch), batch.lines, starts, sizes]))
        self.texts.writelines(lines)
        self.numbers.write(np.ascontiguousarray(batch.values).data)
        self.last = batch

    def batches(self, batch_size: int) -> Iterator[Batch]:
        if self.last is None:
            return
        self.numbers.flush()
        keys = np.concatenate(self.keys)
        order = np.argsort(keys[:, 0], kind="stable")
        shape = len(keys), self.last.values.shape[1]
        empty = replace(self.last, terms={}, rejects=(), not_data=0, null_cells=0, progress=1.0)
        for start in range(0, len(order), batch_size):
            rows = order[start : start + batch_size]
            # Mapped anew each time, so that the pages that were read are let go.
            values = np.array(np.memmap(self.numbers, np.float64, "r", shape=shape)[rows])
            mine = keys[rows]

            def texts(places: NDArray[np.intp], mine: Integers = mine) -> list[str]:
                return [self._text(start, size) for start, size in mine[places, 2:].tolist()]

            yield replace(empty, values=values, times=mine[:, 0], lines=mine[:, 1], texts=texts)

    def _text(self, start: int, size: int) -> str:
        self.texts.seek(start)
        return self.texts.read(size).decode()
