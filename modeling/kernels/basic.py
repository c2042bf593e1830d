"""The five basic kernels. A parameter left as None takes the estimator's value."""

import math
from abc import abstractmethod
from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import ClassVar

import numpy as np

from plantroom.modeling.kernels import loops
from plantroom.modeling.kernels.algebra import Kernel, require_positive
from plantroom.modeling.kernels.blocks import for_blocks
from plantroom.modeling.kernels.lanes import LANE_BYTES
from plantroom.modeling.kernels.loops import Floats, Formula

MAX_DEGREE = 100

_SINGLE_ROUNDOFF = 2.0**-24
_POINTS_AT_ONCE = 65_536
# The exponential costs about as much as this many columns.
_COST_OF_FORMULA = 8


def check_parameter(name: str, value: object) -> None:
    """Raise ValueError unless the value suits `gamma`, `degree` or `coef0`."""
    if name == "gamma":
        require_positive(name, value)
    elif name == "degree":
        if not isinstance(value, Integral) or not 0 <= int(value) <= MAX_DEGREE:
            raise ValueError(f"degree must be a whole number up to {MAX_DEGREE}, not {value!r}.")
    elif not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}.")


def _given(value: float | None) -> float:
    if value is None:
        raise ValueError("This kernel leaves a parameter open. Set it, or call with_defaults().")
    return float(value)


def _padded(values: Floats, dtype: type[np.floating]) -> Floats:
    """The values with an even number of rows, as the loops need."""
    out = np.zeros((len(values) + len(values) % 2, *values.shape[1:]), dtype)
    out[: len(values)] = values
    return out


def _single_error(roundings: Floats, weights: Floats | None) -> float:
    """The likely float32 error of one kernel value, or of a weighted sum of them.

    Each centre is off by its number of roundings, and they add up like a random walk.
    """
    spread = roundings.max() if weights is None else np.sqrt(np.square(roundings * weights).sum())
    return _SINGLE_ROUNDOFF * float(spread)


def _aligned(n_rows: int, n_columns: int, dtype: np.dtype[np.floating]) -> Floats:
    """An empty matrix whose rows are whole vectors that never straddle cache lines."""
    row_bytes = -(-n_columns * dtype.itemsize // LANE_BYTES) * LANE_BYTES
    raw = np.empty(n_rows * row_bytes + LANE_BYTES, np.uint8)
    start = -raw.__array_interface__["data"][0] % LANE_BYTES
    shape = n_rows, row_bytes // dtype.itemsize
    return raw[start : start + n_rows * row_bytes].view(dtype).reshape(shape)


def _readable(points: Floats, n_columns: int) -> Floats:
    """The points as one array type, since numba compiles anew for each."""
    if points.ndim != 2 or points.shape[1] != n_columns:
        raise ValueError(f"Expected rows of {n_columns} values, not shape {points.shape}.")
    view = np.ascontiguousarray(points, np.float64).view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True)
class _Frame:
    """Centres as the loops take them, and the shift and scale that bring points alongside."""

    formula: Formula
    origin: Floats
    scale: float
    centres: Floats

    def tile(self) -> Floats:
        return _aligned(len(self.origin) + 1, 1, self.centres.dtype)


@dataclass(frozen=True)
class BasicKernel(Kernel):
    """A kernel that the compiled loops evaluate directly."""

    name: ClassVar[str]

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if value is not None:
                check_parameter(name, value)

    @abstractmethod
    def _formula(self) -> Formula: ...

    @abstractmethod
    def _frame(self, centres: Floats, weights: Floats | None, error: float) -> _Frame: ...

    def matrix(self, rows: Floats, columns: Floats, error: float = 0.0) -> Floats:
        frame = self._frame(rows, None, error)
        out = _aligned(len(frame.centres), len(columns), frame.centres.dtype)
        points = _readable(columns, len(frame.origin))
        loops.fill_rows(
            frame.formula, points, frame.origin, frame.scale, frame.centres, frame.tile(), out
        )
        return out[: len(rows), : len(columns)]

    def weighted_sum(
        self, points: Floats, centres: Floats, weights: Floats, error: float = 0.0
    ) -> Floats:
        out = np.zeros(len(points))
        if not len(centres):
            return out
        frame = self._frame(centres, weights, error)
        padded = _padded(weights, frame.centres.dtype.type)

        def work(block: slice) -> None:
            rows = _readable(points[block], len(frame.origin))
            loops.add_weighted_rows(
                frame.formula,
                rows,
                frame.origin,
                frame.scale,
                frame.centres,
                padded,
                frame.tile(),
                out[block],
            )

        row_cost = centres.size + _COST_OF_FORMULA * len(centres)
        for_blocks(work, len(points), row_cost, _POINTS_AT_ONCE)
        return out

    def __str__(self) -> str:
        given = [
            f"{name}={int(value) if name == 'degree' else float(value)!r}"
            for name, value in asdict(self).items()
            if value is not None
        ]
        return f"{self.name}({', '.join(given)})" if given else self.name


