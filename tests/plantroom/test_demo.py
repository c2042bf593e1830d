import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from plantroom.cli import main
from plantroom.demo import run_demo
from plantroom.etl import list_loads, load_chiller
from plantroom.report import write_report
from plantroom.schema import connect, get_split, list_datasets, set_split
from plantroom.simulation import RESTATING, TARGET, ChillerPlant
from tests.plantroom.report.plants import text_of


def test_demo_finds_what_was_planted_and_can_run_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = CliRunner().invoke(main, ["demo"], catch_exceptions=False)
    assert first.exit_code == 0
    for words in "Models on simulated data", "broken_tooth", "R²", "report.html":
        assert words in first.stdout

    again = json.loads(CliRunner().invoke(main, ["demo", "--json"]).stdout)
    assert again["simulated"]
    assert [each["verdict"] for each in again["verdicts"]] == [
        "healthy",
        "broken_tooth",
        "unusable",
    ]
    last_week = again["energy"]["weeks"][-1]
    assert (last_week["status"], last_week["bias_pct"]) == ("above", pytest.approx(10, abs=3))
    assert set(RESTATING) <= set(again["models"][2]["excluded"])
    assert (again["gearbox"], again["chiller"]) == ("simulated_gearbox", "simulated_chiller")

    out = tmp_path / "plantroom-demo"
    assert sorted(each.name for each in out.iterdir()) == ["demo.db", "report.html", "simulated"]
    text = text_of(out / "report.html")
    assert "Simulated data. Nothing on this page was measured" in text
    assert "Humidity (%): frozen" in text
    assert not Path(os.environ["PLANTROOM_DB"].removeprefix("sqlite:///")).exists()


def test_demo_leaves_a_users_files_datasets_and_split_alone(tmp_path):
    (tmp_path / "simulated").mkdir()
    log = ChillerPlant(100, seed=7).write(tmp_path / "simulated" / "chiller.csv")
    with connect(tmp_path / "plant.db") as db:
        for name in "chiller", "simulated_chiller":
            load_chiller(db, [log], TARGET, dataset=name)
        split = set_split(db, ratio=0.8, seed=3)
        files = {
            path: path.read_bytes() for path in (log, write_report(db, tmp_path / "report.html"))
        }
        with db.read() as conn:
            datasets, loads = list_datasets(conn), list_loads(db)

        result = CliRunner().invoke(main, ["--db", str(db), "demo", "--out", str(tmp_path)])

        assert result.exit_code == 0
        assert "plantroom drop simulated_chiller_2" in result.stderr
        assert get_split(db) == split
        assert list_loads(db)[:2] == loads
        with db.read() as conn:
            assert [each for each in list_datasets(conn) if each in datasets] == datasets
    assert {path: path.read_bytes() for path in files} == files
    assert "Simulated data." in text_of(tmp_path / "report-2.html")


def test_demo_passes_over_a_database_that_is_not_its_own(tmp_path):
    def stop(_doing):
        raise KeyboardInterrupt

    with connect(tmp_path / "demo.db") as db:
        load_chiller(db, [ChillerPlant(10).write(tmp_path / "log.csv")], TARGET)
    (tmp_path / "demo-2.db").write_text("notes")
    with pytest.raises(KeyboardInterrupt):
        run_demo(tmp_path, step=stop)
    assert (tmp_path / "demo-2.db").read_text() == "notes"
    assert (tmp_path / "demo-3.db").exists()
