"""The form that every format is brought into: rows of cells, with no meaning attached yet."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from plantroom.etl.reading.limits import MAX_BATCH_CELLS, MAX_COLUMNS
from plantroom.schema.errors import RefusedFile

Mark = Literal[".", ","]

SAMPLE_ROWS = 16


@dataclass(frozen=True)
class Row:
    """One record of the head. Its cells are stripped."""

    line: int
    cells: Sequence[str]

    def cell(self, position: int) -> str:
        """Return one cell, which is empty beyond the end of the row."""
        return self.cells[position] if position < len(self.cells) else ""


@dataclass(frozen=True)
class Body:
    """Where the data lies in a grid."""

    first_line: int
    #: The number of cells in a whole row.
    width: int
    #: The cells that belong to a column, in order.
    positions: tuple[int, ...]
    #: A row with fewer cells than this is cut short.
    fewest: int

    @property
    def needed(self) -> int:
        """How many cells it takes to reach the last column."""
        return self.positions[-1] + 1

    def rows(self, wanted: int) -> int:
        """Return how many rows to take at a time."""
        return min(wanted, MAX_BATCH_CELLS // self.width)


@dataclass(frozen=True)
class Wanted:
    """What a pass over a grid needs. Columns at other positions may come back empty."""

    positions: Collection[int]
    #: Those of them to give as doubles, where every cell is a plain number.
    numbers: frozenset[int] = frozenset()
    decimal: Mark = "."


@dataclass(frozen=True)
class Chunk:
    """Consecutive records, by column."""

    #: Text, or doubles where they were asked for and every cell is plain.
    columns: Sequence[pa.Array]
    lines: NDArray[np.int64]
    texts: Callable[[NDArray[np.intp]], list[str]]
    #: Splits one of ``texts`` into stripped cells.
    split: Callable[[str], list[str]]
    #: Why the record at a position is malformed.
    faults: Mapping[int, str]
    #: Lines that start no record: the preamble, empty lines and the rest of a quoted cell.
    skipped: int
    progress: float
    last: bool
    #: The first line with a note beside the table, which only a sheet can have.
    note_line: int | None = None


class Grid(Protocol):
    """A text file, a sheet or a Parquet file."""

    #: How messages refer to it.
    name: str
    #: The cell separator. It is empty where the format stores cells.
    delimiter: str
    #: The column names, where the format stores them apart from the rows.
    stored_headers: tuple[str, ...] | None

    def head(self) -> Iterator[Row]:
        """Give the first records that are not blank."""
        ...

    def sample(self) -> Sequence[Row]:
        """Give the last few records of the head, which lie below any preamble."""
        ...

    def may_hold_commas(self, body: Body) -> bool:
        """Tell, without parsing, whether any cell could have a comma in it."""
        ...

    def chunks(self, body: Body, size: int, wanted: Wanted) -> Iterator[Chunk]:
        """Stream the body."""
        ...


class NoData(RefusedFile):
    """A grid holds nothing to load. Other sheets of its workbook still may."""


def refusal(name: str, line: int, message: str) -> RefusedFile:
    """Return the error for a problem at one line."""
    return RefusedFile(f"{name} line {line}: {message}")


def check_width(name: str, line: int, width: int) -> None:
    """Refuse a table that is wider than the databases allow."""
    if width > MAX_COLUMNS:
        raise refusal(
            name,
            line,
            f"{width:,} columns are more than the limit of {MAX_COLUMNS}. "
            "Export fewer columns, with one row for each sample.",
        )
