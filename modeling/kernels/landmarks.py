"""Chooses the rows that become a Nyström model's centres."""

import numpy as np

from plantroom.modeling.kernels.interrupts import stop_if_interrupted
from plantroom.modeling.kernels.loops import Floats
from plantroom.modeling.kernels.machine import Positions
from plantroom.modeling.kernels.problem import OVERFLOW, Problem

_CANDIDATES = 8192
_ROUNDS = 8
# Directions in which landmarks barely differ hold rounding error and nothing else.
_NEGLIGIBLE = 1e-8


def whitening(gram: Floats, floor: float = 0.0) -> Floats:
    """B with BᵀKB = I, over the directions in which the kernel matrix K is clearly positive."""
    if not np.isfinite(gram).all():
        raise ValueError(OVERFLOW)
    eigenvalues, vectors = np.linalg.eigh(gram)
    useful = eigenvalues > max(floor, _NEGLIGIBLE * np.abs(eigenvalues).max())
    basis: Floats = vectors[:, useful] / np.sqrt(eigenvalues[useful])
    return basis


def choose_landmarks(problem: Problem, count: int, random: np.random.Generator) -> Positions:
    """Up to `count` rows, each drawn in proportion to how little the earlier ones explain it.

    This is randomly pivoted Cholesky, in blocks. Unlike a uniform draw it reaches the thin edges
    of the data, and it stops early when the landmarks explain everything.
    """
    candidates, shares = _candidates(problem, random)
    if len(candidates) <= count:
        return candidates
    kernel, points = problem.kernel, problem.points[candidates].astype(np.float64)
    unexplained = np.abs(kernel.diagonal(points))
    if not np.isfinite(unexplained.sum()):
        raise ValueError(OVERFLOW)
    floor = _NEGLIGIBLE * float(np.median(unexplained))
    factor, rank = np.empty((count, len(points))), 0
    chosen: list[int] = []
    while len(chosen) < count and (left := int(np.count_nonzero(unexplained > floor))):
        stop_if_interrupted()
        size = min(-(-count // _ROUNDS), count - len(chosen), left)
        odds = np.where(unexplained > floor, unexplained * shares, 0)
        drawn = random.choice(len(points), size, replace=False, p=odds / odds.sum())
        rows = kernel.matrix(points[drawn], points) - factor[:rank, drawn].T @ factor[:rank]
        block = whitening(rows[:, drawn], floor).T @ rows
        factor[rank : rank + len(block)] = block
        rank += len(block)
        unexplained -= np.einsum("ij,ij->j", block, block)
        unexplained[drawn] = 0
        chosen.extend(drawn)
    return np.sort(candidates[chosen or [0]])


def _candidates(problem: Problem, random: np.random.Generator) -> tuple[Positions, Floats]:
    """A sample of the rows, and weights that give a rare class as much say as a common one."""
    if problem.signed:
        groups = [np.flatnonzero(problem.targets == sign) for sign in (-1, 1)]
    else:
        groups = [np.arange(len(problem.targets))]
    sizes = np.array([min(len(rows), _CANDIDATES // len(groups)) for rows in groups])
    samples = [random.choice(g, size, replace=False) for g, size in zip(groups, sizes, strict=True)]
    return np.concatenate(samples), np.repeat(1 / sizes, sizes)
