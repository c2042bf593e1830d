"""Minimum redundancy, maximum relevance (Peng, Long and Ding, 2005)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plantroom.modeling.trees.intervals import interval_codes
from plantroom.modeling.trees.nodes import Integers

Table = NDArray[np.floating]
Positions = NDArray[np.intp]

BINS = 16
CANDIDATES_PER_CHOICE = 2
TARGET = -1


class MutualInformation:
    """Mutual information, in bits, between a table's columns and with its target.

    Columns are binned and pairs are counted when first asked for, and never twice, so one
    table serves every choice of a study.
    """

    def __init__(self, values: Table, target: NDArray[Any], n_bins: int = BINS) -> None:
        self._values, self._n_bins = values, n_bins
        self.n_columns: int = values.shape[1]
        is_number = target.dtype.kind == "f"
        self._bins = {TARGET: equal_frequency_bins(target, n_bins) if is_number else target}
        self._pairs: dict[tuple[int, int], float] = {}

    def relevance(self, column: int) -> float:
        return self.between(column, TARGET)

    def between(self, first: int, second: int) -> float:
        pair = (min(first, second), max(first, second))
        if pair not in self._pairs:
            self._pairs[pair] = _information(*map(self._binned, pair))
        return self._pairs[pair]

    def is_constant(self, column: int) -> bool:
        return not self._binned(column).any()

    def _binned(self, column: int) -> Integers:
        if column not in self._bins:
            self._bins[column] = equal_frequency_bins(self._values[:, column], self._n_bins)
        return self._bins[column]


def equal_frequency_bins(values: Table, n_bins: int) -> Integers:
    """Equal values share the bin of their middle rank, so a mostly-zero column keeps its rest."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) > n_bins:
        bins = (2 * counts.cumsum() - counts) * n_bins // (2 * len(values))
        levels = levels[np.diff(bins, prepend=-1) > 0]
    return interval_codes(values, levels[1:].astype(np.float64))


def _information(first: Integers, second: Integers) -> float:
    height, width = int(first.max()) + 1, int(second.max()) + 1
    cells = first * np.intp(width)
    cells += second
    joint = np.bincount(cells, minlength=height * width).reshape(height, width) / len(first)
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    seen = joint > 0
    return max(0.0, float(joint[seen] @ np.log2(joint[seen] / independent[seen])))


def mrmr_order(table: MutualInformation, d: int, candidates: ArrayLike | None = None) -> Positions:
    """Up to d of the candidates (by default, of all columns), in the order of choosing.

    The earlier candidate wins a tie. A constant column is redundant with nothing, which would
    put it ahead of useful ones, so it comes last.
    """
    pool = list(range(table.n_columns)) if candidates is None else np.asarray(candidates).tolist()
    constant = [column for column in pool if table.is_constant(column)]
    redundancy = {column: 0.0 for column in pool if column not in constant}
    chosen: list[int] = []
    while redundancy and len(chosen) < d:
        if chosen:
            for column in redundancy:
                redundancy[column] += table.between(column, chosen[-1])
        count = max(len(chosen), 1)
        chosen.append(max(redundancy, key=lambda c: table.relevance(c) - redundancy[c] / count))
        del redundancy[chosen[-1]]
    return np.array((chosen + constant)[:d], np.intp)


def two_stage_order(by_weight: Positions, table: MutualInformation, d: int) -> Positions:
    """The d columns that mRMR takes from the first 2d in Relief's order, best first."""
    return mrmr_order(table, d, by_weight[: CANDIDATES_PER_CHOICE * d])
