"""Charts of a run: its curves, its weights, and its predictions beside the actual values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, NullLocator

from plantroom.modeling.runs.record import Ranking, Run
from plantroom.modeling.training.sampling import spread
from plantroom.report.canvas import (
    BLUE,
    COLOURS,
    HEIGHT,
    INK,
    LETTER,
    LINE,
    MARKERS,
    MUTED,
    ORANGE,
    Chart,
    Legend,
)
from plantroom.report.series import thinned
from plantroom.report.time_axis import MICROSECONDS_PER_DAY, date_axis
from plantroom.report.wording import clipped, method_name, score
from plantroom.schema.stored_rows import Floats

LINE_POINTS, SCATTER_POINTS, SAMPLE_ROWS = 800, 1200, 50
MOST_WEIGHTS, MOST_CLASSES = 15, 12


@dataclass(frozen=True)
class TestRows:
    """A regression's stored test predictions, in order."""

    #: Microseconds in a log, and otherwise ``seq``.
    at: Floats
    actual: Floats
    predicted: Floats
    #: The target's header, with its unit.
    target: str
    #: What a log's times are, and None for a table.
    clock: str | None


def learning_curve(run: Run) -> Chart:
    def draw(axes: Axes) -> Legend:
        legend: Legend = []
        for place, variant in enumerate(dict.fromkeys(point.variant for point in run.curve)):
            points = [(p.n_train, p.accuracy) for p in run.curve if p.variant == variant]
            legend.append((_series(axes, points, place), method_name(variant)))
        sizes = sorted({point.n_train for point in run.curve})
        axes.set_xscale("log")
        decades = sizes[-1] > 100 * sizes[0]
        axes.xaxis.set_major_locator(LogLocator() if decades else FixedLocator(_apart(sizes)))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(lambda size, _: _short(size))
        axes.yaxis.set_major_formatter(_percent)
        return [*legend, *_level(axes, run.metrics["baseline"]["accuracy"], "Majority baseline")]

    caption = f"Run {run.run_id}. Every size is scored on the same {run.n_test:,} test rows."
    title = f"Learning curve: {model_name(run)}"
    return Chart(title, "Training rows (log scale)", "Test accuracy", draw, caption)


def study_curves(run: Run) -> Chart:
    name = "R²" if run.method == "svr" else "accuracy"
    scored = [(p.method, p.d, p.score) for p in run.points if p.score is not None]
    # One hopeless fit would flatten the differences between all the others.
    cut = any(value < 0 for *_, value in scored) and any(value > 0 for *_, value in scored)

    def draw(axes: Axes) -> Legend:
        legend: Legend = []
        for place, method in enumerate(dict.fromkeys(method for method, *_ in scored)):
            points = [(d, value) for each, d, value in scored if each == method]
            if method == "all":
                legend += _level(axes, points[0][1], f"All {points[0][0]} inputs")
            else:
                legend.append((_series(axes, points, place), method_name(method)))
        axes.xaxis.set_major_locator(MaxNLocator(9, integer=True, min_n_ticks=1))
        if cut:
            axes.set_ylim(0, 1.02)
        if run.method != "svr":
            axes.yaxis.set_major_formatter(_percent)
        return legend

    caption = f"Run {run.run_id}. For PCA, d counts components, and each needs every sensor."
    caption += " Scores under zero lie below the chart." * cut
    title = f"{name[0].upper()}{name[1:]} against the number of sensors"
    return Chart(title, "Sensors kept (d)", f"Test {name}", draw, caption, height=HEIGHT + 30)


def weights(run: Run) -> Chart | None:
    """ReliefF's weights, or a tree's gains. None if the run ranked nothing."""
    ranked = [r for r in run.rankings if r.method in ("relieff", "gain") and r.weight is not None]
    if not ranked:
        return None
    # A tree gains nothing from the inputs that it never splits on.
    telling = [each for each in ranked if each.method != "gain" or each.selected] or ranked
    kept = sorted(telling, key=lambda each: (not each.selected, each.position))[:MOST_WEIGHTS]
    shown = sorted(kept, key=lambda each: each.position)
    chosen = "Recommended" if run.command == "study" else "In the model"

    def bars(axes: Axes, some: list[Ranking], colour: str, label: str) -> Legend:
        places, widths = [shown.index(each) for each in some], [each.weight or 0 for each in some]
        return [(axes.barh(places, widths, 0.62, color=colour)[0], label)] if some else []

    def draw(axes: Axes) -> Legend:
        letters = int(0.48 * axes.bbox.width / LETTER)
        axes.set_yticks(range(len(shown)), [clipped(each.feature, letters) for each in shown])
        axes.set_ylim(len(shown) - 0.4, -0.6)
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.grid(axis="x")
        axes.grid(False, axis="y")
        legend = bars(axes, [each for each in shown if each.selected], BLUE, chosen)
        return legend + bars(axes, [e for e in shown if not e.selected], "#c3cad4", "Not chosen")

    measure = "Share of information gain" if run.method == "id3" else "ReliefF weight"
    caption = f"Run {run.run_id}, from training rows only."
    if len(shown) < len(ranked):
        caption += f" {len(shown)} of {len(ranked)} inputs; the view feature_ranking has all."
    height = 110 + LINE * max(len(shown), 2)
    return Chart("Sensor weights", measure, "Input", draw, caption, height=height)


