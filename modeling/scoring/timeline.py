"""The times of a log's rows: how long each lasts, its local day, and periods that hold it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from plantroom.schema.stored_rows import EPOCH, Floats, Integers, to_microseconds

HOUR = 3_600_000_000
#: A row's hours depend on this many rows before and after it.
CONTEXT = 8
#: A step this many times the usual one has a row missing from it.
GAP = 1.5


def row_hours(at: Integers) -> Floats:
    """Return the hours that each row stands for: up to the next, but never across a gap.

    The usual step is a running median, so a log may change its interval.
    """
    if len(at) < 2:
        return np.zeros(len(at))
    steps = np.diff(at) / HOUR
    reach = CONTEXT - 1
    padded = np.pad(steps, reach, mode="reflect")
    usual = np.partition(sliding_window_view(padded, 2 * reach + 1), reach)[:, reach]
    return np.append(np.where(steps > GAP * usual, usual, steps), usual[-1])


@dataclass(frozen=True)
class Day:
    """A local day, with the Monday of its week and the hours in both."""

    day: date
    week_start: date
    day_hours: float
    week_hours: float


def local_days(at: Integers, zone: tzinfo) -> tuple[list[Day], Integers]:
    """Return some days in order, and the place among them of each UTC instant."""
    near = np.unique(np.unique(at // (24 * HOUR))[:, None] + [-1, 0, 1])
    dates = [EPOCH.date() + timedelta(days=each) for each in near.tolist()]
    midnights = [_midnight(each, zone) for each in dates]
    return [_day(each, zone) for each in dates], np.searchsorted(midnights, at, "right") - 1


def _midnight(day: date, zone: tzinfo) -> int:
    return to_microseconds(datetime.combine(day, time(), zone).astimezone(UTC).replace(tzinfo=None))


def _day(day: date, zone: tzinfo) -> Day:
    def hours(start: date, days: int) -> float:
        return (_midnight(start + timedelta(days), zone) - _midnight(start, zone)) / HOUR

    monday = day - timedelta(day.weekday())
    return Day(day, monday, hours(day, 1), hours(monday, 7))


class Periods:
    """The union of some periods, each given by its first and last microsecond."""

    def __init__(self, periods: Iterable[tuple[int, int]]) -> None:
        firsts, lasts = np.array([(-(2**62), -(2**62)), *sorted(periods)], np.int64).T
        stops = np.maximum.accumulate(lasts + 1)
        # Trimming each period to what the earlier ones leave makes them disjoint.
        self._starts = np.maximum(firsts, np.append(firsts[0], stops[:-1]))
        self._lengths = stops - self._starts
        self._earlier = np.cumsum(self._lengths) - self._lengths

    def overlap(self, firsts: Integers, lasts: Integers) -> Integers:
        """Count the microseconds that each of some other periods shares with these."""
        return self._before(lasts + 1) - self._before(firsts)

    def hold(self, at: Integers) -> NDArray[np.bool_]:
        """Tell for each instant whether it lies in a period."""
        return self.overlap(at, at) > 0

    def _before(self, at: Integers) -> Integers:
        place = np.searchsorted(self._starts, at, "right") - 1
        within = np.minimum(at - self._starts[place], self._lengths[place])
        total: Integers = self._earlier[place] + within
        return total
