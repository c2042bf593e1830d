"""Finding the stored recording that a file repeats or extends, by its rows."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.etl.logs.merging import equal_rows
from plantroom.etl.spans import find_spans, ids_of
from plantroom.schema.catalog import Dataset
from plantroom.schema.stored_rows import Floats, fetch
from plantroom.schema.tables.catalog import recording, span

#: A recording is indexed by a digest of this many rows, or of all if it has fewer.
HEAD_ROWS = 8
_ALIKE = sa.select(recording.c.id, recording.c.n_rows).where(
    recording.c.dataset_id == sa.bindparam("key"),
    recording.c.head.in_(sa.bindparam("digests", expanding=True)),
)


def heads(rows: Floats, positions: Sequence[int]) -> list[str]:
    """Digest the first row, the first two, and so on, whatever the order of the columns."""
    digest, found = hashlib.blake2b(digest_size=16), []
    for row in (rows[:HEAD_ROWS] + 0.0).tolist():
        digest.update(
            repr(sorted((p, v) for p, v in zip(positions, row, strict=True) if v == v)).encode()
        )
        found.append(digest.hexdigest())
    return found


def candidates(conn: Connection, dataset: Dataset, digests: Sequence[str]) -> list[list[int]]:
    """Return the id and length of each recording that starts as a file does."""
    return sorted(map(list, conn.execute(_ALIKE, {"key": dataset.id, "digests": digests})))


def shared_rows(
    conn: Connection,
    dataset: Dataset,
    recording_id: int,
    positions: Sequence[int],
    chunks: Iterable[Floats],
) -> int:
    """Count the rows that a file has from a recording, or return 0 if it is another one.

    The recording's last row may differ: it was then read while it was being written.
    """
    ids = ids_of(find_spans(conn, dataset, span.c.recording_id == recording_id))
    if dataset.kind == "table":
        ids = ids[np.argsort(fetch(conn, dataset, ["seq"], ids)[0][:, 0])]
    done = 0
    for chunk in chunks:
        stored, _ = fetch(conn, dataset, dataset.physical(positions), ids[done : done + len(chunk)])
        if not (same := equal_rows(stored, chunk[: len(stored)])).all():
            done += int(same.argmin())
            return done if done == len(ids) - 1 else 0
        if (done := done + len(stored)) == len(ids):
            break
    return done
