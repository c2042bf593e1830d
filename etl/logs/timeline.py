"""A load's private version of a log's spans, which publishing swaps in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.etl.ledger import Load, Overtaken
from plantroom.etl.logs.merging import Mask, compare, equal_rows, overlay
from plantroom.etl.spans import Span, cut, find_spans, ids_of, joined, spans_of, swap_spans
from plantroom.schema.catalog import Dataset
from plantroom.schema.stored_rows import Floats, Integers, fetch, store
from plantroom.schema.tables.catalog import span

#: Stored values that are merged with at a time.
MERGE_VALUES = 2_000_000
#: A merge that would add more spans than this writes its rows afresh, as one run.
MOST_NEW_SPANS = 16


@dataclass(frozen=True)
class Incoming:
    """Rows of one file, one for each instant, in time order."""

    times: Integers
    values: Floats
    #: The catalog positions of the columns of ``values``.
    positions: Sequence[int]
    in_split: bool
    replace: bool


@dataclass(frozen=True)
class Outcome:
    """What became of each incoming row."""

    clashes: Mask
    adds: Mask
    #: The stored row that equals it in its file's columns. Meaningless where it clashes.
    ids: Integers


class Timeline:
    """The published spans as a load would leave them. Its state is the load's ``draft``.

    Published spans that it touches are noted as ``removed``, and what is left of them joins
    its own spans in ``added``.
    """

    def __init__(self, conn: Connection, dataset: Dataset, entry: Load) -> None:
        self.conn, self.dataset, self.entry, self.draft = conn, dataset, entry, entry.draft
        self.draft["added"] = [Span(*each) for each in self.draft.get("added", ())]
        self.draft.setdefault("removed", [])

    def take(self, first: int, last: int) -> list[Span]:
        """Take out and return the spans from one time to another."""
        low, high = self.draft.get("reach", (first, last))
        self.draft["reach"] = min(low, first), max(high, last)
        removed = set(self.draft["removed"])
        found = _between(self.conn, self.dataset, first, last)
        found = [each._replace(revision=0) for each in found if each.first_id not in removed]
        self.draft["removed"] += [each.first_id for each in found]
        spans = [*self.draft["added"], *found]
        for at in (first, last + 1):
            spans = [part for each in spans for part in cut(self.conn, self.dataset, each, at)]
        self.draft["added"] = [each for each in spans if not first <= each.first_at <= last]
        return sorted((s for s in spans if first <= s.first_at <= last), key=lambda s: s.first_at)

    def merge(self, new: Incoming) -> Outcome:
        """Lay rows over the timeline, writing only those that it does not hold already."""
        count = len(new.times)
        outcome = Outcome(
            np.zeros(count, np.bool_), np.ones(count, np.bool_), np.empty(count, np.int64)
        )
        stored = self.take(int(new.times[0]), int(new.times[-1]))
        groups = list(_in_groups(stored, MERGE_VALUES // len(self.dataset.columns)))
        stops = [*np.searchsorted(new.times, [group[0].first_at for group in groups[1:]]), count]
        for group, start, stop in zip(groups, [0, *stops], stops, strict=False):
            rows = slice(start, stop)
            if start == stop:
                self.draft["added"] += group
            elif group:
                self._merge(group, new, rows, outcome)
            else:
                outcome.ids[rows] = ids = self._write(
                    new.positions, new.values[rows], new.times[rows]
                )
                self._put(ids, new.times[rows], np.full(len(ids), new.in_split))
        return outcome

    def publish(self, since: int) -> None:
        """Swap the draft in, unless its stretch of time has changed since a revision."""
        present = _between(self.conn, self.dataset, *self.draft["reach"])
        removed = set(self.draft["removed"])
        if any(s.revision > since for s in present) or removed - {s.first_id for s in present}:
            raise Overtaken
        # Untouched spans have a revision, so nothing is joined to them or across them.
        kept = [each for each in present if each.first_id not in removed]
        spans = joined(sorted([*kept, *self.draft["added"]], key=lambda each: each.first_at))
        swap_spans(self.conn, self.dataset, sorted(removed), [s for s in spans if not s.revision])

    def _merge(self, group: list[Span], new: Incoming, rows: slice, outcome: Outcome) -> None:
        positions = [column.position for column in self.dataset.columns]
        own = np.searchsorted(positions, new.positions)
        times, values, ids, in_split, at = self._widened(group, new.times[rows])
        given, old = new.values[rows], values[np.ix_(at, own)]
        clashes, adds = compare(old, given)
        adds |= clashes | (ids[at] < 0)
        clashes &= not new.replace
        changed = adds & ~clashes
        values[np.ix_(at[changed], own)] = overlay(old, given)[changed]
        ids[at[changed]] = -1
        in_split[at[~clashes]] |= new.in_split
        fresh = ids < 0
        pieces = np.count_nonzero(np.diff(fresh) | np.diff(in_split))
        if fresh.any() and pieces > MOST_NEW_SPANS:
            fresh[:] = True
        ids[fresh] = self._write(positions, values[fresh], times[fresh])
        self._put(ids, times, in_split)
        # A row whose gaps another file filled is kept as it came too, for when that file goes.
        claimed, apart = ids[at], ~clashes & ~equal_rows(values[np.ix_(at, own)], given)
        claimed[apart] = self._write(new.positions, given[apart], new.times[rows][apart])
        outcome.clashes[rows], outcome.adds[rows], outcome.ids[rows] = clashes, adds, claimed

    def _widened(
        self, group: list[Span], more: Integers
    ) -> tuple[Integers, Floats, Integers, Mask, Integers]:
        """Read some spans, with an empty row of id -1 for each further instant."""
        stored = ids_of(group)
        names = [column.physical for column in self.dataset.columns]
        found, stamps = fetch(self.conn, self.dataset, names, stored)
        assert stamps is not None
        times = np.union1d(stamps, more)
        values = np.full((len(times), len(names)), np.nan)
        ids, in_split = np.full(len(times), -1), np.zeros(len(times), np.bool_)
        at = np.searchsorted(times, stamps)
        values[at], ids[at] = found, stored
        in_split[at] = np.repeat([s.in_split for s in group], [s.n_rows for s in group])
        return times, values, ids, in_split, np.searchsorted(times, more)

    def _write(self, positions: Sequence[int], values: Floats, times: Integers) -> Integers:
        ids = self.entry.take_ids(len(times))
        if len(ids):
            names = self.dataset.physical(positions)
            store(self.conn, self.dataset, names, int(ids[0]), values, times)
        return ids

    def _put(self, ids: Integers, times: Integers, in_split: Mask) -> None:
        spans = spans_of(ids, times, in_split)
        self.draft["added"] += [each._replace(in_split=bool(in_split[at])) for at, each in spans]


def shares_instants(conn: Connection, dataset: Dataset, times: Integers) -> bool:
    """Whether at least half of some times, or of the stored ones among them, are in both."""
    spans = _between(conn, dataset, int(times.min()), int(times.max()))
    _, stored = fetch(conn, dataset, [], ids_of(next(_in_groups(spans, MERGE_VALUES // 4))))
    assert stored is not None
    stored = stored[(stored >= times.min()) & (stored <= times.max())]
    return 2 * len(np.intersect1d(stored, times)) >= max(min(len(stored), len(times)), 1)


def _between(conn: Connection, dataset: Dataset, first: int, last: int) -> list[Span]:
    return find_spans(conn, dataset, sa.and_(span.c.last_at >= first, span.c.first_at <= last))


def _in_groups(spans: list[Span], rows: int) -> Iterator[list[Span]]:
    """Yield spans in groups of about so many rows, or one empty group."""
    group: list[Span] = []
    held = 0
    for each in spans:
        if group and held + each.n_rows > rows:
            yield group
            group, held = [], 0
        group.append(each)
        held += each.n_rows
    yield group
