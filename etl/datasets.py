"""Creating a dataset for its first file, and extending it for later ones."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.etl.columns import match_headers, view_names
from plantroom.etl.reading.limits import MAX_COLUMNS
from plantroom.etl.recordings.window_features import window_columns
from plantroom.schema.catalog import (
    WINDOWS,
    Column,
    Dataset,
    Kind,
    Settings,
    find_dataset,
    get_dataset,
    lock_dataset,
)
from plantroom.schema.database import Database, relations
from plantroom.schema.dataset_ddl import build_dataset, is_built
from plantroom.schema.errors import RefusedFile, UsageError
from plantroom.schema.tables import catalog
from plantroom.schema.tables.loads import load

MAX_NAME = 40
#: InnoDB's rows hold about a thousand doubles, and a channel has twelve window features.
MAX_CHANNELS = 64
#: The names that the views give to columns of their own.
OWN_COLUMNS = {"gearbox": [], "chiller": ["ts"], "table": ["seq"]}


def create_dataset(
    db: Database, name: str, kind: Kind, settings: Settings, columns: Sequence[Column]
) -> Dataset:
    """Create a dataset with its first columns, unless another process just has."""
    if not (name[:1].isalpha() and len(name) <= MAX_NAME) or name.startswith("sqlite_"):
        raise UsageError(f"{name!r} cannot name a dataset. Use a word of up to {MAX_NAME} letters.")
    if name.endswith(("_train", "_test", WINDOWS)):
        raise UsageError(f"{name!r} ends like the views of a dataset. Choose another --dataset.")
    members = {name: kind} | ({name + WINDOWS: "windows"} if kind == "gearbox" else {})
    with db.ddl() as conn:
        if not conn.scalar(sa.select(catalog.dataset.c.id).where(catalog.dataset.c.name == name)):
            _check_free(conn, list(members))
            for member, its_kind in members.items():
                row = {"name": member, "kind": its_kind, "settings": asdict(settings)}
                conn.execute(catalog.dataset.insert().values(revision=0, **row))
            _add_columns(conn, get_dataset(conn, name), columns)
        return _rebuilt(conn, name)


def extend_dataset(db: Database, name: str, columns: Sequence[Column]) -> Dataset:
    """Add those of some columns that a dataset lacks, and bring its views up to date."""
    with db.ddl() as conn:
        _add_columns(conn, get_dataset(conn, name), columns)
        return _rebuilt(conn, name)


def make_text_if_blank(db: Database, dataset: Dataset, columns: Sequence[Column]) -> Dataset:
    """Turn those of some number columns that no row has a value in into text columns."""
    with db.read() as conn:
        blank = [column for column in columns if _is_blank(conn, dataset, column)]
    if not blank:
        return dataset
    with db.ddl() as conn:
        # A load that writes numbers from here on finds the change when it comes to publish.
        lock_dataset(conn, dataset.name)
        blank = [column for column in blank if _is_blank(conn, dataset, column)]
        _change(conn, dataset, blank, "is_text", True)
        return _rebuilt(conn, dataset.name)


def hide_unused_columns(db: Database, name: str) -> None:
    """Take the sensors that no load supplies any longer out of the views."""
    with db.ddl() as conn:
        if (dataset := find_dataset(conn, name)) is None:
            return
        live = load.c.dataset == name, load.c.status.in_(["loading", "loaded"])
        used = {p for each in conn.scalars(sa.select(load.c.positions).where(*live)) for p in each}
        if used and (unused := [c for c in dataset.sensors if c.position not in used]):
            _show(conn, dataset, unused, False)
            _rebuilt(conn, name)


def _is_blank(conn: Connection, dataset: Dataset, column: Column) -> bool:
    cell = sa.column(column.physical, sa.Double)
    select = sa.select(cell).select_from(sa.table(dataset.table)).where(cell.is_not(None))
    return conn.scalar(select.limit(1)) is None


def _check_free(conn: Connection, names: list[str]) -> None:
    present = {name.lower() for name in relations(conn)}
    for name in (name + ending for name in names for ending in ("", "_train", "_test")):
        if name in present:
            raise UsageError(f"The database already has a table or view {name}. Pass --dataset.")


def _add_columns(conn: Connection, dataset: Dataset, wanted: Sequence[Column]) -> None:
    table = catalog.dataset_column
    rows = conn.execute(sa.select(table).where(table.c.dataset_id == dataset.id))
    known = [Column(*row[1:6]) for row in rows]
    matches = match_headers([column.header for column in wanted], known)
    for column, match in zip(wanted, matches, strict=True):
        # No load supplies a hidden column, so the type that it once had does not bind.
        if match and match.is_text != column.is_text and match not in dataset.columns:
            _change(conn, dataset, [match], "is_text", column.is_text)
    new = [column for column, match in zip(wanted, matches, strict=True) if match is None]
    most = MAX_CHANNELS if dataset.kind == "gearbox" else MAX_COLUMNS
    if len(known) + len(new) > most:
        raise RefusedFile(f"a {dataset.kind} dataset holds at most {most} columns. Split the file.")
    one_hot = sum(column.role == "target" for column in [*known, *new]) > 1
    taken = [*(column.name for column in known), *OWN_COLUMNS[dataset.kind], *["label"] * one_hot]
    names = view_names([column.header for column in new], taken)
    new = [
        replace(column, position=at, name=f"sensor{at}" if dataset.kind == "gearbox" else name)
        for at, (column, name) in enumerate(zip(new, names, strict=True), len(known) + 1)
    ]
    for member, columns in _with_windows(conn, dataset, new) if new else ():
        entries = [{"dataset_id": member.id, "shown": False, **asdict(each)} for each in columns]
        conn.execute(table.insert(), entries)
    _show(conn, dataset, [*new, *filter(None, matches)], True)


def _show(conn: Connection, dataset: Dataset, columns: Sequence[Column], shown: bool) -> None:
    for member, its in _with_windows(conn, dataset, columns):
        _change(conn, member, its, "shown", shown)


def _change(
    conn: Connection, dataset: Dataset, columns: Sequence[Column], flag: str, value: bool
) -> None:
    """Set a flag of some columns, and mark the views as outdated if that changed any."""
    table, row = catalog.dataset_column, catalog.dataset
    chosen = table.c.dataset_id == dataset.id, table.c.position.in_([c.position for c in columns])
    if conn.execute(table.update().where(*chosen, table.c[flag] != value), {flag: value}).rowcount:
        conn.execute(row.update().where(row.c.id == dataset.id).values(built=None))


def _with_windows(
    conn: Connection, dataset: Dataset, columns: Sequence[Column]
) -> list[tuple[Dataset, Sequence[Column]]]:
    if dataset.kind != "gearbox":
        return [(dataset, columns)]
    windows = get_dataset(conn, dataset.name + WINDOWS)
    return [(dataset, columns), (windows, window_columns(columns))]


def _rebuilt(conn: Connection, name: str) -> Dataset:
    # The windows go first: a gearbox that counts as built then has them built too.
    for member, _ in reversed(_with_windows(conn, get_dataset(conn, name), ())):
        if not is_built(member):
            build_dataset(conn, member)
    return get_dataset(conn, name)
