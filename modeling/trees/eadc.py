"""Entropy-based discretisation without class labels (He, Zheng and Zhu, 2005)."""

import heapq
import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from plantroom.modeling.trees.cuts import Floats, Steps, distinct

INITIAL_INTERVALS = 40
MIN_INTERVALS = 10
TAIL = 0.1  # the share of values at each end that has no say in what counts as far off
FENCE = 3.0  # far off is this many widths of the remaining body away from it


def eadc_cuts(
    ordered: Floats,
    precision: float | None = None,
    initial_intervals: int | None = INITIAL_INTERVALS,
    min_intervals: int = MIN_INTERVALS,
) -> Floats:
    """The cuts for one column's sorted values. See `EADCDiscretizer` for the parameters."""
    if precision is None:
        cuts = _initial_cuts(ordered, initial_intervals)
    else:
        steps = Steps(precision)
        between_levels = _initial_cuts(steps.levels(ordered), initial_intervals)
        cuts = np.unique(steps.lower_edges(np.ceil(between_levels)))
    counts = np.diff(np.searchsorted(ordered, cuts), prepend=0, append=len(ordered))
    return np.delete(cuts, list(_merged_cuts(counts.tolist(), min_intervals)))


def _initial_cuts(ordered: Floats, n_intervals: int | None) -> Floats:
    values = distinct(ordered)
    if n_intervals is None or len(values) <= n_intervals:
        return np.array([_midpoint(low, high) for low, high in pairwise(values.tolist())])
    low, high = _robust_range(ordered, values)
    # Far-off values get an interval of their own on each side: they may be a rare fault.
    outer = [_midpoint(float(far), low) for far in values[values < low][-1:]]
    outer += [_midpoint(high, float(far)) for far in values[values > high][:1]]
    n_inner = max(1, n_intervals - len(outer))
    width = high / n_inner - low / n_inner
    return np.unique(outer + [_shortened(low + width * i, width) for i in range(1, n_inner)])


def _midpoint(low: float, high: float) -> float:
    middle = _shortened(low / 2 + high / 2, high / 10 - low / 10)
    return middle if low < middle <= high else high


def _shortened(cut: float, width: float) -> float:
    """Drop the digits that move a cut by under a hundredth of `width`, so rules read well."""
    return round(cut, 2 - math.floor(math.log10(width))) + 0.0 if width > 0 else cut


def _robust_range(ordered: Floats, values: Floats) -> tuple[float, float]:
    """The range without far-off values, such as a spike or a logger's -9999."""
    low, high = _body(ordered)
    if low == high:
        # One value fills the column, as 0 does for a standby pump. The others set the scale.
        low, high = _body(values)
    reach = FENCE * (high - low)
    near = values[values.searchsorted(low - reach) : values.searchsorted(high + reach, "right")]
    return float(near[0]), float(near[-1])


def _body(ordered: Floats) -> tuple[float, float]:
    skipped = int(TAIL * len(ordered))
    return float(ordered[skipped]), float(ordered[-1 - skipped])


def _merged_cuts(counts: list[int], min_intervals: int) -> Iterator[int]:
    """The cuts that EADC removes, in order."""
    initial = intervals = len(counts)
    total = sum(counts)
    entropy = first_entropy = math.log(total) - sum(map(_n_log_n, counts)) / total
    best = 0.0
    for cut, loss in _cheapest_merges(counts):
        entropy -= loss / total
        score = (initial - 1) * entropy - first_entropy * (intervals - 2)
        # The last merge scores exactly 0, which rounding must not turn into a gain.
        if intervals <= max(min_intervals, 2) or score <= best:
            return
        best, intervals = score, intervals - 1
        yield cut


def _cheapest_merges(counts: list[int]) -> Iterator[tuple[int, float]]:
    """Remove every cut in turn, cheapest first, each with its loss of entropy times the rows."""
    # Edge i has rows_below[i] rows under it. The first and last edges are not cuts.
    rows_below = [0, *np.cumsum(counts).tolist()]
    end = len(counts)
    before, after = list(range(-1, end)), list(range(1, end + 2))

    def loss(edge: int) -> float:
        left = rows_below[edge] - rows_below[before[edge]]
        right = rows_below[after[edge]] - rows_below[edge]
        return _n_log_n(left + right) - (_n_log_n(left) + _n_log_n(right))

    current = {edge: loss(edge) for edge in range(1, end)}
    heap = sorted((cost, edge) for edge, cost in current.items())
    while heap:
        cost, edge = heapq.heappop(heap)
        if current.get(edge) != cost:
            continue
        yield edge - 1, current.pop(edge)
        after[before[edge]], before[after[edge]] = after[edge], before[edge]
        for neighbour in current.keys() & (before[edge], after[edge]):
            current[neighbour] = loss(neighbour)
            heapq.heappush(heap, (current[neighbour], neighbour))


def _n_log_n(count: int) -> float:
    return count * math.log(count) if count else 0.0
