import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantroom.modeling.scoring.habits import Habits, learn_habits
from plantroom.modeling.scoring.stretches import Scanner
from plantroom.modeling.scoring.timeline import HOUR

STEP = HOUR // 2


def scan(readings, habits, cuts=(), running=None, at=None):
    readings = np.array(readings, float)
    at = np.arange(len(readings)) * STEP if at is None else at
    running = np.ones(len(at), bool) if running is None else running
    scanner, found = Scanner({0: habits}, STEP), {}
    for part in np.split(np.arange(len(at)), sorted(cuts)):
        if len(part):
            found |= {s[:3]: s for s in scanner.add(at[part], readings[part, None], running[part])}
    return sorted(
        (s.problem, s.first_at // STEP, s.last_at // STEP, s.n_rows, s.reading)
        for s in found.values()
    )


def lively(n_rows=1000):
    return np.random.default_rng(0).normal(20, 2, n_rows).round(1)


def test_each_planted_fault_is_found_with_its_start_and_end():
    readings = lively()
    readings[100:110], readings[300:400], readings[600:603] = np.nan, 21.25, [-50, -999, -60]
    assert scan(readings, learn_habits("temp", readings)) == [
        ("frozen", 300, 399, 100, 21.25),
        ("missing", 100, 109, 10, None),
        ("out_of_range", 600, 602, 3, -999),
    ]


def test_a_sensor_frozen_for_most_of_the_log_is_still_frozen():
    readings = lively()
    readings[100:] = 21.25
    assert scan(readings, learn_habits("temp", readings)) == [("frozen", 100, 999, 900, 21.25)]


@pytest.mark.parametrize(
    ("name", "readings"),
    [
        ("pump", np.repeat([0, 1] * 50, [2, 3] * 49 + [2, 500])),
        ("speed", np.repeat([45, 46, 47, 48, 49, 50] * 5, [10] * 28 + [600, 10])),
        ("spare", np.full(500, 3.0)),
        ("supply_set_point_c", np.append(lively(), [7.0] * 300)),
        ("valve", np.concatenate([lively(), [100.0] * 90, lively(), [100.0] * 90])),
        ("standby_pump_kw", np.concatenate([[0.0] * 300, lively(), [0.0] * 300])),
    ],
)
def test_switches_set_points_and_limits_are_not_frozen(name, readings):
    assert [s for s in scan(readings, learn_habits(name, readings)) if s[0] == "frozen"] == []


def test_an_idle_machine_may_stand_still_and_out_of_range():
    readings, running = lively(), np.ones(1000, bool)
    readings[200:300], running[200:300] = -40.0, False
    assert scan(readings, learn_habits("flow", readings[running]), running=running) == []


def test_a_flickering_sensor_makes_one_stretch():
    readings = lively()
    readings[100:200:2] = np.nan
    assert scan(readings, Habits()) == [("missing", 100, 198, 50, None)]


def test_a_gap_runs_from_the_row_before_to_the_row_after():
    at = np.array([0, 1, 2, 50, 51]) * STEP
    assert scan([1, 2, 3, 4, 5], Habits(), at=at) == [("gap", 2, 50, 0, None)]


@given(
    st.lists(
        st.tuples(st.sampled_from([1, 2, 9, 12, np.nan]), st.integers(1, 6), st.booleans()),
        min_size=1,
        max_size=20,
    ),
    st.lists(st.integers(0, 80), max_size=8),
)
def test_batches_make_no_difference(holds, cuts):
    values, lengths, running = zip(*holds, strict=True)
    readings, running = np.repeat(values, lengths), np.repeat(running, lengths)
    at = np.cumsum(np.arange(len(readings)) % 7 // 6 * 5 + 1) * STEP
    habits = Habits(frozen_rows=4, low=0, high=5)
    assert scan(readings, habits, cuts, running, at) == scan(readings, habits, (), running, at)
