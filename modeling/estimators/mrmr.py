"""Minimum redundancy, maximum relevance (Peng, Long and Ding, 2005)."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_X_y
from sklearn.utils._param_validation import Interval

from plantroom.modeling.estimators.selector import (
    OrderedSelector,
    Positions,
    Table,
    Task,
    read_target,
)
from plantroom.modeling.trees.intervals import interval_codes
from plantroom.modeling.trees.nodes import Integers

BINS = Interval(Integral, 2, 1024, closed="both")
TARGET = -1


class MutualInformation:
    """Mutual information, in bits, between a table's columns and with its target.

    Columns are binned and pairs are counted when first asked for, and never twice, so one
    table serves every choice of a study.
    """

    def __init__(
        self, X: ArrayLike, y: ArrayLike, *, n_bins: int = 16, task: Task = "auto"
    ) -> None:
        self._values, target = check_X_y(X, y, dtype=[np.float64, np.float32])
        target, has_classes = read_target(target, task)
        self.n_columns: int = self._values.shape[1]
        self._n_bins = n_bins
        self._bins = {TARGET: target if has_classes else equal_frequency_bins(target, n_bins)}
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


class MRMR(OrderedSelector):
    """Add, one at a time, the column that says most of the target and least of those chosen.

    Parameters
    ----------
    n_features_to_select : int
        How many columns to keep, or all of them if there are fewer.
    n_bins : int
        Equal-frequency bins per column, and for a numeric target.
    task : "auto", "classes" or "numbers"
        "auto" takes text, and up to 20 whole numbers that repeat, as classes.

    Attributes
    ----------
    relevance_ : every column's mutual information with the target, in bits.
    order_ : the chosen columns, best first.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = OrderedSelector._parameter_constraints | {
        "n_bins": [BINS]
    }

    def __init__(
        self, n_features_to_select: int = 10, n_bins: int = 16, task: Task = "auto"
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_bins = n_bins
        self.task = task

    def _choose(self, X: Table, y: NDArray[Any]) -> Positions:
        table = MutualInformation(X, y, n_bins=self.n_bins, task=self.task)
        self.relevance_ = np.array([table.relevance(column) for column in range(X.shape[1])])
        return mrmr_order(table, self.n_features_to_select)
