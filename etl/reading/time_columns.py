"""Find the columns that say when a row of a log was taken."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from plantroom.etl.reading.cells import Kind, kind_of, parse_number
from plantroom.etl.reading.dates import Clock, parse_stamp
from plantroom.etl.reading.grid import Grid, NoData
from plantroom.etl.reading.headers import names_a_time
from plantroom.etl.reading.layout import Layout
from plantroom.etl.reading.stamps import COUNTS, Count, clock_of
from plantroom.schema.names import column_key, did_you_mean

#: The words of a header that may stand over a time written as a number. "Run time" may not.
_TIME_WORDS = {
    *("time", "date", "datetime", "timestamp", "stamp", "ts", "t", "epoch", "unix", "unixtime"),
    *("zeit", "zeitstempel", "datum", "fecha", "时间", "日期"),
}
_QUALIFIERS = {"local", "utc", "gmt", "s", "sec", "seconds", "ms", "us", "ns", "serial", "excel"}
_HOUR = ("hour", "hr", "hour_ending", "hour_beginning", "stunde", "hora", "heure")
_DURATION = re.compile(r"run|duration|elapsed|total|operat|uptime|downtime", re.IGNORECASE)


@dataclass(frozen=True)
class TimeColumns:
    """Where a row's time stands, and how it is written."""

    date: int
    #: The time of day, where it has a column of its own.
    clock: int | None = None
    #: Set where the time is a number.
    count: Count | None = None
    #: The first row's offset from UTC in minutes.
    offset: int | None = None

    @property
    def positions(self) -> tuple[int, ...]:
        """The columns that are taken up."""
        return (self.date,) if self.clock is None else (self.date, self.clock)

    @property
    def utc(self) -> bool:
        """Whether the file itself fixes its instants."""
        return self.count.utc if self.count else self.offset is not None


def _telling(cells: Sequence[str]) -> Sequence[str]:
    """Return a few cells from all through the sample."""
    return cells[:: max(len(cells) // 3, 1)]


def _mostly(found: Sequence[object]) -> bool:
    return any(found) and 2 * sum(map(bool, found)) >= len(found)


def _is_named_time(name: str) -> bool:
    words = set(column_key(name).split("_"))
    return bool(words & _TIME_WORDS) and words <= _TIME_WORDS | _QUALIFIERS


def _holds_dates(cells: Sequence[str], numbers_too: bool) -> bool:
    return _mostly(
        [
            (numbers_too or kind_of(cell) is Kind.TIME) and parse_stamp(cell)
            for cell in _telling(cells)
        ]
    )


def _holds_clocks(cells: Sequence[str], name: str) -> bool:
    # 18.00 is a time of day only under a header that says so.
    named = names_a_time(name) and _is_named_time(name)
    if _DURATION.search(name):
        return False
    if all(map(str.isdigit, cells)):
        return column_key(name) in _HOUR and _mostly([clock_of(cell) for cell in cells])
    return _mostly(
        [
            (named or kind_of(cell) is not Kind.NUMBER)
            and clock_of(cell)
            and (not parse_stamp(cell) or cell.startswith("1970"))
            for cell in _telling(cells)
        ]
    )


def _count_of(cells: Sequence[str]) -> Count | None:
    numbers = [parse_number(cell, ".") for cell in cells]
    return next((c for c in COUNTS if _mostly([c.low <= each < c.high for each in numbers])), None)


def _read_as(layout: Layout, position: int, trusted: bool) -> TimeColumns | None:
    """Return how a column gives dates, if it does. Numbers count only in a trusted column."""
    cells = layout.cells(position)
    if _holds_dates(cells, trusted):
        return TimeColumns(position)
    count = _count_of(cells) if trusted else None
    return TimeColumns(position, count=count) if count else None


def _candidates(layout: Layout) -> list[tuple[int, bool]]:
    """Return the columns to try, the likeliest first, and whether their numbers are times."""
    named = [each for each, name in layout.names.items() if names_a_time(name) or len(name) < 5]
    trusted = [each for each in named if _is_named_time(layout.names[each])]
    first = next(iter(layout.names))
    if first in layout.unnamed:
        numbers = [parse_number(cell, ".") for cell in layout.cells(first)]
        if all(1e9 < earlier < later for earlier, later in pairwise(numbers)):
            trusted.append(first)
    return [(each, True) for each in trusted] + [(each, False) for each in layout.names]


def _chosen(grid: Grid, layout: Layout, wanted: str) -> TimeColumns:
    by_key = {column_key(name): each for each, name in reversed(layout.names.items())}
    exact = {name: each for each, name in layout.names.items()}
    position = exact.get(wanted, by_key.get(column_key(wanted)))
    if position is None:
        hint = did_you_mean(wanted, layout.names.values())
        raise NoData(f"{grid.name}: there is no column {wanted!r} for --time. {hint}")
    if found := _read_as(layout, position, True):
        return found
    if _holds_clocks(layout.cells(position), "time") and (found := _found(layout)):
        return TimeColumns(found.date, position, found.count)
    raise NoData(
        f"{grid.name} line {layout.sample[0].line}: {next(iter(layout.cells(position)), '')!r} in "
        f"{wanted!r} is not a date and time. Name another column with --time, or write it "
        "like 2024-03-09 18:00."
    )


def _found(layout: Layout) -> TimeColumns | None:
    readings = (_read_as(layout, *each) for each in _candidates(layout))
    if (first := next(filter(None, readings), None)) is None or not _is_whole_days(layout, first):
        return first
    # A column of days often stands in front of the full timestamp.
    fuller = (each for each in filter(None, readings) if not _is_whole_days(layout, each))
    return next(fuller, first)


def _is_whole_days(layout: Layout, found: TimeColumns) -> bool:
    cells = layout.cells(found.date)
    if found.count:
        return not found.count.utc and all(parse_number(cell, ".") % 1 == 0 for cell in cells)
    return all(not each or each[1] in (None, Clock(0)) for each in map(parse_stamp, cells))


def _clock_column(layout: Layout, date: int) -> int | None:
    nearest = sorted(layout.names, key=lambda each: (abs(each - date), each < date))
    others = (each for each in nearest if each != date)
    return next((e for e in others if _holds_clocks(layout.cells(e), layout.names[e])), None)


def find_time_columns(grid: Grid, layout: Layout, wanted: str | None) -> TimeColumns:
    """Return a log's time columns, or refuse a file that has none."""
    found = _chosen(grid, layout, wanted) if wanted else _found(layout)
    if found is None:
        raise NoData(
            f"{grid.name}: no column holds a date and time. Name it with --time; "
            "a file that has none belongs in `plantroom load table`."
        )
    clock = found.clock
    if clock is None and _is_whole_days(layout, found):
        clock = _clock_column(layout, found.date)
    position = found.date if clock is None else clock
    offset = None if found.count and clock is None else _first_offset(layout, position)
    return TimeColumns(found.date, clock, found.count, offset)


def _first_offset(layout: Layout, position: int) -> int | None:
    cells = [layout.first_row.cell(position), *_telling(layout.cells(position))]
    clocks = [stamp[1] if (stamp := parse_stamp(cell)) else clock_of(cell) for cell in cells]
    offsets = [clock.offset for clock in clocks if clock and clock.offset is not None]
    return offsets[0] if 2 * len(offsets) > sum(map(bool, clocks)) else None
