"""A dataset's published rows as arrays: a side of the split, a recording or all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy import Connection

from plantroom.schema.catalog import Column, Dataset, get_dataset, read_terms
from plantroom.schema.database import Database
from plantroom.schema.engines import run_sql
from plantroom.schema.parameter import Parameter, read_parameter
from plantroom.schema.stored_rows import Floats, Integers, expand, fetch
from plantroom.schema.tables.catalog import BLOCK, recording, span
from plantroom.schema.tables.loads import load
from plantroom.schema.views.datasets import picks_view
from plantroom.schema.views.sampling import miss, miss_of_test
from plantroom.schema.views.splits import Side


@dataclass(frozen=True)
class Rows:
    """Rows in order: a log's by time, a recording's by seq, and a table's by class, then seq.

    What is the same for a whole span is spread over the rows only when it is asked for.
    """

    dataset: Dataset
    columns: tuple[Column, ...]
    #: Rows by ``columns``. NaN is NULL, and a text cell holds its term's code.
    values: Floats
    #: A log's microseconds since 1970, and otherwise ``seq``.
    at: Integers
    #: How many rows there were before ``max_values`` thinned them.
    available: int
    spans: Sequence[sa.Row[Any]]
    #: How many of the rows come from each span.
    counts: Integers

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The labels that occur, sorted."""
        pairs = zip(self._span_labels, self.counts, strict=True)
        return tuple(sorted({label for label, count in pairs if label and count}))

    def label_codes(self, classes: Sequence[str]) -> NDArray[np.int32]:
        """Each row's label as a position in ``classes``, or -1."""
        places = {label: place for place, label in enumerate(classes)}
        return self._spread([places.get(label or "", -1) for label in self._span_labels], np.int32)

    @property
    def recording_ids(self) -> NDArray[np.int32]:
        """Each row's recording (for a table, its file), or 0 in a log."""
        return self._spread([each.recording_id or 0 for each in self.spans], np.int32)

    @property
    def load_pct(self) -> Floats:
        """Each row's load, or NaN."""
        return self._spread([each.load_pct for each in self.spans], np.float64)

    @property
    def in_split(self) -> NDArray[np.bool_]:
        """False for rows that are unlabelled or were loaded only to be scored."""
        return self._spread([each.in_split for each in self.spans], np.bool_)

    @property
    def _span_labels(self) -> list[str | None]:
        return [each.label if self.dataset.is_vibration else each.stratum for each in self.spans]

    def _spread(self, per_span: list[Any], dtype: type[np.generic]) -> NDArray[Any]:
        return np.repeat(np.array(per_span, dtype), self.counts)


@dataclass(frozen=True)
class Split:
    """Both sides of a dataset's split, from one snapshot."""

    dataset: Dataset
    parameter: Parameter
    train: Rows
    test: Rows
    #: The loads, by id in ``file_load``, that supplied the split's rows.
    load_ids: tuple[int, ...]
    terms: dict[float, str]


def read_split(db: Database, name: str, *, max_values: int | None = None) -> Split:
    """Read the rows that ``<name>_train`` and ``<name>_test`` serve.

    A side with more than ``max_values`` cells is thinned evenly to that many.
    """

    def read() -> Split:
        with db.read() as conn:
            dataset = get_dataset(conn, name)
            spans = read_spans(conn, dataset, span.c.in_split)
            parameter = read_parameter(conn)
            train, test = (
                rows_by_id(conn, dataset, dataset.columns, spans, ids, max_values)
                for ids in _sides(conn, dataset, spans, parameter)
            )
            sources = _sources(conn, dataset)
            return Split(dataset, parameter, train, test, sources, read_terms(conn, dataset))

    return db.retrying(read)


def read_rows(
    conn: Connection,
    dataset: Dataset,
    *,
    columns: Sequence[Column] | None = None,
    recording_id: int | None = None,
    max_values: int | None = None,
) -> Rows:
    """Read all of a dataset's rows or one recording's, thinned evenly to ``max_values`` cells."""
    spans = read_spans(conn, dataset, _of(recording_id))
    wanted = dataset.columns if columns is None else tuple(columns)
    return rows_by_id(conn, dataset, wanted, spans, _every_id(spans), max_values)


def iter_rows(
    conn: Connection,
    dataset: Dataset,
    *,
    columns: Sequence[Column] | None = None,
    recording_id: int | None = None,
) -> Iterator[Rows]:
    """Stream a dataset's rows in order, some tens of thousands at a time."""
    wanted = dataset.columns if columns is None else tuple(columns)
    spans, start, held = read_spans(conn, dataset, _of(recording_id)), 0, 0
    for stop, each in enumerate(spans, 1):
        held += each.n_rows
        if held >= 40_000 or stop == len(spans):
            yield rows_by_id(conn, dataset, wanted, spans[start:stop], _every_id(spans[start:stop]))
            start, held = stop, 0