def confusion(run: Run) -> Chart:
    classes = run.metrics["classes"]
    kept = commonest_classes(run)
    counts = np.array(run.metrics["confusion"])[np.ix_(kept, kept)]
    shares = counts / np.array([[max(classes[place]["n_rows"], 1)] for place in kept])

    def draw(axes: Axes) -> Legend:
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.15, edgecolors="white")
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else INK
            axes.text(column + 0.5, row + 0.5, f"{count:,}", ha="center", va="center", color=colour)
        labels = [f"{clipped(classes[c]['label'], 24)} ({n})" for n, c in enumerate(kept, 1)]
        middles = np.arange(len(kept)) + 0.5
        axes.set_yticks(middles, labels)
        axes.set_xticks(middles, [f"({number})" for number in range(1, len(kept) + 1)])
        axes.invert_yaxis()
        axes.grid(False)
        return []

    title = f"Confusion matrix: accuracy {score(run.metrics['accuracy'], run.method)}"
    if len(kept) < len(classes):
        title += f", the {len(kept)} commonest of {len(classes):,} classes"
    height, wide = max(HEIGHT, 90 + 30 * len(kept)), len(kept) > 3
    return Chart(title, "Predicted class", "Actual class (test rows)", draw, "", wide, height)


def commonest_classes(run: Run) -> list[int]:
    """The positions of as many classes as a confusion matrix can legibly hold."""
    sizes = [-each["n_rows"] for each in run.metrics["classes"]]
    return sorted(np.argsort(sizes, kind="stable")[:MOST_CLASSES].tolist())


def predictions(rows: TestRows) -> list[Chart]:
    return [_in_order(rows), _scatter(rows), _sample(rows)] if len(rows.at) else []


def model_name(run: Run) -> str:
    if run.trained_on != run.dataset:
        return f"{method_name(run.method)} on windows"
    return method_name(run.method) + " on single samples" * bool(run.settings.get("raw"))


def _in_order(rows: TestRows) -> Chart:
    x, values, most = thinned(rows.at, np.column_stack([rows.actual, rows.predicted]), LINE_POINTS)
    absent = np.isnan(np.pad(values[:, 0], 1, constant_values=np.nan))
    alone = absent[:-2] & absent[2:]

    def draw(axes: Axes) -> Legend:
        at = x / MICROSECONDS_PER_DAY if rows.clock else x
        lines = [
            axes.plot(at, column, color=colour, lw=1, marker=".", markevery=alone)[0]
            for column, colour in zip(values.T, (INK, ORANGE), strict=True)
        ]
        if rows.clock:
            date_axis(axes)
        return [*zip(lines, ("Actual", "Predicted"), strict=True)]

    caption = f"{len(rows.at):,} test rows, which the model did not train on."
    caption += f" Each point is the mean of up to {most:,} rows." * (most > 1)
    title = f"Predicted against actual, {'over time' if rows.clock else 'in row order'}"
    return Chart(title, rows.clock or "Row", rows.target, draw, caption, wide=True)


def _scatter(rows: TestRows) -> Chart:
    kept = spread(len(rows.at), SCATTER_POINTS)
    actual, predicted = rows.actual[kept], rows.predicted[kept]

    def draw(axes: Axes) -> Legend:
        ends = [min(actual.min(), predicted.min()), max(actual.max(), predicted.max())]
        axes.plot(actual, predicted, "o", color=BLUE, ms=3.5, mew=0, alpha=0.35)
        return [(axes.plot(ends, ends, "--", color=INK, lw=1)[0], "A perfect prediction")]

    caption = f"An even sample of {len(kept):,} test rows." * (len(kept) < len(rows.at))
    labels = f"Actual {rows.target}", f"Predicted {rows.target}"
    return Chart("Predicted against actual, as a scatter", *labels, draw, caption)


def _sample(rows: TestRows) -> Chart:
    kept = spread(len(rows.at), SAMPLE_ROWS)
    actual, predicted = rows.actual[kept], rows.predicted[kept]

    def draw(axes: Axes) -> Legend:
        x = np.arange(1, len(kept) + 1)
        axes.vlines(x, actual, predicted, color="#b9c1cc", lw=1)
        return [
            (axes.plot(x, actual, "o", color=INK, ms=4)[0], "Actual"),
            (axes.plot(x, predicted, "D", color=ORANGE, mfc="none")[0], "Predicted"),
        ]

    title, caption = f"{len(kept)} sample rows", "Spread evenly over the test rows."
    return Chart(title, "Sample row", rows.target, draw, caption)


def _series(axes: Axes, points: Sequence[tuple[float, float]], place: int) -> Line2D:
    x, y = zip(*points, strict=True)
    return axes.plot(x, y, color=COLOURS[place], marker=MARKERS[place], zorder=9 - place)[0]


def _level(axes: Axes, value: float, label: str) -> Legend:
    line = axes.axhline(value, color=MUTED, lw=1.2, ls="--")
    axes.autoscale_view()
    return [(line, label)]


def _apart(sizes: list[int]) -> list[int]:
    """Those of some rising sizes whose labels do not collide on a log scale."""
    least, kept = (sizes[-1] / sizes[0]) ** (1 / 7), sizes[:1]
    for size in sizes[1:]:
        if size >= least * kept[-1]:
            kept.append(size)
    return kept


def _percent(share: float, _place: float) -> str:
    return f"{100 * share:.6g}%"


def _short(size: float) -> str:
    unit, mark = (1e6, "M") if size >= 1e6 else (1e3, "k") if size >= 1e5 else (1, "")
    return f"{size / unit:,.3g}{mark}" if mark else f"{size:,.0f}"
