"""`curve`: how a classifier's accuracy grows with the number of training rows."""

from collections.abc import Iterator, Sequence
from typing import Literal

from plantroom.modeling.runs.record import CurvePoint, Run
from plantroom.modeling.runs.storing import store_run
from plantroom.modeling.training.examples import Examples
from plantroom.modeling.training.fits import Holdout, Pool, attempt
from plantroom.modeling.training.journal import Journal
from plantroom.modeling.training.options import (
    ColumnChoice,
    KernelChoice,
    Progress,
    TreeChoice,
    check_method,
)
from plantroom.modeling.training.sampling import spread
from plantroom.schema.database import Database
from plantroom.schema.errors import UsageError
from plantroom.schema.stored_rows import Integers

#: Enough to put an accuracy within about 0.7 points, 19 times in 20.
TEST_ROWS = 20_000
PRECISION = 0.1
MOST_SIZES = 100
_DEFAULT_SIZES = 8


def curve(
    db: Database,
    method: Literal["id3", "svm"],
    dataset: str,
    *,
    raw: bool = False,
    sizes: Sequence[int] | None = None,
    exclude: Sequence[str] = (),
    kernel: str | None = None,
    C: float | None = None,
    gamma: float | None = None,
    precision: float | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Run:
    """Fit even samples of the training rows, score each on the same test rows, and store that.

    A tree is grown twice for each size: after EADC, and after rounding to ``precision``. The
    run's ``metrics`` are those of the largest size. It leaves no model.
    """
    check_method(method, ("id3", "svm"), kernel=kernel, C=C, gamma=gamma, precision=precision)
    if sizes is not None and not (0 < len(sizes) <= MOST_SIZES and min(sizes) >= 2):
        raise UsageError(f"--sizes takes 1 to {MOST_SIZES} numbers of rows, each 2 or more.")
    journal = Journal("curve", method, jobs)
    variants: dict[str, KernelChoice | TreeChoice]
    if method == "id3":
        rounding = TreeChoice(PRECISION if precision is None else precision)
        variants = {"eadc": TreeChoice(), "rounding": rounding}
        journal.settings["precision"] = rounding.precision
    else:
        variants = {"svm": (choice := KernelChoice(kernel, C, gamma))}
        journal.settings |= choice.given

    examples = journal.read(db, dataset, raw, ColumnChoice.of(exclude))
    sizes = journal.settings["sizes"] = _sizes(journal, sizes, len(examples.train))
    test_rows = journal.sample("test", len(examples.test), TEST_ROWS)
    # The longest fits go first, so that no core is left alone with one at the end.
    plan = [(size, variant) for size in reversed(sizes) for variant in variants]
    holdouts = _holdouts(examples, sizes[::-1], test_rows, scaled=method == "svm")
    calls = ((holdout, choice) for holdout in holdouts for choice in variants.values())
    with journal.fitting("fit"):
        outcomes = Pool(jobs, progress).map(attempt, calls, len(plan))
    journal.check_convergence(all(outcome.converged for outcome in outcomes))
    points = [
        CurvePoint(variant, size, outcome.score, outcome.seconds)
        for (size, variant), outcome in zip(plan, outcomes, strict=True)
    ]
    run = journal.close(
        examples,
        n_train=sizes[-1],
        n_test=len(test_rows),
        features=examples.headers(tuple(range(len(examples.inputs)))),
        metrics=journal.measure(examples, test_rows, outcomes[0].predicted),
        curve=sorted(points, key=lambda point: (point.variant, point.n_train)),
    )
    return store_run(db, run, examples.split.dataset.id)


def _sizes(journal: Journal, asked: Sequence[int] | None, available: int) -> list[int]:
    if asked is None:
        steps = [step * 10**power for power in range(1, 10) for step in (1, 3)]
        return [*(size for size in steps[1:] if size < available), available][-_DEFAULT_SIZES:]
    if max(asked) > available:
        journal.notes.append(
            f"The split serves {available:,} training rows, so the curve stops there."
        )
    return sorted({int(min(size, available)) for size in asked})


def _holdouts(
    examples: Examples, sizes: Sequence[int], test_rows: Integers, scaled: bool
) -> Iterator[Holdout]:
    for size in sizes:
        yield examples.holdout(spread(len(examples.train), size), test_rows, scaled=scaled)
