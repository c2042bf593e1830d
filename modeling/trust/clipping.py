"""Clipping: samples piled up at a channel's highest or lowest value."""

from collections import Counter

import numpy as np

from plantroom.schema.stored_rows import Floats

LEAST_SHARE = 0.001
LEAST_SAMPLES = 6
#: A coarse converter fills its outermost step too, but not this much fuller than the next.
PILE_UP = 3


class Rails:
    """Counts the outermost values of one channel, a batch of samples at a time."""

    def __init__(self) -> None:
        self._counts: Counter[float] = Counter()
        self._n_samples = 0

    def add(self, samples: Floats) -> None:
        """Take in more samples. NaN is ignored."""
        present = samples[~np.isnan(samples)]
        self._n_samples += len(present)
        values, counts = np.unique(present, return_counts=True)
        for place in {*range(len(values))[:3], *range(len(values))[-3:]}:
            self._counts[float(values[place])] += int(counts[place])

    def clipped_share(self) -> float:
        """Return the share of samples that sit on a rail, or 0 if the channel is not clipped."""
        counts = [self._counts[value] for value in sorted(self._counts)]
        if len(counts) < 5:  # A pulse or a switch has no other values to take.
            return 0.0
        ends = (counts[0], counts[1]), (counts[-1], counts[-2])
        piled = sum(rail for rail, inner in ends if rail > PILE_UP * inner)
        enough = piled >= max(LEAST_SAMPLES, LEAST_SHARE * self._n_samples)
        return piled / self._n_samples if enough else 0.0
