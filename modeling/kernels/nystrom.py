"""The Nyström solver: the model's centres are a few landmarks, and every row informs the fit.

The landmarks span a small space of functions. In it, Newton's method minimises the support vector
loss with its corners rounded. Kernel values are recomputed at each pass, so memory grows by only
a few numbers a row.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from plantroom.modeling.kernels.interrupts import stop_if_interrupted
from plantroom.modeling.kernels.landmarks import choose_landmarks, whitening
from plantroom.modeling.kernels.loops import Floats
from plantroom.modeling.kernels.machine import Expansion, Positions
from plantroom.modeling.kernels.problem import OVERFLOW, Problem

MOST_STEPS = 100

_CHUNK_ROWS = 65_536
_MATRIX_ROWS = 2048
# A starting point comes from a problem with this many times fewer rows, or a smaller C.
_EASIER = 8
_FEWEST_ROWS = 4000
_EASY_C = 10.0
_CURVATURE_ROWS = 10_000
# The width of the rounded corners, in margins or in the target's typical deviations.
_CLASS_ROUNDING = 1.0
_VALUE_ROUNDING = 0.1
# Progress is measured against losses capped at this many widths, or one spike would dwarf it.
_LOSS_CAP = 20


def solve_nystrom(problem: Problem, n_landmarks: int, random: np.random.Generator) -> Expansion:
    """The best function with at most this many centres."""
    with np.errstate(over="ignore", invalid="ignore"):
        landmarks = choose_landmarks(problem, n_landmarks, random)
        centres = problem.points[landmarks].astype(np.float64)
        basis = whitening(problem.kernel.matrix(centres, centres))
        fit = _minimise(_Objective(problem, centres, basis, _rounding(problem)), random)
    coefficients, intercept = basis @ fit.weights[:-1], float(fit.weights[-1])
    return Expansion(landmarks, coefficients, intercept, fit.steps, fit.converged)


def _rounding(problem: Problem) -> float:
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
class _Point:
    """Weights on the basis, then the intercept; and the function's value on each row."""

    weights: Floats
    values: Floats


@dataclass(frozen=True)
class _Survey:
    """The objective at a point: its capped size, its gradient, the rows where it is curved."""

    size: float
    gradient: Floats
    curved: Positions


@dataclass(frozen=True)
class _Fit:
    weights: Floats
    steps: int
    converged: bool


