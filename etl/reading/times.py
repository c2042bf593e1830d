"""Give each row of a log its time."""

from dataclasses import dataclass
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from plantroom.etl.reading import arrays
from plantroom.etl.reading.date_order import DateOrder, Sighting
from plantroom.etl.reading.dates import DAY, Date
from plantroom.etl.reading.grid import Chunk, refusal
from plantroom.etl.reading.layout import Layout
from plantroom.etl.reading.numbers import NumberForm, to_numbers
from plantroom.etl.reading.stamps import ABSENT, Stamps, iso_times, read_clocks, split_stamps
from plantroom.etl.reading.time_columns import TimeColumns
from plantroom.etl.reading.zones import ZoneConverter

Times = NDArray[np.int64]


@dataclass
class _SwapCheck:
    """Watches for a spreadsheet that took the dates it could for its own order.

    It leaves the rest as text, so the file then holds real dates whose day is at most 12,
    and text dates whose day is above 12.
    """

    only_low_days: bool = True
    swappable: bool = False
    only_high_texts: bool = True
    text: Sighting | None = None

    def see_real(self, days: Times) -> None:
        if self.only_low_days and len(days):
            dates = days.astype("datetime64[D]")
            months = dates.astype("datetime64[M]")
            day = (dates - months).astype(np.int64)
            self.only_low_days = bool((day < 12).all())
            self.swappable |= bool((day != months.astype(np.int64) % 12).any())

    def finish(self) -> None:
        if self.text and self.only_low_days and self.swappable and self.only_high_texts:
            raise refusal(
                self.text.name,
                self.text.line,
                f"{self.text.text} is text among real dates: a spreadsheet has swapped day and "
                "month in the cells that it could read. Load the original export instead.",
            )


class TimeReader:
    """Reads the times of one pass over a grid."""

    def __init__(
        self,
        name: str,
        layout: Layout,
        columns: TimeColumns,
        order: DateOrder,
        zone: ZoneInfo | None,
    ) -> None:
        self._name = name
        self._columns = columns
        self._order = order
        self._swaps = _SwapCheck()
        self._zone = zone
        self._converter = zone and ZoneConverter(zone, self._usual_step(layout))

    def _usual_step(self, layout: Layout) -> int:
        rows = layout.sample
        columns = [arrays.strings([])] * layout.body.needed
        for each in self._columns.positions:
            columns[each] = arrays.strings([row.cell(each) for row in rows])
        lines = np.array([row.line for row in rows], np.int64)
        times = self._written(Chunk(columns, lines, lambda _: [], str.split, {}, 0, 0, False))[0]
        steps = [b - a for a, b in pairwise(times[times != ABSENT].tolist()) if a != b]
        # Two rows in the repeated hour step backwards, so a tie goes to oldest first.
        return sorted(steps)[len(steps) // 2] if steps else 0

    def read(self, chunk: Chunk, values: NDArray[np.float64]) -> tuple[Times, dict[int, str]]:
        """Return the rows' times, ABSENT where there is none, and reasons beyond the obvious."""
        times, offsets = self._written(chunk)
        if chunk.last:
            self._swaps.finish()
        if offsets is None and (self._columns.utc or not self._converter):
            return times, {}
        if offsets is None:
            offsets = np.full(len(times), ABSENT)
        known = times != ABSENT
        fixed, local = known & (offsets != ABSENT), np.flatnonzero(known & (offsets == ABSENT))
        times = np.where(fixed, times - offsets, times)
        if self._converter:
            times[local], skipped = self._converter.convert(times[local], values[local])
            bad = local[skipped]
            reason = f"the clocks skipped this time in {self._zone}. Check --timezone."
        else:
            bad = local if self._columns.utc else np.flatnonzero(fixed)
            reason = "only some of the file's times have an offset from UTC. Pass --timezone."
        times[bad] = ABSENT
        return times, dict.fromkeys(bad.tolist(), reason)

    def _written(self, chunk: Chunk) -> tuple[Times, Times | None]:
        """Return the times as written, and their offsets unless those are already applied."""
        columns = self._columns
        cells = chunk.columns[columns.date]
        offsets = None
        if columns.count:
            times = columns.count.times(to_numbers(cells, NumberForm())[0])
        elif (iso := iso_times(cells, columns.utc and columns.clock is None)) is not None:
            times = iso
            self._swaps.see_real(times // DAY)
        else:
            stamps = split_stamps(cells)
            times, offsets = _sum(self._midnights(chunk, stamps), stamps.clocks), stamps.offsets
        if columns.clock is not None:
            clocks, offsets = read_clocks(chunk.columns[columns.clock])
            times = _sum(np.where(times == ABSENT, ABSENT, times - times % DAY), clocks)
        return times, offsets

    def _midnights(self, chunk: Chunk, stamps: Stamps) -> Times:
        sound = np.ones(len(stamps.which), np.bool_)
        sound[list(chunk.faults)] = False
        days = np.full(len(stamps.dates), ABSENT)
        real = []
        for each in np.flatnonzero(np.bincount(stamps.which[sound])).tolist():
            if not (date := stamps.dates[each]):
                continue
            day = date.day_first
            if not date.ordered:
                real.append(day)
            else:
                day = date.month_first if self._order.settle() == "month" else day
                self._swaps.only_high_texts &= date.proves is not None
                if day is None or self._swaps.text is None:
                    seen = self._sighting(
                        chunk, int((sound & (stamps.which == each)).argmax()), date
                    )
                    if day is None:
                        raise self._order.contradiction(seen)
                    self._swaps.text = seen
            days[each] = (day or 0) * DAY
        self._swaps.see_real(np.array(real, np.int64))
        return days[stamps.which]

    def _sighting(self, chunk: Chunk, row: int, date: Date) -> Sighting:
        text = chunk.columns[self._columns.date][row].as_py().strip()
        return Sighting(self._name, int(chunk.lines[row]), text, date)


def _sum(midnights: Times, clocks: Times) -> Times:
    return np.where((midnights == ABSENT) | (clocks == ABSENT), ABSENT, midnights + clocks)