@dataclass(frozen=True)
class _DistanceKernel(BasicKernel):
    gamma: float | None = None

    @abstractmethod
    def _scale(self) -> float:
        """The factor on the inputs that leaves a plain power of one half."""

    def _frame(self, centres: Floats, weights: Floats | None, error: float) -> _Frame:
        # Distances ignore a shift, and one to the middle of the data saves the digits of float32.
        sample = np.sort(centres[:: len(centres) // 16 + 1], axis=0)
        origin = sample[len(sample) // 2].astype(np.float64)
        scaled = (centres - origin) * self._scale()
        squares = np.einsum("ij,ij->i", scaled, scaled)
        formula = self._formula()
        if formula.shape == loops.GAUSSIAN and _single_error(2 + 2 * squares, weights) < error:
            formula, scaled = Formula(loops.EXPANDED), np.column_stack([-2 * scaled, squares])
        single = _single_error(np.sqrt(1 + squares), weights) < error
        padded = _padded(scaled, np.float32 if single else np.float64)
        return _Frame(formula, origin, self._scale(), padded)

    def diagonal(self, points: Floats) -> Floats:
        return np.ones(len(points))


@dataclass(frozen=True)
class Gaussian(_DistanceKernel):
    """exp(-gamma ‖x - z‖²)"""

    name = "rbf"

    def _formula(self) -> Formula:
        return Formula(loops.GAUSSIAN)

    def _scale(self) -> float:
        return math.sqrt(_given(self.gamma) * loops.LOG2_E)


@dataclass(frozen=True)
class Laplacian(_DistanceKernel):
    """exp(-gamma ‖x - z‖), with the Euclidean norm."""

    name = "laplacian"

    def _formula(self) -> Formula:
        return Formula(loops.LAPLACIAN)

    def _scale(self) -> float:
        return _given(self.gamma) * loops.LOG2_E


@dataclass(frozen=True)
class _ProductKernel(BasicKernel):
    @abstractmethod
    def _gamma(self) -> float: ...

    def _frame(self, centres: Floats, weights: Floats | None, error: float) -> _Frame:
        # Nothing bounds x·z for rows yet to come, so single precision is never known to suffice.
        origin = np.zeros(centres.shape[1])
        return _Frame(self._formula(), origin, self._gamma(), _padded(centres, np.float64))

    def diagonal(self, points: Floats) -> Floats:
        out = np.empty(len(points))
        rows = _readable(points, points.shape[1])
        tile = _aligned(2, 1, np.dtype(np.float64))
        loops.fill_diagonal(self._formula(), rows, self._gamma(), tile, out)
        return out


@dataclass(frozen=True)
class Linear(_ProductKernel):
    """x·z"""

    name = "linear"

    def _formula(self) -> Formula:
        return Formula(loops.POLYNOMIAL)

    def _gamma(self) -> float:
        return 1.0

    def weighted_sum(
        self, points: Floats, centres: Floats, weights: Floats, error: float = 0.0
    ) -> Floats:
        normal = (weights[:, None] * centres).sum(axis=0, keepdims=True)
        return super().weighted_sum(points, normal, np.ones(1))


@dataclass(frozen=True)
class Polynomial(_ProductKernel):
    """(gamma x·z + coef0)^degree"""

    degree: int | None = None
    gamma: float | None = None
    coef0: float | None = None
    name = "poly"

    def _formula(self) -> Formula:
        return Formula(loops.POLYNOMIAL, _given(self.coef0), int(_given(self.degree)))

    def _gamma(self) -> float:
        return _given(self.gamma)


@dataclass(frozen=True)
class Sigmoid(_ProductKernel):
    """tanh(gamma x·z + coef0), which is not always positive definite."""

    gamma: float | None = None
    coef0: float | None = None
    name = "sigmoid"

    def _formula(self) -> Formula:
        return Formula(loops.SIGMOID, _given(self.coef0))

    def _gamma(self) -> float:
        return _given(self.gamma)
