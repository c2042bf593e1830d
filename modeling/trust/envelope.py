"""What usable vibration looks like: the spread of each class's training windows.

Windows come as an array of windows by channels by features, with the log standard deviation as
the first feature. Distances are squared Mahalanobis distances of the mean of several windows.
One window is too noisy to tell a swapped cable from chance, but in a mean the chance cancels.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from plantroom.schema.stored_rows import Floats

#: Five standard deviations of a single window.
LEAST_LIMIT = 25.0
#: A channel this many times quieter than any class's quiet windows is dead.
DEAD_FACTOR = 20.0
_LEAST_SHRINKAGE = 0.01
_LEAST_VARIANCE = 1e-6
_SWAP_SUSPECTS = 6


@dataclass(frozen=True, eq=False)
class Envelope:
    """Each class's mean and covariance, and how far from them a recording may lie."""

    #: Classes by channels by features.
    means: Floats
    covariances: Floats
    limit: float

    @classmethod
    def fit(cls, windows: Floats, labels: NDArray[Any], recordings: NDArray[Any]) -> Self:
        """Learn from complete training windows. Labels count from 0, and each occurs."""
        members = [windows[labels == label] for label in range(labels.max() + 1)]
        means = np.array([each.mean(axis=0) for each in members])
        loose = cls(means, np.array([_covariance(each) for each in members]), 0.0)
        worst = 0.0
        for recording in np.unique(recordings):
            own = recordings == recording
            distance = loose.distances(windows[own].mean(axis=0))[labels[own][0]]
            worst = max(worst, distance - loose.chance(int(own.sum())))
        return cls(means, loose.covariances, max(LEAST_LIMIT, means[0].size / 2, 2 * worst))

    def distances(self, mean: Floats) -> Floats:
        """Return the distance of a mean window from each class."""
        offsets = (mean - self.means).reshape(len(self.means), -1)
        return np.array([e @ p @ e for e, p in zip(offsets, self._precisions, strict=True)])

    def chance(self, n_windows: int) -> float:
        """Twice the distance that sampling alone adds to a mean of so few windows."""
        return float(2 * self.means[0].size / n_windows)

    def admits(self, windows: Floats) -> NDArray[np.bool_]:
        """Tell for each class whether these windows could be of it."""
        return self.distances(windows.mean(axis=0)) <= self.limit + self.chance(len(windows))

    def dead(self, windows: Floats) -> NDArray[np.bool_]:
        """Tell for each window and channel whether it is all but silent."""
        spreads = np.sqrt(self.covariances.diagonal(axis1=1, axis2=2)).reshape(self.means.shape)
        quietest: Floats = (self.means - 2 * spreads)[:, :, 0].min(axis=0)
        return windows[:, :, 0] < quietest - math.log(DEAD_FACTOR)

    def suspects(self, windows: Floats) -> list[int]:
        """Return the channels, worst first, without which the windows would be admitted."""
        mean, limit = windows.mean(axis=0), self.limit + self.chance(len(windows))
        kept, blamed = list(range(len(mean))), []
        while kept:
            rest = [self._distance_over(mean, [c for c in kept if c != out]) for out in kept]
            blamed.append(kept.pop(int(np.argmin(rest))))
            if min(rest) <= limit * len(kept) / len(mean) or len(blamed) == _SWAP_SUSPECTS:
                break
        return blamed

    def swapped(self, windows: Floats, suspects: list[int]) -> tuple[int, int] | None:
        """Return two suspects whose exchange makes the windows ordinary, if there are such."""
        for first, second in combinations(sorted(suspects), 2):
            order = np.arange(windows.shape[1])
            order[[first, second]] = second, first
            if self.admits(windows[:, order]).any():
                return first, second
        return None

    def gain(self, windows: Floats, channel: int) -> float:
        """Return a channel's level as a multiple of the nearest trained level."""
        steps = windows[:, channel, 0].mean() - self.means[:, channel, 0]
        return float(np.exp(steps[np.argmin(np.abs(steps))]))

    @cached_property
    def _precisions(self) -> Floats:
        return np.linalg.inv(self.covariances).astype(np.float64)

    def _distance_over(self, mean: Floats, channels: list[int]) -> float:
        places = np.arange(mean.size).reshape(mean.shape)[channels].ravel()
        offsets = (mean - self.means).reshape(len(self.means), -1)[:, places]
        blocks = self.covariances[:, places][:, :, places]
        return min(float(e @ np.linalg.solve(c, e)) for e, c in zip(offsets, blocks, strict=True))


def _covariance(windows: Floats) -> Floats:
    """Shrunk towards its diagonal: a little always, and much when windows are few."""
    flat = windows.reshape(len(windows), -1)
    centred = flat - flat.mean(axis=0)
    sample: Floats = centred.T @ centred / max(len(flat) - 1, 1)
    shrinkage = max(_LEAST_SHRINKAGE, min(1.0, (flat.shape[1] / len(flat)) ** 2))
    return sample + np.diag(shrinkage * np.diag(sample) + _LEAST_VARIANCE)
