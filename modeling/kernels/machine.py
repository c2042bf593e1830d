"""A fitted kernel model as plain data. It predicts without scikit-learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plantroom.modeling.kernels.algebra import Kernel
from plantroom.modeling.kernels.expression import parse_kernel
from plantroom.modeling.kernels.loops import Floats

Positions = NDArray[np.intp]

_ARRAYS = {
    "centres": np.float64,
    "coefficients": np.float64,
    "members": np.intp,
    "offsets": np.intp,
    "intercept": np.float64,
}


@dataclass(frozen=True)
class Expansion:
    """One function, Σ coefficients[i] · k(x, points[rows[i]]) + intercept, as a solver finds it."""

    rows: Positions
    coefficients: Floats
    intercept: float
    steps: int
    converged: bool


@dataclass(frozen=True, eq=False)
class KernelMachine:
    """One function for regression, or one for each pair of classes, over shared centres.

    Function f owns the entries `offsets[f]:offsets[f + 1]` of `coefficients` and of `members`,
    which says whose centre each is. Pairs run (0, 1), (0, 2) … (1, 2) …, and a positive value
    favours the later class. `n_classes` is 0 for regression. `error` is the rounding error
    allowed in a value, which decides between single and double precision.
    """

    kernel: Kernel
    centres: Floats
    coefficients: Floats
    members: Positions
    offsets: Positions
    intercept: Floats
    n_classes: int
    error: float

    @classmethod
    def from_expansions(
        cls,
        kernel: Kernel,
        points: Floats,
        parts: Sequence[Expansion],
        n_classes: int,
        error: float,
    ) -> Self:
        """Gather the functions, keeping each training row that they use once."""
        rows, members = np.unique(np.concatenate([p.rows for p in parts]), return_inverse=True)
        return cls(
            kernel,
            centres=points[rows].astype(np.float64),
            coefficients=np.concatenate([part.coefficients for part in parts]),
            members=members,
            offsets=np.cumsum([0, *(len(part.rows) for part in parts)]),
            intercept=np.array([part.intercept for part in parts]),
            n_classes=n_classes,
            error=error,
        )

    def decision(self, X: ArrayLike) -> Floats:
        """One value a row for regression or two classes, and otherwise a score for each class.

        A class's score is its votes, plus less than a third for its margins, which breaks ties.
        """
        points = self._checked(X)
        if self.n_classes <= 2:
            return self._function(0, points)
        votes, margins = np.zeros((2, self.n_classes, len(points)))
        for function, (earlier, later) in enumerate(combinations(range(self.n_classes), 2)):
            values = self._function(function, points)
            votes[later] += values > 0
            votes[earlier] += values <= 0
            margins[later] += values
            margins[earlier] -= values
        scores: Floats = (votes + margins / (3 * (np.abs(margins) + 1))).T
        return scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Values for regression, and positions in the sorted classes for classification."""
        values = self.decision(X)
        if not self.n_classes:
            return values
        return (values > 0).astype(np.intp) if values.ndim == 1 else np.argmax(values, axis=1)

    def to_state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Settings fit for JSON, and named numeric arrays."""
        settings = {"kernel": str(self.kernel), "n_classes": self.n_classes, "error": self.error}
        return settings, {name: getattr(self, name) for name in _ARRAYS}

    @classmethod
    def from_state(cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        """The machine that `to_state` described. It predicts the same, bit for bit."""
        named: dict[str, Any] = {
            name: np.ascontiguousarray(arrays[name], dtype) for name, dtype in _ARRAYS.items()
        }
        return cls(
            parse_kernel(settings["kernel"]),
            n_classes=int(settings["n_classes"]),
            error=float(settings["error"]),
            **named,
        )

    def _checked(self, X: ArrayLike) -> Floats:
        points = np.asarray(X)
        if points.dtype != np.float32:
            points = points.astype(np.float64, copy=False)
        if points.ndim != 2 or points.shape[1] != self.centres.shape[1]:
            raise ValueError(
                f"The model takes rows of {self.centres.shape[1]} values, not shape {points.shape}."
            )
        if not np.isfinite(points).all():
            raise ValueError("The rows hold NaN or infinity. Fill or drop those values first.")
        return points

    def _function(self, function: int, points: Floats) -> Floats:
        own = slice(self.offsets[function], self.offsets[function + 1])
        centres = self.centres[self.members[own]]
        values = self.kernel.weighted_sum(points, centres, self.coefficients[own], self.error)
        if not np.isfinite(values).all():
            row = int(np.isfinite(values).argmin())
            raise ValueError(
                f"Row {row} is too large for the kernel {self.kernel}. Check its values."
            )
        values += self.intercept[function]
        return values
