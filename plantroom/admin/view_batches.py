"""A view's rows as a stream of Arrow tables."""

from collections.abc import Generator, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from plantroom.admin.arrow_columns import TIME, from_driver, numbers, texts
from plantroom.admin.queries import run_query
from plantroom.schema.catalog import Dataset, count_rows, list_datasets, read_terms
from plantroom.schema.database import Database
from plantroom.schema.engines import run_sql
from plantroom.schema.rows import Rows, iter_rows
from plantroom.schema.tables import all_tables
from plantroom.schema.tables.base import Moment
from plantroom.schema.tables.catalog import recording
from plantroom.schema.views.datasets import view_names

_ORDER = {"chiller": "ts", "table": "seq"}
_TIME_TEXT = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{1,6})?$"
_DATE_TEXT = r"^\d{4}-\d\d-\d\d$"


def view_batches(db: Database, view: str) -> Generator[pa.Table]:
    """Yield a view's rows from one snapshot, in at least one table.

    SQLite's views have no column types, so a column's type may differ between the tables.
    """
    with db.read() as conn:
        dataset = next((d for d in list_datasets(conn) if view in view_names(d)), None)
        # The bulk path would group a table's rows by class.
        in_bulk = dataset and not (dataset.kind == "table" and dataset.settings.classes)
        if dataset and in_bulk and view == dataset.name and count_rows(conn, dataset):
            yield from _dataset_batches(conn, dataset)
            return
    key = _ORDER.get(dataset.kind) if dataset and not view.startswith("_") else None
    sql = f"SELECT * FROM {db.dialect.quote(view)}" + (f" ORDER BY {key}" if key else "")
    with run_query(db, sql) as answer:
        times = _time_columns() if dataset is None else {"ts"} if key == "ts" else set()
        empty = True
        for page in answer.pages:
            empty, columns = False, zip(answer.columns, zip(*page, strict=True), strict=True)
            yield pa.table({name: _column(cells, name in times) for name, cells in columns})
        if empty:
            yield pa.table({name: pa.nulls(0) for name in answer.columns})


def has_more_rows(db: Database, view: str, limit: int) -> bool:
    """Whether a view has more rows than a limit."""
    with db.read() as conn:
        sql = f"SELECT 1 FROM {db.dialect.quote(view)} LIMIT 1 OFFSET {limit:d}"
        return run_sql(conn, sql).first() is not None


def _dataset_batches(conn: sa.Connection, dataset: Dataset) -> Iterator[pa.Table]:
    """The bulk path gives the same rows as the view, in order and several times faster."""
    terms = read_terms(conn, dataset)
    codes, words = numbers(np.array([*terms], float)), texts([*terms.values()])
    names = dict(conn.execute(sa.select(recording.c.id, recording.c.name)).all())
    for rows in iter_rows(conn, dataset):
        cells = {}
        for column, values in zip(rows.columns, rows.values.T, strict=True):
            found = numbers(values)
            cells[column.name] = words.take(pc.index_in(found, codes)) if column.is_text else found
        yield pa.table(_with_keys(rows, cells, names))


def _with_keys(rows: Rows, cells: dict[str, Any], names: dict[int, str]) -> dict[str, Any]:
    if rows.dataset.kind == "chiller":
        return {"ts": numbers(rows.at, TIME), **cells}
    places = numbers(np.repeat(np.arange(len(rows.spans)), rows.counts))

    def spread(per_span: list[str | None]) -> pa.Array:
        return texts(per_span).take(places)

    if rows.dataset.is_vibration:
        return {
            "recording": spread([names[span.recording_id] for span in rows.spans]),
            "seq": numbers(rows.at),
            **cells,
            "load_pct": numbers(rows.load_pct),
            "label": spread([span.label for span in rows.spans]),
        }
    return {"seq": numbers(rows.at), **cells}


def _column(cells: Sequence[Any], is_time: bool) -> pa.Array:
    column = from_driver(cells)
    if not is_time or column.type != pa.string():
        return column
    # SQLite holds times as text.
    for pattern, kind in ((_TIME_TEXT, TIME), (_DATE_TEXT, pa.date32())):
        if pc.all(pc.match_substring_regex(column, pattern)).as_py():
            try:
                return column.cast(kind)
            except pa.ArrowInvalid:
                break
    return column


def _time_columns() -> set[str]:
    """Name the columns that hold times. Any other text stays text, even if it reads as a date."""
    columns = (column for table in all_tables().tables.values() for column in table.c)
    return {column.name for column in columns if isinstance(column.type, Moment | sa.Date)}
