"""Classification and regression as one optimisation problem."""

from dataclasses import dataclass

import numpy as np

from plantroom.modeling.kernels.algebra import Kernel
from plantroom.modeling.kernels.loops import Floats

OVERFLOW = "The kernel's values overflow on these rows. Scale the inputs, or lower gamma or degree."


@dataclass(frozen=True)
class Problem:
    """Minimise ½ βᵀKβ - targetsᵀβ + epsilon Σ|β| subject to Σβ = 0 and |β| ≤ C.

    That is support vector regression. For classification the targets are ±1, epsilon is 0, and
    `signed` makes each β keep the sign of its target. The fitted function is Kβ + intercept.
    """

    kernel: Kernel
    points: Floats
    targets: Floats
    C: float
    epsilon: float
    signed: bool
    tol: float

    def bounds(self) -> tuple[Floats, Floats]:
        """Each row's least and greatest β."""
        if not self.signed:
            return np.full(len(self.targets), -self.C), np.full(len(self.targets), self.C)
        upper = np.where(self.targets > 0, self.C, 0.0)
        return upper - self.C, upper
