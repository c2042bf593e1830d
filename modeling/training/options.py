"""What a run is asked to do. Mistakes in it are named before any row is read."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from plantroom.schema.errors import UsageError

#: Takes the share of the work that is done.
Progress = Callable[[float], None]
Features = int | Literal["all", "auto"]


@dataclass(frozen=True)
class ColumnChoice:
    """The user's say on which columns may be inputs, by header or by name in the views."""

    exclude: tuple[str, ...] = ()
    #: Columns to leave eligible though they seem to restate the target or are often missing.
    keep: tuple[str, ...] = ()
    #: If any are given, no other column is eligible.
    only: tuple[str, ...] = ()

    @classmethod
    def of(cls, *lists: Sequence[str]) -> "ColumnChoice":
        """A lone string is one column, and not a list of letters."""
        return cls(*((names,) if isinstance(names, str) else tuple(names) for names in lists))


@dataclass(frozen=True)
class KernelChoice:
    """The settings of an SVM or SVR. What is None takes its default, or is left to tuning."""

    kernel: str | None = None
    C: float | None = None
    gamma: float | None = None
    epsilon: float | None = None

    def __post_init__(self) -> None:
        require_positive("--C", self.C)
        require_positive("--gamma", self.gamma)
        if self.epsilon != 0:
            require_positive("--epsilon", self.epsilon)
        if self.kernel is not None:
            from plantroom.modeling.kernels.expression import KernelSyntaxError, parse_kernel

            try:
                parse_kernel(self.kernel)
            except KernelSyntaxError as error:
                raise UsageError(str(error)) from None

    @property
    def given(self) -> dict[str, Any]:
        """The settings that are not None, as an estimator's parameters."""
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class TreeChoice:
    """How a tree's inputs are cut into intervals: by EADC, by rounding, or by both in turn."""

    precision: float | None = None
    eadc: bool = False

    def __post_init__(self) -> None:
        require_positive("--precision", self.precision)

    @property
    def discretizer(self) -> str:
        if self.precision is None:
            return "eadc"
        return "rounding+eadc" if self.eadc else "rounding"


def require_positive(option: str, value: float | None) -> None:
    """Refuse a value that is given and is not a positive number."""
    if value is not None and not (isinstance(value, int | float) and 0 < value < math.inf):
        raise UsageError(f"{option} is {value}. Give a positive number.")


def check_method(method: str, known: Sequence[str], **options: object) -> None:
    """Refuse an unknown method, or an option that would do nothing for this one."""
    if method not in known:
        raise UsageError(f"The method is {method!r}. Choose from: {', '.join(known)}.")
    takers = {"precision": ["id3"], "eadc": ["id3"], "epsilon": ["svr"]}
    for name, value in options.items():
        methods = takers.get(name, ["svm", "svr"])
        if value is not None and value is not False and method not in methods:
            raise UsageError(f"--{name} is for {' and '.join(methods)}, not {method}. Remove it.")


def check_features(features: object) -> None:
    """Refuse a number of inputs that is neither a count nor one of the two words."""
    if features not in ("all", "auto") and not (type(features) is int and features > 0):
        raise UsageError(f"--features is {features}. Give a number from 1 up, all or auto.")
