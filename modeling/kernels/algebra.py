"""What a kernel can do, and the ways to make a kernel from others."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import ClassVar, Self

import numpy as np

from plantroom.modeling.kernels.blocks import for_blocks
from plantroom.modeling.kernels.loops import Floats

_CENTRES_AT_ONCE = 256
_POINTS_AT_ONCE = 512


def require_positive(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive number, not {value!r}.")


@dataclass(frozen=True)
class Kernel(ABC):
    """A kernel function. Combine kernels with `+`, `*` and positive weights.

    `str()` gives an expression that `parse_kernel` reads back to an equal kernel. Where a method
    takes `error`, that much absolute error is allowed in return for speed.
    """

    binding: ClassVar[int] = 3

    @abstractmethod
    def matrix(self, rows: Floats, columns: Floats, error: float = 0.0) -> Floats:
        """k(rows[i], columns[j]) at [i, j]."""

    @abstractmethod
    def diagonal(self, points: Floats) -> Floats:
        """k(x, x) for each point."""

    def weighted_sum(
        self, points: Floats, centres: Floats, weights: Floats, error: float = 0.0
    ) -> Floats:
        """Σ weights[c] · k(x, centres[c]) for each point x, whatever the other points are."""
        out = np.zeros(len(points))

        def work(block: slice) -> None:
            for start in range(0, len(centres), _CENTRES_AT_ONCE):
                part = slice(start, start + _CENTRES_AT_ONCE)
                terms = self.matrix(centres[part], points[block]) * weights[part, None]
                # Unlike a sum or a matrix product, this adds in one order for any shape.
                while len(terms) > 1:
                    half = len(terms) // 2
                    terms[:half] += terms[-half:]
                    terms = terms[:-half]
                out[block] += terms[0]

        for_blocks(work, len(points), 8 * (centres.size + 10 * len(centres)), _POINTS_AT_ONCE)
        return out

    def with_defaults(self, gamma: float, degree: int, coef0: float) -> Self:
        """This kernel, with these values for every parameter that it leaves open."""
        defaults = {"gamma": gamma, "degree": degree, "coef0": coef0}
        changes = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Kernel):
                value = value.with_defaults(gamma, degree, coef0)
            changes[field.name] = defaults[field.name] if value is None else value
        return replace(self, **changes)

    def _text(self, binding: int) -> str:
        return str(self) if self.binding >= binding else f"({self})"

    def __add__(self, other: "Kernel") -> "Kernel":
        return Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        return Product(self, other) if isinstance(other, Kernel) else Weighted(other, self)

    __rmul__ = __mul__


@dataclass(frozen=True)
class Sum(Kernel):
    """left + right"""

    left: Kernel
    right: Kernel
    binding = 1

    def matrix(self, rows: Floats, columns: Floats, error: float = 0.0) -> Floats:
        left, right = (part.matrix(rows, columns, error / 2) for part in (self.left, self.right))
        return left + right

    def diagonal(self, points: Floats) -> Floats:
        return self.left.diagonal(points) + self.right.diagonal(points)

    def weighted_sum(
        self, points: Floats, centres: Floats, weights: Floats, error: float = 0.0
    ) -> Floats:
        left = self.left.weighted_sum(points, centres, weights, error / 2)
        return left + self.right.weighted_sum(points, centres, weights, error / 2)

    def __str__(self) -> str:
        return f"{self.left} + {self.right._text(2)}"


@dataclass(frozen=True)
class Product(Kernel):
    """left * right"""

    left: Kernel
    right: Kernel
    binding = 2

    def matrix(self, rows: Floats, columns: Floats, error: float = 0.0) -> Floats:
        return self.left.matrix(rows, columns) * self.right.matrix(rows, columns)

    def diagonal(self, points: Floats) -> Floats:
        return self.left.diagonal(points) * self.right.diagonal(points)

    def __str__(self) -> str:
        return f"{self.left._text(2)} * {self.right._text(3)}"


@dataclass(frozen=True)
class Weighted(Kernel):
    """weight * kernel"""

    weight: float
    kernel: Kernel
    binding = 2

    def __post_init__(self) -> None:
        require_positive("A kernel's weight", self.weight)

    def matrix(self, rows: Floats, columns: Floats, error: float = 0.0) -> Floats:
        values = self.kernel.matrix(rows, columns, error / self.weight)
        return np.multiply(values, self.weight, dtype=np.float64)

    def diagonal(self, points: Floats) -> Floats:
        return self.weight * self.kernel.diagonal(points)

    def weighted_sum(
        self, points: Floats, centres: Floats, weights: Floats, error: float = 0.0
    ) -> Floats:
        return self.kernel.weighted_sum(points, centres, float(self.weight) * weights, error)

    def __str__(self) -> str:
        return f"{float(self.weight)!r} * {self.kernel._text(3)}"


@dataclass(frozen=True)
class Normalized(Kernel):
    """g(x) k(x, z) g(z) with g(x) = 1/√k(x, x), and 0 where k(x, x) is not positive."""

    kernel: Kernel

    def _factors(self, points: Floats) -> Floats:
        own = self.kernel.diagonal(points)
        return 1 / np.sqrt(np.where(own > 0, own, np.inf))

    def matrix(self, rows: Floats, columns: Floats, error: float = 0.0) -> Floats:
        values = self.kernel.matrix(rows, columns)
        return values * self._factors(rows)[:, None] * self._factors(columns)

    def diagonal(self, points: Floats) -> Floats:
        return (self.kernel.diagonal(points) > 0).astype(np.float64)

    def weighted_sum(
        self, points: Floats, centres: Floats, weights: Floats, error: float = 0.0
    ) -> Floats:
        sums = self.kernel.weighted_sum(points, centres, weights * self._factors(centres))
        return sums * self._factors(points)

    def __str__(self) -> str:
        return f"normalized({self.kernel})"
