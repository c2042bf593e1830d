"""Even samples of rows that are in order."""

import numpy as np

from plantroom.schema.stored_rows import Integers


def spread(n_rows: int, most: int) -> Integers:
    """Return every position, or else one from each of ``most`` equal stretches.

    Rows come by time, recording or class, so each gets its share. The place within a stretch is
    drawn, since a fixed step could keep time with a shaft or with the hours of the day.
    """
    if n_rows <= most:
        return np.arange(n_rows)
    edges = np.arange(most + 1) * n_rows // most
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])
