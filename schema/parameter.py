"""The one row that governs every dataset's split."""

from dataclasses import asdict, dataclass, replace
from typing import Literal

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.schema.catalog import Dataset, count_rows, list_datasets
from plantroom.schema.database import Database
from plantroom.schema.engines import dialect_of, run_sql
from plantroom.schema.errors import PlantroomError, UsageError
from plantroom.schema.tables.catalog import MAX_SEED, MAX_SIZE, parameter
from plantroom.schema.views.splits import bounds

Order = Literal["time", "random"]


@dataclass(frozen=True)
class Parameter:
    """The row of table ``parameter``."""

    train_ratio: float = 0.7
    split_order: Order = "time"
    seed: int = 0
    train_size: int | None = None

    @property
    def test_size(self) -> int | None:
        """The test size that follows from the training size and the ratio."""
        if self.train_size is None:
            return None
        return int(self.train_size * (1 - self.train_ratio) / self.train_ratio + 0.5)

    def describe(self) -> str:
        """Put the split in a few words."""
        size = self.train_size
        rows = f"{size:,} training and {self.test_size:,} test rows" if size else "all rows"
        return f"ratio {self.train_ratio:.6g}, {self.split_order} order, seed {self.seed}, {rows}"


@dataclass(frozen=True)
class SplitSize:
    """What one dataset's views serve."""

    dataset: str
    kind: str
    n_rows: int
    n_train: int
    n_test: int
    #: Whether a size was asked for that the dataset cannot meet.
    short: bool


def read_parameter(conn: Connection) -> Parameter:
    """Return the parameter row."""
    row = conn.execute(sa.select(parameter)).first()
    if row is None:
        raise PlantroomError("Table parameter has lost its row. Restore it: plantroom db upgrade")
    return Parameter(row.train_ratio, row.split_order.strip(), row.seed, row.train_size)


def get_split(db: Database) -> Parameter:
    """Return the split that is in force."""
    with db.read() as conn:
        return read_parameter(conn)


def set_split(
    db: Database,
    *,
    ratio: float | None = None,
    train_size: int | None = None,
    test_size: int | None = None,
    all_rows: bool = False,
    order: Order | None = None,
    seed: int | None = None,
) -> Parameter:
    """Change the split of every dataset. What is not given stays as it is.

    One size gives the other through the ratio, and both sizes give the ratio.
    """
    if all_rows and (train_size is not None or test_size is not None):
        raise UsageError("--all-rows cannot go with a size. Leave one of them out.")
    if None not in (ratio, train_size, test_size):
        raise UsageError("Two of --ratio, --train-size and --test-size fix the third. Give two.")
    with db.write() as conn:
        given = {"train_ratio": ratio, "split_order": order, "seed": seed, "train_size": train_size}
        changes = {name: value for name, value in given.items() if value is not None}
        new = _checked(Parameter(**{**asdict(read_parameter(conn)), **changes}))
        if all_rows:
            new = replace(new, train_size=None)
        elif test_size is not None:
            new = _checked(_with_test_size(new, train_size, test_size))
        conn.execute(parameter.update().values(asdict(new)))
    return new


def split_sizes(db: Database) -> list[SplitSize]:
    """Return the sizes that each dataset's views serve, without reading their rows."""
    with db.read() as conn:
        asked = read_parameter(conn)
        return [split_size(conn, dataset, asked) for dataset in list_datasets(conn)]


def split_size(conn: Connection, dataset: Dataset, asked: Parameter) -> SplitSize:
    """Return the sizes that one dataset's views serve."""
    select = (
        f"SELECT n_train, n_test FROM ({bounds(dialect_of(conn), dataset.id, 'train')}) b LIMIT 1"
    )
    n_train, n_test = map(int, run_sql(conn, select).first() or (0, 0))
    short = n_train < (asked.train_size or 0) or n_test < (asked.test_size or 0)
    return SplitSize(dataset.name, dataset.kind, count_rows(conn, dataset), n_train, n_test, short)


def _with_test_size(old: Parameter, train_size: int | None, test_size: int) -> Parameter:
    if not 1 <= test_size <= MAX_SIZE:
        raise UsageError(f"The test size is {test_size}. Give one from 1 to {MAX_SIZE}.")
    if train_size is None:
        train_size = max(round(test_size * old.train_ratio / (1 - old.train_ratio)), 1)
        if (same_ratio := replace(old, train_size=train_size)).test_size == test_size:
            return same_ratio
    return replace(old, train_size=train_size, train_ratio=train_size / (train_size + test_size))


def _checked(new: Parameter) -> Parameter:
    if not 0.000001 <= new.train_ratio < 1:
        raise UsageError(f"The ratio is {new.train_ratio}. Give one between 0 and 1, such as 0.7.")
    if new.split_order not in ("time", "random"):
        raise UsageError(f"The order is {new.split_order!r}. Give time or random.")
    if not 0 <= new.seed <= MAX_SEED:
        raise UsageError(f"The seed is {new.seed}. Give one from 0 to {MAX_SEED}.")
    if new.train_size is not None and not 1 <= new.train_size <= MAX_SIZE:
        raise UsageError(f"The training size is {new.train_size}. Give one from 1 to {MAX_SIZE}.")
    return new
