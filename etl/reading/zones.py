"""Turn clock time into UTC."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from plantroom.etl.reading.dates import DAY

_MICROSECOND = timedelta(microseconds=1)


class ZoneConverter:
    """Converts the rows of one file in order, since only order tells a repeated hour apart."""

    def __init__(self, zone: ZoneInfo, step: int) -> None:
        """``step`` is the usual time from one row to the next, negative when newest is first."""
        self._zone = zone
        self._step = step
        self._rows = 0
        # The latest row that fell in a repeated hour: its number, clock time and values.
        self._previous = (-2, 0, b"")
        self._turned_back = False
        self._second = False

    def _offset(self, clock: int, fold: int) -> int:
        moment = (datetime(1970, 1, 1) + clock * _MICROSECOND).replace(fold=fold)
        return (self._zone.utcoffset(moment) or timedelta()) // _MICROSECOND

    def convert(
        self, clocks: NDArray[np.int64], values: NDArray[np.float64]
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Return the rows' UTC times, and which clock times were skipped in spring."""
        days, which = np.unique(clocks // DAY, return_inverse=True)
        starts = [day * DAY for day in days.tolist()]
        morning = np.array([self._offset(start, 0) for start in starts], np.int64)
        night = np.array([self._offset(start + DAY - 1, 1) for start in starts], np.int64)
        offsets, skipped = morning[which], np.zeros(len(clocks), np.bool_)
        for row in np.flatnonzero((morning != night)[which]).tolist():
            clock = int(clocks[row])
            before, after = self._offset(clock, 0), self._offset(clock, 1)
            skipped[row] = before < after
            late = before > after and self._is_late(
                self._rows + row, clock, values[row].tobytes(), before - after
            )
            offsets[row] = after if late else before
        self._rows += len(clocks)
        return clocks - offsets, skipped

    def _is_late(self, row: int, clock: int, values: bytes, repeat: int) -> bool:
        """Tell whether a row in the repeated hour was written after the clocks went back."""
        last_row, last_clock, last_values = self._previous
        self._previous = row, clock, values
        newest_first = self._step < 0
        if row != last_row + 1 or abs(clock - last_clock) >= repeat:
            self._turned_back = self._second = False
        elif clock == last_clock:
            # An hourly log, or one sorted by clock time, unless the row is merely a copy.
            self._second |= values != last_values or abs(self._step) >= repeat
        else:
            self._turned_back |= (clock < last_clock) != newest_first
            self._second = self._turned_back
        return self._second != newest_first