@dataclass(frozen=True)
class _Objective:
    """½‖w‖² + C Σ loss. The intercept carries no penalty."""

    problem: Problem
    landmarks: Floats
    basis: Floats
    rounding: float

    def point(self, weights: Floats, error: float) -> _Point:
        kernel, points = self.problem.kernel, self.problem.points
        values = kernel.weighted_sum(points, self.landmarks, self.basis @ weights[:-1], error)
        values += weights[-1]
        return _Point(weights, values)

    def losses(self, values: Floats, chunk: slice) -> tuple[Floats, Floats]:
        """Each row's loss, and its pull on the function, which lies between -1 and 1."""
        targets, epsilon = self.problem.targets[chunk], self.problem.epsilon
        miss = targets - values
        if self.problem.signed:
            miss *= miss * targets > 0
        else:
            miss -= np.clip(miss, -epsilon, epsilon)
        pull = np.clip(miss / self.rounding, -1, 1)
        return pull * (miss - self.rounding / 2 * pull), pull

    def survey(self, at: _Point) -> _Survey:
        problem = self.problem
        loss, sums, curved = 0.0, np.zeros(len(self.landmarks) + 1), []
        for chunk in _chunks(len(at.values)):
            losses, pull = self.losses(at.values[chunk], chunk)
            loss += float(np.minimum(losses, _LOSS_CAP * self.rounding).sum())
            rows = np.flatnonzero(pull)
            pulling, pull = problem.points[chunk].take(rows, axis=0), pull[rows]
            sums[:-1] += problem.kernel.weighted_sum(
                self.landmarks, pulling, pull, 1e-3 / problem.C
            )
            sums[-1] += pull.sum()
            curved.append(chunk.start + rows[losses[rows] <= self.rounding / 2])
        penalised = np.append(at.weights[:-1], 0)
        gradient = penalised - problem.C * np.append(sums[:-1] @ self.basis, sums[-1])
        if not np.isfinite(gradient).all():
            raise ValueError(OVERFLOW)
        size = float(penalised @ penalised) / 2 + problem.C * loss
        return _Survey(size, gradient, np.concatenate(curved))

    def hessian(self, curved: Positions, random: np.random.Generator) -> Floats:
        """The second derivative, estimated from a sample of the curved rows if there are many."""
        problem = self.problem
        count = min(len(curved), max(_CURVATURE_ROWS, len(problem.targets) // 64))
        sample = np.sort(random.choice(curved, count, replace=False, shuffle=False))
        products, sums = np.zeros((len(self.landmarks),) * 2), np.zeros(len(self.landmarks))
        for chunk in _chunks(count, _MATRIX_ROWS):
            block = problem.kernel.matrix(problem.points[sample[chunk]], self.landmarks, 1e-6)
            block = block.astype(np.float64, copy=False)
            products += block.T @ block
            sums += block.sum(axis=0)
        sums = sums @ self.basis
        # One more row for the intercept keeps the matrix regular when no row is curved.
        data = np.block([[self.basis.T @ products @ self.basis, sums[:, None]], [sums, count + 1]])
        weight = problem.C / self.rounding * max(len(curved), 1) / max(count, 1)
        hessian: Floats = weight * data + np.diag(np.append(np.ones(len(sums)), 0))
        return hessian

    def slope(self, at: _Point, direction: _Point, length: float) -> float:
        """The objective's derivative along the direction, this far from the point."""
        pulled = 0.0
        for chunk in _chunks(len(at.values)):
            change = direction.values[chunk]
            pulled += float(
                (self.losses(at.values[chunk] + length * change, chunk)[1] * change).sum()
            )
        penalty = (at.weights + length * direction.weights)[:-1] @ direction.weights[:-1]
        return float(penalty) - self.problem.C * pulled

    def step_length(self, at: _Point, direction: _Point, first_slope: float) -> float:
        """A length just short of the minimum. The objective is convex, so it falls that far."""
        short, long, length = 0.0, np.inf, 1.0
        for _ in range(MOST_STEPS):
            slope = self.slope(at, direction, length)
            short, long = (length, long) if slope <= 0 else (short, length)
            if 0.05 * first_slope <= slope <= 0 or short > 0.9 * long:
                break
            if long == np.inf:
                length *= 2
            elif length == 1 and not short:
                length = 0.98 * first_slope / (first_slope - slope)  # Exact for a quadratic.
            else:
                length = (short + long) / 2 if short else long / 4
        return short


def _starting_weights(objective: _Objective, random: np.random.Generator) -> Floats:
    """The solution of an easier problem. Newton's method crawls if it starts far away."""
    problem = objective.problem
    n_rows = len(problem.targets)
    if problem.C > _EASY_C:
        easier = replace(problem, C=problem.C / _EASIER)
    elif n_rows >= _EASIER * _FEWEST_ROWS:
        rows = np.arange(0, n_rows - _EASIER + 1, _EASIER)
        rows += random.integers(_EASIER, size=len(rows))
        easier = replace(problem, points=problem.points[rows], targets=problem.targets[rows])
    else:
        level = 0.0 if problem.signed else np.median(problem.targets)
        return np.append(np.zeros(objective.basis.shape[1]), level)
    return _minimise(replace(objective, problem=easier), random).weights


def _minimise(objective: _Objective, random: np.random.Generator) -> _Fit:
    """Take Newton steps until one promises less than the share `tol` of the objective."""
    error = objective.rounding / 1000
    at = objective.point(_starting_weights(objective, random), error)
    for step in range(1, MOST_STEPS + 1):
        survey = objective.survey(at)
        newton = -np.linalg.solve(objective.hessian(survey.curved, random), survey.gradient)
        promise = abs(float(survey.gradient @ newton))
        if not promise:
            return _Fit(at.weights, step, converged=True)
        direction = objective.point(newton, error)
        length = objective.step_length(at, direction, -promise)
        weights = at.weights + length * newton
        if promise * max(length, 1) / 2 <= objective.problem.tol * survey.size:
            return _Fit(weights, step, converged=True)
        if not length:
            break
        for chunk in _chunks(len(at.values)):
            at.values[chunk] += length * direction.values[chunk]
        at = _Point(weights, at.values)
        del survey, direction  # Each holds up to a number a row.
    return _Fit(at.weights, step, converged=False)
