"""What every discretiser shares: it learns cuts per column, and numbers the intervals."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from plantroom.modeling.trees.intervals import MISSING, interval_codes
from plantroom.modeling.trees.nodes import row_blocks

Floats = NDArray[np.float64]


class Discretizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A subclass supplies the cuts of one column."""

    cut_points_: list[Floats]

    @abstractmethod
    def _cuts(self, ordered: Floats) -> Floats:
        """Ascending cuts for a column's known values, which are sorted and not all equal."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn `cut_points_` from the values that are not NaN. `y` is ignored."""
        self._validate_params()
        columns = map(_known_in_order, self._checked(X, reset=True).T)
        self.cut_points_ = [
            self._cuts(ordered) if len(ordered) and ordered[0] < ordered[-1] else np.empty(0)
            for ordered in columns
        ]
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


def _known_in_order(column: NDArray[np.floating]) -> Floats:
    ordered = column.astype(np.float64)
    ordered.sort()
    return ordered[: np.searchsorted(ordered, np.nan)]


def distinct(ordered: Floats) -> Floats:
    """The different values of a sorted array."""
    return np.asarray(ordered[np.append(True, ordered[1:] != ordered[:-1])])
