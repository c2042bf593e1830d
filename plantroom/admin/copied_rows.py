"""Moving one table's rows between two databases."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.schema.catalog import Dataset
from plantroom.schema.engines import dialect_of, run_sql
from plantroom.schema.stored_rows import VALUES_PER_FETCH, Floats, Integers, runs
from plantroom.schema.tables import all_tables
from plantroom.schema.tables.base import Chunk, Moment

#: Opens a transaction on the target.
Writer = Callable[[], AbstractContextManager[Connection]]
ROWS_PER_PAGE = 10_000
CHUNKS_PER_PAGE = 8


class Tally:
    """The rows that each table has in the source, and the share of them that has been copied."""

    def __init__(
        self, source: Connection, datasets: list[Dataset], progress: Callable[[float], None] | None
    ) -> None:
        names = [*all_tables().tables, *(dataset.table for dataset in datasets)]
        self.expected = {name: count(source, name) for name in names}
        self._progress, self._done = progress, 0

    def add(self, rows: int) -> None:
        """Count rows as copied."""
        self._done += rows
        if self._progress:
            self._progress(self._done / sum(self.expected.values()))


def count(conn: Connection, table: str) -> int:
    """Count a table's rows."""
    return int(run_sql(conn, f"SELECT COUNT(*) FROM {table}").scalar_one())


def value_columns(conn: Connection, dataset: Dataset) -> list[str]:
    """Name every stored column of a dataset but its id and time."""
    names = run_sql(conn, f"SELECT * FROM {dataset.table} WHERE 1 = 0").keys()
    return [name for name in names if name not in ("id", "ts")]


def copy_fixed_table(source: Connection, write: Writer, table: sa.Table, tally: Tally) -> None:
    """Copy the driver's own values, so that JSON stays the text that it was."""
    quote = dialect_of(source).quote
    names = ", ".join(quote(column.name) for column in table.c)
    key = ", ".join(quote(column.name) for column in table.primary_key)
    times = [i for i, column in enumerate(table.c) if isinstance(column.type, Moment | sa.Date)]
    size = CHUNKS_PER_PAGE if any(isinstance(c.type, Chunk) for c in table.c) else ROWS_PER_PAGE
    select = f"SELECT {names} FROM {table.name} ORDER BY {key}"
    with source.exec_driver_sql(select, execution_options={"yield_per": size}) as result:
        for page in result.partitions(size):
            with write() as conn:
                marks = ", ".join(
                    ["?" if conn.dialect.paramstyle == "qmark" else "%s"] * len(table.c)
                )
                rows = [_with_text_times(row, times) for row in page]
                conn.exec_driver_sql(f"INSERT INTO {table.name} ({names}) VALUES ({marks})", rows)
            tally.add(len(page))


def copy_dataset(
    source: Connection, write: Writer, writers: int, dataset: Dataset, tally: Tally
) -> None:
    """Copy a dataset's stored rows, published or not, reading while earlier batches are written."""
    columns = value_columns(source, dataset)

    def insert(ids: Integers, values: Floats, times: Integers | None) -> int:
        with write() as conn:
            for start, stop in runs(ids):
                stamps = None if times is None else times[start:stop]
                dialect_of(conn).insert_rows(
                    conn, dataset.table, columns, int(ids[start]), values[start:stop], stamps
                )
        return len(ids)

    waiting: deque[Future[int]] = deque()
    with ThreadPoolExecutor(writers) as pool:
        for batch in _batches(source, dataset, columns):
            waiting.append(pool.submit(insert, *batch))
            if len(waiting) > writers:
                tally.add(waiting.popleft().result())
        for future in waiting:
            tally.add(future.result())


def _batches(
    conn: Connection, dataset: Dataset, columns: list[str]
) -> Iterator[tuple[Integers, Floats, Integers | None]]:
    """Walk the ids, which come in runs with wide gaps between them."""
    size, last = min(VALUES_PER_FETCH // (len(columns) + 3), 40_000), -1
    after = f"SELECT MIN(id) FROM {dataset.table} WHERE id > "
    while (first := run_sql(conn, f"{after}{last}").scalar()) is not None:
        last = first + size - 1
        cells, where = [f"id - {first}", *columns], f"id BETWEEN {first} AND {last}"
        values, times = dialect_of(conn).fetch_rows(
            conn, dataset.table, cells, where, dataset.kind == "chiller"
        )
        yield values[:, 0].astype(np.int64) + first, values[:, 1:], times


def _with_text_times(row: Sequence[Any], times: list[int]) -> tuple[Any, ...]:
    """Both engines take a time as the text that SQLite stores."""
    cells = list(row)
    for place in times:
        if cells[place] is not None:
            cells[place] = str(cells[place])
    return tuple(cells)
