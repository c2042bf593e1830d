"""Quinlan's ID3 decision tree."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from plantroom.modeling.estimators.categories import category_codes, learn_categories
from plantroom.modeling.estimators.parameters import SEED, check_parameters, one_of, whole
from plantroom.modeling.trees.growth import CodedRows, grow
from plantroom.modeling.trees.intervals import code_type, row_blocks
from plantroom.modeling.trees.node_size import FOLDS, Mask, choose_limit, fifths_in_turn
from plantroom.modeling.trees.nodes import Integers, Nodes

_ALLOWED = {"min_node_size": whole(1) | one_of("auto"), "random_state": SEED}


class ID3Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A multiway tree on discrete values, split by information gain (Quinlan, 1986).

    Values may be numbers or text; put a discretiser in front for measurements. A row whose
    value is missing, or was not seen at a node, takes that node's answer.

    Parameters
    ----------
    min_node_size : int or "auto"
        A node with fewer rows is not split. "auto" chooses the limit on validation rows, and
        then grows the tree on all rows. Under 100 rows, it sets no limit.
    random_state : int, RandomState or None
        Draws the validation rows, unless `fit` is given them.

    Attributes
    ----------
    classes_, categories_ : the classes, and the values seen in each column.
    nodes_ : the tree. A node's code is a position in its parent column's categories.
    min_node_size_ : the limit that was used.
    validation_scores_ : validation accuracy by limit; empty if none were compared.
    """

    nodes_: Nodes
    categories_: list[NDArray[Any]]

    def __init__(self, min_node_size: int | str = "auto", random_state: Any = 0) -> None:
        self.min_node_size = min_node_size
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, validation: ArrayLike | None = None) -> Self:
        """Grow the tree. `validation` is a boolean mask of the rows to choose the limit on."""
        check_parameters(self, _ALLOWED)
        values, labels = validate_data(
            self, _keeping_types(X), y, dtype=None, ensure_all_finite="allow-nan"
        )
        self.classes_ = np.unique(labels)
        # The distinct labels say all there is to check; doubled, they do not look like ids.
        check_classification_targets(np.repeat(self.classes_, 2))
        self.categories_ = [learn_categories(column) for column in values.T]
        rows = CodedRows(
            _coded(values, self.categories_),
            np.searchsorted(self.classes_, labels).astype(code_type(len(self.classes_))),
            [len(categories) for categories in self.categories_],
            len(self.classes_),
        )
        self.min_node_size_, self.validation_scores_ = (
            choose_limit(rows, self._held_out(len(labels), validation))
            if isinstance(self.min_node_size, str)
            else (self.min_node_size, {})
        )
        self.nodes_ = grow(rows, self.min_node_size_)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        stops = self.apply(X)
        return np.asarray(self.classes_[self.nodes_.majority[stops]])

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The class shares of the node where each row stops."""
        stops = self.apply(X)
        return self.nodes_.shares[stops]

    def apply(self, X: ArrayLike) -> Integers:
        """The node where each row stops."""
        check_is_fitted(self)
        values = validate_data(
            self, _keeping_types(X), reset=False, dtype=None, ensure_all_finite="allow-nan"
        )
        return self.nodes_.stops(_coded(values, self.categories_))

    def _held_out(self, n_rows: int, validation: ArrayLike | None) -> Iterable[Mask]:
        if validation is not None:
            return [_checked_mask(validation, n_rows)]
        fifths = np.tile(np.arange(FOLDS, dtype=np.int8), n_rows // FOLDS + 1)[:n_rows]
        check_random_state(self.random_state).shuffle(fifths)
        return fifths_in_turn(fifths)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = True
        tags.input_tags.string = True
        return tags


def _keeping_types(X: ArrayLike) -> ArrayLike:
    """NumPy would turn the numbers and NaN in a list that also holds text into text."""
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        return np.array(X, dtype=object)
    return X


def _coded(values: NDArray[Any], categories: list[NDArray[Any]]) -> Integers:
    codes = np.empty(values.shape[::-1], code_type(max(map(len, categories))))
    for block in row_blocks(len(values)):
        for column, known in enumerate(categories):
            codes[column, block] = category_codes(values[block, column], known)
    return codes


def _checked_mask(validation: ArrayLike, n_rows: int) -> Mask:
    mask = np.asarray(validation)
    if mask.dtype != bool or mask.shape != (n_rows,):
        raise ValueError(
            f"validation must hold True or False for each of the {n_rows} rows, "
            f"but it has type {mask.dtype} and shape {mask.shape}."
        )
    if mask.all() or not mask.any():
        raise ValueError("validation must mark some rows, and leave some to grow the tree on.")
    return mask
