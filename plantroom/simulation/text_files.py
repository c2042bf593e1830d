"""Stream simulated batches into a delimited text file."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

VALUES_PER_BATCH = 1_000_000


def batch_bounds(n_rows: int, n_columns: int) -> list[tuple[int, int]]:
    """The (first row, count) of batches small enough to keep memory flat."""
    size = max(1, VALUES_PER_BATCH // n_columns)
    return [(first, min(size, n_rows - first)) for first in range(0, n_rows, size)]


def write_text(path: str | Path, batches: Iterable[pa.RecordBatch], header: bool = True) -> Path:
    """Write CSV with a header, or tab-separated text without one."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    options = csv.WriteOptions(include_header=False, delimiter="," if header else "\t")
    with path.open("wb") as file:
        for number, batch in enumerate(batches):
            if header and number == 0:  # Arrow would quote every name, as loggers do not
                file.write(",".join(batch.schema.names).encode() + b"\n")
            csv.write_csv(batch, file, options)
    return path
