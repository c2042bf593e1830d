"""Actual against expected energy, by day and by week."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from matplotlib.axes import Axes

from plantroom.modeling.scoring.totals import EnergyDay, EnergyWeek
from plantroom.report.canvas import BLUE, INK, ORANGE, SKY, Chart, Legend
from plantroom.report.time_axis import date_axis
from plantroom.report.wording import counted
from plantroom.schema.stored_rows import EPOCH, Floats

MOST_DAYS, MOST_WEEKS = 63, 52
#: The axis has room for so many, or one day's mark would fill the chart.
LEAST_PERIODS = 10
#: A last day with less than this metered would only pull the scale down to zero.
BARELY_BEGUN = 0.25


def daily_chart(every_day: Sequence[EnergyDay]) -> Chart:
    days = [each for each in every_day if (every_day[-1].day - each.day).days < MOST_DAYS]
    if len(days) > 1 and days[-1].coverage < BARELY_BEGUN:
        days.pop()
    x = _numbers([each.day for each in days])
    actual, expected, band = (_column(days, f"{n}_kwh") for n in ("actual", "expected", "band"))
    above = _column(days, "status", str) == "above"

    def draw(axes: Axes) -> Legend:
        # A mark for each day, since a line would join days that have a gap between them.
        edges = np.column_stack([x - 0.5, x + 0.5, np.full(len(x), np.nan)]).ravel()
        low, middle, high = np.repeat([expected - band, expected, expected + band], 3, axis=1)
        legend: Legend = [
            (axes.plot(x, actual, "o", color=INK, ms=3, zorder=4)[0], "Actual"),
            (axes.plot(edges, middle, color=BLUE, lw=1.2, solid_capstyle="butt")[0], "Expected"),
            (axes.fill_between(edges, low, high, color=SKY, alpha=0.5, lw=0), "90% band"),
        ]
        if above.any():
            marks = axes.plot(x[above], actual[above], "^", color=ORANGE, ms=6.5, zorder=5)
            legend.append((marks[0], "Above the band"))
        return legend + _finish(axes, x - 0.5, 1, days)

    caption = (
        f"The latest {counted(len(days), 'day')} with data. A day with gaps counts only its "
        "metered hours, and hours that the model cannot judge count as expected."
    )
    return Chart("Daily energy", "Day (local)", "Energy (kWh)", draw, caption, True, 310)


def weekly_chart(weeks: Sequence[EnergyWeek]) -> Chart:
    starts = _numbers([each.week_start for each in weeks])
    excess, band = (np.nan_to_num(_column(weeks, f"{name}_kwh")) for name in ("excess", "band"))
    above = _column(weeks, "status", str) == "above"

    def draw(axes: Axes) -> Legend:
        x = starts + 3.5
        axes.use_sticky_edges = False
        behind = axes.bar(x, 2 * band, 7, -band, color=SKY, alpha=0.4)[0]
        axes.axhline(0, color=BLUE, lw=0.8)
        legend: Legend = [
            (axes.bar(x[some], excess[some], 3, color=colour)[0], label)
            for some, colour, label in [(~above, INK, "Excess"), (above, ORANGE, "Above the band")]
            if some.any()
        ]
        return [*legend, (behind, "90% band"), *_finish(axes, starts, 7, weeks)]

    caption = "Actual less expected. A long run of weeks that lean one way is drift."
    return Chart("Weekly excess", "Week (from Monday)", "Excess (kWh)", draw, caption, wide=True)


def _finish(
    axes: Axes, starts: Floats, days: int, periods: Sequence[EnergyDay | EnergyWeek]
) -> Legend:
    """Date the axis, and shade what the model trained on, which flatters it."""
    end = starts[-1] + days
    axes.update_datalim([(min(starts[0], end - LEAST_PERIODS * days), 0), (end, 0)], updatey=False)
    date_axis(axes)
    trained = [(start, days) for start in starts[_column(periods, "trained", bool)]]
    if not trained:
        return []
    axes.set_ylim(axes.get_ylim())
    behind = axes.get_xaxis_transform()
    shade = axes.broken_barh(trained, (0, 1), color="#eef0f3", transform=behind, zorder=0)
    return [(shade, "Trained on")]


def _column(periods: Sequence[object], name: str, dtype: type = float) -> np.ndarray:
    return np.array([getattr(each, name) for each in periods], dtype)


def _numbers(days: list[date]) -> Floats:
    return np.array([(day - EPOCH.date()).days for day in days], float)
