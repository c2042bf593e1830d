"""When a retrained model may replace the current one, and when excess is sustained."""

import itertools
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantroom.etl import load_gearbox
from plantroom.modeling import current_model, train
from plantroom.modeling.scoring import challenge, sustained_excess
from plantroom.modeling.scoring.totals import EnergyDay
from plantroom.schema.parameter import set_split
from plantroom.simulation import write_gearbox
from tests.modeling.scoring.plants import CONDENSER, START, WEEK, fit, load, log, query


def test_only_the_better_model_is_promoted(db, tmp_path):
    load(db, tmp_path, log(4))
    poor, good = fit(db, only=[CONDENSER]), fit(db)
    won = challenge(db, good)
    assert (won.promoted, won.against) == (True, poor)
    assert won.reason in query(db, "SELECT reason FROM model_history").reason.tolist()
    lost = challenge(db, poor)
    assert not lost.promoted
    assert "does not beat" in lost.reason
    assert not challenge(db, good).promoted
    assert current_model(db, "chiller").run_id == good


def test_a_model_that_learnt_the_waste_is_refused_though_it_fits_better(sqlite_db, tmp_path):
    frame = log(20, rise_from=START + timedelta(weeks=8), rise=0.15)
    load(sqlite_db, tmp_path, frame[: 8 * WEEK])
    honest = fit(sqlite_db)
    load(sqlite_db, tmp_path, frame[8 * WEEK :])
    outcome = challenge(sqlite_db, fit(sqlite_db))
    assert not outcome.promoted
    assert "flagged for excess" in outcome.reason
    assert current_model(sqlite_db, "chiller").run_id == honest


def test_rows_among_the_training_rows_decide_nothing(sqlite_db, tmp_path):
    load(sqlite_db, tmp_path, log(3))
    fit(sqlite_db, only=[CONDENSER])
    set_split(sqlite_db, order="random")
    outcome = challenge(sqlite_db, fit(sqlite_db))
    assert not outcome.promoted
    assert "can be compared" in outcome.reason


def test_a_model_of_windows_can_replace_one_of_samples(sqlite_db, tmp_path):
    load_gearbox(sqlite_db, write_gearbox(tmp_path, 4, 5120))
    train(sqlite_db, "id3", "gearbox", raw=True, precision=1000, jobs=1)
    outcome = challenge(sqlite_db, train(sqlite_db, "svm", "gearbox", jobs=1).run_id)
    assert outcome.promoted
    assert " on 24 windows" in outcome.reason


def days(percentages, band=4.0):
    def day(number, excess):
        status = "above" if excess > band else "below" if excess < -band else "within"
        figures = 100 + excess, 100, excess, band, excess, status, 1, 1, False, 100
        return EnergyDay(*figures, 48, 0, 0, 0, 0, 1, date(2024, 1, 1) + timedelta(number))

    return [day(*each) for each in enumerate(percentages)]


@pytest.mark.parametrize(
    "percentages", [[0, 0, 60, 0, 0, 0], [4.5] * 20, [-10] * 9, [10] * 4, [10, -10] * 9]
)
def test_a_bad_day_or_a_slight_drift_is_not_sustained_excess(percentages):
    assert sustained_excess(days(percentages)) == []


def test_two_rises_are_two_episodes():
    found = sustained_excess(days([0] * 5 + [10] * 6 + [0] * 9 + [10] * 5))
    assert [(e.first_day.day, e.last_day.day, e.excess_kwh, e.ongoing) for e in found] == [
        (6, 11, 60, False),
        (21, 25, 50, True),
    ]


@given(st.lists(st.sampled_from([-30, 0, 3, 6, 12, 12]), max_size=40), st.integers(0, 40))
def test_more_days_never_move_the_start_of_an_episode(percentages, cut):
    early = [e.first_day for e in sustained_excess(days(percentages[:cut]))]
    late = sustained_excess(days(percentages))
    assert [e.first_day for e in late[: len(early)]] == early
    assert all(a.last_day < b.first_day for a, b in itertools.pairwise(late))
