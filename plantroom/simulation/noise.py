"""Random signals that can be read from any position, so that pieces of one log always agree."""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def white(seed: int, name: str, first: int, count: int) -> Floats:
    """Values `first` onwards of the named endless stream, with mean 0 and variance 1."""
    bits = np.random.PCG64([seed, zlib.crc32(name.encode())])
    bits.advance(first)
    # A logistic value takes exactly one draw, which lets `advance` find it. A normal one does not.
    return np.random.Generator(bits).logistic(scale=np.sqrt(3) / np.pi, size=count)


@dataclass(frozen=True)
class Timeline:
    """Consecutive rows of a log, and the chance events during them."""

    seed: int
    first_row: int
    hours: Floats

    def jitter(self, name: str) -> Floats:
        """Noise of variance 1 that is independent from row to row."""
        return white(self.seed, f"jitter of {name}", self.first_row, len(self.hours))

    def wander(self, name: str, *spans_hours: float) -> Floats:
        """Noise of variance 1, in equal parts that each stay correlated for about one span."""
        total = np.zeros(len(self.hours))
        for span in spans_hours:
            position = self.hours / span
            knots = np.arange(int(position[0]), int(position[-1]) + 2)
            heights = white(self.seed, f"{name} over {span}", int(knots[0]), len(knots))
            total += np.interp(position, knots, heights)
        # Straight lines between independent knots keep two thirds of their variance.
        total *= np.sqrt(1.5 / len(spans_hours))
        return total
