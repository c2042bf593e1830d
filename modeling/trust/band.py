"""How far a total may stray from its prediction by chance.

A model's errors persist for days, so they do not average out as independent errors would. The
band is therefore measured on whole days and weeks that the model which predicted them never saw.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from plantroom.schema.stored_rows import Floats, Integers

LEVEL = 0.9
FOLDS = 5
DAY = 86_400_000_000
LEAST_ROWS = 20
#: The fewest separate days, or weeks, whose spread says anything.
LEAST_BLOCKS = 2.5
#: A block counts if it holds this share of the rows of a full one.
LEAST_FILL = 0.6

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Band:
    """Half-widths of the 90% band, as shares of the expected total of a row, a day and a week."""

    row: float
    day: float
    week: float
    #: The days of held-out errors behind it.
    n_days: int

    @classmethod
    def fit(cls, at: Integers, actual: Floats, expected: Floats) -> Self | None:
        """Calibrate on held-out predictions in time order, or return None if they are too few.

        A period of which there are too few takes the band of the next shorter one, which is to
        assume that its errors do not cancel at all.
        """
        if len(at) < LEAST_ROWS or expected.mean() <= 0:
            return None
        errors = actual - expected
        row = float(np.quantile(np.abs(errors), LEVEL) / expected.mean())
        days, day_of = np.unique(at // DAY, return_inverse=True)
        sums = np.array([np.bincount(day_of, each) for each in (None, errors, expected)], float)
        day = _half_width(days, sums, 1) or row
        week = min(_half_width(days, sums, 7) or day, day)
        return cls(max(row, day), day, week, len(days))


def held_out(n_rows: int, predict: Callable[[Mask, Mask], Floats]) -> Floats:
    """Predict each of some contiguous blocks of rows from the others.

    ``predict`` takes the rows to learn from and the rows to answer for.
    """
    answers = np.full(n_rows, np.nan)
    for block in _blocks(n_rows):
        answers[block] = predict(~block, block)
    return answers


def _blocks(n_rows: int) -> Iterator[Mask]:
    fold = np.arange(n_rows) * FOLDS // n_rows
    return (fold == each for each in range(FOLDS))


def _half_width(days: Integers, sums: Floats, length: int) -> float | None:
    """Student's interval from the relative errors of every run of ``length`` days.

    The errors are not centred, since a model's bias belongs in its band. Neighbouring blocks
    share some of their error, so it takes two to give a degree of freedom.
    """
    from scipy.special import stdtrit

    running = np.pad(sums.cumsum(axis=1), ((0, 0), (1, 0)))
    counts, errors, expected = running[:, np.searchsorted(days, days + length)] - running[:, :-1]
    full = (counts >= LEAST_FILL * np.quantile(counts, 0.75)) & (expected > 0)
    n_blocks = min(len(days), days[-1] - days[0] + 1) / length
    if n_blocks < LEAST_BLOCKS or not full.any():
        return None
    spread = np.sqrt(np.mean((errors[full] / expected[full]) ** 2))
    return float(stdtrit(max(n_blocks / 2, 2), (1 + LEVEL) / 2) * spread)
