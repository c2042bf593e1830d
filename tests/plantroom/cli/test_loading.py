"""The load commands, on the reference files and as a user meets them."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from plantroom.cli import loading, main
from plantroom.schema import connect, read_split, set_split
from tests.etl.files import query, write_log

POWER = ["--target", "Power (kW)"]


def plantroom(url, *words, **options):
    arguments = [*map(str, words), "--db", url]
    return CliRunner().invoke(main, arguments, catch_exceptions=False, **options)


def rows(url, select="SELECT * FROM chiller ORDER BY ts"):
    with connect(url) as db:
        return query(db, select)


def test_every_form_of_one_log_gives_the_same_view(reference_data, database_url):
    plantroom(database_url, "load", "chiller", reference_data / "cases/clean.csv", *POWER)
    assert len(clean := rows(database_url)) == 24
    assert str(clean[0][0]) == "2024-03-09 00:00:00"
    forms = sorted((reference_data / "cases").glob("same_*"))
    assert len(forms) >= 10
    for path in forms:
        result = plantroom(database_url, "load", "chiller", path, *POWER, "--dataset", path.stem)
        assert result.exit_code == 0, result.output
        select = f"SELECT ts, power_kw, chw_supply_c, flow_l_s FROM {path.stem} ORDER BY ts"
        assert rows(database_url, select) == clean, path.name


def test_bad_rows_are_rejected_with_their_lines(reference_data, database_url):
    result = plantroom(
        database_url, "load", "chiller", reference_data / "cases/bad_rows.csv", *POWER
    )
    assert result.exit_code == 3 and "bad_rows.csv line 8" in result.stderr
    counts = "SELECT lines_read, loaded, duplicates, not_data, rejected FROM load_history"
    assert rows(database_url, counts) == [(29, 24, 1, 1, 3)]
    assert rows(database_url, "SELECT line, text FROM rejected_row ORDER BY line") == [
        (8, "not a time,150.0,7.0,80.0"),
        (15, "2024-03-09 12:00:00,999.9,7.0,80.0"),
        (29, "2024-03-15 00:00:00,27"),
    ]


@pytest.mark.parametrize(
    ("name", "remedy", "before", "after"),
    [
        ("ambiguous_dates.csv", ["--day-first"], 0, 24),
        ("clock_goes_back.csv", ["--timezone", "America/Chicago"], 10, 12),
    ],
)
def test_option_that_the_message_names_mends_the_load(
    reference_data, sqlite_url, name, remedy, before, after
):
    command = ["load", "chiller", reference_data / "cases" / name, *POWER, "--json"]
    first = plantroom(sqlite_url, *command)
    assert first.exit_code == 3 and remedy[0] in first.stderr
    assert json.loads(first.stdout)[0]["loaded"] == before
    assert plantroom(sqlite_url, *command, *remedy).exit_code == 0
    assert len(rows(sqlite_url)) == after


def test_published_gearbox_is_stored_exactly_and_split_as_documented(reference_data, sqlite_url):
    folder = reference_data / "data/gearbox"
    assert plantroom(sqlite_url, "load", "gearbox", folder).exit_code == 0
    files = sorted(folder.rglob("*.csv"), key=lambda path: path.stem)
    given = [np.loadtxt(path, delimiter=",", skiprows=1) for path in files]
    with connect(sqlite_url) as db:
        split = read_split(db, "gearbox")
        assert (len(split.train), len(split.train) + len(split.test)) == (1_414_775, 2_021_119)
        assert (split.train.values == np.vstack([x[: len(x) * 7 // 10] for x in given])).all()
        assert (split.test.values == np.vstack([x[len(x) * 7 // 10 :] for x in given])).all()
        set_split(db, train_size=20_000, test_size=3_000)
        for side, size in (("train", 20_000), ("test", 3_000)):
            select = f"SELECT COUNT(*), COUNT(DISTINCT recording) FROM gearbox_{side}"
            assert query(db, select) == [(size, 20)]


def test_steel_plates_have_all_seven_classes_on_both_sides(reference_data, sqlite_url):
    steel = reference_data / "data/steel"
    names = (steel / "Faults27x7_var").read_text().split()
    targets = [word for name in names[-7:] for word in ("--target", name)]
    options = ["--dataset", "steel", "--names", steel / "Faults27x7_var", *targets]
    assert plantroom(sqlite_url, "load", "table", steel / "Faults.NNA", *options).exit_code == 0
    for side in ("train", "test"):
        found = rows(sqlite_url, f"SELECT DISTINCT label FROM steel_{side}")
        assert {label for (label,) in found} == set(names[-7:])


@pytest.mark.parametrize("command", [["unload", 1], ["drop", "chiller"]])
def test_nothing_is_taken_out_without_a_yes(sqlite_url, tmp_path, command):
    path = write_log(tmp_path / "a.csv", ["kw"], [[0, 1], [1, 2]])
    plantroom(sqlite_url, "load", "chiller", path, "--target", "kw")
    loaded = "SELECT load_id FROM load_history WHERE status = 'loaded'"
    assert plantroom(sqlite_url, *command, input="").exit_code == 1
    assert len(rows(sqlite_url, loaded)) == 1
    done = plantroom(sqlite_url, *command, "--yes", "--json")
    assert (done.exit_code, json.loads(done.stdout)["dataset"]) == (0, "chiller")
    assert rows(sqlite_url, loaded) == []
    assert "loaded" in plantroom(sqlite_url, "load", "chiller", path, "--target", "kw").stdout
    assert len(rows(sqlite_url)) == 2


@pytest.mark.parametrize("command", [["status"], ["load", "gearbox"], ["drop"], ["unload"]])
def test_misplaced_address_is_not_echoed_with_its_password(sqlite_url, command):
    result = plantroom(sqlite_url, *command, "mysql://me:hunter2@127.0.0.1/plant")
    assert result.exit_code and "hunter2" not in result.output


def test_a_path_in_place_of_the_kind_gets_the_kinds(sqlite_url):
    result = plantroom(sqlite_url, "load", "logs/")
    assert (result.exit_code, "gearbox, chiller, table" in result.stderr) == (2, True)


def test_files_of_one_name_are_listed_with_their_folders(sqlite_url, tmp_path):
    for minute, month in enumerate(("may", "june")):
        (tmp_path / month).mkdir()
        write_log(tmp_path / month / "log.csv", ["kw"], [[minute, 1]])
    listed = plantroom(sqlite_url, "load", "chiller", tmp_path, "--target", "kw").stdout
    assert "may/log.csv" in listed and "june/log.csv" in listed


@pytest.mark.parametrize(("target", "method"), [("kind", "svm"), ("size", "svr")])
def test_the_next_step_suits_a_tables_target(sqlite_url, tmp_path, monkeypatch, target, method):
    monkeypatch.setattr(loading, "next_step", (steps := []).append)
    (path := tmp_path / "a.csv").write_text("width,size,kind\n1,2.5,a\n2,3.5,b\n")
    plantroom(sqlite_url, "load", "table", path, "--dataset", "parts", "--target", target)
    assert steps == [f"train {method} parts"]


def test_a_name_that_the_terminal_cannot_show_is_spelt_out(sqlite_url, tmp_path):
    path = write_log(tmp_path / "钢.csv", ["kw"], [[0, 1]])
    words = [sys.executable, "-m", "plantroom", "load", "chiller", path, "--target", "kw"]
    latin = os.environ | {"PYTHONIOENCODING": "latin-1"}
    assert rb"\u94a2.csv" in subprocess.check_output([*words, "--db", sqlite_url], env=latin)
