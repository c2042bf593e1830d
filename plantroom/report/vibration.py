"""What each class of a gearbox looks like: a waveform and a spectrum."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator
from sqlalchemy import Connection

from plantroom.report.canvas import COLOURS, HEIGHT, LINE, Chart, Legend, tick_text
from plantroom.report.series import contrast, spectrum
from plantroom.report.wording import clipped, counted
from plantroom.schema.catalog import Dataset
from plantroom.schema.stored_rows import Floats, expand, fetch
from plantroom.schema.tables.catalog import recording, span

SPECTRUM_SAMPLES, WAVEFORM_SAMPLES = 16_384, 600
COMPARED_CHANNELS, SHOWN_CHANNELS = 16, 4
UNLABELLED = "no label"


@dataclass(frozen=True)
class Example:
    """The start of one recording, which stands for its class."""

    label: str
    name: str
    #: Samples by channels.
    samples: Floats


@dataclass(frozen=True)
class Channel:
    name: str
    charts: list[Chart]


def read_channels(conn: Connection, dataset: Dataset) -> list[Channel]:
    """Return the charts of some channels, first of the one whose classes differ most."""
    columns = dataset.sensors[:COMPARED_CHANNELS]
    names = [column.physical for column in columns]
    examples = [
        Example(each.label or UNLABELLED, each.name, _start(conn, dataset, names, each.id))
        for each in _representatives(conn, dataset)
    ]
    if not examples:
        return []
    order = sorted(
        range(len(columns)), key=lambda c: -contrast([each.samples[:, c] for each in examples])
    )
    return [
        Channel(name, [_waveform(examples, c, name), _spectrum(examples, c, name)])
        for c in order[:SHOWN_CHANNELS]
        for name in [clipped(columns[c].header, 30)]
    ]


def _representatives(conn: Connection, dataset: Dataset) -> list[sa.Row[Any]]:
    """The newest recording of each class, at one load if they share one."""
    g = recording.c
    published = sa.select(span.c.recording_id).where(span.c.dataset_id == dataset.id)
    newest = sa.select(sa.func.max(g.id).label("id")).where(g.id.in_(published), g.n_rows > 1)
    inner = newest.group_by(g.label, g.load_pct).subquery()
    found = conn.execute(sa.select(recording).join(inner, inner.c.id == g.id).order_by(g.id)).all()
    found = [each for each in found if each.label] or found
    by_class: dict[str | None, dict[float | None, sa.Row[Any]]] = {}
    for each in sorted(found, key=lambda each: (each.label != "healthy", each.label or "")):
        by_class.setdefault(each.label, {})[each.load_pct] = each
    classes = list(by_class.values())[: len(COLOURS)]
    shared = sorted(set.intersection(*map(set, classes or [{}])), key=lambda load: load or 0)
    if shared:
        return [loads[shared[len(shared) // 2]] for loads in classes]
    return [list(loads.values())[-1] for loads in classes]


def _start(conn: Connection, dataset: Dataset, columns: list[str], recording_id: int) -> Floats:
    select = sa.select(span.c.first_id, span.c.n_rows).order_by(span.c.first_at)
    mine = span.c.dataset_id == dataset.id, span.c.recording_id == recording_id
    spans = np.array(conn.execute(select.where(*mine)).all())
    needed = spans[: np.searchsorted(spans[:, 1].cumsum(), SPECTRUM_SAMPLES) + 1]
    return fetch(conn, dataset, columns, expand(*needed.T)[:SPECTRUM_SAMPLES])[0]


def _waveform(examples: list[Example], channel: int, name: str) -> Chart:
    traces = [np.ma.masked_invalid(each.samples[:WAVEFORM_SAMPLES, channel]) for each in examples]
    traces = [trace - trace.mean() for trace in traces]
    reach = float(f"{max(np.abs(trace.filled(0)).max() for trace in traces) or 1:.2g}")

    def draw(axes: Axes) -> Legend:
        # One lane for each class, all to one scale.
        middles = -2.4 * reach * np.arange(len(traces))
        lines = [
            axes.plot(trace + middle, color=colour, lw=0.8)[0]
            for trace, middle, colour in zip(traces, middles, COLOURS, strict=False)
        ]
        marks = np.array([-1, 0, 1] if len(traces) <= 3 else [0, 1]) * float(f"{0.7 * reach:.1g}")
        labels = [tick_text(mark) for mark in marks] * len(traces)
        axes.set_yticks(np.add.outer(middles, marks).ravel(), labels)
        return [*zip(lines, (each.label for each in examples), strict=True)]

    names = ", ".join(clipped(each.name, 40) for each in examples)
    caption = f"The start of {names}, each about its own mean and to one scale."
    caption += " No further class is drawn." * (len(examples) == len(COLOURS))
    labels = "Time (samples)", "Vibration (sensor's units)"
    return Chart(f"Waveform of {name}", *labels, draw, caption, height=_height(examples))


def _spectrum(examples: list[Example], channel: int, name: str) -> Chart:
    spectra = [spectrum(each.samples[:, channel]) for each in examples]

    def draw(axes: Axes) -> Legend:
        lines = [
            axes.plot(*each, color=colour, lw=1.1)[0]
            for each, colour in zip(spectra, COLOURS, strict=False)
        ]
        if all(levels.min() > 0 for _, levels in spectra):  # A dead channel has no logarithm.
            axes.set_yscale("log")
            low, high = axes.get_ylim()
            axes.yaxis.set_major_locator(LogLocator(subs=(1,) if high > 200 * low else (1, 3)))
            axes.yaxis.set_minor_locator(NullLocator())
            axes.yaxis.set_major_formatter(lambda value, _: tick_text(value))
        return [*zip(lines, (each.label for each in examples), strict=True)]

    longest = counted(max(len(each.samples) for each in examples), "sample")
    caption = f"Averaged over up to {longest}. For hertz, multiply by the sampling rate."
    labels = "Frequency (cycles per sample)", "Amplitude (sensor's units)"
    return Chart(f"Spectrum of {name}", *labels, draw, caption, height=_height(examples))


def _height(examples: list[Example]) -> int:
    return HEIGHT + 2 * LINE * max(len(examples) - 2, 0)
