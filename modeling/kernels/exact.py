"""The exact solver: SMO on one small working set after another.

Nearly all the time goes into one operation, adding the kernel rows of the coefficients that
changed to the gradient. Most coefficients go straight to a bound and change once. The free ones
change again and again, so the working set grows to hold them, and its matrix is their cache.
"""

import numpy as np

from plantroom.modeling.kernels import smo
from plantroom.modeling.kernels.dual import Dual, Violations
from plantroom.modeling.kernels.interrupts import stop_if_interrupted
from plantroom.modeling.kernels.lanes import WIDEST
from plantroom.modeling.kernels.loops import Floats
from plantroom.modeling.kernels.machine import Expansion, Positions
from plantroom.modeling.kernels.problem import OVERFLOW, Problem

SMALLEST_SET = 512
LARGEST_SET = 3072  # Its matrix takes 38 MB in float32, and it must stay within lanes.TAGS.
MOST_STEPS = 50_000_000

_STEPS_A_ROUND = 50_000
# A round counts as at least this many steps, so that rounds which achieve little end too.
_COST_OF_ROUND = 1000
_CONFIRMATIONS = 10
# The share of the gap that is left when work stops on a working set, on a working set that has
# every row, and on the rows that shrinking kept.
_ROUND_GOAL = 0.2
_WHOLE_GOAL = 0.001
_SHRUNK_GOAL = 0.03
# Rounding errors allowed, as shares of the tolerance.
_UPDATE_ERROR = 0.02
_FRESH_ERROR = 0.05
_GRAM_ERROR = 0.1


def solve_exact(problem: Problem) -> Expansion:
    """The solution to within `problem.tol`, in memory that is linear in the rows."""
    dual, solver = Dual.at_zero(problem), _Solver(problem)
    converged = False
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(_CONFIRMATIONS):
            reached = solver.converge(dual, problem.tol)
            solver.refresh(dual)
            converged = Violations(dual).gap < problem.tol
            if converged or not reached:
                break
    free, rows = dual.free(), np.flatnonzero(dual.beta)
    on_margin = dual.residual[free] + dual.rise[free]
    intercept = float(on_margin.mean()) if len(free) else Violations(dual).middle
    return Expansion(rows, dual.beta[rows], intercept, solver.steps, converged)


