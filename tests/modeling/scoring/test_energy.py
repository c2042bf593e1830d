"""Predictions, energy and health in the database."""

import itertools
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from plantroom.etl import drop_dataset, load_chiller, unload
from plantroom.modeling import promote, train
from plantroom.modeling.scoring import energy, findings, layout, pieces, predict, sensor_health
from plantroom.schema import connect
from plantroom.schema.errors import UsageError
from plantroom.schema.parameter import set_split
from plantroom.simulation import TARGET, TIME
from tests.modeling.scoring.plants import (
    CONDENSER,
    DAY,
    LOAD,
    START,
    WEEK,
    fit,
    kwh_by_day,
    load,
    log,
    query,
)

DAILY = "SELECT * FROM energy_daily ORDER BY day"
ROWS = "SELECT ts, actual, predicted, flag, hours, run_id FROM prediction ORDER BY ts"


def test_faulty_rows_are_flagged_and_kept_out_of_the_excess(db, tmp_path):
    frame = log(6)
    load(db, tmp_path, frame[: 5 * WEEK])
    run_id = fit(db)
    new = frame[5 * WEEK :].reset_index(drop=True)
    new.loc[: DAY - 1, LOAD] = 5000 + np.arange(DAY)
    new.loc[: DAY - 1, TARGET] = 300 + np.arange(DAY)
    new.loc[DAY : 2 * DAY - 1, CONDENSER] = 27.123
    new.loc[2 * DAY : 3 * DAY - 1, LOAD] = np.nan
    new.loc[3 * DAY : 4 * DAY - 1, [LOAD, TARGET]] = 0.0, 1.5
    new.loc[4 * DAY + 5, TARGET] = 99_999
    load(db, tmp_path, new)

    days = energy(db, "chiller").days[-7:]
    counts = [days[0].n_out_of_range, days[1].n_frozen, days[2].n_missing, days[3].n_off]
    assert counts == [DAY] * 4
    assert [(d.excess_kwh, d.status, d.judged) for d in days[:4]] == [(None, "unknown", 0)] * 4
    believable = kwh_by_day(new[new[TARGET] < 99_999])
    assert {d.day: d.actual_kwh for d in days} == pytest.approx(believable)
    assert abs(days[4].bias_pct) < 10

    rows = query(db, f"SELECT * FROM prediction WHERE flag IS NULL AND day = '{days[6].day}'")
    assert days[6].excess_kwh == pytest.approx((rows.actual - rows.predicted).sum() / 2)
    assert days[6].actual_kwh - days[6].expected_kwh == pytest.approx(days[6].excess_kwh)
    assert query(db, "SELECT predicted FROM prediction WHERE flag = 'off'").predicted.isna().all()
    tested = query(db, "SELECT ts, predicted FROM test_prediction ORDER BY ts")
    both = tested.merge(query(db, ROWS), on="ts")
    assert len(both) == len(tested) > 400
    np.testing.assert_allclose(both.predicted_x, both.predicted_y, rtol=1e-6)

    problems = [(p.sensor, p.problem, p.start_ts, p.n_rows) for p in sensor_health(db, "chiller")]
    assert (LOAD, "out_of_range", START + timedelta(35), DAY) in problems
    assert (CONDENSER, "frozen", START + timedelta(36), DAY) in problems
    assert (LOAD, "missing", START + timedelta(37), DAY) in problems
    sources = query(
        db,
        "SELECT DISTINCT l.run_id, l.split_order, l.file"
        " FROM prediction p JOIN run_lineage l ON l.run_id = p.run_id",
    )
    assert sources.to_numpy().tolist() == [[run_id, "time", str(tmp_path / "log0.csv")]]


def test_only_new_rows_are_scored_and_old_ones_keep_their_model(db, tmp_path):
    frame = log(5)
    load(db, tmp_path, frame[: 4 * WEEK - 7])
    first = fit(db)
    assert predict(db, "chiller").n_new == 4 * WEEK - 7
    assert predict(db, "chiller").n_new == 0
    before = query(db, ROWS)

    second = fit(db, only=[LOAD])
    promote(db, second)
    load(db, tmp_path, frame[3 * WEEK :])
    assert predict(db, "chiller").n_new == WEEK + 7
    after = query(db, ROWS)
    pd.testing.assert_frame_equal(after[: len(before)], before)
    assert after.run_id.tolist() == [first] * len(before) + [second] * (WEEK + 7)

    assert predict(db, "chiller", rescore=True).n_new == len(before)
    assert set(query(db, ROWS).run_id) == {second}


