"""An axis of dates, with round ticks whose labels never collide."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
from matplotlib.axes import Axes

from plantroom.schema.stored_rows import EPOCH, Floats

MICROSECONDS_PER_DAY = 86_400e6
#: The days between ticks, from ten minutes to four weeks. Longer steps go by months.
_STEPS = (1 / 144, 1 / 72, 1 / 48, 1 / 24, 1 / 12, 1 / 6, 1 / 4, 1 / 2, 1, 2, 4, 7, 14, 28)
_FIRST_MONDAY = 4
_POINTS_PER_LABEL = 95


def date_axis(axes: Axes) -> None:
    """Label x, which holds days since 1970."""
    first, last = axes.dataLim.intervalx
    margin = max(0.015 * (last - first), 1 / 96)
    low, high = axes.set_xlim(first - margin, last + margin)
    per_point = (high - low) / axes.bbox.width
    least = _POINTS_PER_LABEL * per_point
    if step := next((each for each in _STEPS if each >= least), None):
        start = _FIRST_MONDAY + step * np.ceil((low - _FIRST_MONDAY) / step)
        ticks = np.arange(start, high, step, dtype=float)
        forms = ("{0:%H:%M}", "{0.day} {0:%b}") if step < 1 else ("{0.day} {0:%b}", "{0.year}")
    else:
        ticks, forms = _months(low, high, int(np.ceil(least / 30))), ("{0:%b}", "{0.year}")
    # A label at the very end would hang out of the picture.
    ticks = ticks[ticks < high - 20 * per_point]
    axes.set_xticks(ticks, list(_labels(ticks, *forms)))


def _labels(ticks: Floats, always: str, on_change: str) -> Iterator[str]:
    last = ""
    for tick in ticks:
        time = EPOCH + timedelta(minutes=round(1440 * tick))
        coarse = on_change.format(time)
        yield always.format(time) + f" {coarse}" * (coarse != last)
        last = coarse


def _months(low: float, high: float, least: int) -> Floats:
    step = next((each for each in (1, 2, 3, 4, 6) if each >= least), -(-least // 12) * 12)
    ends = np.array([low, high]).astype(int).astype("datetime64[D]").astype("datetime64[M]")
    first, last = ends.astype(int)
    months = np.arange((first // step + 1) * step, last + 1, step).astype("datetime64[M]")
    return months.astype("datetime64[D]").astype(float)
