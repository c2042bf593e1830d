"""What a reader is asked for, and what it hands to the loader."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is None is worked out from the file itself."""

    kind: Literal["gearbox", "chiller", "table"]
    batch_size: int = 40_000
    time_column: str | None = None
    timezone: str | None = None
    date_order: Literal["day", "month"] | None = None
    #: The order of the dataset's earlier files. It decides only where this file cannot.
    usual_date_order: Literal["day", "month"] | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    #: Headers for a file that has none.
    names: tuple[str, ...] | None = None
    #: Columns to read as text, whatever they hold.
    text_headers: frozenset[str] = frozenset()
    #: Columns that are stored as numbers, and so are text only if they hold nothing else.
    number_headers: frozenset[str] = frozenset()
    #: Headers that are never text, so that their words are missing values.
    wordless_headers: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Reject:
    """A line that was refused, with the reason and the remedy."""

    line: int
    text: str
    reason: str


@dataclass(frozen=True)
class Batch:
    """At most ``batch_size`` checked rows in file order, and the lines that gave no row."""

    #: Rows by ``Source.headers``. NaN is a missing value; a text cell holds its ``term_code``.
    values: NDArray[np.float64]
    #: Microseconds since 1970, for a chiller log.
    times: NDArray[np.int64] | None
    #: Each row's line in the file, from 1. Sheets of a workbook are numbered on as one.
    lines: NDArray[np.int64]
    #: Gives the original text of the rows at these positions. It may be slow.
    texts: Callable[[NDArray[np.intp]], list[str]]
    terms: Mapping[float, str] = field(default_factory=dict)
    rejects: Sequence[Reject] = ()
    #: Headers, titles, blank lines and footers.
    not_data: int = 0
    #: Cells of number columns that held no finite number, empty ones included.
    null_cells: int = 0
    #: The share of the file read so far.
    progress: float = 1.0


class Source(Protocol):
    """An opened file whose layout is known."""

    #: The value columns, without the time. A file with no header gets ``column1``, ``column2``…
    headers: tuple[str, ...]
    has_header: bool
    #: Positions in ``headers`` of the columns that hold text.
    text_columns: frozenset[int]
    #: Whether ``Batch.times`` are UTC rather than clock time.
    utc: bool
    #: The first row's offset from UTC, where the file states one.
    utc_offset_minutes: int | None
    #: The date order that was used, where the file's dates have one.
    date_order: Literal["day", "month"] | None
    #: Things that the user should hear about, complete once the batches have been read.
    notices: list[str]

    def batches(self) -> Iterator[Batch]:
        """Stream the file from its start. Every call gives the same batches."""
        ...


def term_code(text: str) -> float:
    """Return the whole number, exact in a double, under which a text cell is stored."""
    return float(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 11)
