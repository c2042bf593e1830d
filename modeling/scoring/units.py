"""The unit of a log's target, and its readings as kilowatt hours."""

import re

import numpy as np

from plantroom.schema.errors import UsageError
from plantroom.schema.stored_rows import Floats

#: Each unit in kW or kWh. One that ends in h is the energy of its row, and the rest are power.
UNITS = {"kW": 1.0, "kWh": 1.0, "W": 1e-3, "Wh": 1e-3, "MW": 1e3, "MWh": 1e3}

_LEAST_RISES, _MOST_FALLS = 50, 0.02
_BY_LOWER_CASE = {unit.lower(): unit for unit in UNITS}
# A unit is a word of its own, or spelt exactly at the end of one (ChillerkW). A bare W is too
# common a letter, so it needs brackets.
_IN_HEADER = re.compile(
    r"(?:(?<![A-Za-z])(?i:[km]wh?|wh)|(?<=[a-z])(?:kWh?|KWh?|MWh?)|(?<=[(\[])[Ww](?=[)\]]))(?![a-z])"
    r"(?P<ratio>\s*(?:/|[ _]per[ _]))?"
)


def unit_in(header: str) -> str | None:
    """Return the unit that a header states, or None if it states none, several or a ratio."""
    found = {
        None if match["ratio"] else _BY_LOWER_CASE[match[0].lower()]
        for match in _IN_HEADER.finditer(header)
    }
    return found.pop() if len(found) == 1 else None


def checked_unit(text: str) -> str:
    """Return a unit in its usual spelling."""
    if text.lower() not in _BY_LOWER_CASE:
        raise UsageError(f"The unit is {text!r}. Give one of: {', '.join(UNITS)}.")
    return _BY_LOWER_CASE[text.lower()]


def is_running_total(readings: Floats) -> bool:
    """Whether readings in time order only ever rise, but for a rare reset of the meter."""
    steps = np.diff(readings[~np.isnan(readings)])
    rises = np.count_nonzero(steps > 0)
    return bool(rises >= _LEAST_RISES and np.count_nonzero(steps < 0) <= _MOST_FALLS * rises)


def to_kwh(readings: Floats, hours: Floats, unit: str) -> Floats:
    """Return the energy of rows that each stand for some hours."""
    return readings * UNITS[unit] * (1.0 if unit.endswith("h") else hours)
