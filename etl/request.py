"""What a load is asked to do, and what it reports."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

BATCH_SIZE = 40_000
MAX_BATCH_SIZE = 1_000_000
DEFAULT_WINDOW, MIN_WINDOW, MAX_WINDOW = 256, 16, 1_000_000


@dataclass(frozen=True)
class LoadRequest:
    """How to load some files. What is None comes from the dataset, or else from each file."""

    kind: Literal["gearbox", "chiller", "table"]
    #: Defaults to the kind, except for a table.
    dataset: str | None = None
    batch_size: int = BATCH_SIZE
    #: Take a different value for a stored instant, or other content under a recording's name.
    replace: bool = False
    #: Keep the rows out of every split, and ignore any label.
    score_only: bool = False
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    #: A file that lists the headers, one on each line, for files that have none.
    names: Path | None = None

    # Chiller logs and tables.
    targets: tuple[str, ...] = ()
    target_type: Literal["class", "number"] | None = None

    # Chiller logs.
    time_column: str | None = None
    timezone: str | None = None
    date_order: Literal["day", "month"] | None = None

    # Gearbox recordings.
    label: str | None = None
    label_from_folder: bool = False
    load_pct: float | None = None
    machine: str | None = None
    window: int | None = None

    #: The stored paths of all the files of one call, none of which may displace another.
    #: ``load_files`` fills it in.
    together: frozenset[str] = frozenset()
    #: Whether the files before this one may be unpublished. ``load_files`` fills it in.
    early: bool = False


@dataclass(frozen=True)
class LoadResult:
    """What became of one file."""

    file: Path
    dataset: str
    #: ``unchanged`` means that the same content had been loaded in the same way before.
    status: Literal["loaded", "unchanged", "refused"]
    load_id: int | None = None
    recording_id: int | None = None
    loaded: int = 0
    duplicates: int = 0
    not_data: int = 0
    rejected: int = 0
    null_cells: int = 0
    #: One line on why the file, or the first of its rejected rows, was refused.
    problem: str | None = None
    notices: tuple[str, ...] = ()
