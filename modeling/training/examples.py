"""A split, cleaned and laid out as the matrices that models learn from and are scored on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.models.inputs import Input, input_matrix, target_values
from plantroom.modeling.models.model import TargetLimits
from plantroom.modeling.models.scaling import Scaling
from plantroom.modeling.runs.record import Ranking
from plantroom.modeling.training.cleaning import target_limits
from plantroom.modeling.training.eligibility import Eligible, eligible_inputs
from plantroom.modeling.training.fits import Holdout, gaps
from plantroom.modeling.training.options import ColumnChoice
from plantroom.modeling.training.sampling import spread
from plantroom.schema.catalog import Dataset
from plantroom.schema.errors import PlantroomError
from plantroom.schema.rows import Rows, Split
from plantroom.schema.stored_rows import Floats, Integers

FEWEST_ROWS = 10
MOST_CLASSES = 256
_LARGEST_TARGET = 1e100
_SCALING_ROWS = 100_000
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Side:
    """The usable rows of one side of a split."""

    rows: Rows
    usable: Mask
    #: Usable rows by eligible inputs, in the sensors' own units and with NaN for what is missing.
    matrix: Floats
    #: Numbers, or positions in ``Examples.labels``.
    target: NDArray[Any]
    left_out: dict[str, int]

    def __len__(self) -> int:
        return len(self.target)

    def at(self, positions: Integers) -> tuple[Floats, NDArray[Any]]:
        """Return the inputs and targets of some usable rows."""
        return self.matrix[positions], self.target[positions]

    def without(self, reason: str, unwanted: Mask) -> Self:
        """Leave out some more of the usable rows, and count them."""
        if not unwanted.any():
            return self
        usable = self.usable.copy()
        usable[self.usable] = kept = ~unwanted
        left_out = self.left_out | {reason: int(unwanted.sum())}
        return type(self)(self.rows, usable, self.matrix[kept], self.target[kept], left_out)

    def fifths(self, positions: Integers) -> Integers:
        """Tell in which fifth some usable rows lie: of their recording, their class or the log."""
        rows = self.rows
        ends = np.cumsum(rows.counts)
        starts = [
            stop - count
            for place, (stop, count) in enumerate(zip(ends, rows.counts, strict=True))
            if not place or rows.spans[place].stratum != rows.spans[place - 1].stratum
        ]
        edges = np.searchsorted(np.flatnonzero(self.usable), [*starts, len(rows)])
        group = np.searchsorted(edges, positions, side="right") - 1
        return np.asarray(5 * (positions - edges[group]) // (edges[group + 1] - edges[group]))


@dataclass(frozen=True, eq=False)
class Examples:
    """Both sides, with all that was learnt about the columns from the training side."""

    split: Split
    inputs: tuple[Input, ...]
    excluded: dict[str, str]
    #: The classes of the training rows. ``labels`` goes on with any that only test rows have.
    classes: tuple[str, ...]
    labels: tuple[str, ...]
    limits: TargetLimits | None
    train: Side
    test: Side

    @property
    def target(self) -> str:
        """The target's header."""
        targets = self.split.dataset.targets
        return targets[0].header if len(targets) == 1 else "label"

    @cached_property
    def scaling(self) -> Scaling:
        """Min-max for a number, as the published method has it, and standard for classes."""
        scaling = Scaling.min_max(self.inputs)
        if not self.classes:
            return scaling
        return scaling.standardised(self.train.matrix[spread(len(self.train), _SCALING_ROWS)])

    def holdout(self, fit_rows: Integers, test_rows: Integers, scaled: bool = True) -> Holdout:
        """Return some training rows to fit and some test rows to score."""
        fit, rest = self.train.at(fit_rows), self.test.at(test_rows)
        if scaled:
            return Holdout.scaled(self.scaling, fit, rest)
        return Holdout(*fit, *rest, fifths=self.train.fifths(fit_rows))

    def without_gaps(self, columns: tuple[int, ...]) -> Self:
        """Leave out the rows that lack one of some inputs, as :func:`gaps` has it."""
        train, test = (
            side.without("missing input", gaps(np.isnan(side.matrix).take(columns, axis=1)))
            for side in (self.train, self.test)
        )
        return replace(self, train=train, test=test)

    def ranked(self, method: str, weights: Floats, chosen: tuple[int, ...]) -> list[Ranking]:
        """List the inputs by falling weight."""
        return [
            Ranking(method, place, self.inputs[c].title, float(weights[c]), c in chosen)
            for place, c in enumerate(np.argsort(-weights, kind="stable").tolist(), 1)
        ]

    def headers(self, columns: tuple[int, ...]) -> list[str]:
        """The headers behind some inputs, each once."""
        return list(dict.fromkeys(self.inputs[column].header for column in columns))


def has_classes(dataset: Dataset) -> bool:
    """Whether a dataset's target is a class."""
    return dataset.is_vibration or dataset.settings.classes


