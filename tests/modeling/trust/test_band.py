import numpy as np
import pytest
from scipy.signal import lfilter

from plantroom.modeling.trust.band import DAY, Band, held_out

HOURS_PER_WEEK = 168


def persistent_errors(random, n_hours, memory_hours=48, spread=0.04):
    keep = np.exp(-1 / memory_hours)
    shocks = random.normal(0, spread * np.sqrt(1 - keep**2), n_hours + 1000)
    return lfilter([1], [1, -keep], shocks)[1000:]


def fit(errors):
    at = np.arange(len(errors)) * (DAY // 24)
    return Band.fit(at, 100 * (1 + errors), np.full(len(errors), 100.0))


@pytest.mark.parametrize("memory_hours", [1, 48])
def test_band_covers_nine_in_ten_unseen_days_and_weeks(memory_hours):
    random, days, weeks = np.random.default_rng(0), [], []
    for _ in range(100):
        band = fit(persistent_errors(random, 20 * HOURS_PER_WEEK, memory_hours))
        future = persistent_errors(random, 20 * HOURS_PER_WEEK, memory_hours)
        days += list(np.abs(future.reshape(-1, 24).mean(axis=1)) <= band.day)
        weeks += list(np.abs(future.reshape(-1, HOURS_PER_WEEK).mean(axis=1)) <= band.week)
    assert 0.87 < np.mean(days) < 0.93
    assert 0.87 < np.mean(weeks) < 0.93


def test_constant_bias_is_inside_the_band():
    assert fit(np.full(10 * HOURS_PER_WEEK, 0.05)).week > 0.05


def test_one_week_of_errors_gives_a_week_the_band_of_a_day():
    band = fit(persistent_errors(np.random.default_rng(0), HOURS_PER_WEEK, memory_hours=1))
    assert band.week == band.day < band.row


def test_a_handful_of_rows_gives_no_band():
    assert fit(np.zeros(10)) is None


def test_each_row_is_predicted_by_a_fit_that_did_not_see_it():
    def predict(known, unknown):
        assert not (known & unknown).any()
        assert np.ptp(np.flatnonzero(unknown)) + 1 == unknown.sum()
        return np.flatnonzero(unknown)

    assert held_out(103, predict).tolist() == list(range(103))
