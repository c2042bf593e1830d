"""Find the columns that were computed from the target, such as totals, shares and kW per ton.

A model that is given one scores almost perfectly and has learnt nothing of the plant.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from plantroom.modeling.identities import (
    FEWEST_ROWS,
    KEPT,
    Floats,
    Positions,
    centre_and_spread,
    fit_trimmed,
    likely_pairs,
)

ALONE = 0.1  # the largest error at which one column restates the target
TOGETHER = 0.03  # the same for a relation between three columns
NEEDED = 2.0  # without either of its members, a pair must fit this many times worse
SCREEN = 2.0  # the slack given to a first look at few rows
SAMPLE_ROWS = 4000
SCREEN_ROWS = 250
FEWEST_LEVELS = 10
TARGET = 0  # the target's line; column i is on line i + 1


@dataclass(frozen=True)
class Restatement:
    """A column to leave out, by name and by position, and the formula that gives it away."""

    column: str
    reason: str
    index: int


def find_restatements(
    X: ArrayLike,
    y: ArrayLike,
    names: Sequence[str],
    keep: Collection[str] = (),
    target: str = "target",
) -> list[Restatement]:
    """The columns of X that restate y, in column order, other than those named in `keep`.

    Pass training rows on which the machine was running. NaN is a missing value. `target` is
    what the formulas call y.
    """
    if unknown := sorted(set(keep) - set(names)):
        raise ValueError(f"Cannot keep {unknown[0]!r}: the columns are {', '.join(names)}.")
    lines = _sample(np.asarray(X), np.asarray(y, dtype=np.float64), len(names))
    if lines.shape[1] < FEWEST_ROWS:
        return []
    scales = [_Scale.of(lines, in_logs=False), _Scale.of(lines, in_logs=True)]
    found = _search(scales, set(range(1, len(lines))))
    return [
        Restatement(names[line - 1], identity.describe([target, *names]), line - 1)
        for line, identity in sorted(found.items())
        if names[line - 1] not in keep
    ]


def _sample(X: Floats, y: Floats, n_names: int) -> Floats:
    """Rows in random order, so that the first few are a fair sample too."""
    if y.ndim != 1 or X.shape != (len(y), n_names):
        raise ValueError(
            f"X must have a row per target value and a column per name, but its shape is "
            f"{X.shape}, y's is {y.shape} and there are {n_names} names."
        )
    known = np.flatnonzero(np.isfinite(y))
    rows = np.random.default_rng(0).choice(known, min(SAMPLE_ROWS, len(known)), replace=False)
    lines = np.vstack([y[rows], X[rows].T.astype(np.float64)])
    return np.where(np.isfinite(lines), lines, np.nan)


@dataclass(frozen=True)
class _Identity:
    """The line `terms[0]` as a sum of the other terms, or as a product of their powers."""

    terms: tuple[int, ...]
    intercept: float
    slopes: tuple[float, ...]
    error: float
    in_logs: bool

    def describe(self, names: Sequence[str]) -> str:
        value, *inputs = (names[line] for line in self.terms)
        write = _product if self.in_logs else _sum
        terms = sorted(zip(self.slopes, inputs, strict=True), key=lambda term: term[0] < 0)
        formula = write(self.intercept, terms)
        return f"{value} ≈ {formula} (error {self.error:.1%} of its spread)"


def _sum(intercept: float, terms: list[tuple[float, str]]) -> str:
    parts = [(slope, f"{abs(slope):.3g} × {name}".removeprefix("1 × ")) for slope, name in terms]
    if round(intercept, 6):
        parts.append((intercept, f"{abs(intercept):.4g}"))
    text = " ".join(f"{'-' if sign < 0 else '+'} {part}" for sign, part in parts)
    return text.removeprefix("+ ")


def _product(intercept: float, terms: list[tuple[float, str]]) -> str:
    text = f"{math.exp(min(intercept, 700)):.3g}"
    for power, name in terms:
        text += f" {'/' if power < 0 else '×'} {name}" + f"^{abs(power):.3g}".removesuffix("^1")
    return text.removeprefix("1 × ")


@dataclass(frozen=True)
class _Scale:
    """The sample as it is, or in logs, and the lines that can take part in an identity."""

    lines: Floats
    usable: set[int]
    in_logs: bool

    @classmethod
    def of(cls, lines: Floats, in_logs: bool) -> "_Scale":
        known = (~np.isnan(lines)).sum(axis=1)
        if in_logs:
            lines = np.log(np.where(lines > 0, lines, np.nan))
        # A switch or a stage count can match a target that moves in steps, yet is no formula.
        levels = (np.diff(np.sort(lines, axis=1), axis=1) > 0).sum(axis=1) + 1
        usable = (levels >= FEWEST_LEVELS) & (centre_and_spread(lines)[1][:, 0] > 0)
        usable &= (~np.isnan(lines)).sum(axis=1) >= KEPT * known
        return cls(lines, set(np.flatnonzero(usable).tolist()), in_logs)

    def identities(self, terms: Sequence[tuple[int, ...]], limit: float) -> Iterator[_Identity]:
        """The fits that come within `limit`. Most are ruled out on the first few rows."""
        table = np.array([entry for entry in terms if self.usable.issuperset(entry)], np.intp)
        if not len(table):
            return
        rough = fit_trimmed(self.lines[:, :SCREEN_ROWS], table).error
        table = table[(rough < SCREEN * limit) | np.isinf(rough)]
        fits = fit_trimmed(self.lines, table)
        for i in np.flatnonzero(fits.error < limit):
            yield _Identity(
                tuple(table[i].tolist()),
                float(fits.intercept[i]),
                tuple(fits.slopes[i].tolist()),
                float(fits.error[i]),
                self.in_logs,
            )

    def pairs(self, value: int, free: set[int]) -> Iterator[_Identity]:
        """The pairs of free lines that give `value`, where neither would do so alone."""
        if value not in self.usable:
            return
        lines = np.array(sorted(free & self.usable), np.intp)
        likely = lines[likely_pairs(self.lines[lines], self.lines[value], TOGETHER)]
        for identity in self.identities([(value, *pair) for pair in likely.tolist()], TOGETHER):
            if self._needs_both(np.array(identity.terms), identity.error):
                yield identity

    def _needs_both(self, terms: Positions, error: float) -> bool:
        lines = self.lines[terms]
        same_rows = lines[:, ~np.isnan(lines).any(axis=0)]
        alone = fit_trimmed(same_rows, np.array([[0, 1], [0, 2]])).error
        return bool(alone.min() > max(NEEDED * error, TOGETHER))


def _search(scales: list[_Scale], free: set[int]) -> dict[int, _Identity]:
    """Each restating line, with its closest identity.

    Only what restates the target alone starts further searches. Following the members of a
    pair would lead from kW per ton through the cooling load to flow and water temperatures.
    """
    singles = [(TARGET, line) for line in sorted(free)]
    anchors = _closest([fit for s in scales for fit in s.identities(singles, ALONE)], free)
    free = free - anchors.keys()
    triples = [(line, TARGET, anchor) for anchor in sorted(anchors) for line in sorted(free)]
    shares = _closest([fit for s in scales for fit in s.identities(triples, TOGETHER)], free)
    free = free - shares.keys()
    pairs = [fit for s in scales for value in (TARGET, *anchors) for fit in s.pairs(value, free)]
    return anchors | shares | _closest(pairs, free)


def _closest(identities: list[_Identity], free: set[int]) -> dict[int, _Identity]:
    worst_first = sorted(identities, key=lambda identity: -identity.error)
    return {line: fit for fit in worst_first for line in fit.terms if line in free}
