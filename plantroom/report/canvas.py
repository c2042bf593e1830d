"""Puts charts on matplotlib figures, for the page and for picture files alike.

Margins are worked out here, in points. A layout engine would draw each figure twice.
"""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import matplotlib.style
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter, FixedLocator, FuncFormatter, MaxNLocator
from rich.cells import cell_len

from plantroom.report.fonts import supply_fonts
from plantroom.report.wording import clipped

INK, MUTED, RULE = "#1c2430", "#5b6675", "#e3e7ec"
#: From Okabe and Ito's palette for colour-blind readers. Markers differ too.
BLUE, ORANGE, GREEN, PINK, AMBER, SKY = COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
)
MARKERS = "os^Dv"
NARROW, WIDE, HEIGHT = 420, 900, 270
LETTER, LINE = 7.2, 19

_STYLE = {
    "font.size": 12.5,
    "text.color": INK,
    # Two dollar signs in a header are not a formula.
    "text.parse_math": False,
    # The viewer sets the text, with its own fonts for every script.
    "svg.fonttype": "none",
    "svg.hashsalt": "plantroom",
    "axes.edgecolor": "#b9c1cc",
    "axes.labelcolor": MUTED,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # Left free, an empty title is placed by measuring every label.
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.xmargin": 0.03,
    "grid.color": RULE,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
    "xtick.color": "#b9c1cc",
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "ytick.left": False,
    "legend.frameon": False,
    "legend.borderpad": 0.1,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.4,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top")},
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))

Legend = list[tuple[Artist, str]]


@dataclass(frozen=True)
class Chart:
    """What to draw, at whatever size it is wanted."""

    title: str
    x_label: str
    y_label: str
    draw: Callable[[Axes], Legend]
    caption: str = ""
    #: Whether it takes a whole row where there is room for two charts.
    wide: bool = False
    height: int = HEIGHT


def inline_svg(chart: Chart, width: int) -> Markup:
    """Return a chart as an element for the page. matplotlib has escaped its text."""
    with _styled():
        figure = Figure((width / 72, chart.height / 72), dpi=72)
        _place(figure, chart, 0, 0, width)
        text = _saved(figure, "svg").decode()
    # The prologue names addresses, and these ids would repeat from one chart to the next.
    body = re.sub(r'<g id="\w+"', "<g", text[text.index("<defs>") :])
    start = Markup('<svg viewBox="0 0 {} {}" role="img" aria-label="{}">')
    return start.format(width, chart.height, clipped(chart.title)) + Markup(body)


def picture(title: str, charts: Sequence[Chart], kind: str) -> bytes:
    """Return some charts under one title, as the bytes of a ``png`` or ``svg`` file."""
    pad, heading = 24, 34
    rows: list[list[Chart]] = []
    for chart in charts:
        if rows and len(rows[-1]) == 1 and not (chart.wide or rows[-1][0].wide):
            rows[-1].append(chart)
        else:
            rows.append([chart])
    heights = [max(chart.height for chart in row) + heading + pad for row in rows]
    total = sum(heights) + heading + pad
    with _styled():
        figure = Figure(((WIDE + 2 * pad) / 72, total / 72), dpi=72)

        def write(text: str, left: float, top: float, size: float) -> None:
            at = left / figure.bbox.width, 1 - top / total
            figure.text(*at, text, size=size, weight="bold", va="top")

        write(clipped(title, 85), pad, pad, 17)
        top = pad + heading
        for row, height in zip(rows, heights, strict=True):
            width = (WIDE - pad * (len(row) - 1)) / len(row)
            for place, chart in enumerate(row):
                left = pad + place * (width + pad)
                write(clipped(chart.title, int(width / 8.5)), left, top + 10, 13.5)
                _place(figure, chart, left, top + heading, width)
            top += height
        if kind == "png":
            supply_fonts(figure)
        return _saved(figure, kind)


@contextmanager
def _styled() -> Iterator[None]:
    """A user's own matplotlib settings, such as LaTeX for all text, must not reach a chart."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def _saved(figure: Figure, kind: str) -> bytes:
    file = BytesIO()
    options: dict[str, Any] = {"dpi": 120} if kind == "png" else {"metadata": _NO_METADATA}
    figure.savefig(file, format=kind, **options)
    return file.getvalue()


def _place(figure: Figure, chart: Chart, left: float, top: float, width: float) -> None:
    """Draw a chart in a box: the name of y, then the plot, the name of x and the legend."""
    axes = figure.add_axes((0, 0, 1, 1))
    for axis, ticks in (axes.xaxis, int(width // 75)), (axes.yaxis, 5):
        axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: tick_text(value)))
    full_width, full_height = figure.bbox.size
    axes.set_position((0, 0, width / full_width, chart.height / full_height))
    entries = chart.draw(axes)
    labels = [clipped(label, 40) for _, label in entries]
    columns = _legend_columns(labels, width)
    _settle(axes.xaxis)
    indent = 12 + LETTER * max(map(cell_len, _settle(axes.yaxis)), default=0)
    above, below = LINE + 12, 2 * LINE + 8 + LINE * -(-len(labels) // columns)
    x, y = left / full_width, 1 - (top + chart.height) / full_height
    axes.set_position(
        (
            x + indent / full_width,
            y + below / full_height,
            (width - indent - 18) / full_width,
            (chart.height - above - below) / full_height,
        )
    )
    letters = int(width / LETTER)
    axes.set_xlabel(clipped(chart.x_label, letters - int(indent / LETTER)))
    axes.xaxis.set_label_coords(0.5, -(LINE + 6) / axes.bbox.height)
    axes.yaxis.set_label_coords(0, 0.5)
    figure.text(x, 1 - (top + LINE - 4) / full_height, clipped(chart.y_label, letters), color=MUTED)
    if entries:
        handles = [handle for handle, _ in entries]
        figure.legend(handles, labels, loc="lower left", bbox_to_anchor=(x, y), ncols=columns)


def _settle(axis: Axis) -> list[str]:
    """Fix the ticks that are in view, which a drawing would work out many times. Name them."""
    low, high = sorted(axis.get_view_interval())
    slack = 1e-9 * (high - low)
    places = [*axis.get_majorticklocs()]
    named = zip(places, axis.get_major_formatter().format_ticks(places), strict=True)
    shown = {place: text for place, text in named if low - slack <= place <= high + slack}
    axis.set_major_locator(FixedLocator([*shown]))
    axis.set_major_formatter(FixedFormatter([*shown.values()]))
    return [*shown.values()]


def _legend_columns(labels: list[str], width: float) -> int:
    # matplotlib cannot measure a script that it has no font for, and columns would collide.
    if not labels or any(max(label, default="") > "\u052f" for label in labels):
        return 1
    widths = sorted((38 + LETTER * len(label) for label in labels), reverse=True)
    return max(sum(sum(widths[:count]) <= width for count in range(1, len(labels) + 1)), 1)


def tick_text(value: float) -> str:
    """Write a number out in full, unless it is very large or very small."""
    return f"{value:z,.9g}".replace("-", "−")
