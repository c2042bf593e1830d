"""What an estimator's parameters may be. They are checked at `fit`, as scikit-learn's are."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Allowed:
    """Some values, in words and as a test. `|` joins two such sets."""

    words: str
    holds: Callable[[Any], bool]

    def __or__(self, other: "Allowed") -> "Allowed":
        words = f"{self.words} or {other.words}"
        return Allowed(words, lambda value: self.holds(value) or other.holds(value))


def whole(least: int, most: float = math.inf) -> Allowed:
    words = f"a whole number from {least} " + ("up" if most == math.inf else f"to {most}")
    return Allowed(words, lambda value: isinstance(value, Integral) and least <= int(value) <= most)


def one_of(*names: str) -> Allowed:
    words = " or ".join(map(repr, names))
    return Allowed(words, lambda value: isinstance(value, str) and value in names)


FINITE = Allowed("a finite number", lambda value: isinstance(value, Real) and math.isfinite(value))
POSITIVE = Allowed("a positive number", lambda value: FINITE.holds(value) and value > 0)
NOT_NEGATIVE = Allowed("a number from 0 up", lambda value: FINITE.holds(value) and value >= 0)
NONE = Allowed("None", lambda value: value is None)
_GENERATOR = Allowed("a RandomState", lambda value: isinstance(value, np.random.RandomState))
SEED = whole(0, 2**32 - 1) | _GENERATOR | NONE


def check_parameters(estimator: Any, allowed: Mapping[str, Allowed]) -> None:
    """Raise ValueError for the first parameter that is not allowed. A subclass may add others."""
    for name, value in estimator.get_params(deep=False).items():
        if name in allowed and not allowed[name].holds(value):
            raise ValueError(
                f"The {name!r} parameter of {type(estimator).__name__} must be "
                f"{allowed[name].words}, not {value!r}."
            )
