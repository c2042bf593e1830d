"""What the selectors share: each supplies an order of columns and inherits the rest."""

from abc import abstractmethod
from numbers import Integral
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

Task = Literal["auto", "classes", "numbers"]
Table = NDArray[np.floating]
Positions = NDArray[np.intp]

COUNT = Interval(Integral, 1, None, closed="left")
MOST_CLASSES = 20


def read_target(y: ArrayLike, task: Task) -> tuple[NDArray[Any], bool]:
    """The target as class positions or as floats, and whether it holds classes.

    Under "auto", text is classes, and so are up to 20 whole numbers that repeat. A meter that
    logs whole kilowatts is therefore still a number.
    """
    if task not in ("auto", "classes", "numbers"):
        raise ValueError(f"task must be 'auto', 'classes' or 'numbers', not {task!r}.")
    target = np.asarray(y)
    if target.dtype == object:
        target = np.array(target.tolist())
    is_numeric = target.dtype.kind in "biuf"
    if task == "numbers" and not is_numeric:
        raise ValueError("task='numbers' needs a numeric target. For text, use task='classes'.")
    if task == "numbers" or (task == "auto" and is_numeric and not _look_like_classes(target)):
        return target.astype(np.float64), False
    return np.unique(target, return_inverse=True)[1], True


def _look_like_classes(target: NDArray[Any]) -> bool:
    values = np.unique(target)
    return len(values) <= min(MOST_CLASSES, len(target) // 2) and not (values % 1).any()


class OrderedSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """`order_` lists the chosen columns best first; `transform` keeps their original order."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_features_to_select": [COUNT],
        "task": [StrOptions({"auto", "classes", "numbers"})],
    }

    @abstractmethod
    def _choose(self, X: Table, y: NDArray[Any]) -> Positions:
        """The chosen columns, best first."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._validate_params()
        values, target = validate_data(
            self, X, y, dtype=[np.float64, np.float32], ensure_min_samples=2
        )
        self.order_ = self._choose(values, target)
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