def _of(recording_id: int | None) -> sa.ColumnElement[bool]:
    return sa.true() if recording_id is None else span.c.recording_id == recording_id


def read_spans(
    conn: Connection, dataset: Dataset, where: sa.ColumnElement[bool]
) -> Sequence[sa.Row[Any]]:
    """Return some of a dataset's spans in row order, each with its recording's label and load."""
    return conn.execute(
        sa.select(span, recording.c.label, recording.c.load_pct)
        .outerjoin(recording, recording.c.id == span.c.recording_id)
        .where(span.c.dataset_id == dataset.id, where)
        .order_by(span.c.stratum, span.c.first_at)
    ).all()


def _every_id(spans: Sequence[sa.Row[Any]]) -> list[Integers]:
    return [np.arange(each.first_id, each.first_id + each.n_rows) for each in spans]


def _sides(
    conn: Connection, dataset: Dataset, spans: Sequence[sa.Row[Any]], parameter: Parameter
) -> tuple[list[Integers], list[Integers]]:
    """Return the training and the test ids of each span."""
    test = _side(conn, dataset, spans, "test")
    if parameter.train_size is not None:
        return _side(conn, dataset, spans, "train"), test
    # With no size the sides cover all rows, which spares testing each a second time.
    pairs = zip(_every_id(spans), test, strict=True)
    return [np.delete(every, taken - every[0]) for every, taken in pairs], test


def _side(
    conn: Connection, dataset: Dataset, spans: Sequence[sa.Row[Any]], side: Side
) -> list[Integers]:
    """Ask the split view's inner view for its ranges, and sort their ids into their spans."""
    view = picks_view(dataset, side)
    select = f"SELECT lo, hi - lo + 1, base, whole, n, s, t, seed, shuffled FROM {view}"
    rows = run_sql(conn, f"{select} WHERE lo <= hi").all()
    ranges = np.array(sorted(map(tuple, rows)), np.int64).reshape(-1, 9)
    cuts = np.flatnonzero(np.diff(np.cumsum(ranges[:, 1]) // BLOCK)) + 1
    ids = np.concatenate([_picked(some, side) for some in np.split(ranges, cuts)])
    edges = np.searchsorted(ids, [(each.first_id, each.first_id + each.n_rows) for each in spans])
    return [ids[start:stop] for start, stop in edges]


def _picked(ranges: Integers, side: Side) -> Integers:
    """List the ids that some ranges serve. The database would take ten times as long."""
    ids = expand(ranges[:, 0], ranges[:, 1])
    if ranges[:, 3].all():
        return ids
    n, s, t, seed, shuffled = ranges[0, 4:].tolist()
    p = ids - np.repeat(ranges[:, 2], ranges[:, 1])
    picked = miss(p, s, n, seed) == 0 if s < n else np.ones(len(p), np.bool_)
    if shuffled:
        picked &= (t > 0 and miss_of_test(p, t, s, n, seed) == 0) == (side == "test")
    return ids[picked]


def rows_by_id(
    conn: Connection,
    dataset: Dataset,
    columns: tuple[Column, ...],
    spans: Sequence[sa.Row[Any]],
    ids_by_span: list[Integers],
    max_values: int | None = None,
) -> Rows:
    """Read chosen rows of some spans from :func:`read_spans`."""
    counts = np.array([len(ids) for ids in ids_by_span], np.int64)
    ids = np.concatenate([np.empty(0, np.int64), *ids_by_span])
    available = len(ids)
    if max_values is not None and (most := max_values // max(len(columns), 1)) < available:
        keep = np.arange(most) * available // most
        ids, counts = ids[keep], np.diff(np.searchsorted(keep, np.cumsum(counts)), prepend=0)
    names = [column.physical for column in columns]
    values, times = fetch(conn, dataset, names + ["seq"] * (dataset.kind == "table"), ids)
    if times is not None:
        at = times
    elif dataset.kind == "table":
        at = values[:, -1].astype(np.int64) + np.repeat([each.seq_base for each in spans], counts)
        values = values[:, :-1]
    else:
        at = ids
        at += np.repeat(
            np.array([each.first_at - each.first_id for each in spans], np.int64), counts
        )
    return Rows(dataset, columns, values, at, available, spans, counts)


def _sources(conn: Connection, dataset: Dataset) -> tuple[int, ...]:
    in_split = sa.select(span.c.recording_id).where(
        span.c.dataset_id == dataset.id, span.c.in_split
    )
    select = sa.select(load.c.id).where(
        load.c.dataset == dataset.source_name,
        load.c.status == "loaded",
        ~load.c.score_only,
        load.c.recording_id.is_(None) | load.c.recording_id.in_(in_split),
    )
    return tuple(conn.scalars(select.order_by(load.c.id)))
