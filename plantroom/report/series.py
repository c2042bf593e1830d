"""The arithmetic behind the charts: thinning long series, and spectra."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from plantroom.schema.stored_rows import Floats

SEGMENT = 512
#: A line breaks where this many steps pass without a value.
GAP_STEPS = 3


def thinned(x: Floats, ys: Floats, most: int) -> tuple[Floats, Floats, int]:
    """Average the columns of ``ys`` within at most so many equal stretches of a sorted ``x``.

    A row of NaN marks each gap, so that no line is drawn across one. The last result is the
    most rows behind any one point.
    """
    step = float(np.median(np.diff(x))) if len(x) > 1 else 0.0
    width = (x[-1] - x[0]) / (most - 1) if len(x) > most else 0.0
    stretch = np.floor((x - x[0]) / width) if width else x
    starts = np.flatnonzero(np.diff(stretch, prepend=-np.inf))
    sizes = np.diff(starts, append=len(x))
    means = np.add.reduceat(np.column_stack([x, ys]), starts) / sizes[:, None]
    gaps = np.flatnonzero(np.diff(means[:, 0]) > GAP_STEPS * max(step, width)) + 1
    broken = np.insert(means[:, 1:], gaps, np.nan, axis=0)
    return np.insert(means[:, 0], gaps, means[gaps, 0]), broken, int(sizes.max())


def spectrum(samples: Floats) -> tuple[Floats, Floats]:
    """Return frequencies in cycles per sample, and the amplitude of each (Welch's method).

    A sine reads as its own amplitude. A missing sample counts as its segment's mean.
    """
    size = min(SEGMENT, len(samples))
    segments = np.ma.masked_invalid(sliding_window_view(samples, size)[:: max(size // 2, 1)])
    centred = (segments - segments.mean(axis=1, keepdims=True)).filled(0.0)
    window = np.hanning(size + 2)[1:-1]
    power = np.mean(np.abs(np.fft.rfft(centred * window)) ** 2, axis=0)
    return np.fft.rfftfreq(size)[1:].astype(float), 2 * np.sqrt(power[1:]) / window.sum()


def contrast(signals: list[Floats]) -> float:
    """Return how far the signals' spectra lie apart, as a mean ratio on a log scale."""
    shortest = min(map(len, signals))
    levels = np.log(np.array([spectrum(each[:shortest])[1] for each in signals]) + 1e-30)
    return float(np.ptp(levels, axis=0).mean()) if levels.size else 0.0
