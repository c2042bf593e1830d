"""Turn columns of cells into instants, reading each distinct date and time of day once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from plantroom.etl.reading import arrays
from plantroom.etl.reading.dates import (
    DAY,
    MINUTE,
    SECOND,
    Clock,
    Date,
    parse_clock,
    parse_date,
    parse_stamp,
)

#: Stands for a time or an offset that a cell does not give.
ABSENT = np.iinfo(np.int64).min

_SERIAL_1970 = 25_569
_FIRST_TIME, _LAST_TIME = -25_202 * DAY, 84_006 * DAY


@dataclass(frozen=True)
class Stamps:
    """Rows' dates and times of day, before the date order is applied."""

    #: The distinct dates, and which one each row has.
    dates: Sequence[Date | None]
    which: NDArray[np.intp]
    clocks: NDArray[np.int64]
    offsets: NDArray[np.int64]


def _clock_arrays(
    clocks: Sequence[Clock | None], which: NDArray[np.int32]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    times = [each.time if each else ABSENT for each in clocks]
    offsets = [
        ABSENT if not each or each.offset is None else each.offset * MINUTE for each in clocks
    ]
    return np.array(times, np.int64)[which], np.array(offsets, np.int64)[which]


def split_stamps(column: pa.Array) -> Stamps:
    """Read cells that hold a date and, perhaps, a time of day."""
    offsets, data = arrays.string_bytes(column)
    colon = arrays.view(arrays.compute("find_substring", column, ":"), np.int32)
    cuts = offsets[1:].copy()
    timed = np.flatnonzero(colon > 6)
    hour = offsets[timed] + colon[timed] - 2
    # Only an ASCII digit is a safe place to cut UTF-8, and an hour may have one digit or two.
    is_digit = (data[hour] - ord("0") < 10, data[hour + 1] - ord("0") < 10)
    cuts[timed] = np.where(is_digit[1], hour + ~is_digit[0], cuts[timed])
    bounds = np.append(np.column_stack((offsets[:-1], cuts)), offsets[-1])
    halves, rows = arrays.cut_strings(bounds, data), np.arange(len(column))
    date_texts, which = arrays.distinct(arrays.take(halves, 2 * rows))
    clock_texts, which_clock = arrays.distinct(arrays.take(halves, 2 * rows + 1))
    dates = [parse_date(text) for text in date_texts]
    clocks = [parse_clock(text) if text else Clock(0) for text in clock_texts]
    stamps = Stamps(dates, which.astype(np.intp), *_clock_arrays(clocks, which_clock))
    unread = np.array([each is None for each in dates], np.bool_)[which] | (stamps.clocks == ABSENT)
    return _read_whole(column, stamps, np.flatnonzero(unread)) if unread.any() else stamps


def _read_whole(column: pa.Array, stamps: Stamps, rows: NDArray[np.intp]) -> Stamps:
    """Read the cells that do not fall apart in front of their first colon."""
    texts, which = arrays.distinct(arrays.take(column, rows))
    found = [parse_stamp(text) if len(text) < 80 else None for text in texts]
    clocks = [each and (each[1] or Clock(0)) for each in found]
    stamps.which[rows] = len(stamps.dates) + which
    stamps.clocks[rows], stamps.offsets[rows] = _clock_arrays(clocks, which)
    dates = [*stamps.dates, *(each and each[0] for each in found)]
    return Stamps(dates, stamps.which, stamps.clocks, stamps.offsets)


def clock_of(text: str) -> Clock | None:
    """Read a cell of a time-of-day column. Spreadsheets may put a dummy date in front."""
    if text.strip().isdigit():
        return parse_clock(f"{text.strip()}:00")
    return parse_clock(text) or parse_clock(text.strip().partition(" ")[2])


def read_clocks(column: pa.Array) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the times and offsets of a time-of-day column."""
    texts, which = arrays.distinct(column)
    return _clock_arrays([clock_of(text) for text in texts], which)


def iso_times(column: pa.Array, utc: bool) -> NDArray[np.int64] | None:
    """Return the times of a column that is ISO 8601 throughout, all with offsets or all without."""
    # A cast would import Arrow's kernels, which takes longer than reading most files, and NumPy's
    # parser crashes the process on a bad cell in a long array.
    offsets, data = arrays.string_bytes(column)
    kind = pa.timestamp("us", "UTC" if utc else None)
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(np.insert(data, offsets[1:], ord("\n")))),
            csv.ReadOptions(column_names=["time"], use_threads=False),
            csv.ParseOptions(quote_char=False),
            csv.ConvertOptions(column_types={"time": kind}, null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(column):  # Some cells are empty.
        return None
    times = arrays.view(pa.concat_arrays(table[0].chunks), np.int64)
    return times if ((times >= _FIRST_TIME) & (times < _LAST_TIME)).all() else None


@dataclass(frozen=True)
class Count:
    """A way to write a time as one number."""

    low: float
    high: float
    to_microseconds: Callable[[NDArray[np.float64]], NDArray[np.float64]]
    utc: bool = True

    def times(self, numbers: NDArray[np.float64]) -> NDArray[np.int64]:
        """Return the times of those numbers that are in range."""
        valid = (numbers >= self.low) & (numbers < self.high)
        times = np.rint(self.to_microseconds(np.where(valid, numbers, self.low))).astype(np.int64)
        return np.where(valid, times, ABSENT)


#: Spreadsheet days, rounded to the second, then Unix time in s, ms, µs and ns.
COUNTS = (
    Count(
        _SERIAL_1970, 73_050, lambda days: np.rint((days - _SERIAL_1970) * 86_400) * SECOND, False
    ),
    Count(3e8, 4.2e9, lambda seconds: seconds * SECOND),
    Count(3e11, 4.2e12, lambda milliseconds: milliseconds * 1000),
    Count(3e14, 4.2e15, lambda microseconds: microseconds),
    Count(3e17, 4.2e18, lambda nanoseconds: nanoseconds / 1000),
)
