"""Find near-exact linear relations between columns, in spite of spikes and gaps.

Arrays here have a line per column and an entry per row, with NaN for a missing value.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]

KEPT = 0.75  # the share of rows that a fit rests on, and the percentile that measures it
FEWEST_ROWS = 20
REFITS = 6
RIDGE = 1e-10
BATCH_CELLS = 1 << 17

DRAWS = 32  # many and small, so that some hold no bad row
DRAW_ROWS = 12
LARGER_DRAWS = 12  # of each larger size, where gaps leave a small draw too few whole rows
LARGEST_DRAW = 400
FEWEST_DRAWN = 10
FAR = 100.0  # spreads from the median at which values are clipped, to suit single precision


@dataclass(frozen=True)
class Fits:
    """For each of a batch of fits, `value = intercept + slopes @ inputs`.

    `error` is the 75th percentile of |residual| over that of |value - median|, or infinite
    where too few rows are complete or the value hardly varies.
    """

    intercept: Floats
    slopes: Floats
    error: Floats


def fit_trimmed(lines: Floats, terms: Positions) -> Fits:
    """One trimmed fit per entry of `terms`: the line of the value, then those of the inputs."""
    batch = max(1, BATCH_CELLS // lines.shape[1])
    parts = [_fit_batch(lines[terms[i : i + batch]]) for i in range(0, len(terms) or 1, batch)]
    return Fits(*(np.concatenate(part) for part in zip(*parts, strict=True)))


def _fit_batch(data: Floats) -> tuple[Floats, Floats, Floats]:
    complete = np.asarray(~np.isnan(data).any(axis=1))
    data = np.where(complete[:, None], data, np.nan)
    centre, spread = centre_and_spread(data)
    unit = np.where(spread > 0, spread, 1.0)
    scaled = np.nan_to_num((data - centre) / unit)
    value, design = scaled[:, :1].copy(), scaled
    # Start from the rows nearest the centre: a spike in an input would drag a full fit to it.
    misfit = np.abs(scaled).max(axis=1)
    design[:, 0] = 1
    error = _percentile(np.where(complete, misfit, np.nan), KEPT)
    for _ in range(REFITS):
        kept = design * (complete & (misfit <= error))[:, None]
        gram = kept @ kept.mT + RIDGE * data.shape[2] * np.eye(data.shape[1])
        weights = np.linalg.solve(gram, kept @ value.mT)
        misfit = np.abs(value - weights.mT @ design)[:, 0]
        error = _percentile(np.where(complete, misfit, np.nan), KEPT)
    slopes = weights[:, 1:, 0] * unit[:, 0] / unit[:, 1:, 0]
    intercept = centre[:, 0, 0] + weights[:, 0, 0] * unit[:, 0, 0]
    intercept -= (slopes * centre[:, 1:, 0]).sum(axis=1)
    usable = (complete.sum(axis=1) >= FEWEST_ROWS) & (spread[:, 0, 0] > 0)
    return intercept, slopes, np.where(usable, error[:, 0], np.inf)


def centre_and_spread(lines: Floats) -> tuple[Floats, Floats]:
    """The median, and the 75th percentile of the distance from it, along the last axis."""
    centre = _percentile(lines, 0.5)
    return centre, _percentile(np.abs(lines - centre), KEPT)


def _percentile(lines: Floats, share: float) -> Floats:
    # np.nanpercentile loops over the lines in Python. Sorting puts NaN last.
    known = (~np.isnan(lines)).sum(axis=-1, keepdims=True)
    place = (share * np.maximum(known - 1, 0)).astype(np.intp)
    return np.take_along_axis(np.sort(lines, axis=-1), place, axis=-1)


def likely_pairs(lines: Floats, value: Floats, tolerance: float) -> Positions:
    """Pairs of lines that may give `value` to within `tolerance` of its spread.

    A trimmed fit of all 125,000 pairs of 500 columns would take minutes. But an identity holds
    on any handful of sound rows, where a few matrix products fit every pair at once. Each draw
    of rows proposes each line's best partner.
    """
    both = np.vstack([value, lines])[:, ~np.isnan(value)]
    if len(lines) < 2 or both.shape[1] < FEWEST_ROWS:
        return np.empty((0, 2), np.intp)
    centre, spread = centre_and_spread(both)
    scaled = ((both - centre) / np.where(spread > 0, spread, 1.0)).clip(-FAR, FAR)
    proposed = []
    for drawn in _draws(scaled.astype(np.float32)):
        variance = _pair_residuals(drawn[1:], drawn[0])
        close = np.flatnonzero(variance.min(axis=1) < tolerance**2)
        proposed.append(np.column_stack([close, variance[close].argmin(axis=1)]))
    return np.unique(np.sort(np.concatenate(proposed), axis=1), axis=0)


def _draws(lines: NDArray[np.float32]) -> Iterator[NDArray[np.float32]]:
    random, n_rows = np.random.default_rng(0), lines.shape[1]
    sizes = [DRAW_ROWS] * DRAWS
    fewest_whole = (~np.isnan(lines)).mean(axis=1).min() ** 2
    while sizes[-1] * fewest_whole < DRAW_ROWS - 1 and sizes[-1] < LARGEST_DRAW:
        sizes += [sizes[-1] * 3 // 2] * LARGER_DRAWS
    for size in sizes:
        yield lines[:, random.choice(n_rows, min(size, n_rows), replace=False)]


def _pair_residuals(lines: NDArray[np.float32], value: NDArray[np.float32]) -> Floats:
    """The residual variance of `value` on each pair of lines, over the rows that have both."""
    known = (~np.isnan(lines)).astype(np.float32)
    x, y = np.nan_to_num(lines), known * value
    count = known @ known.T
    with np.errstate(divide="ignore", invalid="ignore"):
        # Entry [i, j] sums over line i, so its transpose does the same for the partner.
        sum_x, sum_y = x @ known.T, y @ known.T
        mean_x = sum_x / count
        xx = (x * x) @ known.T - mean_x * sum_x
        xy = (x * y) @ known.T - mean_x * sum_y
        xz = x @ x.T - mean_x * sum_x.T
        yy = y @ y.T - sum_y * sum_y / count
        slope = xz / xx
        partner_left = xx.T - slope * xz
        residual = yy - xy * xy / xx - (xy.T - slope * xy) ** 2 / partner_left
        distinct = (xx > 1e-4) & (partner_left > 1e-4 * (1 + xx.T))
        return np.where(distinct & (count >= FEWEST_DRAWN), residual / (count - 3), np.inf)