def prepare(split: Split, choice: ColumnChoice) -> Examples:
    """Clean a split, or say why no model can be trained on it."""
    _require_rows(split)
    limits, classes = None, split.train.classes
    if has_classes(split.dataset):
        _require_classes(split, classes)
    else:
        classes = ()
        limits = target_limits(_target(split.train, ()), is_power=split.dataset.kind == "chiller")
    target = _target(split.train, classes)
    usable = np.ones(len(target), np.bool_) if limits is None else limits.usable(target)
    if limits is not None:
        _require_variation(split, target[usable], _counts(limits.faults(target)))
    eligible = eligible_inputs(split, choice, usable, None if classes else target[usable])
    _require_inputs(split, eligible)
    labels: tuple[str, ...] = ()
    if classes:
        classes = _classes_with_inputs(split.train, eligible.inputs)
        _require_classes(split, classes)
        labels = tuple(dict.fromkeys(classes + split.train.classes + split.test.classes))
    train, test = (_side(r, eligible.inputs, labels, limits) for r in (split.train, split.test))
    if not len(test):
        raise PlantroomError(
            f"None of the test rows of {split.dataset.name} can be scored "
            f"({describe_counts(test.left_out)}). Lower the ratio: plantroom split --ratio R"
        )
    return Examples(split, eligible.inputs, eligible.excluded, classes, labels, limits, train, test)


def describe_counts(left_out: dict[str, int]) -> str:
    """Put rows by reason in a few words."""
    return ", ".join(f"{reason}: {count:,}" for reason, count in left_out.items())


def _target(rows: Rows, labels: tuple[str, ...]) -> NDArray[Any]:
    if labels:
        return rows.label_codes(labels)
    return target_values(rows).copy()


def _classes_with_inputs(rows: Rows, inputs: tuple[Input, ...]) -> tuple[str, ...]:
    """A class whose rows are all blank is never learnt, so it gets no place among the answers."""
    blank = np.ones(len(rows), np.bool_)
    for each in inputs:
        if not each.is_load and not (blank := blank & np.isnan(each.read(rows))).any():
            return rows.classes
    return tuple(rows.classes[code] for code in np.unique(rows.label_codes(rows.classes)[~blank]))


def _side(
    rows: Rows, inputs: tuple[Input, ...], labels: tuple[str, ...], limits: TargetLimits | None
) -> Side:
    matrix, target = input_matrix(inputs, rows), _target(rows, labels)
    faults = {} if limits is None else limits.faults(target)
    usable = np.ones(len(rows), np.bool_) if limits is None else limits.usable(target)
    if not usable.all():
        matrix, target = matrix[usable], target[usable]
    side = Side(rows, usable, matrix, target, _counts(faults))
    if not np.isnan(matrix[:, 0]).any():
        return side
    sensors = [not each.is_load for each in inputs]
    return side.without("no input", np.asarray(np.isnan(matrix).all(axis=1, where=sensors)))


def _counts(faults: dict[str, Mask]) -> dict[str, int]:
    return {reason: int(rows.sum()) for reason, rows in faults.items() if rows.any()}


def _require_rows(split: Split) -> None:
    name, n_train, n_test = split.dataset.name, len(split.train), len(split.test)
    if not n_train + n_test:
        remedy = {
            "windows": "Load recordings with --label, each longer than one window.",
            "gearbox": "Load recordings with --label or --label-from-folder.",
        }.get(split.dataset.kind, "Load some: plantroom load --help")
        raise PlantroomError(f"{name} has no labelled rows to train on. {remedy}")
    if not n_train and split.dataset.kind == "table" and 1 < len(split.test.classes) == n_test:
        raise PlantroomError(
            f"Each of the {n_test:,} rows of {name} has a class of its own, so none is left to "
            "train on. Check that it was loaded with the right target."
        )
    if not n_train or not n_test:
        raise PlantroomError(
            f"The split ({split.parameter.describe()}) gives {name} {n_train:,} training and "
            f"{n_test:,} test rows, and a run needs both. Load more rows, or change it: "
            "plantroom split --ratio 0.7 --all-rows"
        )


def _require_classes(split: Split, classes: tuple[str, ...]) -> None:
    name = split.dataset.name
    if len(classes) < 2:
        raise PlantroomError(
            f"Every training row of {name} has the class {classes[0]!r}, and a classifier needs "
            "two. Load rows of another class, or train on more rows: plantroom split --all-rows"
        )
    if len(classes) > MOST_CLASSES:
        raise PlantroomError(
            f"{name} has {len(classes):,} classes, and the limit is {MOST_CLASSES}. "
            "Check that it was loaded with the right target."
        )


def _require_variation(split: Split, target: Floats, left_out: dict[str, int]) -> None:
    if not len(target) or target.min() == target.max():
        found = f"is always {target[0]:g}" if len(target) else "has no usable value"
        why = f" (left out, {describe_counts(left_out)})" if left_out else ""
        remedy = "it is above zero and varies" if "off" in left_out else "it varies"
        raise PlantroomError(
            f"{split.dataset.targets[0].header} {found} in the training rows of "
            f"{split.dataset.name}{why}. Load rows in which {remedy}."
        )
    if len(target) < FEWEST_ROWS:
        raise PlantroomError(
            f"{split.dataset.name} has {len(target)} usable training rows, and predicting a number "
            f"needs {FEWEST_ROWS}. Load more rows, or change the split: plantroom split --all-rows"
        )
    if (largest := float(np.abs(target).max())) > _LARGEST_TARGET:
        raise PlantroomError(
            f"{split.dataset.targets[0].header} reaches {largest:g} in {split.dataset.name}, "
            "which is too large to fit. Load it in a larger unit."
        )


def _require_inputs(split: Split, eligible: Eligible) -> None:
    if not eligible.inputs:
        reasons = "".join(f"\n  {h}: {why}" for h, why in [*eligible.excluded.items()][:10])
        raise PlantroomError(
            f"{split.dataset.name} has no column left to train on. Exclude fewer, or bring back "
            f"a true input with --keep COL.{reasons}"
        )
