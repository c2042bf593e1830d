import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from plantroom.cli import main
from plantroom.schema import connect
from tests.modeling.samples import class_frame, load_frame, load_log, log_frame, query


@pytest.fixture
def plantroom(sqlite_url, tmp_path):
    with connect(sqlite_url) as db:
        frame = log_frame(200)
        frame.loc[5, "kW"] = 0
        load_log(db, tmp_path, frame.assign(Amps=frame["kW"] * 2))
        load_frame(db, tmp_path, class_frame())

    def invoke(line, *more, code=0):
        words = ["--db", sqlite_url, *line.split(), *map(str, more)]
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke


def test_train_prints_json_that_show_repeats(plantroom):
    run = json.loads(plantroom("train svr chiller --features 2 --C 3 --jobs 1 --json").stdout)
    assert (run["run_id"], run["n_train"], run["n_test"]) == (1, 139, 60)
    assert run["features"] == ["Load", "Lift"] and list(run["excluded"]) == ["Amps"]
    assert run["metrics"]["r2"] > 0.95 and run["settings"]["C"] == 3
    assert json.loads(plantroom("show 1 --json").stdout) == run


def test_train_prints_what_it_left_out_and_its_baseline(plantroom):
    text = plantroom("train svr chiller --tune --kernel rbf").stdout
    for words in "training rows: off 1", "kW ≈ 0.5 × Amps", "ridge baseline", "chosen", "NMBE":
        assert words in text


def test_show_prints_a_tree_or_its_sql(plantroom, sqlite_url):
    assert "Accuracy 100.00% (majority baseline" in plantroom("train id3 parts").stdout
    assert "<= width <" in plantroom("show 1").stdout
    assert "width <" not in plantroom("show 1 --depth 0").stdout
    with connect(sqlite_url) as db:
        rows = query(db, plantroom("show 1 --sql").stdout)
    assert len(rows) == 300 and all(actual == predicted for _, actual, predicted in rows)
    plantroom("train svm parts")
    assert "only a tree" in plantroom("show 2 --sql", code=1).stderr


def test_promote_moves_the_mark_in_runs(plantroom):
    assert plantroom("runs").stdout == "No runs yet.\n"
    plantroom("train id3 parts")
    plantroom("train svm parts")
    assert "plantroom promote 1" in plantroom("promote 2").stdout
    assert ["current" in line for line in plantroom("runs").stdout.splitlines()] == [0, 0, 1]
    assert [run["is_current"] for run in json.loads(plantroom("runs --json").stdout)] == [0, 1]


def test_study_and_curve_print_and_draw(plantroom, tmp_path):
    points = json.loads(plantroom("study chiller --max-features 2 --json").stdout)["points"]
    assert {p["method"] for p in points} == {"relieff-mrmr", "relieff", "mrmr", "pca", "all"}
    assert all(p["seconds"] > 0 and p["r2"] <= 1 for p in points)
    text = plantroom("show 1 --plot", tmp_path / "study.svg").stdout
    assert "Recommended on validation rows: relieff-mrmr with d = 2" in text
    assert (
        "rounding" in plantroom("curve id3 parts --sizes 20,50 --plot", tmp_path / "c.png").stdout
    )
    assert "<svg" in (tmp_path / "study.svg").read_text()
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("train svm parts --kernel rbf+", 2, "  rbf+\n      ^"),
        ("train svr chiller --features some", 2, "--features is some"),
        ("curve svm parts --sizes 10;20", 2, "whole numbers with commas"),
        ("study chiller --plot study.pdf", 2, ".png or .svg"),
        ("train svm chiller", 1, "plantroom train svr chiller"),
        ("show 99999999999999999999", 1, "There is no run"),
    ],
)
def test_mistakes_get_a_message_and_their_exit_code(plantroom, line, code, words):
    assert words in plantroom(line, code=code).stderr


def test_reading_runs_imports_nothing_heavy(plantroom, sqlite_url):
    plantroom("train id3 parts")
    script = f"""
import sys
from plantroom.cli import main
for words in ["runs"], ["show", "1"], ["promote", "1"]:
    main(["--db", {sqlite_url!r}, *words], standalone_mode=False)
assert not {{"sklearn", "pandas", "numba"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)
