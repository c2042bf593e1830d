"""The compiled loops that evaluate a basic kernel.

They take one vector's worth of points at a time, transposed into a tile that stays in the first
cache, and run the centres past it two at a time. The centres' dtype sets the precision.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.compiled import compiled
from plantroom.modeling.kernels.lanes import (
    filled,
    half_power,
    larger,
    load,
    multiply_add,
    root,
    store,
    width,
)

Floats = NDArray[np.floating[Any]]

# EXPANDED is the Gaussian through ‖x‖² - 2x·z + ‖z‖², which halves the work for each column but
# loses more digits. Its centres hold -2z, then ‖z‖².
GAUSSIAN, LAPLACIAN, EXPANDED, POLYNOMIAL, SIGMOID = range(5)
LOG2_E = math.log2(math.e)

# Single-precision sums move into double precision after this many centres, before they drift.
_RUN = 64

_inlined = compiled(forceinline=True, no_cpython_wrapper=True, _nrt=False)


class Formula(NamedTuple):
    """A basic kernel of inputs that are already scaled by its gamma."""

    shape: int
    coef0: float = 0.0
    degree: int = 1


@_inlined
def _fill_tile(tile: Floats, points: Floats, first: int, origin: Floats, scale: float) -> Any:
    """Copy in the points from `first` on, and return their squared lengths."""
    for lane in range(width(tile)):
        row = min(first + lane, len(points) - 1)
        for column in range(len(origin)):
            tile[column, lane] = (points[row, column] - origin[column]) * scale
    squares = filled(tile, 0.0)
    for column in range(len(tile)):
        values = load(tile, column * width(tile))
        squares = multiply_add(values, values, squares)
    return squares


@_inlined
def _of_product(formula: Formula, product: Any, one: Any) -> Any:
    base = product + formula.coef0
    if formula.shape == SIGMOID:
        return 2.0 / (half_power(larger(base * (2 * LOG2_E), -90.0)) + 1.0) - 1.0
    power = one
    for _ in range(formula.degree):
        power = power * base
    return power


@_inlined
def _two_rows(
    formula: Formula, tile: Floats, squares: Any, centres: Floats, centre: int
) -> tuple[Any, Any]:
    """The kernel between the tile's points and each of two neighbouring centres."""
    first = second = filled(tile, 0.0)
    if formula.shape == EXPANDED:
        first, second = squares + centres[centre, -1], squares + centres[centre + 1, -1]
    if formula.shape >= EXPANDED:
        for column in range(len(tile)):
            values = load(tile, column * width(tile))
            first = multiply_add(values, centres[centre, column], first)
            second = multiply_add(values, centres[centre + 1, column], second)
        if formula.shape == EXPANDED:
            return half_power(first), half_power(second)
        one = filled(tile, 1.0)
        return _of_product(formula, first, one), _of_product(formula, second, one)
    for column in range(len(tile)):
        values = load(tile, column * width(tile))
        step = values - centres[centre, column]
        first = multiply_add(step, step, first)
        step = values - centres[centre + 1, column]
        second = multiply_add(step, step, second)
    if formula.shape == LAPLACIAN:
        first, second = root(first), root(second)
    return half_power(first), half_power(second)


@compiled(_nrt=False)
def add_weighted_rows(
    formula: Formula,
    points: Floats,
    origin: Floats,
    scale: float,
    centres: Floats,
    weights: Floats,
    tile: Floats,
    out: Floats,
) -> None:
    """out[p] += Σ weights[c] · k(points[p], centres[c]), for an even number of centres.

    `tile` is scratch space: a vector for each column, and one more.
    """
    columns, sums = tile[:-1], tile[-1]
    for first in range(0, len(points), width(tile)):
        squares = _fill_tile(columns, points, first, origin, scale)
        for run in range(0, len(centres), _RUN):
            total = filled(tile, 0.0)
            for centre in range(run, min(run + _RUN, len(centres)), 2):
                a, b = _two_rows(formula, columns, squares, centres, centre)
                total = multiply_add(a, weights[centre], total)
                total = multiply_add(b, weights[centre + 1], total)
            store(sums, 0, total)
            for lane in range(min(width(tile), len(points) - first)):
                out[first + lane] += sums[lane]


@compiled(_nrt=False)
def fill_rows(
    formula: Formula,
    points: Floats,
    origin: Floats,
    scale: float,
    centres: Floats,
    tile: Floats,
    out: Floats,
) -> None:
    """out[c, p] = k(points[p], centres[c]). Rows of `out` are padded to whole vectors."""
    columns = tile[:-1]
    for first in range(0, len(points), width(tile)):
        squares = _fill_tile(columns, points, first, origin, scale)
        for centre in range(0, len(centres), 2):
            a, b = _two_rows(formula, columns, squares, centres, centre)
            store(out, centre * out.shape[1] + first, a)
            store(out, (centre + 1) * out.shape[1] + first, b)


@compiled(_nrt=False)
def fill_diagonal(
    formula: Formula, points: Floats, gamma: float, tile: Floats, out: Floats
) -> None:
    """out[p] = k(points[p], points[p]) for a kernel of the inner product."""
    for row in range(len(points)):
        square = 0.0
        for column in range(points.shape[1]):
            square += points[row, column] * points[row, column]
        store(tile, 0, _of_product(formula, filled(tile, gamma * square), filled(tile, 1.0)))
        out[row] = tile[0, 0]
