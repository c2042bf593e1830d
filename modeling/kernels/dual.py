"""The exact solver's view of a set of rows: their coefficients, and how far from optimal."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from plantroom.modeling.kernels.loops import Floats
from plantroom.modeling.kernels.machine import Positions
from plantroom.modeling.kernels.problem import OVERFLOW, Problem


@dataclass(frozen=True)
class Dual:
    """Rows of a `Problem` part-way to its solution. The arrays change in place.

    `residual` is targets - Kβ, the negative gradient. Adding `rise` to it gives the gain from
    raising a β, and adding `fall` the loss from lowering it; both are infinite at a bound.
    """

    points: Floats
    lower: Floats
    upper: Floats
    beta: Floats
    residual: Floats
    rise: Floats
    fall: Floats
    epsilon: float

    @classmethod
    def at_zero(cls, problem: Problem) -> Self:
        points = np.ascontiguousarray(problem.points, np.float64)
        residual = problem.targets.astype(np.float64)
        lower, upper = problem.bounds()
        beta, rise, fall = np.zeros((3, len(points)))
        dual = cls(points, lower, upper, beta, residual, rise, fall, problem.epsilon)
        dual.move(np.arange(len(points)), beta)
        return dual

    def __len__(self) -> int:
        return len(self.beta)

    def take(self, rows: Positions) -> Self:
        arrays = self.points, self.lower, self.upper, self.beta, self.residual, self.rise, self.fall
        points, lower, upper, beta, residual, rise, fall = (a.take(rows, axis=0) for a in arrays)
        return type(self)(points, lower, upper, beta, residual, rise, fall, self.epsilon)

    def move(self, rows: Positions, beta: Floats) -> None:
        """Set these rows' β. The caller brings the residuals up to date."""
        epsilon = self.epsilon
        self.beta[rows] = beta
        rise, fall = np.where(beta < 0, epsilon, -epsilon), np.where(beta > 0, -epsilon, epsilon)
        self.rise[rows] = np.where(beta < self.upper[rows], rise, -np.inf)
        self.fall[rows] = np.where(beta > self.lower[rows], fall, np.inf)

    def free(self) -> Positions:
        """The rows whose β is neither zero nor at a bound. They lie exactly on the margin."""
        return np.flatnonzero(
            (self.beta != 0) & (self.lower < self.beta) & (self.beta < self.upper)
        )


class Violations:
    """A snapshot of the optimality conditions: at the solution no gain exceeds any loss."""

    def __init__(self, dual: Dual) -> None:
        self.gain, self.loss = dual.residual + dual.rise, dual.residual + dual.fall
        self.top, self.bottom = float(self.gain.max()), float(self.loss.min())
        self.gap = self.top - self.bottom
        self.middle = (self.top + self.bottom) / 2
        if not np.isfinite(self.gap):
            raise ValueError(OVERFLOW)

    def within(self, reach: float) -> Positions:
        """The rows that are in a violating pair, or would be if residuals moved by `reach`."""
        low, high = min(self.bottom, self.top) - reach, max(self.bottom, self.top) + reach
        return np.flatnonzero((self.gain >= low) | (self.loss <= high))