class _Solver:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.steps = 0
        self.budget = MOST_STEPS
        self.drift = 0.0
        self.intercept = float(np.median(problem.targets))
        # The draws only order the work. A fixed seed makes every fit repeat exactly.
        self.random = np.random.default_rng(0)

    def converge(self, dual: Dual, goal: float) -> bool:
        """Narrow the gap to below the goal, or return False if that cannot be done."""
        while (violations := Violations(dual)).gap >= goal:
            stop_if_interrupted()
            if self.budget <= 0:
                return False
            rows = violations.within(0.0)
            known: Floats | None
            if len(dual) > 2 * max(SMALLEST_SET, len(rows)):  # Shrink: most rows are at rest.
                part = dual.take(rows)
                self.converge(part, max(goal, _SHRUNK_GOAL * violations.gap))
                known = part.residual
            else:
                rows, known = self.working_set(violations, dual.free()), None
                part = dual.take(rows)
                self.optimise(part, whole=len(rows) == len(dual))
            if not self.absorb(dual, rows, part.beta, known):
                return False
        return True

    def working_set(self, violations: Violations, free: Positions) -> Positions:
        """The free rows, without which the solution zigzags, and violators of both kinds."""
        size = min(max(SMALLEST_SET, len(free) * 3 // 2), LARGEST_SET)
        if len(violations.gain) <= min(2 * size, LARGEST_SET):
            return np.arange(len(violations.gain))
        kept = self.random.permutation(free)[: size * 3 // 4]
        level = min(max(self.intercept, violations.bottom), violations.top)
        count = (size - len(kept)) // 2
        sides = violations.gain - level, level - violations.loss
        return np.unique(np.concatenate([kept, *(self.draw(side, kept, count) for side in sides)]))

    def draw(self, excess: Floats, kept: Positions, count: int) -> Positions:
        """The worst violator and a random sample of the others.

        The worst ones alone are neighbours: mending a few mends them all, and wastes the round.
        """
        excess[kept] = -np.inf
        violators = np.flatnonzero(excess > 0)
        if len(violators) <= count:
            return np.argpartition(excess, -count)[-count:]
        return np.append(self.random.choice(violators, count - 1, replace=False), excess.argmax())

    def optimise(self, part: Dual, *, whole: bool) -> None:
        """Improve the working set's β. Its other arrays go out of date."""
        problem, violations = self.problem, Violations(part)
        gap = violations.gap
        # Beside a far larger epsilon, float32 cannot resolve the gap.
        error = _GRAM_ERROR * problem.tol / problem.C if problem.epsilon < 1000 * gap else 0.0
        points = np.resize(part.points, (len(part) + -len(part) % WIDEST, part.points.shape[1]))
        gram = np.ascontiguousarray(problem.kernel.matrix(points, points, error))
        if gram.dtype == np.float64 and not max(gram.max(), -gram.min()) < 1e150:
            raise ValueError(OVERFLOW)

        scratch = np.zeros((4, len(points)), gram.dtype)
        residual, rise, fall, diagonal = scratch
        rise[:], fall[:], diagonal[:] = -smo.BLOCKED, smo.BLOCKED, gram.diagonal()
        residual[: len(part)] = np.clip((part.residual - violations.middle) / gap, -1e20, 1e20)
        rise[: len(part)] = np.maximum(part.rise / gap, -smo.BLOCKED)
        fall[: len(part)] = np.minimum(part.fall / gap, smo.BLOCKED)
        goal = max(_WHOLE_GOAL if whole else _ROUND_GOAL, problem.tol / gap / 2)
        box = part.beta, part.lower, part.upper
        steps = smo.optimise(gram, scratch, *box, part.epsilon / gap, gap, goal, _STEPS_A_ROUND)

        self.steps += steps
        self.budget -= max(steps, _COST_OF_ROUND)
        level = float((residual + rise).max() + (residual + fall).min()) / 2
        self.intercept = violations.middle + gap * level

    def absorb(self, dual: Dual, rows: Positions, beta: Floats, known: Floats | None) -> bool:
        """Take new β for some rows, whose residuals may be known. Say whether any changed."""
        change = beta - dual.beta[rows]
        centres, weights = dual.points[rows[change != 0]], change[change != 0]
        error = _UPDATE_ERROR * self.problem.tol
        stale: slice | Positions = slice(None)
        if known is not None:
            dual.residual[rows] = known
            stale = np.delete(np.arange(len(dual)), rows)
        dual.residual[stale] -= self.problem.kernel.weighted_sum(
            dual.points[stale], centres, weights, error
        )
        dual.move(rows, beta)
        self.drift += error
        return len(weights) > 0

    def refresh(self, dual: Dual) -> None:
        """Recompute from scratch every residual that rounding could have put on the wrong side."""
        reach = self.problem.tol + 4 * self.drift
        if self.recompute(dual, Violations(dual).within(reach)) > reach / 4:
            self.recompute(dual, np.arange(len(dual)))

    def recompute(self, dual: Dual, rows: Positions) -> float:
        """Replace these rows' residuals by fresh ones, and return the largest correction."""
        problem, support = self.problem, np.flatnonzero(dual.beta)
        fresh = problem.targets[rows] - problem.kernel.weighted_sum(
            dual.points[rows], dual.points[support], dual.beta[support], _FRESH_ERROR * problem.tol
        )
        correction = float(np.abs(fresh - dual.residual[rows]).max())
        dual.residual[rows] = fresh
        return correction
