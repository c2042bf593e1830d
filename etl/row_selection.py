"""Choosing and reordering the rows of a batch."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from plantroom.etl.reading.batch import Batch


def take_rows(batch: Batch, rows: NDArray[np.intp]) -> Batch:
    """Return a batch with only these rows, in this order, and all its other lines."""
    return replace(
        batch,
        values=batch.values[rows],
        times=None if batch.times is None else batch.times[rows],
        lines=batch.lines[rows],
        texts=lambda places: batch.texts(rows[places]),
    )
