"""Which interval a value lies in. A value exactly on a cut belongs to the interval above."""

import numpy as np
from numpy.typing import NDArray

MISSING = -1
FEW_CUTS = 64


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
