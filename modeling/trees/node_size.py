"""Choose, on held-out rows, the size under which a node is not split."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.trees.growth import CodedRows, correct_by_limit, grow
from plantroom.modeling.trees.nodes import Integers

Mask = NDArray[np.bool_]

NO_LIMIT = 2
FOLDS = 5
FEWEST_TO_VALIDATE = 100
ENOUGH_VALIDATION_ROWS = 20_000
LIMITS_PER_DOUBLING = 2


def choose_limit(rows: CodedRows, masks: Iterable[Mask]) -> tuple[int, dict[int, float]]:
    """The best limit, and each limit's accuracy with the rows of each mask held out in turn."""
    limits = _limits(len(rows.labels))
    correct, tried = np.zeros(len(limits), np.int64), 0
    for held_out in masks:
        unpruned = grow(rows.where(~held_out), NO_LIMIT)
        correct += correct_by_limit(unpruned, rows.where(held_out), limits)
        tried += int(held_out.sum())
    if not tried:
        return NO_LIMIT, {}
    # Among equally good limits, the middle one is farthest from those that did worse.
    best = limits[correct == correct.max()]
    scores = dict(zip(limits.tolist(), (correct / tried).tolist(), strict=True))
    return int(best[(len(best) - 1) // 2]), scores


def fifths_in_turn(fifths: Integers, order: Iterable[int] = range(FOLDS)) -> Iterator[Mask]:
    """The rows to hold out, given each row's fifth.

    One fifth of a small table is a noisy judge, so further fifths take their turn.
    """
    if len(fifths) < FEWEST_TO_VALIDATE:
        return
    needed = -(-ENOUGH_VALIDATION_ROWS * FOLDS // len(fifths))
    masks = (fifths == fifth for fifth in order)
    yield from islice((mask for mask in masks if mask.any() and not mask.all()), needed)


def _limits(n_rows: int) -> Integers:
    steps = np.arange(LIMITS_PER_DOUBLING, LIMITS_PER_DOUBLING * np.log2(n_rows) + 1)
    return np.unique(np.rint(2 ** (steps / LIMITS_PER_DOUBLING)).astype(np.int64))
