"""The exact solver: decomposition into working sets, with shrinking."""

import numpy as np

from plantroom.modeling.kernels import smo
from plantroom.modeling.kernels.interrupts import stop_if_interrupted
from plantroom.modeling.kernels.loops import Floats
from plantroom.modeling.kernels.machine import Expansion, Positions
from plantroom.modeling.kernels.problem import OVERFLOW, Problem

Q = 512
KEEP = 0.5
REL = 0.1
SHRINK = 1.0
TRACE = False
STATS = {}


def _shifts(beta, lower, upper, epsilon):
    rise = np.where(beta >= upper, -np.inf, np.where(beta < 0, epsilon, -epsilon))
    fall = np.where(beta <= lower, np.inf, np.where(beta > 0, -epsilon, epsilon))
    return rise, fall


def _top(values, count):
    if count >= len(values):
        return np.arange(len(values))
    return np.argpartition(values, -count)[-count:]


def solve_exact(problem: Problem) -> Expansion:
    X, y, kernel, eps, tol = (
        problem.points,
        problem.targets,
        problem.kernel,
        problem.epsilon,
        problem.tol,
    )
    n = len(y)
    lower, upper = problem.bounds(y)
    beta = np.zeros(n)
    residual = y.astype(np.float64)
    rise, fall = _shifts(beta, lower, upper, eps)
    kept = np.zeros(0, np.intp)
    steps = evals = rounds = 0
    while True:
        stop_if_interrupted()
        up, down = residual + rise, residual + fall
        top, bottom = up.max(), down.min()
        gap = top - bottom
        if np.isnan(gap):
            raise ValueError(OVERFLOW)
        if gap < tol or steps > 1e7:
            break
        up[kept] = -np.inf
        down[kept] = np.inf
        half = (Q - len(kept)) // 2
        rows = np.unique(np.concatenate([kept, _top(up, half), _top(-down, half)]))
        m = len(rows)
        padded = np.resize(rows, -(-m // 32) * 32)
        P = X[padded]
        gram = np.ascontiguousarray(kernel.matrix(P, P, tol / 10 / problem.C))
        scratch = np.empty((4, len(padded)), gram.dtype)
        scratch[0] = np.clip((residual[padded] - (top + bottom) / 2) / gap, -1e9, 1e9)
        scratch[1] = np.clip(rise[padded] / gap, -smo.BLOCKED, smo.BLOCKED)
        scratch[2] = np.clip(fall[padded] / gap, -smo.BLOCKED, smo.BLOCKED)
        scratch[1, m:] = -smo.BLOCKED
        scratch[2, m:] = smo.BLOCKED
        scratch[3] = gram.diagonal()
        b = beta[rows]
        taken = smo.optimise(
            gram,
            scratch,
            b,
            lower[rows],
            upper[rows],
            eps / gap,
            gap,
            max(REL, tol / gap / 2),
            50000,
        )
        steps += taken
        delta = b - beta[rows]
        changed = rows[delta != 0]
        beta[rows] = b
        rise[rows], fall[rows] = _shifts(b, lower[rows], upper[rows], eps)
        residual -= kernel.weighted_sum(X, X[changed], delta[delta != 0], tol / 100)
        kept = rows[(b != 0) & (np.abs(b) < problem.C)][: int(Q * KEEP)]
        evals += len(changed)
        rounds += 1
        if TRACE:
            print(rounds, f"{gap:.4f}", taken, len(changed), len(kept), np.count_nonzero(beta))
    free = (beta != 0) & (np.abs(beta) < problem.C)
    intercept = (residual + rise)[free].mean() if free.any() else (top + bottom) / 2
    rows = np.flatnonzero(beta)
    STATS.update(rounds=rounds, evals=evals, steps=steps, sv=len(rows), free=int(free.sum()))
    return Expansion(rows, beta[rows], float(intercept), steps, bool(gap < tol))
