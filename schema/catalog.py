"""Datasets and their columns, as the catalog describes them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.schema.errors import PlantroomError, UsageError
from plantroom.schema.names import column_key, did_you_mean
from plantroom.schema.tables import catalog as tables

Kind = Literal["gearbox", "windows", "chiller", "table"]
WINDOWS = "_windows"

# Built once: a load of many small files runs these several times for each.
_NAMED = tables.dataset.c.name == sa.bindparam("named")
_FIND = sa.select(tables.dataset).where(_NAMED)
_LOCK = tables.dataset.update().where(_NAMED).values(revision=tables.dataset.c.revision + 1)
_COLUMNS = (
    sa.select(*tables.dataset_column.c["position", "header", "name", "role", "is_text"])
    .where(tables.dataset_column.c.dataset_id == sa.bindparam("key"), tables.dataset_column.c.shown)
    .order_by("position")
)


@dataclass(frozen=True)
class Column:
    """One value column of a dataset."""

    position: int
    #: As the first file that had it spelt it.
    header: str
    #: Its name in the views.
    name: str
    role: Literal["sensor", "target"] = "sensor"
    is_text: bool = False

    @property
    def physical(self) -> str:
        """Its name in the dataset's table, which keeps users' text out of DDL."""
        return f"c{self.position:03d}"


@dataclass(frozen=True)
class Settings:
    """What a dataset remembers from its first load."""

    #: Whether the target is a class rather than a number.
    classes: bool = False
    #: Samples in a window, for a gearbox and its windows.
    window: int | None = None
    #: For a gearbox whose first file had no header: the headers of the first that did.
    channels: list[str] | None = None
    #: Whether a log's times are UTC rather than clock time.
    utc: bool = False
    #: The plant's zone if one was given, and otherwise the offset that its first file stated.
    timezone: str | None = None
    utc_offset_minutes: int | None = None
    time_column: str | None = None
    date_order: Literal["day", "month"] | None = None
    #: Headers for a table's files that have none.
    names: list[str] | None = None


@dataclass(frozen=True)
class Dataset:
    """One wide table, with its catalog entry."""

    id: int
    name: str
    kind: Kind
    settings: Settings
    columns: tuple[Column, ...]
    #: Changes whenever its rows do.
    revision: int
    built: str | None

    @property
    def table(self) -> str:
        """The table that stores its rows, published or not."""
        return f"_data{self.id}"

    @property
    def pack(self) -> int:
        """How many of its rows share a row of its table. Row ``id`` is in ``id // pack``."""
        return tables.PACK if self.kind == "gearbox" else 1

    @property
    def is_vibration(self) -> bool:
        """Whether its rows belong to recordings."""
        return self.kind in ("gearbox", "windows")

    @property
    def source_name(self) -> str:
        """The dataset that its files were loaded into: for windows, the gearbox."""
        return self.name.removesuffix(WINDOWS) if self.kind == "windows" else self.name

    @property
    def sensors(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.role == "sensor")

    @property
    def targets(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.role == "target")

    def physical(self, positions: Iterable[int]) -> list[str]:
        """Name the stored columns at some catalog positions."""
        return [Column(position, "", "").physical for position in positions]

    def stored(self, columns: Iterable[str]) -> list[str]:
        """Name the table's columns behind some physical ones, slot by slot."""
        names = list(columns)
        if self.pack == 1:
            return names
        return [f"{name}_{slot}" for slot in range(self.pack) for name in names]

    def column(self, name: str) -> Column:
        """Find a column by its header or by its name in the views."""
        found = [column for column in self.columns if column.header == name] or [
            column for column in self.columns if column.name == column_key(name)
        ]
        if not found:
            hint = did_you_mean(name, (column.header for column in self.columns))
            raise UsageError(f"Dataset {self.name} has no column {name!r}. {hint}")
        return found[0]


def list_datasets(conn: Connection) -> list[Dataset]:
    """Return every dataset, by name."""
    rows = conn.execute(sa.select(tables.dataset).order_by("name")).all()
    return [_dataset(conn, row) for row in rows]


def find_dataset(conn: Connection, name: str) -> Dataset | None:
    """Return a dataset, or None if there is none of that name."""
    held: dict[str, Dataset] = conn.info.get("held", {})
    if name in held:
        return held[name]
    row = conn.execute(_FIND, {"named": column_key(name)}).first()
    return _dataset(conn, row) if row else None


def get_dataset(conn: Connection, name: str) -> Dataset:
    """Return a dataset, or raise an error that offers the nearest name."""
    if found := find_dataset(conn, name):
        return found
    hint = did_you_mean(name, conn.scalars(sa.select(tables.dataset.c.name)))
    raise PlantroomError(
        f"There is no dataset {name!r}. {hint or 'Load some files first: plantroom load --help'}"
    )


def lock_dataset(conn: Connection, name: str) -> None:
    """Wait for other publishers and raise the revision. Do it first in a transaction.

    An update is the one lock that holds across Galera nodes. MySQL takes its snapshot at the
    first read, so reads that follow see what the last publisher committed.
    """
    if name in (held := conn.info.get("held", {})):
        held[name] = replace(held[name], revision=held[name].revision + 1)
    else:
        conn.execute(_LOCK, {"named": name})


@contextmanager
def holding(conn: Connection, name: str) -> Iterator[None]:
    """Lock a dataset and its windows for many publications, which then need not ask for them."""
    names = name, name + WINDOWS
    for each in names:
        lock_dataset(conn, each)
    info, row = conn.info, tables.dataset
    info["held"] = held = {each: found for each in names if (found := find_dataset(conn, each))}
    try:
        yield
    finally:
        info.pop("held", None)
    for dataset in held.values():
        conn.execute(row.update().where(row.c.id == dataset.id), {"revision": dataset.revision})


def save_settings(conn: Connection, dataset: Dataset, settings: Settings) -> None:
    """Change what a dataset remembers."""
    if settings != dataset.settings:
        row = tables.dataset
        conn.execute(row.update().where(row.c.id == dataset.id), {"settings": asdict(settings)})
        if dataset.name in (held := conn.info.get("held", {})):
            held[dataset.name] = replace(held[dataset.name], settings=settings)


def count_rows(conn: Connection, dataset: Dataset) -> int:
    """Return the number of rows in a dataset's view, without reading them."""
    span = tables.span
    total = sa.select(sa.func.sum(span.c.n_rows)).where(span.c.dataset_id == dataset.id)
    return int(conn.scalar(total) or 0)


def read_terms(conn: Connection, dataset: Dataset) -> dict[float, str]:
    """Return the text behind each code in a dataset's text columns."""
    term = tables.term
    rows = conn.execute(sa.select(term.c.code, term.c.text).where(term.c.dataset_id == dataset.id))
    return {float(code): text for code, text in rows}


def _dataset(conn: Connection, row: Sequence[Any]) -> Dataset:
    key, name, kind, settings, revision, built = row
    # Reading hundreds of columns again is only needed when they may have changed.
    known = conn.info.setdefault("columns", {})
    if built is None or known.get(key, (None,))[0] != built:
        known[key] = built, tuple(Column(*each) for each in conn.execute(_COLUMNS, {"key": key}))
    return Dataset(key, name, kind, Settings(**settings), known[key][1], revision, built)
