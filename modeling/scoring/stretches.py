"""Finding missing, frozen and out-of-range stretches in a log, a batch of rows at a time."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.scoring.habits import Habits
from plantroom.modeling.scoring.timeline import HOUR
from plantroom.schema.stored_rows import Floats, Integers
from plantroom.schema.tables.scores import WHOLE_ROW

#: Bad rows this close make one stretch, so a flickering sensor does not make millions.
BRIDGE = HOUR
#: However quick the log, a shorter hold is not called frozen.
LEAST_FROZEN = 2 * HOUR
#: A step is a gap from this many usual steps on, and at least an hour.
GAP_STEPS = 3

Mask = NDArray[np.bool_]


class Stretch(NamedTuple):
    """Rows in which one column has one problem."""

    position: int
    problem: str
    first_at: int
    last_at: int
    n_rows: int
    #: The frozen reading, or the one furthest out of range.
    reading: float | None = None
    #: How many of a hold's rows the machine ran in.
    n_running: int = 0


@dataclass
class Scanner:
    """Takes a log's rows in order. How they are cut into batches makes no difference."""

    #: By the position of each column that it is given, in the order given.
    habits: dict[int, Habits]
    #: The usual step between rows, in microseconds.
    step: int
    last_at: int | None = None
    #: The latest stretch or hold of each column and problem, which more rows may lengthen.
    tails: dict[tuple[int, str], Stretch] = field(default_factory=dict)

    def add(self, at: Integers, values: Floats, running: Mask) -> Iterator[Stretch]:
        """Yield the stretches that these rows begin or lengthen.

        One that was yielded before comes again with the same ``first_at``.
        """
        before = np.append(at[0] if self.last_at is None else self.last_at, at[:-1])
        for place in np.flatnonzero(at - before > max(GAP_STEPS * self.step, HOUR)):
            yield Stretch(WHOLE_ROW, "gap", int(before[place]), int(at[place]), 0)
        for (position, habits), readings in zip(self.habits.items(), values.T.copy(), strict=True):
            missing = np.isnan(readings)
            yield from self._group((position, "missing"), at[missing], before[missing], None)
            if habits.low is not None and habits.high is not None:
                wild = running & ((readings < habits.low) | (readings > habits.high))
                beyond = readings[wild], (habits.low + habits.high) / 2
                yield from self._group((position, "out_of_range"), at[wild], before[wild], beyond)
            if habits.frozen_rows is not None and not missing.all():
                present = at[~missing], readings[~missing], running[~missing]
                yield from self._frozen(position, habits.frozen_rows, *present)
        self.last_at = int(at[-1])

    def undecided_from(self, position: int) -> int | None:
        """Return the time from which later rows may yet show that a column was frozen."""
        hold = self.tails.get((position, "frozen"))
        if hold is None or hold.reading in self.habits[position].rests:
            return None
        return hold.last_at + 1 if self._is_frozen(hold) else hold.first_at

    def _is_frozen(self, hold: Stretch) -> bool:
        habits = self.habits[hold.position]
        return (
            habits.frozen_rows is not None
            and hold.n_running >= habits.frozen_rows
            and hold.last_at - hold.first_at >= LEAST_FROZEN
            and hold.reading not in habits.rests
        )

    def _group(
        self,
        key: tuple[int, str],
        at: Integers,
        before: Integers,
        beyond: tuple[Floats, float] | None,
    ) -> Iterator[Stretch]:
        """Join bad rows that are neighbours or close. ``beyond`` is their readings and a centre."""
        if not len(at):
            return
        tail = self.tails.get(key)
        previous = np.append(tail.last_at if tail else -(2**62), at[:-1])
        fresh = (previous != before) & (at - previous > BRIDGE)
        edges = [0, *(np.flatnonzero(fresh[1:]) + 1).tolist(), len(at)]
        for start, stop in itertools.pairwise(edges):
            earlier = tail if tail and not fresh[start] else Stretch(*key, int(at[start]), 0, 0)
            reading = earlier.reading
            if beyond:
                seen = np.append([] if reading is None else reading, beyond[0][start:stop])
                reading = float(seen[np.argmax(np.abs(seen - beyond[1]))])
            n_rows = earlier.n_rows + stop - start
            self.tails[key] = Stretch(*key, earlier.first_at, int(at[stop - 1]), n_rows, reading)
            yield self.tails[key]

    def _frozen(
        self, position: int, least: int, at: Integers, readings: Floats, running: Mask
    ) -> Iterator[Stretch]:
        """An idle machine's sensors may well stand still, so only running rows count."""
        key = position, "frozen"
        starts = np.flatnonzero(np.diff(readings, prepend=np.nan) != 0)
        stops = np.append(starts[1:], len(at))
        firsts, n_rows = at[starts], stops - starts
        n_running = np.add.reduceat(running.astype(np.int64), starts)
        if (tail := self.tails.get(key)) and tail.reading == readings[0]:
            firsts[0] = tail.first_at
            n_rows[0] += tail.n_rows
            n_running[0] += tail.n_running

        def hold(place: int) -> Stretch:
            last = stops[place] - 1
            counts = int(firsts[place]), int(at[last]), int(n_rows[place])
            return Stretch(*key, *counts, float(readings[last]), int(n_running[place]))

        self.tails[key] = hold(-1)
        yield from filter(self._is_frozen, map(hold, np.flatnonzero(n_running >= least).tolist()))
