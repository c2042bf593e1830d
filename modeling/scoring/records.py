"""Reading a documented view into dataclasses, with the same types on every engine."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, TypeVar, get_args, get_type_hints

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.schema.tables.base import Moment

T = TypeVar("T")
_TYPES: dict[type, Any] = {datetime: Moment, date: sa.Date, bool: sa.Boolean, float: sa.Double}


def read_view(
    conn: Connection,
    view: str,
    record: type[T],
    dataset: str,
    order: Sequence[str],
    *where: sa.ColumnElement[bool],
    limit: int | None = None,
) -> list[T]:
    """Return one dataset's rows of a view. The record's fields name the columns to read."""
    columns: list[sa.ColumnClause[Any]] = [
        sa.column(name, _TYPES.get(next(iter(get_args(hint)), hint)))
        for name, hint in get_type_hints(record).items()
    ]
    select = sa.select(*columns).select_from(sa.table(view))
    select = select.where(sa.column("dataset") == dataset, *where)
    rows = conn.execute(select.order_by(*map(sa.column, order)).limit(limit))
    return [record(*row) for row in rows]
