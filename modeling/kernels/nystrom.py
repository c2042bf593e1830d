"""The Nyström solver: the model's centres are a few landmarks, and every row informs the fit.

The landmarks span a small space of functions (Williams and Seeger, 2001). In it, Newton's method
minimises the support vector loss with its corners rounded (Chapelle, 2007). Kernel values are
recomputed in blocks at each pass, so memory grows by two numbers a row.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.kernels.interrupts import stop_if_interrupted
from plantroom.modeling.kernels.loops import Floats
from plantroom.modeling.kernels.machine import Expansion, Positions
from plantroom.modeling.kernels.problem import OVERFLOW, Problem

_CHUNK_ROWS = 65_536
_MATRIX_ROWS = 2048
# Each sample is this many times smaller than the next, whose starting point it provides.
_GROWTH = 8
_FIRST_SAMPLE = 4000
_CURVATURE_ROWS = 10_000
_MOST_STEPS = 60
# Directions in which the landmarks barely differ hold rounding error and nothing else.
_SMALLEST_EIGENVALUE = 1e-8
# The width of the rounded corners, in margins or in the target's typical deviations.
_CLASS_ROUNDING = 0.5
_VALUE_ROUNDING = 0.1
TRACE = False


def choose_landmarks(
    strata: NDArray[np.integer] | None, n_rows: int, count: int, random: np.random.Generator
) -> Positions:
    """Random rows, shared equally among the strata as far as their sizes allow."""
    if strata is None:
        return np.sort(random.choice(n_rows, min(count, n_rows), replace=False))
    sizes = np.bincount(strata)
    chosen = []
    for done, stratum in enumerate(np.argsort(sizes, kind="stable")):
        share = min(sizes[stratum], max(1, count // (len(sizes) - done)))
        chosen.append(random.choice(np.flatnonzero(strata == stratum), share, replace=False))
        count -= share
    return np.sort(np.concatenate(chosen))


def rounding_width(problem: Problem) -> float:
    """How far from its corner the loss is quadratic."""
    if problem.signed:
        return _CLASS_ROUNDING
    deviations = np.abs(problem.targets - np.median(problem.targets))
    return _VALUE_ROUNDING * float(np.median(deviations) or deviations.mean() or 1.0)


def _chunks(n_rows: int, size: int = _CHUNK_ROWS) -> Iterator[slice]:
    for start in range(0, n_rows, size):
        stop_if_interrupted()
        yield slice(start, start + size)


@dataclass(frozen=True)
class _Objective:
    """½‖w‖² + C Σ loss over a set of rows. The last weight is the intercept, which is free."""

    problem: Problem
    landmarks: Floats
    basis: Floats
    rounding: float

    @property
    def error(self) -> float:
        return self.rounding / 100

    def values(self, weights: Floats) -> Floats:
        kernel, points = self.problem.kernel, self.problem.points
        values = kernel.weighted_sum(points, self.landmarks, self.basis @ weights[:-1], self.error)
        values += weights[-1]
        return values

    def pulls(self, values: Floats, chunk: slice) -> tuple[Floats, Floats]:
        """For each row, how far it misses, and the slope of its loss: between -1 and 1."""
        problem = self.problem
        targets = problem.targets[chunk]
        miss = targets - values
        if problem.signed:
            miss *= miss * targets > 0
        else:
            miss -= np.clip(miss, -problem.epsilon, problem.epsilon)
        return miss, np.clip(miss / self.rounding, -1, 1)

    def survey(self, weights: Floats, values: Floats) -> tuple[float, Floats, Positions]:
        """The objective, its gradient, and the rows where the loss is curved."""
        problem = self.problem
        loss, total, curved = 0.0, 0.0, []
        sums = np.zeros(len(self.landmarks))
        for chunk in _chunks(len(values)):
            miss, pull = self.pulls(values[chunk], chunk)
            loss += float((pull * (miss - self.rounding / 2 * pull)).sum())
            total += float(pull.sum())
            rows = np.flatnonzero(pull)
            centres = problem.points[chunk].take(rows, axis=0)
            sums += problem.kernel.weighted_sum(self.landmarks, centres, pull[rows], _SUM_ERROR)
            curved.append(chunk.start + rows[np.abs(pull[rows]) < 1])
        penalised = np.append(weights[:-1], 0)
        gradient = penalised - problem.C * np.append(sums @ self.basis, total)
        return penalised @ penalised / 2 + problem.C * loss, gradient, np.concatenate(curved)

    def hessian(self, curved: Positions, random: np.random.Generator) -> Floats:
        """The second derivative, estimated from a sample of the curved rows if there are many."""
        problem = self.problem
        count = min(len(curved), max(_CURVATURE_ROWS, len(problem.targets) // 32))
        sample = np.sort(random.choice(curved, count, replace=False, shuffle=False))
        products = np.zeros((len(self.landmarks),) * 2)
        sums = np.zeros(len(self.landmarks))
        for chunk in _chunks(count, _MATRIX_ROWS):
            block = problem.kernel.matrix(problem.points[sample[chunk]], self.landmarks, 1e-6)
            block = block.astype(np.float64, copy=False)
            products += block.T @ block
            sums += block.sum(axis=0)
        sums = sums @ self.basis
        data = np.block([[self.basis.T @ products @ self.basis, sums[:, None]], [sums, count]])
        weight = problem.C / self.rounding * len(curved) / max(count, 1)
        hessian = weight * data + np.eye(len(data))
        # The intercept has no penalty: its 1 only keeps the matrix regular, and must not brake.
        hessian[-1, -1] += min(problem.C / self.rounding, 1.0) - 1
        return hessian

    def step_length(
        self, weights: Floats, direction: Floats, values: Floats, change: Floats, slope: float
    ) -> float:
        """Roughly where the objective, which is convex, stops falling along the direction."""

        def slope_at(length: float) -> float:
            pulled = 0.0
            for chunk in _chunks(len(values)):
                _, pull = self.pulls(values[chunk] + length * change[chunk], chunk)
                pulled += float((pull * change[chunk]).sum())
            penalty = (weights + length * direction)[:-1] @ direction[:-1]
            return float(penalty - self.problem.C * pulled)

        short, long, length = 0.0, np.inf, 1.0
        for _ in range(_MOST_STEPS):
            found = slope_at(length)
            if abs(found) <= 0.2 * abs(slope):
                break
            short, long = (length, long) if found < 0 else (short, length)
            length = 2 * short if long == np.inf else long / 4 if not short else (short + long) / 2
        return length


_SUM_ERROR = 1e-3


def _descend(
    objective: _Objective, weights: Floats, random: np.random.Generator
) -> tuple[Floats, int, bool]:
    """Take Newton steps until one gains little. Return the weights, the steps and success."""
    values = objective.values(weights)
    for step in range(1, _MOST_STEPS + 1):
        total, gradient, curved = objective.survey(weights, values)
        if not np.isfinite(gradient).all():
            raise ValueError(OVERFLOW)
        direction = -np.linalg.solve(objective.hessian(curved, random), gradient)
        slope = float(gradient @ direction)
        if not slope < 0:
            return weights, step, True
        change = objective.values(direction)
        length = objective.step_length(weights, direction, values, change, slope)
        weights = weights + length * direction
        if TRACE:
            print(len(values), step, total, -slope / total, length, len(curved))
        if -slope * max(length, 1) / 2 <= objective.problem.tol * total:
            return weights, step, True
        change *= length
        values += change
    return weights, _MOST_STEPS, False


def _solve(objective: _Objective, random: np.random.Generator) -> tuple[Floats, int, bool]:
    problem = objective.problem
    n_rows = len(problem.targets)
    if n_rows < _GROWTH * _FIRST_SAMPLE:
        start = np.zeros(objective.basis.shape[1] + 1)
        start[-1] = np.median(problem.targets)
    else:
        rows = np.arange(0, n_rows - _GROWTH + 1, _GROWTH)
        rows += random.integers(_GROWTH, size=len(rows))
        sample = replace(problem, points=problem.points[rows], targets=problem.targets[rows])
        start, _, _ = _solve(replace(objective, problem=sample), random)
    return _descend(objective, start, random)


def solve_nystrom(problem: Problem, landmarks: Positions, random: np.random.Generator) -> Expansion:
    """The best function whose centres are the given rows."""
    centres = problem.points[landmarks].astype(np.float64)
    gram = problem.kernel.matrix(centres, centres)
    if not np.isfinite(gram).all():
        raise ValueError(OVERFLOW)
    eigenvalues, vectors = np.linalg.eigh(gram)
    useful = eigenvalues > _SMALLEST_EIGENVALUE * np.abs(eigenvalues).max()
    basis = vectors[:, useful] / np.sqrt(eigenvalues[useful])
    objective = _Objective(problem, centres, basis, rounding_width(problem))
    weights, steps, converged = _solve(objective, random)
    return Expansion(landmarks, basis @ weights[:-1], float(weights[-1]), steps, converged)
