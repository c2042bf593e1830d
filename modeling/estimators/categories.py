"""Number the distinct values of a column of numbers or text."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from plantroom.modeling.trees.intervals import MISSING, code_type
from plantroom.modeling.trees.nodes import Integers

NUMERIC = "biuf"
SMALL = 1 << 15


def learn_categories(column: NDArray[Any]) -> NDArray[Any]:
    """The sorted distinct values, without the missing ones."""
    if column.dtype.kind in NUMERIC:
        values = np.unique(column)
        return np.asarray(values[~np.isnan(values)])
    ordered = sorted(_known_objects(column), key=lambda value: (isinstance(value, str), value))
    return np.array(ordered, dtype=object)


def category_codes(column: NDArray[Any], categories: NDArray[Any]) -> Integers:
    """Each value's position in `categories`, or MISSING if it is missing or was never seen."""
    dtype = code_type(len(categories))
    if not len(categories):
        return np.full(len(column), MISSING, dtype)
    if column.dtype.kind not in NUMERIC or categories.dtype.kind not in NUMERIC:
        positions = {value: code for code, value in enumerate(categories.tolist())}
        return np.array([positions.get(value, MISSING) for value in column.tolist()], dtype)
    guess = _nearest_positions(column, categories)
    return np.where(categories[guess] == column, guess, MISSING).astype(dtype)


def _nearest_positions(column: NDArray[Any], categories: NDArray[Any]) -> Integers:
    """A position in `categories` for each value: the right one wherever there is one."""
    if categories[0] < 0 or categories[-1] >= SMALL or (categories % 1).any():
        return np.searchsorted(categories[:-1], column)
    # Interval numbers can index a table, which is several times quicker than a search.
    table = np.zeros(int(categories[-1]) + 1, np.intp)
    table[categories.astype(np.intp)] = np.arange(len(categories))
    with np.errstate(invalid="ignore"):
        return table.take(column.astype(np.intp), mode="clip")


def _known_objects(column: NDArray[Any]) -> set[Any]:
    known = column[~pd.isna(column)].tolist()
    for kind in set(map(type, known)):
        if not issubclass(kind, str | int | float | np.number | np.bool_):
            raise TypeError(
                f"Each value in the X argument must be a string or a number, not {kind.__name__}."
            )
    return set(known)
