"""Runs in the database, on every engine."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from plantroom.etl import drop_dataset, load_gearbox
from plantroom.modeling import (
    current_model,
    get_run,
    list_runs,
    load_model,
    promote,
    train,
    tree_sql,
    tree_text,
)
from plantroom.modeling.runs import models, storing
from plantroom.modeling.runs.storing import store_run
from plantroom.schema import connect, get_dataset, read_rows
from plantroom.schema.errors import PlantroomError
from plantroom.schema.tables import runs as tables
from plantroom.simulation import write_gearbox
from tests.modeling.samples import class_frame, load_frame, load_log, log_frame, query

IN_NEW_PROCESS = """
import json, sys
from plantroom.modeling import load_model
from plantroom.schema import connect, read_split

db = connect(sys.argv[1])
model = load_model(db, int(sys.argv[2]))
print(json.dumps(model.predict(read_split(db, model.dataset).test).tolist()))
assert not {"sklearn", "pandas"} & set(sys.modules)
"""


@pytest.fixture(scope="module")
def db(module_database_url):
    with connect(module_database_url) as db:
        yield db


def test_a_new_process_predicts_exactly_the_same(db, module_database_url, tmp_path, monkeypatch):
    monkeypatch.setattr(models, "CHUNK_BYTES", 1000)
    load_log(db, tmp_path, log_frame())
    run = train(db, "svr", "chiller", features=2, kernel="0.7*rbf + 0.3*poly(degree=2)")
    mine = f"WHERE run_id = {run.run_id}"
    assert query(db, f"SELECT MAX(LENGTH(content)) FROM run_model {mine}") == [(1000,)]
    command = [sys.executable, "-c", IN_NEW_PROCESS, module_database_url, str(run.run_id)]
    again = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    stored = query(db, f"SELECT ts, actual, predicted FROM test_prediction {mine} ORDER BY ts")
    assert [row[2] for row in stored] == again
    assert [row[:2] for row in stored] == query(db, "SELECT ts, kw FROM chiller_test ORDER BY ts")


def test_a_run_reads_back_and_its_views_agree(db, tmp_path):
    frame = class_frame()
    frame["width"] += np.random.default_rng(1).normal(0, 4, len(frame)).round(1)
    load_frame(db, tmp_path, frame.assign(noise=1.0), "blurred")
    run = train(db, "id3", "blurred")
    read = get_run(db, run.run_id)
    # MySQL may move the last digit of a number in JSON.
    assert replace(read, metrics=run.metrics, timings=run.timings) == run
    assert read.metrics["confusion"] == run.metrics["confusion"]
    mine = f"WHERE run_id = {run.run_id}"
    counted = f"""SELECT actual_label, predicted_label, COUNT(*) FROM test_prediction {mine}
                  GROUP BY actual_label, predicted_label"""
    confusion = query(db, f"SELECT actual, predicted, n_rows FROM confusion {mine} AND n_rows > 0")
    assert sorted(confusion) == sorted(query(db, counted)) and len(confusion) > 3
    right = sum(count for actual, predicted, count in confusion if actual == predicted)
    assert query(db, f"SELECT accuracy FROM run_summary {mine}") == [(right / run.n_test,)]
    assert query(db, f"SELECT seq, actual_label FROM test_prediction {mine} ORDER BY seq") == query(
        db, "SELECT seq, size FROM blurred_test ORDER BY seq"
    )
    assert query(db, f"SELECT SUM(n_rows) FROM tree_rule {mine}") == [(run.n_train,)]
    assert query(db, f"SELECT feature FROM excluded_column {mine}") == [("noise",)]
    assert query(db, f"SELECT feature, weight FROM feature_ranking {mine}") == [("width", 1)]


def test_the_first_model_is_current_until_another_is_promoted(db, tmp_path):
    load_frame(db, tmp_path, class_frame(), "turns")
    with pytest.raises(PlantroomError, match="plantroom train svm turns"):
        current_model(db, "turns")
    first, second = (train(db, "id3", "turns").run_id for _ in range(2))
    assert [run.is_current for run in list_runs(db, "turns")] == [True, False]
    assert promote(db, second).previous_run_id == first
    assert promote(db, second).previous_run_id == second
    assert current_model(db, "turns").run_id == second
    promote(db, first, reason="rolled back")
    history = "SELECT run_id, is_current, reason FROM model_history WHERE dataset = 'turns'"
    assert query(db, history + " ORDER BY turn") == [
        (first, 0, "first model"),
        (second, 0, "promoted by hand"),
        (first, 1, "rolled back"),
    ]


def test_racing_first_models_leave_one_current(db, tmp_path):
    load_frame(db, tmp_path, class_frame(), "raced")
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: train(db, "id3", "raced"), range(4)))
    assert sum(run.is_current for run in runs) == 1
    assert query(db, "SELECT COUNT(*) FROM model_history WHERE dataset = 'raced'") == [(1,)]


def test_a_failure_while_storing_leaves_no_part_of_the_run(db, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("disk full")

    load_frame(db, tmp_path, class_frame(), "failed")
    monkeypatch.setattr(storing, "write_model", fail)
    with pytest.raises(OSError, match="disk full"):
        train(db, "id3", "failed")
    assert list_runs(db, "failed") == []


def test_a_damaged_model_is_named_and_not_promoted(db, tmp_path):
    load_frame(db, tmp_path, class_frame(), "damaged")
    first, second = (train(db, "id3", "damaged").run_id for _ in range(2))
    with db.write() as conn:
        chunk = tables.model_chunk
        conn.execute(chunk.update().where(chunk.c.run_id == second).values(content=b"PK"))
    with pytest.raises(PlantroomError, match=f"run {second} is damaged"):
        promote(db, second)
    assert current_model(db, "damaged").run_id == first


def test_runs_go_with_their_dataset(db, tmp_path):
    load_frame(db, tmp_path, class_frame(), "dropped")
    run = train(db, "id3", "dropped")
    with db.read() as conn:
        old_id = get_dataset(conn, "dropped").id
    drop_dataset(db, "dropped")
    with pytest.raises(PlantroomError, match=f"no run {run.run_id}"):
        get_run(db, run.run_id)
    assert query(db, f"SELECT * FROM run_prediction WHERE run_id = {run.run_id}") == []
    load_frame(db, tmp_path, class_frame(), "dropped")
    with pytest.raises(PlantroomError, match="dropped while the run worked"):
        store_run(db, run, old_id)


def assert_sql_predicts_as_python_does(db, run):
    model = load_model(db, run.run_id)
    with db.read() as conn:
        rows = read_rows(conn, get_dataset(conn, model.dataset))
    actual = np.array(rows.classes)[rows.label_codes(rows.classes)]
    predicted = np.array(model.classes)[model.predict(rows)]
    expected = zip(rows.at.tolist(), actual.tolist(), predicted.tolist(), strict=True)
    assert sorted(row[-3:] for row in query(db, tree_sql(db, run.run_id))) == sorted(expected)
    assert len(set(predicted)) > 1


def test_a_trees_sql_handles_awkward_text_and_missing_values(db, tmp_path):
    random = np.random.default_rng(0)
    mode, heat = random.choice(["o'clock", "a\\b", "冷", None], 500), random.normal(size=500)
    labels = np.where(mode == "冷", "50%; --", np.where(heat > 0.2, "it's", "x\\y"))
    heat[::11] = np.nan
    frame = pd.DataFrame({"mode `1`": mode, "order": heat, "id": heat[::-1], "kind": labels})
    load_frame(db, tmp_path, frame, "awkward")
    run = train(db, "id3", "awkward")
    assert_sql_predicts_as_python_does(db, run)
    assert "mode `1` is 冷: 50%; -- (100.0%" in tree_text(db, run.run_id)
    rule = f"SELECT label FROM tree_rule WHERE run_id = {run.run_id} AND depth = 1"
    assert query(db, f"{rule} AND conditions = 'mode `1` is 冷'") == [("50%; --",)]


@pytest.mark.parametrize("raw", [False, True])
def test_a_gearbox_trees_sql_predicts_as_python_does(db, tmp_path, raw):
    load_gearbox(db, write_gearbox(tmp_path, n_recordings=4, n_samples=2560))
    assert_sql_predicts_as_python_does(db, train(db, "id3", "gearbox", raw=raw))
