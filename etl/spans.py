"""Spans: the runs of stored rows that a dataset's views show."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.schema.catalog import Dataset
from plantroom.schema.errors import MissingRows
from plantroom.schema.stored_rows import Integers, expand, fetch, runs, to_datetime
from plantroom.schema.tables.base import Moment
from plantroom.schema.tables.catalog import BLOCK, span


class Span(NamedTuple):
    """A row of ``dataset_span``. As a tuple it goes into a load's checkpoint as it is."""

    first_id: int
    n_rows: int
    first_at: int
    last_at: int
    in_split: bool = True
    stratum: str = ""
    seq_base: int = 0
    recording_id: int | None = None
    revision: int = 0


def spans_of(
    ids: Integers, at: Integers, groups: np.ndarray | None = None
) -> Iterator[tuple[int, Span]]:
    """Cover ids with spans that cross no block and no change of group.

    Each comes with the place of its first row.
    """
    breaks = ids[1:] % BLOCK == 0
    if groups is not None:
        breaks |= groups[1:] != groups[:-1]
    for start, stop in runs(ids, breaks):
        yield start, Span(int(ids[start]), stop - start, int(at[start]), int(at[stop - 1]))


def ids_of(spans: Sequence[Span]) -> Integers:
    """List the ids in some spans."""
    return expand([each.first_id for each in spans], [each.n_rows for each in spans])


def joined(spans: Iterable[Span]) -> list[Span]:
    """Join each span to the one before it where their ids run on and all else is equal."""
    result: list[Span] = []
    for each in spans:
        last = result[-1] if result else None
        runs_on = last and last.first_id + last.n_rows == each.first_id and each.first_id % BLOCK
        if last and runs_on and last[4:] == each[4:]:
            result[-1] = last._replace(n_rows=last.n_rows + each.n_rows, last_at=each.last_at)
        else:
            result.append(each)
    return result


def cut(conn: Connection, dataset: Dataset, whole: Span, at: int) -> list[Span]:
    """Cut a span in two if some of its rows stand before ``at`` and some do not."""
    if not whole.first_at < at <= whole.last_at:
        return [whole]
    if dataset.is_vibration:
        count, before, after = at - whole.first_at, at - 1, at
    else:
        count, before, after = _find(conn, dataset, whole, at)
    rest = whole._replace(first_id=whole.first_id + count, n_rows=whole.n_rows - count)
    return [whole._replace(n_rows=count, last_at=before), rest._replace(first_at=after)]


def find_spans(conn: Connection, dataset: Dataset, *where: sa.ColumnElement[bool]) -> list[Span]:
    """Return published spans, by where they start."""
    select = sa.select(*(span.c[name] for name in Span._fields))
    rows = conn.execute(select.where(span.c.dataset_id == dataset.id, *where))
    return sorted(map(Span._make, rows), key=lambda each: each.first_at)


def swap_spans(conn: Connection, dataset: Dataset, old: Sequence[int], new: Sequence[Span]) -> None:
    """Replace the spans with some first ids by others. The dataset must be locked."""
    for start in range(0, len(old), 5000):
        some = span.c.first_id.in_(old[start : start + 5000])
        conn.execute(span.delete().where(span.c.dataset_id == dataset.id, some))
    if new:
        fixed = {"dataset_id": dataset.id, "revision": dataset.revision}
        rows = [{**each._asdict(), **fixed, "block": each.first_id // BLOCK} for each in new]
        conn.execute(span.insert(), rows)


def _find(conn: Connection, dataset: Dataset, whole: Span, at: int) -> tuple[int, int, int]:
    """Count a span's rows before ``at``, and say where the rows on each side of it stand."""
    timed = dataset.kind == "chiller"
    # COALESCE keeps the planner off the index on ts, which spans the whole table.
    earlier = (
        sa.func.coalesce(sa.column("ts", Moment), sa.null(), type_=Moment) < to_datetime(at)
        if timed
        else sa.column("seq") < at - whole.seq_base
    )
    within = sa.column("id").between(whole.first_id, whole.first_id + whole.n_rows - 1)
    select = sa.select(sa.func.count()).select_from(sa.table(dataset.table))
    count = conn.execute(select.where(within, earlier)).scalar_one()
    if not 0 < count < whole.n_rows:
        raise MissingRows(f"Rows of {dataset.name} are missing. Run: plantroom db check")
    pair = whole.first_id + np.array([count - 1, count])
    values, times = fetch(conn, dataset, [] if timed else ["seq"], pair)
    before, after = values[:, 0] + whole.seq_base if times is None else times
    return count, int(before), int(after)