def test_unloaded_rows_leave_the_views_at_once(db, tmp_path):
    frame = log(5)
    load(db, tmp_path, frame[: 4 * WEEK])
    fit(db)
    frame.loc[4 * WEEK + 10 : 4 * WEEK + 90, CONDENSER] = 27.123
    last = load(db, tmp_path, frame[4 * WEEK :])
    predict(db, "chiller")
    assert len(query(db, DAILY)) == 35
    assert len(query(db, "SELECT * FROM sensor_health WHERE problem = 'frozen'")) == 1

    unload(db, last.load_id)
    assert len(query(db, DAILY)) == 28
    assert len(query(db, "SELECT * FROM energy_weekly")) == 4
    assert len(query(db, ROWS)) == 4 * WEEK
    assert query(db, "SELECT * FROM sensor_health WHERE problem = 'frozen'").empty
    assert predict(db, "chiller").n_new == 0
    assert len(query(db, "SELECT row_id FROM scored_row")) == 4 * WEEK

    drop_dataset(db, "chiller")
    for table in ("scored_row", "scored_piece", "sensor_stretch", "health_scan"):
        assert query(db, f"SELECT * FROM {table}").empty


@pytest.mark.parametrize("seed", range(2))
def test_scoring_as_files_arrive_equals_scoring_once(tmp_path, monkeypatch, seed):
    """Files come late, overlap, correct values and cut a frozen stretch in two."""
    monkeypatch.setattr(pieces, "ROWS_AT_ONCE", 500)
    monkeypatch.setattr(layout, "ROWS_AT_ONCE", 300)
    random, frame = np.random.default_rng(seed), log(6)
    frame.loc[5 * WEEK + 95 : 5 * WEEK + 130, CONDENSER] = 27.123
    frame = frame.drop(index=random.choice(np.arange(5 * WEEK + 140, 6 * WEEK), 20))
    cuts = [5 * WEEK, 5 * WEEK + 100, 5 * WEEK + 125, 5 * WEEK + 200, 6 * WEEK]
    parts = [frame[a - 3 : b] for a, b in itertools.pairwise(cuts)]
    parts = [parts[0], *(parts[1 + place] for place in random.permutation(3))]
    corrected = frame[4 * WEEK + 20 : 4 * WEEK + 30].assign(**{TARGET: 200.0 + np.arange(10)})
    results = []
    for eager in (True, False):
        with connect(tmp_path / f"{eager}.db") as db:
            load(db, tmp_path, frame[: 5 * WEEK])
            fit(db)
            for part in [*parts, corrected]:
                if eager:
                    predict(db, "chiller")
                    health = query(db, "SELECT * FROM sensor_health")
                    assert not health.duplicated(["sensor", "problem", "start_ts"]).any()
                load(db, tmp_path, part, replace=True)
            predict(db, "chiller")
            results.append([query(db, sql) for sql in (DAILY, ROWS, "SELECT * FROM sensor_health")])
    for stepwise, once in zip(*results, strict=True):
        pd.testing.assert_frame_equal(stepwise, once, rtol=1e-4, atol=1e-2)
    assert (results[0][1].flag == "frozen").sum() == 36


def test_appended_rows_extend_a_stretch_and_flag_its_earlier_rows(db, tmp_path):
    frame = log(5)
    frame.loc[5 * WEEK - 30 :, CONDENSER] = 27.123
    load(db, tmp_path, frame[:-25])
    fit(db)
    for part, n_frozen in ((frame[-25:-20], 0), (frame[-20:-10], 20), (frame[-10:], 30)):
        load(db, tmp_path, part)
        predict(db, "chiller")
        assert (query(db, ROWS).flag == "frozen").sum() == n_frozen
    assert [p.n_rows for p in sensor_health(db, "chiller") if p.problem == "frozen"] == [30]


