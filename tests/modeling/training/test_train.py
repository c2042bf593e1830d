from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from plantroom.etl import load_gearbox
from plantroom.modeling import current_model, load_model, train
from plantroom.modeling.models.archive import to_bytes
from plantroom.modeling.training import journal
from plantroom.schema import read_split, set_split
from plantroom.schema.errors import PlantroomError, UsageError
from plantroom.simulation import write_gearbox
from tests.modeling.samples import class_frame, load_frame, load_log, log_frame, query


@pytest.fixture
def db(sqlite_db):
    return sqlite_db


def test_svr_finds_the_two_planted_sensors(db, tmp_path):
    load_log(db, tmp_path, log_frame())
    run = train(db, "svr", "chiller")
    assert run.features == ["Load", "Lift"]
    assert (run.n_train, run.n_test) == (420, 180)
    assert run.metrics["r2"] > 0.97
    assert run.metrics["mae"] == pytest.approx(3 * np.sqrt(2 / np.pi), rel=0.3)
    assert query(db, "SELECT d FROM selection_trial WHERE chosen") == [(2,)]


def test_nothing_is_learnt_from_test_rows(db, tmp_path):
    honest, spoilt = log_frame(), log_frame()
    spoilt.iloc[420:, 1:] = log_frame(seed=1).iloc[420:, 1:] * 1.3
    models = []
    for name, frame in ("first", honest), ("other", spoilt):
        load_log(db, tmp_path, frame, name)
        models.append(load_model(db, train(db, "svr", name, tune=True, kernel="rbf", C=1).run_id))
    first, other = (replace(model, dataset="same") for model in models)
    assert to_bytes(first) == to_bytes(other)


def test_rows_are_left_out_and_counted_by_reason(db, tmp_path):
    frame = log_frame()
    frame.loc[[3, 4, 5, 500], "kW"] = [0, 1.5, -0.2, 0]
    frame.loc[[10, 510], "kW"] = -999
    frame.loc[[20, 21, 520], "kW"] = 99_999
    frame.loc[30, "kW"] = np.nan
    frame.loc[[40, 41, 540], "Load"] = np.nan
    load_log(db, tmp_path, frame)
    run = train(db, "svr", "chiller", only=["Load", "lift"])
    assert run.left_out == {
        "train": {"off": 3, "impossible": 1, "spike": 2, "no target": 1, "missing input": 2},
        "test": {"off": 1, "impossible": 1, "spike": 1, "missing input": 1},
    }
    assert (run.n_train, run.n_test) == (420 - 9, 180 - 4)
    assert run.metrics["r2"] > 0.97


def test_a_badly_predicted_row_is_still_scored(db, tmp_path):
    frame = log_frame()
    frame.loc[590, "kW"] = 30
    load_log(db, tmp_path, frame)
    assert train(db, "svr", "chiller", features=2).n_test == 180
    assert query(db, "SELECT MIN(actual) FROM test_prediction") == [(30,)]


def test_a_wild_input_does_not_flatten_its_column(db, tmp_path):
    frame = log_frame()
    frame.loc[7, "Load"] = 1e9
    load_log(db, tmp_path, frame)
    run = train(db, "svr", "chiller")
    assert run.metrics["r2"] > 0.97
    assert next(i.high for i in load_model(db, run.run_id).inputs if i.header == "Load") <= 500


def test_a_long_gap_in_a_sensor_does_not_bend_the_model(db, tmp_path):
    frame = log_frame()
    frame.loc[:170, "Load"] = np.nan
    load_log(db, tmp_path, frame)
    assert train(db, "svr", "chiller").metrics["r2"] > 0.97


def test_columns_that_cannot_help_are_excluded_with_a_reason(db, tmp_path):
    frame = log_frame().assign(Fixed=7.0, Ticket=[f"t{i}" for i in range(600)])
    frame["Late"] = frame["Noise A"].where(frame.index >= 315)
    frame["Amps"] = (frame["kW"] * 1.6).round(2)
    load_log(db, tmp_path, frame)
    run = train(db, "svr", "chiller", features="all", exclude=["noise_a"])
    assert run.features == ["Load", "Noise B", "Lift", "Noise C"]
    assert run.excluded.pop("Amps").startswith("restates the target: kW ≈ 0.625 × Amps")
    assert run.excluded == {
        "Noise A": "excluded on request",
        "Fixed": "constant in the training rows",
        "Ticket": "text with 420 different values; the limit is 20",
        "Late": "missing in 75% of the training rows",
    }
    assert "Amps" in train(db, "svr", "chiller", features=1, keep="Amps").features


def test_a_text_column_with_few_values_is_an_input(db, tmp_path):
    frame = log_frame()
    frame["Mode"] = np.random.default_rng(3).choice(["ice", "day", "night"], len(frame))
    frame["kW"] += 90 * (frame["Mode"] == "ice")
    load_log(db, tmp_path, frame)
    run = train(db, "svr", "chiller")
    assert "Mode" in run.features
    assert run.metrics["r2"] > 0.97


