"""From finite rows and their targets to a kernel machine."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.kernels.algebra import Kernel
from plantroom.modeling.kernels.exact import solve_exact
from plantroom.modeling.kernels.expression import parse_kernel
from plantroom.modeling.kernels.loops import Floats
from plantroom.modeling.kernels.machine import Expansion, KernelMachine
from plantroom.modeling.kernels.nystrom import solve_nystrom
from plantroom.modeling.kernels.problem import Problem

MAX_EXACT_ROWS = 50_000
"""Above this many training rows, `solver="auto"` means Nyström."""

_VARIANCE_ROWS = 65_536


@dataclass(frozen=True)
class Settings:
    """The parameters of `KernelSVC` and `KernelSVR`."""

    C: float = 1.0
    kernel: str | Kernel = "rbf"
    gamma: float | str = "scale"
    epsilon: float = 0.1
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    solver: str = "auto"
    n_landmarks: int = 512
    random_state: int | np.random.RandomState = 0


@dataclass(frozen=True)
class Fit:
    """A machine, and how it came about. Its `settings` leave nothing to the data."""

    machine: KernelMachine
    settings: Settings
    steps: int
    converged: bool


def fit_machine(
    points: Floats, targets: NDArray[Any], settings: Settings, classes: NDArray[Any] | None = None
) -> Fit:
    """Fit a regression or, given the sorted classes, one function for each pair of them."""
    if classes is not None and len(classes) < 2:
        raise ValueError("The training rows hold only one class. A classifier needs two.")
    gamma = _gamma(points, settings.gamma)
    # Going through text ensures now that the fitted model can be stored and read back.
    kernel = parse_kernel(str(settings.kernel)).with_defaults(
        gamma, settings.degree, settings.coef0
    )
    automatic = "exact" if len(points) <= MAX_EXACT_ROWS else "nystrom"
    name = automatic if settings.solver == "auto" else settings.solver
    solver = _Solver(kernel, replace(settings, gamma=gamma, solver=name))
    if classes is None:
        parts = [solver.solve(points, np.asarray(targets, np.float64), signed=False)]
    else:
        parts = list(solver.pairs(points, targets, classes))
    n_classes = 0 if classes is None else len(classes)
    machine = KernelMachine.from_expansions(kernel, points, parts, n_classes, settings.tol / 10)
    steps, converged = sum(part.steps for part in parts), all(part.converged for part in parts)
    return Fit(machine, solver.settings, steps, converged)


def _gamma(points: Floats, asked: float | str) -> float:
    if asked != "scale":
        return 1 / int(points.shape[1]) if asked == "auto" else float(asked)
    gamma = 1 / float(points.shape[1] * _variance(points) or 1.0)
    if not 0 < gamma < np.inf:
        raise ValueError("The inputs' variance is beyond floating point. Scale them.")
    return gamma


@np.errstate(over="ignore", invalid="ignore")
def _variance(X: Floats) -> float:
    """X.var(), without its copy of X."""
    if X.min() == X.max():  # Rounding in the mean would leave a speck, and so a huge gamma.
        return 0.0
    mean = X.mean(dtype=np.float64)
    parts = (X[start : start + _VARIANCE_ROWS] for start in range(0, len(X), _VARIANCE_ROWS))
    return sum(float(np.square(part - mean).sum()) for part in parts) / X.size


@dataclass(frozen=True)
class _Solver:
    kernel: Kernel
    settings: Settings

    def solve(self, points: Floats, targets: Floats, *, signed: bool) -> Expansion:
        given = self.settings
        epsilon = 0.0 if signed else float(given.epsilon)
        problem = Problem(
            self.kernel, points, targets, float(given.C), epsilon, signed, float(given.tol)
        )
        if given.solver == "exact":
            return solve_exact(problem)
        state = given.random_state
        seeds = state if isinstance(state, np.random.RandomState) else np.random.RandomState(state)
        random = np.random.default_rng(seeds.randint(2**31 - 1))
        return solve_nystrom(problem, given.n_landmarks, random)

    def pairs(
        self, points: Floats, labels: NDArray[Any], classes: NDArray[Any]
    ) -> Iterator[Expansion]:
        if len(classes) == 2:  # The one pair has every row, so none need be copied.
            yield self._pair(points, labels == classes[0])
            return
        members = [np.flatnonzero(labels == label) for label in classes]
        for earlier, later in combinations(members, 2):
            rows = np.concatenate([earlier, later])
            part = self._pair(points[rows], np.arange(len(rows)) < len(earlier))
            yield replace(part, rows=rows[part.rows])

    def _pair(self, points: Floats, is_earlier: NDArray[np.bool_]) -> Expansion:
        # A sigmoid kernel has several optima. Solving with the earlier class as +1, as LIBSVM
        # does, leads to the one that scikit-learn finds far more often.
        signs = np.where(is_earlier, np.float32(1), np.float32(-1))
        part = self.solve(points, signs, signed=True)
        return replace(part, coefficients=-part.coefficients, intercept=-part.intercept)