def test_gaps_lower_coverage_and_trained_days_are_marked(sqlite_db, tmp_path):
    frame = log(4).drop(index=range(25 * DAY + 12, 25 * DAY + 24))
    load(sqlite_db, tmp_path, frame)
    fit(sqlite_db)
    found = energy(sqlite_db, "chiller")
    assert {d.day: d.actual_kwh for d in found.days} == pytest.approx(kwh_by_day(frame))
    assert [d.coverage for d in found.days] == [1] * 25 + [0.75, 1, 1]
    assert [d.trained for d in found.days] == [True] * 20 + [False] * 8
    assert [w.coverage for w in found.weeks] == pytest.approx([1, 1, 1, 6.75 / 7])
    some = energy(sqlite_db, "chiller", since=date(2024, 1, 10), until=date(2024, 1, 15))
    assert (len(some.days), [w.week_start.day for w in some.weeks]) == (6, [8, 15])


def test_a_mostly_unjudged_day_is_not_called_within_the_band(sqlite_db, tmp_path):
    frame = log(4)
    frame.loc[23 * DAY + 2 : 24 * DAY - 1, [c for c in frame if c not in (TIME, TARGET)]] = np.nan
    load(sqlite_db, tmp_path, frame)
    fit(sqlite_db)
    day = energy(sqlite_db, "chiller").days[23]
    assert abs(day.excess_kwh) < day.band_kwh
    assert (day.status, day.coverage, day.n_missing) == ("unknown", 1, DAY - 2)
    assert query(sqlite_db, ROWS).query("flag == 'missing'").predicted.isna().all()


def test_unit_and_zone_are_asked_for_and_remembered(db, tmp_path):
    frame = log(3)
    stamped = frame.assign(**{TIME: frame[TIME].dt.strftime("%Y-%m-%dT%H:%M:%SZ")})
    load(db, tmp_path, stamped.rename(columns={TARGET: "Meter"}), "Meter")
    fit(db)
    assert predict(db, "chiller").n_new == len(frame)
    assert query(db, DAILY).empty
    with pytest.raises(UsageError, match="--unit"):
        energy(db, "chiller")
    with pytest.raises(UsageError, match="Asia/Singapore"):
        energy(db, "chiller", unit="kW", timezone="Asia/Singapur")

    energy(db, "chiller", unit="kwh", timezone="Asia/Singapore")
    local = kwh_by_day(frame.assign(**{TIME: frame[TIME] + timedelta(hours=8)}))
    found = {d.day: d.actual_kwh / 2 for d in energy(db, "chiller").days}
    assert found == pytest.approx(local)


def test_a_meters_running_total_is_not_added_up(sqlite_db, tmp_path):
    frame = log(2)
    frame["Meter (kWh)"] = 50_000 + frame.pop(TARGET).cumsum() / 2
    frame.loc[500:, "Meter (kWh)"] -= 50_000  # A reset.
    load(sqlite_db, tmp_path, frame, "Meter (kWh)")
    fit(sqlite_db)
    with pytest.raises(UsageError, match="running total"):
        energy(sqlite_db, "chiller")
    assert query(sqlite_db, DAILY).empty


def test_a_zone_is_refused_for_clock_times(sqlite_db, tmp_path):
    load(sqlite_db, tmp_path, log(1))
    with pytest.raises(UsageError, match="clock times"):
        energy(sqlite_db, "chiller", timezone="Europe/Paris")


def test_health_needs_no_model(sqlite_db, tmp_path):
    frame = log(2)
    frame.loc[100:199, CONDENSER] = 27.123
    load(sqlite_db, tmp_path, frame)
    (found,) = sensor_health(sqlite_db, "chiller")
    assert (found.sensor, found.problem, found.reading) == (CONDENSER, "frozen", 27.123)
    assert (found.start_ts, found.end_ts) == (frame[TIME][100], frame[TIME][199])


def test_a_rise_in_the_test_rows_is_reported_under_one_key(sqlite_db, tmp_path):
    frame = log(16, rise_from=START + timedelta(weeks=12))
    load(sqlite_db, tmp_path, frame[: 14 * WEEK])
    fit(sqlite_db)
    found = energy(sqlite_db, "chiller")
    assert [w.status for w in found.weeks[-2:]] == ["above"] * 2
    assert [w.bias_pct for w in found.weeks[-2:]] == pytest.approx([10, 10], abs=4)
    assert abs((found.episodes[0].first_day - date(2024, 3, 25)).days) <= 2

    (early,) = findings(sqlite_db, "chiller")
    load(sqlite_db, tmp_path, frame[14 * WEEK :])
    predict(sqlite_db, "chiller")
    (late,) = findings(sqlite_db, "chiller")
    assert (late.kind, late.keys[0]) == ("excess", early.keys[0])
    assert late.message != early.message


