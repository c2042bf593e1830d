"""Window features by channel, and the votes of single samples pooled into windows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from plantroom.schema.catalog import Column
from plantroom.schema.rows import Rows
from plantroom.schema.stored_rows import Floats

LEVEL = "_log_std"


def channels_of(columns: tuple[Column, ...]) -> list[str]:
    """Name the channels that a dataset of windows describes."""
    return [column.name.removesuffix(LEVEL) for column in columns if column.name.endswith(LEVEL)]


def by_channel(rows: Rows, channels: list[str]) -> Floats:
    """Return windows by channels by features, level first. A channel that is gone is NaN."""
    places = {column.name: place for place, column in enumerate(rows.columns)}
    prefix = channels_of(rows.columns)[0]
    suffixes = [name.removeprefix(prefix) for name in places if name.startswith(f"{prefix}_")]
    suffixes.sort(key=lambda suffix: (suffix != LEVEL, suffix))
    padded = np.column_stack([rows.values, np.full(len(rows), np.nan)])
    return padded[:, [[places.get(c + suffix, -1) for suffix in suffixes] for c in channels]]


def vote_weights(actual: NDArray[Any], predicted: NDArray[Any], n_classes: int) -> Floats:
    """Return log P(predicted | actual), as actual by predicted."""
    counts = np.ones((n_classes, n_classes))
    np.add.at(counts, (actual, predicted), 1)
    weights: Floats = np.log(counts / counts.sum(axis=1, keepdims=True))
    return weights


def pool_votes(predicted: NDArray[Any], weights: Floats, window: int) -> NDArray[np.intp]:
    """Give each whole window the class under which its samples' votes are likeliest.

    A plain majority fails when single samples say little: a model can call 55% of healthy
    samples broken, and still tell the classes apart by calling 80% of broken ones so.
    """
    votes = predicted[: len(predicted) // window * window].reshape(-1, window)
    counts = np.column_stack([(votes == each).sum(axis=1) for each in range(len(weights))])
    pooled: NDArray[np.intp] = np.argmax(counts @ weights.T, axis=1)
    return pooled
