"""Inputs as a kernel needs them: complete, free of wild values and of comparable size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plantroom.modeling.models.inputs import Input
from plantroom.schema.stored_rows import Floats


@dataclass(frozen=True, eq=False)
class Scaling:
    """For each input: what stands in for a missing value, where it is capped, and its scale."""

    fill: Floats
    floor: Floats
    ceiling: Floats
    offset: Floats
    scale: Floats

    @classmethod
    def min_max(cls, inputs: Sequence[Input]) -> Self:
        """Map each training range to 0…1, and cap values at one more range on either side."""
        fill, low, high = np.array([(each.fill, each.low, each.high) for each in inputs]).T
        width = high - low
        return cls(fill, low - width, high + width, low, np.where(width > 0, width, 1.0))

    def standardised(self, matrix: Floats) -> Self:
        """Return the scaling with these caps that gives the rows mean 0 and deviation 1."""
        scaled = self.apply(matrix)
        spread = scaled.std(axis=0)
        return replace(
            self,
            offset=self.offset + self.scale * scaled.mean(axis=0),
            scale=self.scale * np.where(spread > 1e-9, spread, 1.0),
        )

    def take(self, columns: Sequence[int]) -> Self:
        """Return the scaling of some of the inputs."""
        return type(self)(*(each[list(columns)] for each in vars(self).values()))

    def apply(self, matrix: Floats) -> Floats:
        """Return a scaled copy with no missing value."""
        scaled = np.where(np.isnan(matrix), self.fill, matrix)
        np.clip(scaled, self.floor, self.ceiling, out=scaled)
        scaled -= self.offset
        scaled /= self.scale
        return scaled
