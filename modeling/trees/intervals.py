"""Which interval a value lies in. A value exactly on a cut belongs to the interval above."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

MISSING = -1
FEW_CUTS = 64
BLOCK_ROWS = 1 << 16


def row_blocks(n_rows: int, size: int = BLOCK_ROWS) -> Iterator[slice]:
    """Slices small enough that a block's temporary arrays stay in the processor's cache."""
    return (slice(start, start + size) for start in range(0, n_rows, size))


def code_type(n_codes: int) -> np.dtype[np.signedinteger]:
    """The narrowest integer that holds MISSING and every code."""
    return np.dtype(np.min_scalar_type(-n_codes - 1))


def interval_codes(
    values: NDArray[np.floating], cuts: NDArray[np.float64]
) -> NDArray[np.signedinteger]:
    """The number of cuts at or below each value, or MISSING for NaN."""
    values = np.ascontiguousarray(values, dtype=np.float64)
    codes = np.zeros(len(values), code_type(len(cuts) + 1))
    if len(cuts) <= FEW_CUTS:
        # A binary search mispredicts a branch at each step; comparisons vectorise.
        for cut in cuts:
            codes += (values >= cut).view(np.int8)
    else:
        codes[:] = np.searchsorted(cuts, values, side="right")
    codes[np.isnan(values)] = MISSING
    return codes


def coded_columns(
    values: NDArray[np.floating], cuts: Sequence[NDArray[np.float64]], wanted: Iterable[int]
) -> NDArray[np.signedinteger]:
    """A line of interval numbers for each column. Those that are not wanted are all MISSING."""
    codes = np.full(values.shape[::-1], MISSING, code_type(max(map(len, cuts)) + 1))
    for block, column in product(row_blocks(len(values)), wanted):
        codes[column, block] = interval_codes(values[block, column], cuts[column])
    return codes
