"""ReliefF for classes and RReliefF for numbers (Robnik-Šikonja and Kononenko, 2003)."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state, check_X_y

from plantroom.modeling.estimators.neighbours import NOBODY, UnitRows, nearest
from plantroom.modeling.estimators.selector import (
    COUNT,
    OrderedSelector,
    Positions,
    Table,
    Task,
    read_target,
)

Floats = NDArray[np.float64]


def relief_weights(
    X: ArrayLike,
    y: ArrayLike,
    *,
    n_neighbors: int = 10,
    n_iterations: int | None = 1000,
    task: Task = "auto",
    random_state: Any = 0,
) -> Floats:
    """A weight from -1 to 1 for each column. See `ReliefF` for the parameters."""
    values, target = check_X_y(X, y, dtype=[np.float64, np.float32], ensure_min_samples=2)
    target, has_classes = read_target(target, task)
    drawn = np.arange(len(values))
    if n_iterations is not None and n_iterations < len(drawn):
        drawn = np.sort(check_random_state(random_state).choice(drawn, n_iterations, False))
    weigh = _class_weights if has_classes else _number_weights
    return weigh(UnitRows.of(values), target, drawn, min(n_neighbors, len(values) - 1))


def best_first(weights: Floats) -> Positions:
    """Columns by falling weight. Of two equal ones, the earlier comes first."""
    return np.argsort(-weights, kind="stable")


def _class_weights(table: UnitRows, labels: Positions, drawn: Positions, k: int) -> Floats:
    shares = np.bincount(labels) / len(labels)
    weights = np.zeros(table.values.shape[1])
    if len(shares) == 1:
        return weights
    own = labels[drawn]
    for label, share in enumerate(shares):
        found = nearest(table, drawn, np.flatnonzero(labels == label), k)
        factor = np.where(own == label, -1.0, share / (1 - shares[own]))
        factor /= np.maximum((found != NOBODY).sum(axis=1), 1)
        for diffs in _diffs_by_rank(table, drawn, found):
            weights += factor @ diffs
    return weights / len(drawn)


def _number_weights(table: UnitRows, target: Floats, drawn: Positions, k: int) -> Floats:
    found = nearest(table, drawn, np.arange(len(target)), k)
    target_diffs = np.abs(target[found] - target[drawn, None]) / (np.ptp(target) or 1.0)
    column_diff, both_diff = np.zeros((2, table.values.shape[1]))
    for rank, diffs in enumerate(_diffs_by_rank(table, drawn, found)):
        column_diff += diffs.sum(axis=0) / found.size
        both_diff += target_diffs[:, rank] @ diffs / found.size
    target_diff = float(target_diffs.mean())
    # Where the target always or never differs, one of the two terms has no pairs to go by.
    when_different = both_diff / (target_diff or 1.0)
    when_alike = (column_diff - both_diff) / ((1 - target_diff) or 1.0)
    return np.asarray(when_different - when_alike)


def _diffs_by_rank(table: UnitRows, drawn: Positions, found: Positions) -> Iterator[Floats]:
    """Each drawn row's difference from its nearest neighbour, then its second, and so on."""
    points = table[drawn]
    for neighbours in found.T:
        yield np.abs(table[np.where(neighbours == NOBODY, drawn, neighbours)] - points)


class ReliefF(OrderedSelector):
    """Keep the columns that differ between near rows when, and only when, the target does.

    Parameters
    ----------
    n_features_to_select : int
        How many columns to keep, or all of them if there are fewer.
    n_neighbors : int
        Neighbours per drawn row; with classes, that many from each class.
    n_iterations : int or None
        How many rows to draw, or None for every row. Neighbours come from all rows.
    task : "auto", "classes" or "numbers"
        "auto" takes text, and up to 20 whole numbers that repeat, as classes.
    random_state : int, RandomState or None
        Draws the rows. The default gives the same result each time.

    Attributes
    ----------
    feature_importances_ : the weight of every column.
    order_ : the chosen columns, best first.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = OrderedSelector._parameter_constraints | {
        "n_neighbors": [COUNT],
        "n_iterations": [COUNT, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_features_to_select: int = 10,
        n_neighbors: int = 10,
        n_iterations: int | None = 1000,
        task: Task = "auto",
        random_state: Any = 0,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_neighbors = n_neighbors
        self.n_iterations = n_iterations
        self.task = task
        self.random_state = random_state

    def _choose(self, X: Table, y: NDArray[Any]) -> Positions:
        return best_first(self._weigh(X, y))[: self.n_features_to_select]

    def _weigh(self, X: Table, y: NDArray[Any]) -> Floats:
        self.feature_importances_ = relief_weights(
            X,
            y,
            n_neighbors=self.n_neighbors,
            n_iterations=self.n_iterations,
            task=self.task,
            random_state=self.random_state,
        )
        return self.feature_importances_
