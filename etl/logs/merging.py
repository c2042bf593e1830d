"""The arithmetic of two rows for one instant. NaN is a value that a row does not supply."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plantroom.schema.stored_rows import Floats, Integers

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Collapsed:
    """A batch with one row for each instant."""

    times: Integers
    values: Floats
    #: For each row of the batch: its instant, and how it compared with the rows before it.
    instant: Integers
    clashes: Mask
    adds: Mask


def compare(old: Floats, new: Floats) -> tuple[Mask, Mask]:
    """Say which new rows contradict the old, and which fill a gap in them."""
    given, held = ~np.isnan(new), ~np.isnan(old)
    clashes, fills = given & held & (old != new), given & ~held
    return np.asarray(clashes.any(axis=1)), np.asarray(fills.any(axis=1))


def overlay(old: Floats, new: Floats) -> Floats:
    """Take the new value wherever there is one."""
    return np.where(np.isnan(new), old, new)


def equal_rows(left: Floats, right: Floats) -> Mask:
    """Say which rows have the same values and the same gaps."""
    return np.asarray(((left == right) | (np.isnan(left) & np.isnan(right))).all(axis=1))


def collapse(times: Integers, values: Floats) -> Collapsed:
    """Merge the rows of each instant in a sorted batch. Of two that clash, the first stands."""
    count = len(times)
    clashes, adds = np.zeros(count, np.bool_), np.ones(count, np.bool_)
    opens = np.diff(times, prepend=times[:1] - 1) != 0
    instant = np.cumsum(opens) - 1
    if opens.all():
        return Collapsed(times, values, instant, clashes, adds)
    merged = values[opens]
    rank = np.arange(count) - np.flatnonzero(opens)[instant]
    # All the second rows at once, then all the third rows, and so on.
    for rows in np.split(np.argsort(rank, kind="stable"), np.cumsum(np.bincount(rank)))[1:-1]:
        clashes[rows], adds[rows] = compare(merged[instant[rows]], values[rows])
        fine = rows[~clashes[rows]]
        merged[instant[fine]] = overlay(merged[instant[fine]], values[fine])
    return Collapsed(times[opens], merged, instant, clashes, adds)
