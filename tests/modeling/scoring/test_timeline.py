from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantroom.modeling.scoring.timeline import CONTEXT, HOUR, Periods, local_days, row_hours
from plantroom.modeling.scoring.units import checked_unit, to_kwh, unit_in
from plantroom.schema.errors import UsageError

MINUTE = HOUR // 60


def minutes_of_rows(steps):
    return (60 * row_hours(np.cumsum([0, *steps]) * MINUTE)).round(6).tolist()


def test_a_gap_is_not_integrated_over():
    assert minutes_of_rows([10] * 9 + [20] + [10] * 9 + [90_000] + [10] * 9) == [10] * 30


def test_a_log_may_change_its_interval():
    assert minutes_of_rows([5] * 20 + [30] * 20) == [5] * 20 + [30] * 21


def test_jitter_loses_no_time():
    steps = [9, 11, 10, 12, 8] * 6
    assert minutes_of_rows(steps)[:-1] == steps


@given(st.lists(st.integers(1, 100), min_size=2 * CONTEXT + 1, max_size=60), st.data())
def test_hours_depend_only_on_the_context(steps, data):
    at = np.cumsum(steps) * MINUTE
    row = data.draw(st.integers(CONTEXT, len(at) - CONTEXT - 1))
    assert row_hours(at[row - CONTEXT : row + CONTEXT + 1])[CONTEXT] == row_hours(at)[row]


@given(
    st.lists(st.integers(0, 2 * 10**9), min_size=1, max_size=20),
    st.sampled_from(["America/Sao_Paulo", "Asia/Kathmandu", "Pacific/Kiritimati", "Europe/London"]),
)
def test_local_days_agree_with_the_standard_library(seconds, name):
    zone = ZoneInfo(name)
    days, places = local_days(np.array(seconds) * 10**6, zone)
    assert [days[p].day for p in places] == [
        datetime.fromtimestamp(s, zone).date() for s in seconds
    ]


def test_a_clock_change_shortens_its_day_and_week():
    noon = int(datetime(2024, 3, 31, 12, tzinfo=UTC).timestamp()) * 10**6
    days, (place,) = local_days(np.array([noon]), ZoneInfo("Europe/London"))
    day = days[place]
    assert (day.week_start, day.day_hours, day.week_hours) == (date(2024, 3, 25), 23, 167)


PERIOD = st.tuples(st.integers(-20, 20), st.integers(-20, 20)).map(sorted).map(tuple)


@given(st.lists(PERIOD, max_size=6), PERIOD)
def test_overlap_counts_each_instant_once(periods, other):
    held = {at for first, last in periods for at in range(first, last + 1)}
    expected = len(held & set(range(other[0], other[1] + 1)))
    assert Periods(periods).overlap(np.array([other[0]]), np.array([other[1]]))[0] == expected


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("kW_CHH", "kW"),
        ("Chiller Energy Consumption (kWh)", "kWh"),
        ("POWER_KW", "kW"),
        ("ChillerkW", "kW"),
        ("冷机功率kW", "kW"),
        ("Power [W]", "W"),
        ("energy_mwh", "MWh"),
        ("Efficiency (kW/RT)", None),
        ("kW per ton", None),
        ("kW or kWh", None),
        ("Backward Wing W", None),
        ("Power", None),
    ],
)
def test_unit_comes_from_the_header_only_when_it_is_plain(header, unit):
    assert unit_in(header) == unit


def test_power_is_multiplied_by_hours_and_energy_is_not():
    readings, hours = np.array([2.0]), np.array([0.5])
    assert [to_kwh(readings, hours, u)[0] for u in ("kW", "kWh", "MW", "Wh")] == [1, 2, 1000, 0.002]


def test_an_unknown_unit_is_refused_with_the_choices():
    with pytest.raises(UsageError, match="kW, kWh"):
        checked_unit("BTU")
