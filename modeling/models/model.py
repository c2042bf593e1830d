"""A fitted model, with what is needed to judge its answers."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.models.extent import Extent
from plantroom.modeling.models.inputs import Input, input_matrix
from plantroom.schema.catalog import Column, Dataset, Kind
from plantroom.schema.rows import Rows
from plantroom.schema.stored_rows import Floats

Method = Literal["id3", "svm", "svr"]
#: Settings fit for JSON, and named numeric arrays.
State = tuple[dict[str, Any], dict[str, NDArray[Any]]]

_VALUES_AT_ONCE = 2_000_000


class Predictor(Protocol):
    """The arithmetic of a model: a tree, or a kernel machine."""

    def predict(self, matrix: Floats, /) -> NDArray[Any]: ...

    def to_state(self) -> State: ...


@dataclass(frozen=True)
class TargetLimits:
    """Which values of a numeric target are worth learning from or scoring."""

    #: Under this the machine is off. None if the dataset is no chiller log.
    off: float | None
    #: Values outside these are spikes.
    low: float
    high: float

    def faults(self, values: Floats) -> dict[str, NDArray[np.bool_]]:
        """Return the rows to leave out for each reason. No row has two."""
        faults = {"no target": np.isnan(values)}
        wild = (values < self.low) | (values > self.high)
        if self.off is None:
            return faults | {"spike": wild}
        # An idle meter may read a little under zero.
        impossible = values < -self.off
        off = (values < self.off) & ~impossible
        return faults | {"impossible": impossible, "off": off, "spike": wild & (values >= self.off)}

    def usable(self, values: Floats) -> NDArray[np.bool_]:
        """Return the rows that no reason leaves out."""
        left_out: NDArray[np.bool_] = np.logical_or.reduce([*self.faults(values).values()])
        return ~left_out


@dataclass(frozen=True, eq=False)
class Model:
    """What ``train`` leaves behind."""

    method: Method
    #: The dataset whose rows it reads, such as ``gearbox_windows``, and that dataset's kind.
    dataset: str
    kind: Kind
    inputs: tuple[Input, ...]
    #: The target's header, or ``label``.
    target: str
    #: The sorted labels. Empty for a numeric target.
    classes: tuple[str, ...]
    #: None for a class target.
    limits: TargetLimits | None
    extent: Extent
    predictor: Predictor
    #: Whatever else was fitted beside it, by name.
    extras: dict[str, State] = field(default_factory=dict)
    #: Set once it is stored.
    run_id: int | None = None

    def columns(self, dataset: Dataset) -> tuple[Column, ...]:
        """Return the columns that it reads, so that no other need be fetched."""
        names = {each.name for each in self.inputs if not each.is_load}
        return tuple(column for column in dataset.columns if column.name in names)

    def matrix(self, rows: Rows) -> Floats:
        """Return rows by inputs, in the sensors' own units and with NaN for what is missing."""
        return input_matrix(self.inputs, rows)

    def predict(self, rows: Rows) -> NDArray[Any]:
        """Return each row's value, or its position in ``classes``."""
        return self.predict_matrix(self.matrix(rows))

    def predict_matrix(self, matrix: Floats) -> NDArray[Any]:
        """Like :meth:`predict`, for what :meth:`matrix` returns."""
        answers = np.empty(len(matrix), np.intp if self.classes else np.float64)
        step = _VALUES_AT_ONCE // len(self.inputs)
        for start in range(0, len(matrix), step):
            answers[start : start + step] = self.predictor.predict(matrix[start : start + step])
        return answers
