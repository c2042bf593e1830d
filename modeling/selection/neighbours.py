"""Exact nearest rows by Manhattan distance, with no table of all distances."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.compiled import compiled
from plantroom.modeling.kernels.blocks import for_blocks
from plantroom.modeling.trees.intervals import row_blocks

Singles = NDArray[np.float32]
Positions = NDArray[np.intp]

NOBODY = -1
TILE = 256  # rows whose distances to a query are summed side by side
GROUP = 8  # columns added per pass over a tile
QUERY_ROWS = 256
CHUNK_CELLS = 1 << 20  # candidates are scaled this many values at a time


@dataclass(frozen=True)
class UnitRows:
    """A table whose columns are scaled to their range as its rows are read."""

    values: NDArray[np.floating]
    low: NDArray[np.float64]
    span: NDArray[np.float64]

    @classmethod
    def of(cls, values: NDArray[np.floating]) -> "UnitRows":
        low = values.min(axis=0).astype(np.float64)
        span = values.max(axis=0) - low
        return cls(values, low, np.where(span > 0, span, 1.0))

    def __getitem__(self, rows: Positions) -> NDArray[np.float64]:
        return (self.values[rows] - self.low) / self.span


def nearest(table: UnitRows, queries: Positions, candidates: Positions, k: int) -> Positions:
    """For each query row, the k nearest candidate rows other than itself, nearest first.

    The earlier candidate wins a tie. Places that no candidate is left for hold NOBODY.
    """
    points = _padded(table, queries, len(queries))
    found = np.full((len(queries), k), NOBODY, np.intp)
    distances = np.full(found.shape, np.inf, np.float32)

    def search(tiles: Singles, rows: Positions, block: slice) -> None:
        _search(tiles, rows, points[block], queries[block], distances[block], found[block])

    chunk_rows = TILE * max(1, CHUNK_CELLS // (TILE * points.shape[1]))
    for chunk in row_blocks(len(candidates), chunk_rows):
        rows = candidates[chunk]
        tiles = _tiles(table, rows)
        for_blocks(partial(search, tiles, rows), len(queries), tiles.size, QUERY_ROWS)
    return found


def _padded(table: UnitRows, rows: Positions, height: int) -> Singles:
    """Spare columns are zero, which adds no distance. Spare rows are infinitely far away."""
    width = table.values.shape[1]
    padded = np.zeros((height, width + -width % GROUP), np.float32)
    padded[: len(rows), :width] = table[rows]
    padded[len(rows) :] = np.inf
    return padded


def _tiles(table: UnitRows, rows: Positions) -> Singles:
    padded = _padded(table, rows, len(rows) + -len(rows) % TILE)
    return padded.reshape(-1, TILE, padded.shape[1]).transpose(0, 2, 1).copy().reshape(-1)


@compiled
def _search(
    tiles: Singles,
    rows: Positions,
    points: Singles,
    own_rows: Positions,
    distances: Singles,
    found: Positions,
) -> None:
    """Improve each point's sorted list of neighbours with the rows in `tiles`."""
    width, last = points.shape[1], found.shape[1] - 1
    sums = np.empty(TILE, np.float32)
    for tile in range(len(tiles) // (TILE * width)):
        for query in range(len(points)):
            for j in range(TILE):
                sums[j] = 0
            for first in range(0, width, GROUP):
                start = np.uint64((tile * width + first) * TILE)
                _add_group(sums, tiles, start, points[query, first : first + GROUP])
            worst, closer = distances[query, last], 0
            for j in range(TILE):
                closer += sums[j] < worst
            if not closer:
                continue
            for j in range(TILE):
                if sums[j] < distances[query, last] and rows[tile * TILE + j] != own_rows[query]:
                    place = last
                    while place and sums[j] < distances[query, place - 1]:
                        distances[query, place] = distances[query, place - 1]
                        found[query, place] = found[query, place - 1]
                        place -= 1
                    distances[query, place], found[query, place] = sums[j], rows[tile * TILE + j]


@compiled(inline="always")
def _add_group(sums: Singles, tiles: Singles, start: np.uint64, point: Singles) -> None:
    # Constant bounds let the inner loop unroll and the outer one vectorise. The unsigned index
    # spares numba's test for a negative one.
    for j in range(TILE):
        total = sums[j]
        for column in range(GROUP):
            total += abs(point[column] - tiles[start + np.uint64(column * TILE + j)])
        sums[j] = total
