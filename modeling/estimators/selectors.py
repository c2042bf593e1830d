"""Feature selectors. Each supplies an order of columns and inherits the rest."""

from abc import abstractmethod
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from plantroom.modeling.estimators.parameters import NONE, SEED, check_parameters, one_of, whole
from plantroom.modeling.selection.mrmr import (
    BINS,
    MutualInformation,
    Positions,
    Table,
    mrmr_order,
    two_stage_order,
)
from plantroom.modeling.selection.relief import (
    DRAWS,
    NEIGHBOURS,
    Floats,
    best_first,
    relief_weights,
)

Task = Literal["auto", "classes", "numbers"]

MOST_CLASSES = 20

_ALLOWED = {
    "n_features_to_select": whole(1),
    "task": one_of("auto", "classes", "numbers"),
    "n_neighbors": whole(1),
    "n_iterations": whole(1) | NONE,
    "n_bins": whole(2, 1024),
    "random_state": SEED,
}


def _read_target(target: NDArray[Any], task: Task) -> NDArray[Any]:
    """The target as class positions or as floats.

    Under "auto", text is classes, and so are up to 20 whole numbers that repeat. A meter that
    logs whole kilowatts is therefore still a number.
    """
    if target.dtype == object:
        target = np.array(target.tolist())
    is_numeric = target.dtype.kind in "biuf"
    if task == "numbers" and not is_numeric:
        raise ValueError("task='numbers' needs a numeric target. For text, use task='classes'.")
    if task == "numbers" or (task == "auto" and is_numeric and not _look_like_classes(target)):
        return target.astype(np.float64)
    return np.unique(target, return_inverse=True)[1]


def _look_like_classes(target: NDArray[Any]) -> bool:
    values = np.unique(target)
    return len(values) <= min(MOST_CLASSES, len(target) // 2) and not (values % 1).any()


class OrderedSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """`order_` lists the chosen columns best first; `transform` keeps their original order."""

    task: Task

    @abstractmethod
    def _choose(self, X: Table, y: NDArray[Any]) -> Positions:
        """The chosen columns, best first."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_parameters(self, _ALLOWED)
        values, target = validate_data(
            self, X, y, dtype=[np.float64, np.float32], ensure_min_samples=2
        )
        self.order_ = self._choose(values, _read_target(target, self.task))
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class ReliefF(OrderedSelector):
    """Keep the columns that differ between near rows when, and only when, the target does.

    Parameters
    ----------
    n_features_to_select : int
        How many columns to keep, or all of them if there are fewer.
    n_neighbors : int
        Neighbours per drawn row; with classes, that many from each class.
    n_iterations : int or None
        How many rows to draw, or None for every row. Neighbours come from all rows.
    task : "auto", "classes" or "numbers"
        "auto" takes text, and up to 20 whole numbers that repeat, as classes.
    random_state : int, RandomState or None
        Draws the rows. The default gives the same result each time.

    Attributes
    ----------
    feature_importances_ : the weight of every column.
    order_ : the chosen columns, best first.
    """

    def __init__(
        self,
        n_features_to_select: int = 10,
        n_neighbors: int = NEIGHBOURS,
        n_iterations: int | None = DRAWS,
        task: Task = "auto",
        random_state: Any = 0,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_neighbors = n_neighbors
        self.n_iterations = n_iterations
        self.task = task
        self.random_state = random_state

    def _choose(self, X: Table, y: NDArray[Any]) -> Positions:
        return best_first(self._weigh(X, y))[: self.n_features_to_select]

    def _weigh(self, X: Table, y: NDArray[Any]) -> Floats:
        self.feature_importances_ = relief_weights(
            X,
            y,
            n_neighbors=self.n_neighbors,
            n_iterations=self.n_iterations,
            random=check_random_state(self.random_state),
        )
        return self.feature_importances_


class MRMR(OrderedSelector):
    """Add, one at a time, the column that says most of the target and least of those chosen.

    Parameters
    ----------
    n_features_to_select : int
        How many columns to keep, or all of them if there are fewer.
    n_bins : int
        Equal-frequency bins per column, and for a numeric target.
    task : "auto", "classes" or "numbers"
        "auto" takes text, and up to 20 whole numbers that repeat, as classes.

    Attributes
    ----------
    relevance_ : every column's mutual information with the target, in bits.
    order_ : the chosen columns, best first.
    """

    def __init__(
        self, n_features_to_select: int = 10, n_bins: int = BINS, task: Task = "auto"
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_bins = n_bins
        self.task = task

    def _choose(self, X: Table, y: NDArray[Any]) -> Positions:
        table = MutualInformation(X, y, self.n_bins)
        self.relevance_ = np.array([table.relevance(column) for column in range(X.shape[1])])
        return mrmr_order(table, self.n_features_to_select)


class ReliefFMRMR(ReliefF):
    """Let ReliefF keep twice as many columns as are wanted, and mRMR drop the redundant half.

    The parameters are those of `ReliefF` and `MRMR`.

    Attributes
    ----------
    feature_importances_ : the Relief weight of every column.
    order_ : the chosen columns, in the order in which mRMR took them.
    """

    def __init__(
        self,
        n_features_to_select: int = 10,
        n_neighbors: int = NEIGHBOURS,
        n_iterations: int | None = DRAWS,
        n_bins: int = BINS,
        task: Task = "auto",
        random_state: Any = 0,
    ) -> None:
        super().__init__(n_features_to_select, n_neighbors, n_iterations, task, random_state)
        self.n_bins = n_bins

    def _choose(self, X: Table, y: NDArray[Any]) -> Positions:
        table = MutualInformation(X, y, self.n_bins)
        return two_stage_order(best_first(self._weigh(X, y)), table, self.n_features_to_select)
