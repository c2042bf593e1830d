"""What every run does first and last: read its examples, and write down what happened."""

import platform
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib.metadata import distributions
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.cores import at_most
from plantroom.modeling.models.scaling import Scaling
from plantroom.modeling.runs.record import Run
from plantroom.modeling.runs.storing import Predictions
from plantroom.modeling.training.eligibility import MOST_TERMS, RESTATES, resolve
from plantroom.modeling.training.examples import Examples, has_classes, prepare
from plantroom.modeling.training.metrics import class_metrics, number_metrics, ridge_predictions
from plantroom.modeling.training.options import ColumnChoice
from plantroom.modeling.training.sampling import spread
from plantroom.schema.catalog import WINDOWS, Dataset, get_dataset
from plantroom.schema.database import Database
from plantroom.schema.errors import PlantroomError, UsageError
from plantroom.schema.rows import read_split
from plantroom.schema.stored_rows import Integers
from plantroom.schema.tables.base import utc_now

#: The most cells that are read from each side of a split: 80 MB of doubles.
MAX_VALUES = 10_000_000
#: How many times that the inputs may come to, once each text column has become several.
_MOST_GROWTH = 4
MAX_STORED_PREDICTIONS = 50_000
#: More spikes than this share of the test rows are likelier a change in the plant.
_MANY_SPIKES = 0.01
_MANY_GAPS = 0.2
_PACKAGES = ("plantroom", "numpy", "numba")


@dataclass
class Journal:
    """A run in the making."""

    command: str
    method: str | None
    #: The most cores that its steps may use.
    jobs: int | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)
    _started: float = field(default_factory=time.perf_counter)

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, int) and self.jobs > 0):
            raise UsageError(f"--jobs is {self.jobs}. Give a number from 1 up, or leave it out.")

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Time a step, and keep it to the run's cores."""
        start = time.perf_counter()
        with at_most(self.jobs):
            yield
        self.timings[name] = time.perf_counter() - start

    @contextmanager
    def fitting(self, name: str) -> Iterator[None]:
        """Time a step that fits, and pass on its complaint in the user's terms."""
        with self.step(name):
            try:
                yield
            except ValueError as error:
                raise PlantroomError(f"The {self.method} cannot be fitted. {error}") from error

    def check_convergence(self, converged: bool) -> None:
        """Say if a fit whose score is reported was cut short. A search just goes by the score."""
        if not converged:
            self.notes.append("The solver stopped before it converged. Lower --C.")

    def read(self, db: Database, name: str, raw: bool, choice: ColumnChoice) -> Examples:
        """Read and clean a dataset's split: a gearbox's windows, unless ``raw``."""
        with db.read() as conn:
            dataset = get_dataset(conn, name)
            if dataset.is_vibration:
                dataset = get_dataset(conn, dataset.source_name + ("" if raw else WINDOWS))
        self._check_kind(dataset, raw)
        choice = resolve(dataset, choice)
        with self.step("read"):
            split = read_split(db, dataset.name, max_values=_most_values(dataset))
        with self.step("clean"):
            examples = prepare(split, choice)
        self.settings |= {"raw": raw, **{key: list(names) for key, names in vars(choice).items()}}
        if examples.limits:
            self.settings["target_limits"] = asdict(examples.limits)
        self.notes += _caveats(examples)
        return examples

    def sample(self, side: str, n_rows: int, most: int) -> Integers:
        """Return the positions of at most so many of a side's rows, and say if that is not all."""
        if n_rows > most:
            self.notes.append(f"Each fit has an even sample of {most:,} of {n_rows:,} {side} rows.")
        return spread(n_rows, most)

    def measure(
        self, examples: Examples, rows: Integers, predicted: NDArray[Any]
    ) -> dict[str, Any]:
        """Score the predictions for some test rows, beside a trivial model's."""
        train, actual = examples.train, examples.test.target[rows]
        if examples.classes:
            metrics = class_metrics(actual, predicted, examples.labels)
            share = float(np.mean(actual == np.bincount(train.target).argmax()))
            key, baseline = "accuracy", {"name": "majority", "accuracy": share}
        else:
            scale = Scaling.min_max(examples.inputs).apply
            test = scale(examples.test.matrix[rows])
            ridge = ridge_predictions(scale(train.matrix), train.target, test)
            metrics = number_metrics(actual, predicted)
            key, baseline = "r2", {"name": "ridge", **number_metrics(actual, ridge)}
        if metrics[key] is None:
            self.notes.append("R² is undefined, since the target never varies in the test rows.")
        elif metrics[key] <= baseline[key]:
            self.notes.append(f"On the test rows, the {baseline['name']} baseline does as well.")
        return metrics | {"baseline": baseline}

    def check_gaps(self, examples: Examples, columns: Sequence[int]) -> None:
        """Name the inputs whose absence from the test rows may explain a poor score."""
        shares = {
            examples.inputs[column].header: float(np.isnan(examples.test.matrix[:, column]).mean())
            for column in columns
        }
        if gaps := [f"{name} in {part:.0%}" for name, part in shares.items() if part > _MANY_GAPS]:
            self.notes.append(
                f"Inputs are missing from the test rows, which are scored all the same: "
                f"{', '.join(gaps)}. If a sensor is gone, leave it out with --exclude COL."
            )

    def predictions(self, examples: Examples, rows: Integers, answers: NDArray[Any]) -> Predictions:
        """Return the test predictions to store: all, or an even sample of very many."""
        test, kept = examples.test, spread(len(rows), MAX_STORED_PREDICTIONS)
        if len(kept) < len(rows):
            self.notes.append(
                f"test_prediction holds an even sample of {len(kept):,} rows. "
                f"The scores are over all {len(rows):,}."
            )
        places = np.flatnonzero(test.usable)[rows[kept]]
        keys = test.rows.recording_ids[places], test.rows.at[places]
        is_log = examples.split.dataset.kind == "chiller"
        return Predictions(*keys, is_log, test.target[rows[kept]], answers[kept])

    def close(self, examples: Examples, **findings: Any) -> Run:
        """Return the finished run, not yet stored."""
        split = examples.split
        common: dict[str, Any] = {
            "command": self.command,
            "method": self.method,
            "dataset": split.dataset.source_name,
            "trained_on": split.dataset.name,
            "target": examples.target,
            "split": split.parameter,
            "n_train": len(examples.train),
            "n_test": len(examples.test),
            "left_out": {"train": examples.train.left_out, "test": examples.test.left_out},
            "excluded": examples.excluded,
            "settings": self.settings,
            "notes": self.notes,
            "load_ids": list(split.load_ids),
            "versions": _versions(),
            "timings": self.timings | {"total": time.perf_counter() - self._started},
            "created_at": utc_now(),
        }
        return Run(**common | findings)

    def _check_kind(self, dataset: Dataset, raw: bool) -> None:
        name, classes = dataset.source_name, has_classes(dataset)
        if raw and not dataset.is_vibration:
            raise UsageError(f"--raw is for a gearbox, and {name} is a {dataset.kind}. Remove it.")
        self.method = self.method or ("svm" if classes else "svr")
        if classes and self.method == "svr":
            raise PlantroomError(
                f"svr predicts a number, and the target of {name} is a class. "
                f"Use: plantroom train svm {name}"
            )
        if not classes and self.method != "svr":
            raise PlantroomError(
                f"{self.method} predicts a class, and the target of {name} is a number. "
                f"Use: plantroom train svr {name}"
            )


