"""Learn where to cut each column, and the plainest way of doing so: rounding."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
#: Gives ascending cuts for a column's known values, which are sorted and not all equal.
Cutter = Callable[[Floats], Floats]

FINEST = 1e-100


def learn_cuts(values: NDArray[np.floating], cutter: Cutter) -> list[Floats]:
    """Each column's cuts, from its values that are not NaN."""
    return [
        cutter(ordered) if len(ordered) and ordered[0] < ordered[-1] else np.empty(0)
        for ordered in map(_known_in_order, values.T)
    ]


def _known_in_order(column: NDArray[np.floating]) -> Floats:
    ordered = column.astype(np.float64)
    ordered.sort()
    return ordered[: np.searchsorted(ordered, np.nan)]


def distinct(ordered: Floats) -> Floats:
    """The different values of a sorted array."""
    return np.asarray(ordered[np.append(True, ordered[1:] != ordered[:-1])])


@dataclass(frozen=True)
class Steps:
    """The multiples of `precision`, taken as the decimal that was written. Halves round up."""

    precision: float

    def __post_init__(self) -> None:
        if not FINEST <= self.precision <= 1 / FINEST:
            raise ValueError(
                f"The precision is {self.precision}. Give one from {FINEST} to {1 / FINEST}."
            )

    def lower_edges(self, levels: Floats) -> Floats:
        """The least value that rounds to each level. One division keeps 0.35 from drifting."""
        step = Fraction(str(self.precision))
        return (2 * levels - 1) * float(step.numerator) / float(2 * step.denominator)

    def levels(self, values: Floats) -> Floats:
        """Which multiple each value rounds to."""
        levels = np.floor(values / self.precision + 0.5)
        # The quotient can fall on the wrong side of a half: 0.35 / 0.1 is 3.4999999999999996.
        levels += values >= self.lower_edges(levels + 1)
        levels -= values < self.lower_edges(levels)
        return levels


def rounding_cuts(ordered: Floats, precision: float) -> Floats:
    """An interval for each multiple that occurs, and one for each gap between them."""
    steps = Steps(precision)
    levels = distinct(steps.levels(distinct(ordered)))
    return np.unique(steps.lower_edges(np.union1d(levels[1:], levels[:-1] + 1)))
