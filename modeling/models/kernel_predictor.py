"""A kernel machine with the scaling of its inputs and target."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.kernels.machine import KernelMachine
from plantroom.modeling.models.scaling import Scaling
from plantroom.schema.stored_rows import Floats


@dataclass(frozen=True, eq=False)
class KernelPredictor:
    """An SVM or SVR that takes and gives values in their own units."""

    scaling: Scaling
    machine: KernelMachine
    target_offset: float = 0.0
    target_scale: float = 1.0

    def predict(self, matrix: Floats) -> NDArray[Any]:
        """Return values, or positions among the classes."""
        answers = self.machine.predict(self.scaling.apply(matrix))
        if self.machine.n_classes:
            return answers
        return np.asarray(answers * self.target_scale + self.target_offset)

    def to_state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return settings fit for JSON, and named numeric arrays."""
        settings, arrays = self.machine.to_state()
        target = {"target_offset": self.target_offset, "target_scale": self.target_scale}
        return settings | target, arrays | {"scaling": np.array([*vars(self.scaling).values()])}

    @classmethod
    def from_state(cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        """The inverse of :meth:`to_state`."""
        machine = KernelMachine.from_state(settings, arrays)
        target = settings["target_offset"], settings["target_scale"]
        return cls(Scaling(*arrays["scaling"]), machine, *target)
