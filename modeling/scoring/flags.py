"""A model's answers for some rows, each with the reason, if any, not to rely on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.models.inputs import target_values
from plantroom.modeling.models.model import Model
from plantroom.modeling.scoring.timeline import Periods
from plantroom.modeling.trust.ranges import untrained
from plantroom.schema.catalog import Column, Dataset
from plantroom.schema.rows import Rows
from plantroom.schema.stored_rows import Floats
from plantroom.schema.tables.scores import Flag

#: Waste takes the target past anything in training, and must still count. Only a reading this
#: many times the model's spike limit is put down to the meter.
BAD_ACTUAL_FACTOR = 3


@dataclass(frozen=True)
class Answers:
    """One value a row in each array."""

    #: Values, with NaN for a row that has no input at all, or positions in the model's classes.
    predicted: NDArray[Any]
    #: NaN where a numeric target is missing, and throughout for a class target.
    actual: Floats
    flags: NDArray[np.int8]
    trained: NDArray[np.bool_]


def columns_read(model: Model, dataset: Dataset) -> tuple[Column, ...]:
    """Return a model's inputs, and its target if that is a number."""
    return model.columns(dataset) + (() if model.classes else dataset.targets)


def answer(model: Model, rows: Rows, frozen: Periods) -> Answers:
    """Predict and flag rows that hold :func:`columns_read`."""
    matrix = model.matrix(rows)
    actual = np.full(len(rows), np.nan)
    if not model.classes and rows.dataset.targets:
        actual = target_values(rows)
    reasons = {
        Flag.MISSING: np.isnan(matrix).any(axis=1),
        Flag.FROZEN: frozen.hold(rows.at),
        Flag.OUT_OF_RANGE: untrained(model, rows, matrix),
    }
    if model.limits and model.limits.off is not None:
        faults = model.limits.faults(actual)
        wild = actual > BAD_ACTUAL_FACTOR * model.limits.high
        reasons[Flag.BAD_ACTUAL] = faults["impossible"] | wild
        reasons[Flag.OFF] = faults["off"]
        reasons[Flag.NO_ACTUAL] = np.isnan(actual)
    flags = np.zeros(len(rows), np.int8)
    for flag in sorted(reasons, reverse=True):
        flags[reasons[flag]] = flag
    predicted = model.predict_matrix(matrix)
    if not model.classes:
        predicted[np.isnan(matrix).all(axis=1)] = np.nan
    return Answers(predicted, actual, flags, model.extent.covers(rows))
