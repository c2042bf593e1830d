"""Transformers that learn cuts for each column, and number the intervals."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from plantroom.modeling.estimators.parameters import (
    NONE,
    POSITIVE,
    Allowed,
    check_parameters,
    whole,
)
from plantroom.modeling.trees.cuts import Floats, learn_cuts, rounding_cuts
from plantroom.modeling.trees.eadc import INITIAL_INTERVALS, MIN_INTERVALS, eadc_cuts
from plantroom.modeling.trees.intervals import MISSING, interval_codes, row_blocks


class Discretizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A subclass supplies the cuts of one column."""

    _allowed: ClassVar[dict[str, Allowed]] = {}
    cut_points_: list[Floats]

    @abstractmethod
    def _cuts(self, ordered: Floats) -> Floats:
        """Ascending cuts for a column's known values, which are sorted and not all equal."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn `cut_points_` from the values that are not NaN. `y` is ignored."""
        check_parameters(self, self._allowed)
        self.cut_points_ = learn_cuts(self._checked(X, reset=True), self._cuts)
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float32]:
        """Each value's interval, counted from 0. NaN stays NaN."""
        check_is_fitted(self)
        values = self._checked(X, reset=False)
        intervals = np.empty(values.shape, np.float32, order="F")
        for block in row_blocks(len(values)):
            for column, cuts in enumerate(self.cut_points_):
                codes = interval_codes(values[block, column], cuts)
                intervals[block, column] = codes
                intervals[block, column][codes == MISSING] = np.nan
        return intervals

    def _checked(self, X: ArrayLike, reset: bool) -> NDArray[np.floating]:
        dtypes = [np.float64, np.float32]
        return np.asarray(
            validate_data(self, X, reset=reset, dtype=dtypes, ensure_all_finite="allow-nan")
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class EADCDiscretizer(Discretizer):
    """Merge neighbouring intervals while the saving in intervals outweighs the lost entropy.

    The method is that of He, Zheng and Zhu (2005).

    Parameters
    ----------
    initial_intervals : int or None
        Start from this many intervals of equal width. A column with no more distinct values
        than that starts from one interval per value, as every column does with None.
    min_intervals : int
        Never merge below this many.
    precision : float or None
        Round to multiples of this first. The cuts still apply to raw values.

    Attributes
    ----------
    cut_points_ : list of arrays
        Ascending cuts for each column. A value on a cut belongs to the interval above.
    """

    _allowed: ClassVar = {
        "initial_intervals": whole(2) | NONE,
        "min_intervals": whole(1),
        "precision": POSITIVE | NONE,
    }

    def __init__(
        self,
        initial_intervals: int | None = INITIAL_INTERVALS,
        min_intervals: int = MIN_INTERVALS,
        precision: float | None = None,
    ) -> None:
        self.initial_intervals = initial_intervals
        self.min_intervals = min_intervals
        self.precision = precision

    def _cuts(self, ordered: Floats) -> Floats:
        return eadc_cuts(ordered, self.precision, self.initial_intervals, self.min_intervals)


class RoundingDiscretizer(Discretizer):
    """Give each multiple of `precision` that occurs in training an interval of its own.

    Multiples that never occur share one interval per gap, so a wild value adds two cuts and
    not millions. The lowest and highest intervals are open.

    Attributes
    ----------
    cut_points_ : list of arrays
        Ascending cuts for each column. A value on a cut belongs to the interval above.
    """

    _allowed: ClassVar = {"precision": POSITIVE}

    def __init__(self, precision: float = 0.1) -> None:
        self.precision = precision

    def _cuts(self, ordered: Floats) -> Floats:
        return rounding_cuts(ordered, self.precision)