def test_a_table_keeps_small_and_negative_targets(db, tmp_path):
    frame = log_frame().drop(columns="Time")
    frame["kW"] -= 175
    load_frame(db, tmp_path, frame)
    run = train(db, "svr", "parts", features=2)
    assert (run.n_train, run.n_test) == (420, 180)
    assert run.metrics["r2"] > 0.97


@pytest.mark.parametrize("method", ["id3", "svm"])
def test_classifiers_beat_the_majority_despite_missing_values(db, tmp_path, method):
    frame = class_frame()
    frame.loc[::7, "noise"] = np.nan
    load_frame(db, tmp_path, frame)
    run = train(db, method, "parts")
    sizes = frame["size"].value_counts()
    assert run.metrics["accuracy"] == 1
    assert run.metrics["baseline"]["accuracy"] == (sizes - sizes * 7 // 10).max() / run.n_test


def test_a_class_that_only_test_rows_have_counts_as_wrong(db, tmp_path):
    frame = class_frame()
    frame.loc[299, "size"] = "odd"
    load_frame(db, tmp_path, frame)
    run = train(db, "id3", "parts")
    assert run.metrics["accuracy"] == 1 - 1 / run.n_test
    assert any("odd" in note for note in run.notes)
    assert query(db, "SELECT SUM(n_rows) FROM confusion WHERE actual = 'odd'") == [(1,)]


@pytest.mark.parametrize("eadc", [False, True])
def test_precision_puts_cuts_between_its_steps(db, tmp_path, eadc):
    load_frame(db, tmp_path, class_frame())
    run = train(db, "id3", "parts", precision=2, eadc=eadc)
    cuts = np.concatenate(load_model(db, run.run_id).predictor.cuts)
    assert len(cuts) and (cuts % 2 == 1).all()


def test_a_gearbox_trains_on_windows_unless_raw(db, tmp_path):
    load_gearbox(db, write_gearbox(tmp_path, n_recordings=4, n_samples=2560))
    windows, raw = train(db, "svm", "gearbox"), train(db, "id3", "gearbox_windows", raw=True)
    assert (windows.trained_on, windows.n_train, len(windows.features)) == (
        "gearbox_windows",
        28,
        49,
    )
    assert (raw.trained_on, raw.n_train, raw.features[-1]) == ("gearbox", 4 * 1792, "load_pct")
    assert windows.dataset == raw.dataset == "gearbox"
    assert current_model(db, "gearbox_windows").run_id == windows.run_id
    split, extent = read_split(db, "gearbox"), load_model(db, raw.run_id).extent
    assert extent.covers(split.train).all() and not extent.covers(split.test).any()


def test_a_run_says_when_it_sampled_or_shuffled(db, tmp_path, monkeypatch):
    load_log(db, tmp_path, log_frame())
    monkeypatch.setattr(journal, "MAX_VALUES", 6 * 200)
    monkeypatch.setattr(journal, "MAX_STORED_PREDICTIONS", 50)
    set_split(db, order="random")
    run = train(db, "svr", "chiller", features=2)
    notes = " ".join(run.notes)
    assert "200 of the 420 training rows" in notes and "random order" in notes
    assert (run.n_train, run.n_test) == (200, 180)
    assert query(db, "SELECT COUNT(*) FROM test_prediction") == [(50,)]


def test_tuning_rescues_a_target_that_the_defaults_smooth_over(db, tmp_path):
    frame = log_frame(300)[["Time", "Load", "kW"]]
    frame["kW"] = 200 + 50 * np.sin(frame["Load"] / 20)
    load_log(db, tmp_path, frame)
    plain, tuned = train(db, "svr", "chiller"), train(db, "svr", "chiller", tune=True)
    assert plain.metrics["r2"] < 0.8 and tuned.metrics["r2"] > 0.95
    best = "SELECT kernel, c, gamma, chosen FROM tuning_trial ORDER BY validation_score DESC"
    assert query(db, best)[0] == (*(tuned.settings[key] for key in ("kernel", "C", "gamma")), 1)


def test_tuning_keeps_what_was_given(db, tmp_path):
    load_frame(db, tmp_path, class_frame())
    run = train(db, "svm", "parts", tune=True, kernel="rbf + linear", C=2)
    assert {(trial.kernel, trial.c) for trial in run.trials} == {("rbf + linear", 2)}
    assert len({trial.gamma for trial in run.trials}) > 1


@pytest.mark.parametrize(
    ("method", "dataset", "options", "error", "words"),
    [
        ("svm", "chiller", {}, PlantroomError, "plantroom train svr chiller"),
        ("svr", "parts", {}, PlantroomError, "plantroom train svm parts"),
        ("svr", "chiler", {}, PlantroomError, "Did you mean 'chiller'"),
        ("svr", "chiller", {"raw": True}, UsageError, "--raw is for a gearbox"),
        ("svr", "chiller", {"exclude": ["Lfit"]}, UsageError, "Did you mean 'Lift'"),
        ("svr", "chiller", {"keep": ["kW"]}, UsageError, "never an input"),
        ("svr", "chiller", {"keep": ["Load"], "exclude": ["load"]}, UsageError, "both"),
        ("svr", "chiller", {"features": 0}, UsageError, "--features is 0"),
        ("svr", "chiller", {"C": float("nan")}, UsageError, "--C is nan"),
        ("svr", "chiller", {"kernel": "rbf + ply"}, UsageError, "rbf + ply\n        ^"),
        ("svr", "chiller", {"precision": 1}, UsageError, "--precision is for id3"),
        ("id3", "parts", {"tune": True}, UsageError, "--tune is for svm and svr"),
        ("id3", "parts", {"exclude": ["noise", "width"]}, PlantroomError, "no column left"),
    ],
)
def test_a_wrong_request_is_explained(db, tmp_path, method, dataset, options, error, words):
    load_log(db, tmp_path, log_frame(40))
    load_frame(db, tmp_path, class_frame(40))
    with pytest.raises(error) as raised:
        train(db, method, dataset, **options)
    assert words in str(raised.value)
    assert query(db, "SELECT * FROM run_summary") == []


def test_data_that_cannot_be_learnt_from_is_explained(db, tmp_path):
    load_frame(db, tmp_path, class_frame().assign(size="small"))
    load_log(db, tmp_path, log_frame().assign(kW=0.0), "idle")
    load_log(db, tmp_path, log_frame(1), "brief")
    load_log(db, tmp_path, log_frame(5), "short")
    late = log_frame()
    late.loc[420:, "kW"] = 0
    load_log(db, tmp_path, late, "stopped")
    for method, dataset, words in [
        ("svm", "parts", "a classifier needs two"),
        ("svr", "idle", r"no usable value .*off: 420"),
        ("svr", "brief", "0 training and 1 test rows"),
        ("svr", "short", "3 usable training rows"),
        ("svr", "stopped", r"None of the test rows .*off: 180"),
    ]:
        with pytest.raises(PlantroomError, match=words):
            train(db, method, dataset)


@pytest.mark.parametrize("n_rows", [15, 24])
def test_ten_training_rows_are_enough(db, tmp_path, n_rows):
    load_log(db, tmp_path, log_frame(n_rows))
    assert train(db, "svr", "chiller").n_train == n_rows * 7 // 10


@pytest.mark.parametrize("method", ["id3", "svm"])
def test_a_class_whose_rows_are_all_blank_does_not_shift_the_others(db, tmp_path, method):
    frame = class_frame().assign(batch=1)[["batch", "noise", "width", "size"]]
    frame.loc[frame["size"] == "large", ["noise", "width"]] = np.nan
    load_frame(db, tmp_path, frame)
    run = train(db, method, "parts")
    assert run.metrics["accuracy"] > 0.95
    assert any("class large" in note for note in run.notes)


def test_an_input_that_is_gone_from_the_test_rows_is_named(db, tmp_path):
    log = log_frame()
    log.loc[465:, "Load"] = np.nan
    load_log(db, tmp_path, log)
    assert any("Load in 75%" in note for note in train(db, "svr", "chiller").notes)


def test_an_undefined_score_is_explained(db, tmp_path):
    log = log_frame()
    log.loc[420:, "kW"] = 150
    load_log(db, tmp_path, log)
    run = train(db, "svr", "chiller")
    assert run.metrics["r2"] is None
    assert any("never varies" in note for note in run.notes)


@pytest.mark.parametrize(("factor", "cause"), [(1e200, "too large"), (-1, "above zero")])
def test_a_target_that_is_no_power_is_refused_with_the_cause(db, tmp_path, factor, cause):
    log = log_frame()
    load_log(db, tmp_path, log.assign(kW=log["kW"] * factor))
    with pytest.raises(PlantroomError, match=cause):
        train(db, "svr", "chiller")


def test_a_serial_number_is_no_target(db, tmp_path):
    load_frame(db, tmp_path, class_frame(50).assign(size=[f"part{i}" for i in range(50)]))
    with pytest.raises(PlantroomError, match="a class of its own"):
        train(db, "id3", "parts")


def test_a_precision_beyond_floating_point_is_refused(db, tmp_path):
    load_frame(db, tmp_path, class_frame())
    with pytest.raises(PlantroomError, match="precision is 1e-320"):
        train(db, "id3", "parts", precision=1e-320)


def test_a_tree_does_not_learn_noise_that_neighbouring_rows_share(db, tmp_path):
    random = np.random.default_rng(0)
    moments = pd.DataFrame(random.normal(size=(400, 5)).round(2), columns=list("abcde"))
    moments["state"] = np.where(moments["a"] + random.normal(size=400) > 0, "worn", "sound")
    load_frame(db, tmp_path, moments.loc[moments.index.repeat(10)])
    # Random validation rows have copies in the tree, and so favour leaves of a single moment.
    assert train(db, "id3", "parts").settings["min_node_size"] > 30
