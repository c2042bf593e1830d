"""Features of non-overlapping windows of a vibration recording."""

from collections.abc import Sequence

import numpy as np

from plantroom.schema.catalog import Column
from plantroom.schema.stored_rows import Floats

BANDS = 8
FEATURES = ("log_std", "kurtosis", "skew", "crest", *(f"band{i + 1}" for i in range(BANDS)))
#: Stands in for the zero amplitude of a constant channel, whose logarithm must stay finite.
FLOOR = 1e-12
#: Samples are scaled down by this, so that no window's sum overflows.
HEADROOM = 2.0**22


def window_columns(channels: Sequence[Column]) -> list[Column]:
    """Return the columns that some channels have in the windows dataset."""
    return [
        Column((channel.position - 1) * len(FEATURES) + place, name, name)
        for channel in channels
        for place, name in enumerate((f"{channel.name}_{each}" for each in FEATURES), 1)
    ]


def window_features(samples: Floats, window: int) -> Floats:
    """Return a row for each whole window, with ``FEATURES`` for each channel in turn.

    Each window's mean is removed first. Kurtosis is the excess over a normal distribution's.
    A band holds the logarithm of the variance at its frequencies.
    """
    count, channels = len(samples) // window, samples.shape[1]
    x = samples[: count * window].reshape(count, window, channels).transpose(0, 2, 1)
    x = np.divide(x, HEADROOM, order="C")
    x -= x[..., :1].copy()  # This leaves a constant channel at exactly zero.
    x -= x.mean(axis=2, keepdims=True)
    peak = np.abs(x).max(axis=2, initial=0)
    alive = peak > 0
    x /= np.where(alive, peak, 1)[..., None]  # Fourth powers can then neither overflow nor vanish.
    squares = x * x
    variance = np.where(alive, squares.mean(axis=2), 1)
    log_peak = np.log(np.where(alive, peak, FLOOR / HEADROOM)) + np.log(HEADROOM)
    spectrum = np.fft.rfft(x)[..., 1:]
    power = spectrum.real**2 + spectrum.imag**2
    edges = np.arange(BANDS) * power.shape[2] // BANDS
    bands = np.add.reduceat(power, edges, axis=2) * (2 / window**2)
    shapes = [
        log_peak + np.log(variance) / 2,
        alive * (np.einsum("wcs,wcs->wc", squares, squares) / window / variance**2 - 3),
        np.einsum("wcs,wcs->wc", squares, x) / window / variance**1.5,
        alive / np.sqrt(variance),
    ]
    energies = np.log(np.maximum(bands, FLOOR)) + 2 * log_peak[..., None]
    return np.dstack([*shapes, energies]).reshape(count, channels * len(FEATURES))
