"""`study`: how the score grows with the number of sensors, for each way of choosing them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.runs.record import Run, StudyPoint
from plantroom.modeling.runs.storing import store_run
from plantroom.modeling.training.examples import Examples
from plantroom.modeling.training.fits import Holdout, Outcome, Pool, attempt_subsets
from plantroom.modeling.training.journal import Journal
from plantroom.modeling.training.options import ColumnChoice, KernelChoice, Progress, check_method
from plantroom.modeling.training.selection import (
    LARGEST_D,
    SELECTORS,
    Columns,
    Ranker,
    ranking_rows,
    rankings,
    smallest_good,
)
from plantroom.modeling.training.validation import SEARCH_ROWS, required_holdout
from plantroom.schema.database import Database
from plantroom.schema.errors import UsageError
from plantroom.schema.stored_rows import Floats

#: The most rows of each side, which keeps every fit of a study on the exact solver.
STUDY_ROWS = 50_000


@dataclass(frozen=True)
class _Candidate:
    """One point of the study before it is fitted. For PCA the columns are components."""

    method: str
    columns: Columns
    choosing_seconds: float


def study(
    db: Database,
    dataset: str,
    *,
    raw: bool = False,
    max_features: int = LARGEST_D,
    exclude: Sequence[str] = (),
    keep: Sequence[str] = (),
    kernel: str | None = None,
    C: float | None = None,
    gamma: float | None = None,
    epsilon: float | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Run:
    """Compare ReliefF-mRMR, ReliefF, mRMR, PCA and all inputs, and store the curves.

    The run's ``features`` are the sensors that validation rows recommend, and its ``metrics``
    are their test scores. It leaves no model.
    """
    if max_features < 1:
        raise UsageError(f"--max-features is {max_features}. Give 1 or more.")
    choice, pool = KernelChoice(kernel, C, gamma, epsilon), Pool(jobs, progress)
    journal = Journal("study", None, jobs)
    examples = journal.read(db, dataset, raw, ColumnChoice.of(exclude, keep))
    check_method(str(journal.method), ("svm", "svr"), epsilon=epsilon)
    validation = required_holdout(examples, "compare sensors")
    if len(examples.train) > SEARCH_ROWS:
        journal.notes.append(
            f"The recommendation is validated on an even sample of {SEARCH_ROWS:,} of "
            f"{len(examples.train):,} training rows."
        )
    with journal.fitting("select"):
        ranker = Ranker(*ranking_rows(examples)[1:])
        candidates = _candidates(ranker, len(examples.inputs), max_features)
        subsets = [each.columns for each in candidates]
        validated = attempt_subsets(validation, subsets, choice, pool.share(0, 0.2))
        place = smallest_good(subsets, validated)
        best = candidates[place]
        chooser = _chooser(journal, candidates, validated, best)
        shares = _stability(examples, chooser, pool.share(0.2, 0.25))
    fit_rows = journal.sample("training", len(examples.train), STUDY_ROWS)
    test_rows = journal.sample("test", len(examples.test), STUDY_ROWS)
    with journal.fitting("fit"):
        holdout = examples.holdout(fit_rows, test_rows)
        tested = attempt_subsets(holdout, subsets, choice, pool.share(0.25, 0.8))
        points = [
            _point(examples, *each) for each in zip(candidates, tested, validated, strict=True)
        ]
        components = _pca_points(examples, holdout, max_features, choice, pool.share(0.8, 1))
    journal.check_convergence(all(outcome.converged for outcome in tested))
    points = _with_peaks([*points[:-1], *components, points[-1]])

    predicted = tested[place].predicted
    with journal.step("test"):
        metrics = journal.measure(examples, test_rows, predicted) | {"methods": _summaries(points)}
    journal.check_gaps(examples, best.columns)
    recommended = {"method": best.method, "d": len(best.columns)}
    journal.settings |= {**choice.given, "max_features": max_features, "recommended": recommended}
    predictions = journal.predictions(examples, test_rows, predicted)
    run = journal.close(
        examples,
        n_train=len(fit_rows),
        n_test=len(test_rows),
        features=examples.headers(best.columns),
        metrics=metrics,
        points=points,
        rankings=rankings(examples, ranker, best.method, best.columns)
        + examples.ranked("stability", shares, best.columns),
    )
    return store_run(db, run, examples.split.dataset.id, predictions)


def choose_in_block(points: Floats, target: NDArray[Any], method: str, d: int) -> Columns:
    """Return the d inputs that a method chooses from one block of rows."""
    return Ranker(points, target).choose(method, d)


def _candidates(ranker: Ranker, n_inputs: int, max_features: int) -> list[_Candidate]:
    """Each selector's set for each d, and last the set of all inputs."""
    found = [
        _Candidate(method, ranker.choose(method, d), ranker.seconds(method))
        for method in SELECTORS
        for d in range(1, min(max_features, n_inputs) + 1)
    ]
    return [*found, _Candidate("all", tuple(range(n_inputs)), 0.0)]