def test_band_covers_most_unseen_weeks_of_simulated_plants(tmp_path):
    inside = []
    for seed in range(6):
        with connect(tmp_path / f"{seed}.db") as db:
            load(db, tmp_path, log(52, seed=seed)[::4])
            set_split(db, ratio=0.5)
            fit(db)
            inside += [w.status == "within" for w in energy(db, "chiller").weeks if not w.trained]
    assert 0.85 <= np.mean(inside) <= 0.97


def test_real_plant_energy_and_frozen_wet_bulb(sqlite_db, reference_data):
    load_chiller(sqlite_db, reference_data / "data/chiller/plant", "kW_CHH")
    frozen = [p for p in sensor_health(sqlite_db, "chiller") if p.problem == "frozen"]
    assert [(p.sensor, p.n_rows) for p in frozen] == [("WBT", 10_607)]
    train(sqlite_db, "svr", "chiller", only=["RT", "CDHI"], keep=["RT"], jobs=1)
    (week,) = energy(sqlite_db, "chiller", since=date(2024, 8, 19), until=date(2024, 8, 25)).weeks
    assert week.actual_kwh == pytest.approx(32_364, rel=0.005)


def test_real_sensors_that_froze_together_are_each_listed(sqlite_db, reference_data):
    folder = reference_data / "data/chiller/singapore"
    load_chiller(sqlite_db, folder, "Chiller Energy Consumption (kWh)")
    frozen = [p for p in sensor_health(sqlite_db, "chiller") if p.problem == "frozen"]
    assert [p.n_rows for p in frozen] == [238] * 3


def test_a_mode_that_training_never_saw_is_out_of_range(sqlite_db, tmp_path):
    frame = log(3)
    frame["Mode"] = np.where(frame[LOAD] > frame[LOAD].median(), "lead", "lag")
    frame.loc[len(frame) - 10 :, "Mode"] = "ice making"
    frame.loc[len(frame) - 10 :, TARGET] = 300.0 + np.arange(10)
    load(sqlite_db, tmp_path, frame)
    fit(sqlite_db)
    predict(sqlite_db, "chiller")
    flags = query(sqlite_db, ROWS).flag
    assert (flags[-10:] == "out_of_range").all()
    assert (flags[:-10] == "out_of_range").mean() < 0.05


@pytest.mark.parametrize("batch", [97, 250])
def test_scoring_during_the_sensor_check_equals_scoring_after_it(tmp_path, monkeypatch, batch):
    """Holds of every length lie across the ends of batches, one with a gap in its readings."""
    frame = log(6)
    for number, start in enumerate(range(190, 1700, 97)):
        frame.loc[start : start + 3 * number, CONDENSER] = 27 + number / 1000
    frame.loc[1740:1990, LOAD] = 222.2
    frame.loc[1790:1945, LOAD] = np.nan
    monkeypatch.setattr(layout, "ROWS_AT_ONCE", batch)
    read, n_read = layout.Layout.read, []

    def counted(self, columns, start, stop):
        n_read[-1] += (stop - start) * bool(columns)
        return read(self, columns, start, stop)

    monkeypatch.setattr(layout.Layout, "read", counted)
    results, tables = [], []
    for checked in (True, False):
        with connect(tmp_path / f"{checked}.db") as db:
            load(db, tmp_path, frame)
            fit(db)
            n_read.append(0)
            if checked:
                sensor_health(db, "chiller")
            shares = []
            results.append(predict(db, "chiller", progress=shares.append))
            assert shares == sorted(shares)
            assert shares[-1] == 1
            tables.append([query(db, sql) for sql in (DAILY, ROWS)])
    assert results[0] == results[1]
    assert results[0].flagged["frozen"] > 100
    for after, during in zip(*tables, strict=True):
        pd.testing.assert_frame_equal(after, during)
    assert n_read[1] < n_read[0] - len(frame) / 2
