"""Column types that mean the same on every engine, and the shape of a fixed table."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

metadata = sa.MetaData(
    naming_convention={
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

#: A binary collation compares and sorts text as SQLite does.
TABLE_OPTIONS: dict[str, Any] = {
    "mysql_engine": "InnoDB",
    "mysql_charset": "utf8mb4",
    "mysql_collate": "utf8mb4_bin",
}
#: The length of a label, or of the name of a recording or machine.
NAME_LENGTH = 200


class Moment(sa.TypeDecorator[datetime]):
    """A time to the microsecond. SQLite holds it as its own date functions spell it."""

    impl = sa.DateTime
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[Any]:
        return sa.String() if dialect.name == "sqlite" else sa.DateTime()

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> Any:
        return value.isoformat(" ") if value and dialect.name == "sqlite" else value

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> datetime | None:
        return datetime.fromisoformat(value) if isinstance(value, str) else value


class LongText(sa.Text):
    """Text of up to 16 MB; MySQL's plain TEXT holds 64 KB."""


class Json(sa.JSON):
    """JSON kept as text. MySQL's own type changes the last bit of some doubles."""


class Chunk(sa.LargeBinary):
    """Bytes, up to 16 MB; MySQL's plain BLOB holds 64 KB."""


for _type, _spelling in {
    Moment: "DATETIME(6)",
    LongText: "MEDIUMTEXT",
    Json: "LONGTEXT",
    Chunk: "MEDIUMBLOB",
}.items():
    compiles(_type, "mysql")(lambda *_, spelling=_spelling, **__: spelling)


def fixed_table(name: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    """Declare a table. Each needs a primary key, for Galera.

    Use unique constraints for indexes: they are part of CREATE TABLE, so a set-up that dies
    halfway leaves no table without one.
    """
    serial = any(isinstance(part, sa.Column) and part.autoincrement is True for part in parts)
    return sa.Table(name, metadata, *parts, sqlite_autoincrement=serial, **TABLE_OPTIONS)


def serial_id() -> sa.Column[int]:
    """A primary key that is never used twice."""
    return sa.Column("id", sa.Integer, primary_key=True, autoincrement=True)


def owner(table: str, **options: Any) -> sa.Column[int]:
    """The column ``<table>_id``. Its row goes when the row that it points to goes."""
    key = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(f"{table}_id", sa.Integer, key, **{"nullable": False, **options})


def utc_now() -> datetime:
    """The present in UTC, without the offset that the drivers would drop."""
    return datetime.now(UTC).replace(tzinfo=None)
