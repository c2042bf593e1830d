"""The range of inputs over which a model's answers can be believed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.models.inputs import Input, target_values
from plantroom.modeling.models.model import Model
from plantroom.schema.rows import Rows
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


def seen_terms(model: Model, train: Rows) -> dict[str, list[float]]:
    """Return the codes that a model learnt from, for each text column that it reads."""
    names = sorted({each.name for each in model.inputs if each.term is not None})
    usable = slice(None) if model.limits is None else model.limits.usable(target_values(train))
    codes = {name: Input(name, name).read(train)[usable] for name in names}
    return {name: np.unique(each[~np.isnan(each)]).tolist() for name, each in codes.items()}


def untrained(model: Model, rows: Rows, matrix: Floats) -> NDArray[np.bool_]:
    """Tell for each row whether it holds a number or a text that is beyond a model's training."""
    beyond = outside(matrix, *trusted_range(model.inputs))
    for name, seen in model.extras.get("terms", ({}, {}))[0].items():
        codes = Input(name, name).read(rows)
        beyond |= ~(np.isin(codes, seen) | np.isnan(codes))
    return beyond
