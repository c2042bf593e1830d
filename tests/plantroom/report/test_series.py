import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from plantroom.report.series import spectrum, thinned
from plantroom.report.time_axis import date_axis
from plantroom.report.wording import clipped, percent


@given(st.lists(st.integers(0, 10**6), min_size=1, unique=True), st.integers(2, 30))
def test_thinning_keeps_to_the_limit_and_to_the_line(times, most):
    x = np.sort(np.array(times, float))
    at, values, _ = thinned(x, 2 * x[:, None], most)
    drawn = ~np.isnan(values[:, 0])
    assert 1 <= drawn.sum() <= most
    assert values[drawn, 0] == pytest.approx(2 * at[drawn])


def test_line_breaks_at_a_gap_and_nowhere_else():
    x = np.concatenate([np.arange(1000.0), np.arange(5000.0, 6000.0)])
    at, values, _ = thinned(x, np.ones((2000, 1)), 200)
    (gap,) = np.flatnonzero(np.isnan(values))
    assert at[gap - 1] < 1000 < 5000 <= at[gap + 1]


def test_a_sine_reads_as_its_frequency_and_amplitude_despite_an_offset_and_a_hole():
    samples = 9 + 3 * np.sin(2 * np.pi * 0.125 * np.arange(8000))
    samples[100] = np.nan
    frequencies, levels = spectrum(samples)
    assert frequencies[levels.argmax()] == 0.125
    assert levels.max() == pytest.approx(3, rel=0.01)


@given(st.floats(-1000, 30_000), st.floats(-3, 4.5), st.sampled_from([420, 900]))
def test_dates_are_few_and_within_the_axis(start, log_days, width):
    axes = Figure((width / 72, 3), dpi=72).add_axes((0, 0, 1, 1))
    axes.plot([start, start + 10**log_days], [0, 1])
    date_axis(axes)
    labels = [each.get_text() for each in axes.get_xticklabels()]
    low, high = axes.get_xlim()
    assert 2 <= len(set(labels)) <= len(labels) <= width / 80 + 1
    assert all(low <= tick <= high for tick in axes.get_xticks())


def test_a_model_with_one_mistake_is_never_shown_as_perfect():
    assert (percent(0.99999), percent(0.999, 0), percent(1)) == ("99.9%", "99%", "100.0%")


def test_control_characters_and_direction_overrides_never_reach_the_page():
    assert clipped("a\x00b\u202ec\nd") == "a b c d"
    assert clipped("冷" * 50, 9) == "冷冷冷冷…"
