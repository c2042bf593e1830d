"""Single fits, and many of them side by side. Every task is a picklable function of arrays."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.models.scaling import Scaling
from plantroom.modeling.training.metrics import score
from plantroom.modeling.training.options import KernelChoice, Progress, TreeChoice
from plantroom.modeling.trees import Tree
from plantroom.modeling.trees.cuts import learn_cuts, rounding_cuts
from plantroom.modeling.trees.eadc import eadc_cuts
from plantroom.modeling.trees.growth import CodedRows, grow
from plantroom.modeling.trees.intervals import code_type, coded_columns
from plantroom.modeling.trees.node_size import FOLDS, choose_limit, fifths_in_turn
from plantroom.schema.stored_rows import Floats, Integers

if TYPE_CHECKING:
    from plantroom.modeling.kernels.fitting import Fit


@dataclass(frozen=True, eq=False)
class Holdout:
    """Rows to fit and rows to score. A target of floats is a number, and of integers a class."""

    x_fit: Floats
    y_fit: NDArray[Any]
    x_score: Floats
    y_score: NDArray[Any]
    #: Which cells of ``x_fit`` were missing and have been filled, if the target is a number.
    filled: NDArray[np.bool_] | None = None
    #: For a tree: the fifth in time that each row of ``x_fit`` lies in.
    fifths: Integers | None = None

    @classmethod
    def scaled(
        cls, scaling: Scaling, fit: tuple[Floats, NDArray[Any]], rest: tuple[Floats, NDArray[Any]]
    ) -> Self:
        """Make one for a kernel, from raw matrices and their targets."""
        filled = np.isnan(fit[0]) if fit[1].dtype.kind == "f" else None
        return cls(scaling.apply(fit[0]), fit[1], scaling.apply(rest[0]), rest[1], filled)

    def take(self, columns: Sequence[int]) -> Self:
        """Keep some of the columns. Every row is still scored, so that any two sets compare."""
        x_fit, x_score = (x.take(columns, axis=1) for x in (self.x_fit, self.x_score))
        rows = slice(None) if self.filled is None else ~gaps(self.filled.take(columns, axis=1))
        return type(self)(x_fit[rows], self.y_fit[rows], x_score, self.y_score)


def gaps(missing: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark the rows that a regression does better without: those that lack an input.

    Filled with a median, they would teach it that any target can occur there. If they are most
    of the rows, it cannot spare them, and none is marked.
    """
    rows = missing.any(axis=1)
    return np.asarray(rows & (rows.mean() <= 0.5))


@dataclass(frozen=True, eq=False)
class Outcome:
    """What came of one fit."""

    predicted: NDArray[Any]
    score: float | None
    seconds: float
    converged: bool = True


@dataclass(frozen=True)
class Pool:
    """Runs independent tasks on ``jobs`` cores, or wherever joblib has been told to."""

    jobs: int | None = None
    progress: Progress | None = None

    def share(self, start: float, stop: float) -> Self:
        """Return the pool for a step that takes the progress from one share to another."""
        if (report := self.progress) is None:
            return self
        return replace(self, progress=lambda done: report(start + done * (stop - start)))

    def map(self, task: Callable[..., Any], calls: Iterable[tuple[Any, ...]], n: int) -> list[Any]:
        """Return the results of ``n`` calls, in order. Arguments are made only as they are due."""
        from joblib import Parallel, delayed

        parallel = Parallel(self.jobs or -1, prefer="threads", batch_size=1, return_as="generator")
        results, tasks = [], _Tasks()
        try:
            for result in parallel(delayed(tasks.run)(task, *each) for each in calls):
                results.append(result)
                if self.progress:
                    self.progress(len(results) / n)
        finally:
            tasks.end()
        return results


class _Tasks:
    """Those that run in this process. joblib would leave them running, to crash its exit."""

    def __init__(self) -> None:
        self.ended, self.finishes = False, list[threading.Event]()

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        return type(self), ()

    def run(self, task: Callable[..., Any], *arguments: Any) -> Any:
        self.finishes.append(finished := threading.Event())
        try:
            return None if self.ended else task(*arguments)
        finally:
            finished.set()

    def end(self) -> None:
        self.ended = True
        for finished in self.finishes:
            finished.wait()


def fit_kernel(points: Floats, target: NDArray[Any], choice: KernelChoice) -> tuple["Fit", Floats]:
    """Return a fit, and the offset and scale that standardised a numeric target."""
    # Kernels import numba, which a tree can do without.
    from plantroom.modeling.kernels.fitting import Settings, fit_machine

    settings = Settings(**choice.given)
    if target.dtype.kind != "f":
        return fit_machine(points, target, settings, np.unique(target)), np.array([0.0, 1.0])
    units = np.array([target.mean(), target.std() or 1.0])
    return fit_machine(points, (target - units[0]) / units[1], settings), units


def fit_tree(
    matrix: Floats, target: Integers, fifths: Integers, choice: TreeChoice
) -> tuple[Tree, int]:
    """Return a tree over raw values, and its limit on node size.

    The limit is judged on whole fifths in time, the latest first. Random rows have near copies
    among their neighbours, and would favour a tree that has learnt the noise.
    """
    if choice.precision is None or choice.eadc:
        cuts = learn_cuts(matrix, partial(eadc_cuts, precision=choice.precision))
    else:
        cuts = learn_cuts(matrix, partial(rounding_cuts, precision=choice.precision))
    n_classes = int(target.max()) + 1
    rows = CodedRows(
        coded_columns(matrix, cuts, range(len(cuts))),
        target.astype(code_type(n_classes)),
        [len(points) + 1 for points in cuts],
        n_classes,
    )
    limit, _ = choose_limit(rows, fifths_in_turn(fifths, reversed(range(FOLDS))))
    return Tree(tuple(cuts), grow(rows, limit)), limit


def attempt(holdout: Holdout, choice: KernelChoice | TreeChoice) -> Outcome:
    """Fit one model and score it."""
    start, converged = time.perf_counter(), True
    if holdout.y_fit.min() == holdout.y_fit.max():
        predicted = np.full(len(holdout.y_score), holdout.y_fit[0])
    elif isinstance(choice, TreeChoice):
        assert holdout.fifths is not None
        tree, _ = fit_tree(holdout.x_fit, holdout.y_fit, holdout.fifths, choice)
        predicted = tree.predict(holdout.x_score)
    else:
        fit, (offset, scale) = fit_kernel(holdout.x_fit, holdout.y_fit, choice)
        answers, converged = fit.machine.predict(holdout.x_score), fit.converged
        is_class = fit.machine.n_classes
        predicted = np.unique(holdout.y_fit)[answers] if is_class else answers * scale + offset
    seconds = time.perf_counter() - start
    return Outcome(predicted, score(holdout.y_score, predicted), seconds, converged)


def attempt_subsets(
    holdout: Holdout, subsets: Iterable[Sequence[int]], choice: KernelChoice, pool: Pool
) -> list[Outcome]:
    """Return an outcome for each set of columns. Equal sets are fitted once."""
    keys = [tuple(sorted(columns)) for columns in subsets]
    distinct = list(dict.fromkeys(keys))
    calls = ((holdout.take(columns), choice) for columns in distinct)
    outcomes = dict(zip(distinct, pool.map(attempt, calls, len(distinct)), strict=True))
    return [outcomes[key] for key in keys]
