"""The record of loads."""

from typing import Any

import sqlalchemy as sa

from plantroom.schema.catalog import get_dataset
from plantroom.schema.database import Database
from plantroom.schema.names import column_key


def list_loads(db: Database, dataset: str | None = None) -> list[dict[str, Any]]:
    """Return the rows of view ``load_history``, oldest first."""
    select = sa.select(sa.text("*")).select_from(sa.table("load_history"))
    if dataset is not None:
        select = select.where(sa.column("dataset") == column_key(dataset))
    with db.read() as conn:
        rows = conn.execute(select.order_by(sa.column("load_id"))).mappings().all()
        if dataset is not None and not rows:
            get_dataset(conn, dataset)  # It says so if the name is mistyped.
    return [dict(row) for row in rows]