def _chooser(
    journal: Journal, candidates: list[_Candidate], validated: list[Outcome], best: _Candidate
) -> _Candidate:
    """The choice to repeat in each block. To take every input again would say nothing of any."""
    n_inputs = len(candidates[-1].columns)
    if len(best.columns) < n_inputs or n_inputs == 1:
        return best
    smaller = [place for place, each in enumerate(candidates) if len(each.columns) < n_inputs]
    found = candidates[max(smaller, key=lambda place: validated[place].score or 0.0)]
    journal.notes.append(
        "No smaller set does as well as all inputs. The blocks of time repeat the next best "
        f"choice: {found.method} with d = {len(found.columns)}."
    )
    return found


def _stability(examples: Examples, best: _Candidate, pool: Pool) -> Floats:
    """The share of fifths of the training rows from which the same method picks each input."""
    rows, points, target = ranking_rows(examples)
    fifths = examples.train.fifths(rows)
    blocks = [fifths == fifth for fifth in np.flatnonzero(np.bincount(fifths) > 1)]
    calls = ((points[block], target[block], best.method, len(best.columns)) for block in blocks)
    chosen = [column for each in pool.map(choose_in_block, calls, len(blocks)) for column in each]
    return np.bincount(np.array(chosen, np.intp), minlength=points.shape[1]) / max(len(blocks), 1)


def _pca_points(
    examples: Examples, holdout: Holdout, most: int, choice: KernelChoice, pool: Pool
) -> list[StudyPoint]:
    start = time.perf_counter()
    centre = holdout.x_fit.mean(axis=0)
    centred = holdout.x_fit - centre
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :most]
    rotated = Holdout(
        centred @ axes, holdout.y_fit, (holdout.x_score - centre) @ axes, holdout.y_score
    )
    seconds = time.perf_counter() - start
    subsets = [tuple(range(d)) for d in range(1, axes.shape[1] + 1)]
    return [
        replace(_point(examples, _Candidate("pca", columns, seconds), tested, None), features=[])
        for columns, tested in zip(
            subsets, attempt_subsets(rotated, subsets, choice, pool), strict=True
        )
    ]


def _point(
    examples: Examples, candidate: _Candidate, tested: Outcome, validated: Outcome | None
) -> StudyPoint:
    return StudyPoint(
        method=candidate.method,
        d=len(candidate.columns),
        r2=None if examples.classes else tested.score,
        accuracy=tested.score if examples.classes else None,
        validation_score=validated.score if validated else None,
        seconds=candidate.choosing_seconds + tested.seconds,
        best=False,
        features=examples.headers(candidate.columns),
    )


def _with_peaks(points: list[StudyPoint]) -> list[StudyPoint]:
    peaks = [max(curve, key=lambda p: p.score or 0.0) for curve in _curves(points).values()]
    return [replace(point, best=point in peaks) for point in points]


def _summaries(points: list[StudyPoint]) -> list[dict[str, Any]]:
    summaries = []
    for method, curve in _curves(points).items():
        peak = next(point for point in curve if point.best)
        scores = [point.score for point in curve if point.score is not None]
        mean = fmean(scores) if scores else None
        summary = {"best_d": peak.d, "best": peak.score, "mean": mean, "seconds": peak.seconds}
        summaries.append({"method": method, **summary})
    return summaries


def _curves(points: list[StudyPoint]) -> dict[str, list[StudyPoint]]:
    curves: dict[str, list[StudyPoint]] = {}
    for point in points:
        curves.setdefault(point.method, []).append(point)
    return curves
