"""Ranking the inputs, and choosing how many to keep on validation rows."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from numpy.typing import NDArray

from plantroom.modeling.models.scaling import Scaling
from plantroom.modeling.runs.record import Ranking, StudyPoint
from plantroom.modeling.selection.mrmr import MutualInformation, mrmr_order, two_stage_order
from plantroom.modeling.selection.relief import best_first, relief_weights
from plantroom.modeling.training.examples import Examples
from plantroom.modeling.training.fits import Outcome, Pool, attempt_subsets
from plantroom.modeling.training.options import KernelChoice
from plantroom.modeling.training.sampling import spread
from plantroom.modeling.training.validation import can_validate, validation_holdout
from plantroom.schema.stored_rows import Floats, Integers

TWO_STAGE = "relieff-mrmr"
SELECTORS = (TWO_STAGE, "relieff", "mrmr")
LARGEST_D = 18
#: A smaller set of inputs wins if its validation score comes this close to the best.
NEAR_ENOUGH = 0.005
RANKING_ROWS = 50_000

Columns = tuple[int, ...]


class Ranker:
    """Each selector's choice of d inputs, from weights that are computed once."""

    def __init__(self, points: Floats, target: NDArray[Any]) -> None:
        self._points, self._target = points, target
        self._seconds = {"weights": 0.0, "information": 0.0}

    @cached_property
    def weights(self) -> Floats:
        """Each input's ReliefF weight."""
        start = time.perf_counter()
        weights = relief_weights(self._points, self._target)
        self._seconds["weights"] = time.perf_counter() - start
        return weights

    @cached_property
    def information(self) -> MutualInformation:
        return MutualInformation(self._points, self._target)

    def choose(self, method: str, d: int) -> Columns:
        """Return a method's d inputs, best first."""
        if method == "relieff":
            return tuple(best_first(self.weights)[:d].tolist())
        weights = self.weights if method == TWO_STAGE else None
        start = time.perf_counter()
        if weights is None:
            order = mrmr_order(self.information, d)
        else:
            order = two_stage_order(best_first(weights), self.information, d)
        self._seconds["information"] += time.perf_counter() - start
        return tuple(order.tolist())

    def seconds(self, method: str) -> float:
        """How long the tables that a method reads have taken so far."""
        weights, information = self._seconds.values()
        return weights * (method != "mrmr") + information * (method != "relieff")


@dataclass(frozen=True)
class Selection:
    """The inputs that a model gets, best first, and the evidence."""

    columns: Columns
    rankings: list[Ranking]
    points: list[StudyPoint]


def ranking_rows(examples: Examples) -> tuple[Integers, Floats, NDArray[Any]]:
    """Return the training rows to rank on: their positions, inputs from 0 to 1, and targets."""
    rows = spread(len(examples.train), RANKING_ROWS)
    # ReliefF divides by each column's range, which one wild value would set.
    points = Scaling.min_max(examples.inputs).apply(examples.train.matrix[rows]).clip(0, 1)
    return rows, points, examples.train.target[rows]


def smallest_good(subsets: Sequence[Columns], outcomes: Sequence[Outcome]) -> int:
    """Return the place of the smallest set that scores nearly as well as the best."""
    scores = [outcome.score or 0.0 for outcome in outcomes]
    good = [place for place, each in enumerate(scores) if each >= max(scores) - NEAR_ENOUGH]
    return min(good, key=lambda place: (len(subsets[place]), -scores[place]))


def select(
    examples: Examples, features: int | Literal["auto"], choice: KernelChoice, pool: Pool
) -> Selection:
    """Choose a model's inputs by ReliefF and mRMR."""
    n_inputs = len(examples.inputs)
    ranker = Ranker(*ranking_rows(examples)[1:])
    if features != "auto" or not can_validate(holdout := validation_holdout(examples)):
        columns = ranker.choose(TWO_STAGE, n_inputs if features == "auto" else features)
        return Selection(columns, rankings(examples, ranker, TWO_STAGE, columns), [])
    subsets = [ranker.choose(TWO_STAGE, d) for d in range(1, min(LARGEST_D, n_inputs) + 1)]
    subsets += [tuple(best_first(ranker.weights).tolist())] * (n_inputs > LARGEST_D)
    outcomes = attempt_subsets(holdout, subsets, choice, pool)
    best = subsets[smallest_good(subsets, outcomes)]
    points = [
        StudyPoint(
            TWO_STAGE, len(s), None, None, o.score, o.seconds, s == best, examples.headers(s)
        )
        for s, o in zip(subsets, outcomes, strict=True)
    ]
    return Selection(best, rankings(examples, ranker, TWO_STAGE, best), points)


def rankings(examples: Examples, ranker: Ranker, method: str, chosen: Columns) -> list[Ranking]:
    """List every input by its ReliefF weight, and the chosen ones in their method's order."""
    found = examples.ranked("relieff", ranker.weights, chosen)
    if method == "relieff":
        return found
    return found + [
        Ranking(method, place, examples.inputs[c].title, ranker.information.relevance(c), True)
        for place, c in enumerate(chosen, 1)
    ]