def _most_values(dataset: Dataset) -> int:
    widest = sum(MOST_TERMS if column.is_text else 1 for column in dataset.columns)
    return min(MAX_VALUES, MAX_VALUES * _MOST_GROWTH * len(dataset.columns) // max(widest, 1))


def _versions() -> dict[str, str]:
    """A checkout that was never installed has no version to record."""
    found = {name: next(iter(distributions(name=name)), None) for name in _PACKAGES}
    installed = {name: package.version for name, package in found.items() if package}
    return {"python": platform.python_version(), **installed}


def _caveats(examples: Examples) -> Iterator[str]:
    split = examples.split
    if split.parameter.split_order == "random":
        yield (
            "The split is in random order, which puts a test row's neighbours in training and so "
            "flatters a time series."
        )
    for side, rows in ("training", split.train), ("test", split.test):
        if len(rows) < rows.available:
            yield (
                f"To bound memory, an even sample of {len(rows):,} of the {rows.available:,} "
                f"{side} rows was read."
            )
    reasons = [reason for reason in examples.excluded.values() if reason.startswith(RESTATES)]
    if len(set(reasons)) < len(reasons):
        yield (
            "Where two columns together restate the target, both are left out, though one may be "
            "a true input. Bring that one back with --keep COL."
        )
    if unseen := examples.labels[len(examples.classes) :]:
        yield (
            f"No usable training row has the class {', '.join(unseen)}, so any test row of it "
            "counts as wrong."
        )
    if (spikes := examples.test.left_out.get("spike", 0)) > _MANY_SPIKES * len(split.test):
        yield (
            f"{spikes:,} test rows have a target far beyond any in training and were not scored. "
            "If those values are real, this model does not cover them."
        )
