"""Discretisation by rounding to a fixed step."""

from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from plantroom.modeling.estimators.discretizer import Discretizer, Floats, distinct

POSITIVE = Interval(Real, 0, None, closed="neither")


@dataclass(frozen=True)
class Steps:
    """The multiples of `precision`, taken as the decimal that was written. Halves round up."""

    precision: float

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


class RoundingDiscretizer(Discretizer):
    """Give each multiple of `precision` that occurs in training an interval of its own.

    Multiples that never occur share one interval per gap, so a wild value adds two cuts and
    not millions. The lowest and highest intervals are open.

    Attributes
    ----------
    cut_points_ : list of arrays
        Ascending cuts for each column. A value on a cut belongs to the interval above.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {"precision": [POSITIVE]}

    def __init__(self, precision: float = 0.1) -> None:
        self.precision = precision

    def _cuts(self, ordered: Floats) -> Floats:
        steps = Steps(self.precision)
        levels = distinct(steps.levels(distinct(ordered)))
        return np.unique(steps.lower_edges(np.union1d(levels[1:], levels[:-1] + 1)))
