"""The range of inputs over which a model's answers can be believed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.models.inputs import Input
from plantroom.schema.stored_rows import Floats

#: A reading may pass the trained range by this share of its width, as new records do by chance.
MARGIN = 0.05


def widened(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Add the margin to both ends of some ranges."""
    margin = MARGIN * (high - low)
    return low - margin, high + margin


def trusted_range(inputs: Sequence[Input]) -> tuple[Floats, Floats]:
    """Return the lowest and highest believable value of each input."""
    return widened(np.array([e.low for e in inputs]), np.array([e.high for e in inputs]))


def outside(matrix: Floats, low: Floats, high: Floats) -> NDArray[np.bool_]:
    """Tell for each row whether any of its values is out of range. NaN is not."""
    return np.asarray(((matrix < low) | (matrix > high)).any(axis=1))
