"""An axis of dates, with round ticks whose labels never collide."""

from datetime import datetime, timedelta

import numpy as np
from matplotlib.axes import Axes

MICROSECONDS_PER_DAY = 86_400e6
_EPOCH = datetime(1970, 1, 1)
#: The days between ticks, from a quarter of an hour to four weeks. Longer steps go by months.
_STEPS = (1 / 96, 1 / 24, 1 / 8, 1 / 4, 1 / 2, 1, 2, 7, 14, 28)
_FIRST_MONDAY = 4


def date_axis(axes: Axes) -> None:
    """Label x, which holds days since 1970."""
    first, last = axes.dataLim.intervalx
    margin = max(0.015 * (last - first), 1 / 96)
    low, high = axes.set_xlim(first - margin, last + margin)
    least = (high - low) / (axes.bbox.width / 115)
    if step := next((each for each in _STEPS if each >= least), None):
        start = _FIRST_MONDAY + step * np.ceil((low - _FIRST_MONDAY) / step)
        ticks = np.arange(start, high, step)
        form = "{0.day} {0:%b %H:%M}" if step < 1 else "{0.day} {0:%b %Y}"
    else:
        ticks, form = _months(low, high, int(np.ceil(least / 30))), "{0:%b %Y}"
    # A label at the very end would hang out of the picture.
    ticks = ticks[ticks < high - 25 * (high - low) / axes.bbox.width]
    times = (_EPOCH + timedelta(minutes=round(1440 * tick)) for tick in ticks)
    axes.set_xticks(ticks, [form.format(each) for each in times])


def _months(low: float, high: float, least: int) -> np.ndarray:
    step = next((each for each in (1, 2, 3, 6) if each >= least), -(-least // 12) * 12)
    ends = np.array([low, high]).astype(int).astype("datetime64[D]").astype("datetime64[M]")
    first, last = ends.astype(int)
    months = np.arange((first // step + 1) * step, last + 1, step).astype("datetime64[M]")
    return months.astype("datetime64[D]").astype(float)
