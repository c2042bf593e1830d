"""Which columns a model may read, and why the others are left out."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.models.inputs import LOAD, Input
from plantroom.modeling.restatements import find_restatements
from plantroom.modeling.training.cleaning import with_range
from plantroom.modeling.training.options import ColumnChoice
from plantroom.schema.catalog import Column, Dataset
from plantroom.schema.errors import UsageError
from plantroom.schema.names import column_key
from plantroom.schema.rows import Split
from plantroom.schema.stored_rows import Floats

MOST_TERMS = 20
MOST_MISSING = 0.5
RESTATES = "restates the target"


@dataclass(frozen=True)
class Eligible:
    """The inputs that a model may use, and the reason for each column that it may not."""

    inputs: tuple[Input, ...]
    excluded: dict[str, str]


def resolve(dataset: Dataset, choice: ColumnChoice) -> ColumnChoice:
    """Return a choice with every column under its name in the views."""

    def names(option: str, given: Iterable[str]) -> tuple[str, ...]:
        return tuple(_name(dataset, option, each) for each in given)

    found = ColumnChoice(*(names(option, given) for option, given in vars(choice).items()))
    for name in found.exclude:
        if name in found.keep + found.only:
            raise UsageError(f"Column {name} is both excluded and asked for. Give it only once.")
    return found


def eligible_inputs(
    split: Split, choice: ColumnChoice, usable: NDArray[np.bool_], target: Floats | None
) -> Eligible:
    """Judge each column on the usable training rows. ``target`` holds theirs, if it is a number."""
    restating = {} if target is None else _restating(split, usable, target)
    inputs: list[Input] = []
    excluded = {}
    for column in split.dataset.sensors:
        plain = Input(column.header, column.name)
        values = plain.read(split.train)[usable]
        known = values[~np.isnan(values)]
        reason = _unwanted(column.name, choice) or _uninformative(column, known)
        if column.name not in choice.keep:
            reason = reason or restating.get(column.name) or _sparse(len(known), len(values))
        if reason:
            excluded[column.header] = reason
        elif column.is_text:
            inputs += _one_hot(column, known, split.terms)
        else:
            inputs.append(with_range(plain, known))
    if split.dataset.is_vibration and inputs:
        loads = split.train.load_pct[usable]
        if reason := _unwanted(LOAD, choice) or _partly_known(loads):
            excluded[LOAD] = reason
        elif not np.isnan(loads).any():
            # A load is stated and not measured, so none of its values is wild.
            ends = float(loads.min()), float(loads.max()), float(np.median(loads))
            inputs.append(Input(LOAD, LOAD, *ends, is_load=True))
    return Eligible(tuple(inputs), excluded)


def _name(dataset: Dataset, option: str, given: str) -> str:
    if dataset.is_vibration and column_key(given) == LOAD:
        return LOAD
    column = dataset.column(given)
    if column.role == "target":
        raise UsageError(f"--{option} {given}: that is the target, which is never an input.")
    return column.name


def _unwanted(name: str, choice: ColumnChoice) -> str | None:
    if name in choice.exclude:
        return "excluded on request"
    return "not among the columns asked for" if choice.only and name not in choice.only else None


def _uninformative(column: Column, known: Floats) -> str | None:
    if not len(known):
        return "has no value in the training rows"
    if known.min() == known.max():
        return "constant in the training rows"
    if column.is_text and (n_terms := len(np.unique(known))) > MOST_TERMS:
        return f"text with {n_terms:,} different values; the limit is {MOST_TERMS}"
    return None


def _sparse(n_known: int, n_rows: int) -> str | None:
    missing = 1 - n_known / n_rows
    return f"missing in {missing:.0%} of the training rows" if missing > MOST_MISSING else None


def _partly_known(loads: Floats) -> str | None:
    missing = np.isnan(loads)
    return "some training recordings have no load" if missing.any() and not missing.all() else None


def _one_hot(column: Column, known: Floats, terms: dict[float, str]) -> list[Input]:
    codes, counts = np.unique(known, return_counts=True)
    found = sorted(zip(codes.tolist(), counts.tolist(), strict=True), key=lambda c: terms[c[0]])
    return [
        Input(column.header, column.name, fill=count / len(known), term=terms[code], code=code)
        for code, count in found
    ]


def _restating(split: Split, usable: NDArray[np.bool_], target: Floats) -> dict[str, str]:
    """Search every numeric column, even one that the user left out: it may expose others."""
    columns = split.train.columns
    places = [p for p, each in enumerate(columns) if each.role == "sensor" and not each.is_text]
    found = find_restatements(
        split.train.values[np.ix_(np.flatnonzero(usable), np.array(places, np.intp))],
        target,
        [columns[place].header for place in places],
        target=split.dataset.targets[0].header,
    )
    return {columns[places[f.index]].name: f"{RESTATES}: {f.reason}" for f in found}
