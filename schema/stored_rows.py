"""Stored rows by id: runs of ids, and fetching their values in bulk."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import Connection

from plantroom.schema.catalog import Dataset
from plantroom.schema.engines import dialect_of
from plantroom.schema.errors import MissingRows

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

EPOCH = datetime(1970, 1, 1)
#: Values in one query, which keeps its answer well inside MariaDB's 16 MB packet.
VALUES_PER_FETCH = 400_000
IDS_PER_LIST = 5_000
#: Runs shorter than this cost more as queries of their own than as a list of ids.
SHORT_RUN = 200


def to_microseconds(moment: datetime) -> int:
    """Count the microseconds since 1970 of a time that has no zone."""
    return (moment - EPOCH) // timedelta(microseconds=1)


def to_datetime(microseconds: int) -> datetime:
    """The inverse of :func:`to_microseconds`."""
    return EPOCH + timedelta(microseconds=int(microseconds))


def expand(firsts: ArrayLike, counts: ArrayLike) -> Integers:
    """List every id of some runs."""
    sizes = np.asarray(counts, np.int64)
    ids = np.repeat(np.asarray(firsts, np.int64) - (np.cumsum(sizes) - sizes), sizes)
    ids += np.arange(len(ids))
    return ids


def runs(ids: Integers, breaks: NDArray[np.bool_] | bool = False) -> Iterator[tuple[int, int]]:
    """Yield the start and stop of each run of consecutive ids, cut also after ``breaks``."""
    edges = [0, *(np.flatnonzero((np.diff(ids) != 1) | breaks) + 1).tolist(), len(ids)]
    return pairwise(edges if len(ids) else [])


def fetch(
    conn: Connection, dataset: Dataset, columns: Sequence[str], ids: Integers
) -> tuple[Floats, Integers | None]:
    """Return physical columns, and a log's times, for distinct ids in the order given."""
    dialect, timed = dialect_of(conn), dataset.kind == "chiller"
    values = np.empty((len(ids), len(columns)))
    times = np.empty(len(ids), np.int64) if timed else None
    if not columns and not timed:
        return values, None
    most = min(VALUES_PER_FETCH // (len(columns) + 2), 50_000)
    for start in range(0, len(ids), most):
        part = ids[start : start + most]
        order = np.argsort(part, kind="stable")
        for where, first, stop in _conditions(part[order]):
            found, stamps = dialect.fetch_rows(conn, dataset.table, columns, where, timed)
            if len(found) != stop - first:
                raise MissingRows(f"Rows of {dataset.name} are missing. Run: plantroom db check")
            places = start + order[first:stop]
            values[places] = found
            if times is not None and stamps is not None:
                times[places] = stamps
    return values, times


def _conditions(ids: Integers) -> Iterator[tuple[str, int, int]]:
    """Yield conditions that select sorted ids, each with the stretch of them that it covers."""
    if np.count_nonzero(np.diff(ids) != 1) * SHORT_RUN < len(ids):
        for first, stop in runs(ids):
            yield f"id BETWEEN {ids[first]} AND {ids[stop - 1]}", first, stop
        return
    for first in range(0, len(ids), IDS_PER_LIST):
        some = ids[first : first + IDS_PER_LIST].tolist()
        yield f"id IN ({','.join(map(str, some))})", first, first + len(some)
