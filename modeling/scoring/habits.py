"""How each sensor of a log behaves when it works, learnt from the log itself.

All of it is measured over a sensor's changes rather than its rows. A reading that is stuck for
most of the log then counts once, and cannot pass for normal.
"""

import re
from dataclasses import dataclass, field

import numpy as np

from plantroom.schema.stored_rows import Floats, Integers

#: A hold is frozen from this many times the sensor's own long (90th percentile) hold on.
HOLD_FACTOR = 10
LEAST_HOLD_ROWS = 12
#: Without a model, a reading is out of range this many widths beyond the middle 90%.
FENCE = 2.0

_LEAST_CHANGES = 10
_SWITCH_VALUES = 5
_STEP_VALUES, _STEP_ROWS = 12, 3
_SET_POINT = re.compile(r"(?:^|_)(?:set_?points?|setpt|stpt|spt?)\d*(?:_|$)|setpoint")


@dataclass(frozen=True)
class Habits:
    """What to expect of one sensor while the machine runs. None means no expectation."""

    #: The fewest equal readings in a row that mean it is frozen.
    frozen_rows: int | None = None
    #: Readings at which it may stay for any time: zero, or a limit that it keeps returning to.
    rests: list[float] = field(default_factory=list)
    low: float | None = None
    high: float | None = None


def learn_habits(name: str, readings: Floats) -> Habits:
    """Study a sensor's readings in time order, from rows in which the machine ran."""
    present = readings[~np.isnan(readings)]
    starts = np.flatnonzero(np.diff(present, prepend=np.nan) != 0)
    values, holds = present[starts], np.diff(starts, append=len(present))
    if _SET_POINT.search(name) or _moves_in_steps(values, holds):
        return Habits()
    candidates = {0.0, float(values.min()), float(values.max())}
    low, high = np.quantile(values, [0.05, 0.95]).tolist()
    return Habits(
        frozen_rows=max(LEAST_HOLD_ROWS, int(HOLD_FACTOR * np.quantile(holds, 0.9))),
        rests=sorted(each for each in candidates if np.count_nonzero(values == each) > 1),
        low=low - FENCE * (high - low),
        high=high + FENCE * (high - low),
    )


def _moves_in_steps(values: Floats, holds: Integers) -> bool:
    """Whether it is a constant, a switch, or a setting with a few values that it keeps to."""
    distinct = len(np.unique(values))
    if len(values) < _LEAST_CHANGES or distinct <= _SWITCH_VALUES:
        return True
    return distinct <= _STEP_VALUES and bool(np.median(holds) > _STEP_ROWS)
