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
#: Values in one query, which bounds the memory that its answer takes.
VALUES_PER_FETCH = 400_000
IDS_PER_LIST = 5_000
#: Runs shorter than this cost more as queries of their own than as a list of ids.
SHORT_RUN = 200
#: Where at least one row in this many is wanted, reading them all beats looking each one up.
SPARSE = 2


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


def store(
    conn: Connection,
    dataset: Dataset,
    columns: Sequence[str],
    first_id: int,
    values: Floats,
    times: Integers | None = None,
) -> None:
    """Write rows under consecutive ids, the first of which is a multiple of ``dataset.pack``."""
    if spare := -len(values) % dataset.pack:
        values = np.vstack([values, np.full((spare, len(columns)), np.nan)])
    names, packed = dataset.stored(columns), values.reshape(-1, len(columns) * dataset.pack)
    insert = dialect_of(conn).insert_rows
    insert(conn, dataset.table, names, first_id // dataset.pack, packed, times)


def fetch(
    conn: Connection, dataset: Dataset, columns: Sequence[str], ids: Integers
) -> tuple[Floats, Integers | None]:
    """Return physical columns, and a log's times, for distinct ids in the order given."""
    if dataset.pack == 1 or not columns:
        return _fetch_stored(conn, dataset, columns, ids)
    values, most = np.empty((len(ids), len(columns))), VALUES_PER_FETCH // len(columns)
    for start in range(0, len(ids), most):
        keys, slots = np.divmod(ids[start : start + most], dataset.pack)
        distinct, places = np.unique(keys, return_inverse=True)
        packed, _ = _fetch_stored(conn, dataset, dataset.stored(columns), distinct)
        rows = packed.reshape(-1, len(columns))
        values[start : start + most] = rows[places * dataset.pack + slots]
    return values, None


def _fetch_stored(
    conn: Connection, dataset: Dataset, columns: Sequence[str], ids: Integers
) -> tuple[Floats, Integers | None]:
    timed = dataset.kind == "chiller"
    values = np.empty((len(ids), len(columns)))
    times = np.empty(len(ids), np.int64) if timed else None
    if not columns and not timed:
        return values, None

    def query(where: str) -> tuple[Floats, Integers | None]:
        return dialect_of(conn).fetch_rows(conn, dataset.table, columns, where, timed)

    def fill(places: Integers) -> None:
        """Fetch the ids at some places, where they ascend."""
        wanted = ids[places]
        first, count = wanted[0], wanted[-1] - wanted[0] + 1
        if count <= SPARSE * len(wanted):
            found, stamps = query(f"id BETWEEN {first} AND {wanted[-1]}")
            if len(found) == count:
                values[places] = found if count == len(wanted) else found[wanted - first]
                if times is not None and stamps is not None:
                    times[places] = stamps[wanted - first]
                return
        for some in np.array_split(places, len(places) // IDS_PER_LIST + 1):
            found, stamps = query(f"id IN ({','.join(map(str, ids[some].tolist()))})")
            if len(found) != len(some):
                raise MissingRows(f"Rows of {dataset.name} are missing. Run: plantroom db check")
            values[some] = found
            if times is not None and stamps is not None:
                times[some] = stamps

    most = min(VALUES_PER_FETCH // (len(columns) + 2), 50_000) // SPARSE
    for start in range(0, len(ids), most):
        order = start + np.argsort(ids[start : start + most], kind="stable")
        jumps = np.flatnonzero(np.diff(ids[order]) > SHORT_RUN) + 1
        for places in np.split(order, jumps) if len(jumps) * SHORT_RUN < len(order) else [order]:
            fill(places)
    return values, times
