"""ReliefF for classes and RReliefF for numbers (Robnik-Šikonja and Kononenko, 2003)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.selection.neighbours import NOBODY, Positions, UnitRows, nearest

Floats = NDArray[np.float64]

NEIGHBOURS = 10
DRAWS = 1000


def relief_weights(
    values: NDArray[np.floating],
    target: NDArray[Any],
    *,
    n_neighbors: int = NEIGHBOURS,
    n_iterations: int | None = DRAWS,
    random: np.random.RandomState | None = None,
) -> Floats:
    """A weight from -1 to 1 for each column. See `ReliefF` for the parameters."""
    drawn = np.arange(len(values))
    if n_iterations is not None and n_iterations < len(drawn):
        drawn = np.sort((random or np.random.RandomState(0)).choice(drawn, n_iterations, False))
    table, k = UnitRows.of(values), max(1, min(n_neighbors, len(values) - 1))
    if target.dtype.kind == "f":
        return _number_weights(table, target, drawn, k)
    return _class_weights(table, np.unique(target, return_inverse=True)[1], drawn, k)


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
