import threading
from itertools import permutations

import openpyxl
import pytest

from plantroom.etl import (
    LoadRequest,
    bundles,
    load_chiller,
    load_files,
    load_table,
    loader,
    staging,
    unload,
)
from tests.etl.files import START, log_rows, query, view_columns, write_csv, write_log


def write_modes(folder, hour, modes, header="Mode"):
    rows = [[hour + n, 1.5, mode] for n, mode in enumerate(modes)]
    return write_log(folder / f"{hour}.csv", ["kw", header], rows)


def test_a_blank_column_takes_text_in_any_order_of_files(db, tmp_path):
    files = [
        write_modes(tmp_path, 0, [None, None]),
        write_modes(tmp_path, 2, ["Ice", "Off"], "MODE"),
        write_modes(tmp_path, 4, [None]),
    ]
    for number, order in enumerate(permutations(files)):
        load_chiller(db, list(order), "kw", dataset=f"log{number}")
        rows = log_rows(db, ["mode"], f"log{number}")
        assert rows == list(enumerate([None, None, "Ice", "Off", None]))
        assert view_columns(db, f"log{number}") == ["ts", "kw", "mode"]


def test_text_fills_the_blanks_of_stored_instants_until_it_is_unloaded(db, tmp_path):
    load_chiller(db, write_modes(tmp_path, 0, [None, None]), "kw")
    [text] = load_chiller(db, write_modes(tmp_path, 1, ["Ice"]))
    assert log_rows(db, ["mode"]) == [(0, None), (1, "Ice")]
    unload(db, text.load_id)
    assert log_rows(db, ["mode"]) == [(0, None), (1, None)]


@pytest.mark.parametrize("header", [["size", "site", "fault"], None])
def test_a_tables_blank_column_takes_text_and_then_keeps_it(db, tmp_path, header):
    first = write_csv(tmp_path / "a.csv", ["size", "site", "fault"], [[1.5, None, 0.5]])
    load_table(db, first, "fault", dataset="plates")
    for name, site in ("b", "roof"), ("c", "07"):
        rows = [[2.5, site, 0.25], [3.5, site, 0.75]]
        load_table(db, write_csv(tmp_path / f"{name}.csv", header, rows), dataset="plates")
    sites = [site for (site,) in query(db, "SELECT site FROM plates ORDER BY seq")]
    assert sites == [None, "roof", "roof", "07", "07"]


def test_text_for_a_column_of_numbers_is_kept_beside_them(db, tmp_path):
    load_chiller(db, write_modes(tmp_path, 0, ["Off"]), "kw")
    [result] = load_chiller(db, write_modes(tmp_path, 1, ["Ice", "Off"]))
    load_chiller(db, write_modes(tmp_path, 3, ["Ice"]))
    expected = [(0, 0, None), (1, None, "Ice"), (2, None, "Off"), (3, None, "Ice")]
    assert log_rows(db, ["mode", "mode_text"]) == expected
    assert "'Mode (text)'" in result.notices[0]


def test_a_log_with_no_header_fills_the_datasets_columns_in_order(sqlite_db, tmp_path):
    load_chiller(
        sqlite_db, [write_modes(tmp_path, 0, [7]), write_modes(tmp_path, 1, ["Ice"])], "kw"
    )
    load_chiller(
        sqlite_db, write_csv(tmp_path / "bare.csv", None, [[START.replace(hour=2), 2.5, 8]])
    )
    assert log_rows(sqlite_db, ["kw", "mode"]) == [(0, 1.5, 7), (1, 1.5, None), (2, 2.5, 8)]


def test_a_sensor_that_fails_for_most_of_a_file_keeps_its_numbers(sqlite_db, tmp_path):
    load_chiller(sqlite_db, write_modes(tmp_path, 0, [2.5]), "kw")
    load_chiller(sqlite_db, write_modes(tmp_path, 1, [3.5, *["Unplugged"] * 40]))
    assert log_rows(sqlite_db, ["mode"])[:3] == [(0, 2.5), (1, 3.5), (2, None)]
    assert view_columns(sqlite_db, "chiller") == ["ts", "kw", "mode"]


@pytest.mark.parametrize(("old", "new"), list(permutations(["Ice", 2.5])))
def test_an_unloaded_column_does_not_leave_its_type_behind(db, tmp_path, old, new):
    load_chiller(db, write_log(tmp_path / "a.csv", ["kw"], [[0, 1.5]]), "kw")
    unload(db, load_chiller(db, write_modes(tmp_path, 1, [old]))[0].load_id)
    load_chiller(db, write_modes(tmp_path, 2, [new]))
    assert log_rows(db, ["mode"]) == [(0, None), (2, new)]


def test_a_column_may_be_blank_on_one_sheet_and_text_on_the_next(sqlite_db, tmp_path):
    book = openpyxl.Workbook()
    for hour, mode in enumerate([None, "Ice"]):
        sheet = book.create_sheet()
        sheet.append(["Time", "kw", "Mode"])
        sheet.append([START.replace(hour=hour), 1.5, mode])
    book.save(tmp_path / "log.xlsx")
    load_chiller(sqlite_db, tmp_path / "log.xlsx", "kw")
    assert log_rows(sqlite_db, ["mode"]) == [(0, None), (1, "Ice")]


def test_numbers_survive_a_rival_that_makes_their_blank_column_text(db, tmp_path, monkeypatch):
    load_chiller(db, write_modes(tmp_path, 0, [None]), "kw")
    opened = staging.open_file

    def open_before_the_rival(*arguments):
        monkeypatch.undo()
        file = opened(*arguments)
        load_chiller(db, write_modes(tmp_path, 2, ["Ice", "Off"]))
        return file

    monkeypatch.setattr(staging, "open_file", open_before_the_rival)
    load_chiller(db, write_modes(tmp_path, 1, [7]))
    assert log_rows(db, ["mode"]) == list(enumerate([None, "7", "Ice", "Off"]))


def test_text_waits_for_the_numbers_of_the_file_before_it(db, tmp_path, monkeypatch):
    files = [write_modes(tmp_path, hour, [mode]) for hour, mode in enumerate([7.5, "Standby", 8.5])]
    stage, second_is_done = loader.stage, threading.Event()

    def second_first(db, path, *rest):
        if path == files[0]:
            assert second_is_done.wait(300)
        try:
            return stage(db, path, *rest)
        finally:
            second_is_done.set()

    monkeypatch.setattr(bundles, "SMALL_BYTES", 0)
    monkeypatch.setattr(loader, "stage", second_first)
    load_files(db, files, LoadRequest("chiller", targets=("kw",)), jobs=2)
    rows = log_rows(db, ["mode", "mode_text"])
    assert rows == [(0, 7.5, None), (1, None, "Standby"), (2, 8.5, None)]


def test_readings_for_a_text_column_are_pointed_out(sqlite_db, tmp_path):
    load_chiller(sqlite_db, write_modes(tmp_path, 0, [None, "Calibrating"]), "kw")
    [result] = load_chiller(sqlite_db, write_modes(tmp_path, 2, [n + 0.25 for n in range(30)]))
    assert "'Mode' are stored as text" in " ".join(result.notices)


def test_text_for_a_target_of_numbers_never_becomes_a_sensor(sqlite_db, tmp_path):
    logs = [
        write_log(tmp_path / f"{n}.csv", ["kw", "t"], [[n, kw, 5.5]])
        for n, kw in enumerate([1.5, "Standby"])
    ]
    load_chiller(sqlite_db, logs, "kw")
    assert query(sqlite_db, "SELECT kw, t FROM chiller ORDER BY ts") == [(1.5, 5.5), (None, 5.5)]
    assert view_columns(sqlite_db, "chiller") == ["ts", "kw", "t"]
    tables = [
        write_csv(tmp_path / f"{name}.csv", ["x", "y"], list(enumerate(labels * 9)))
        for name, labels in (("coded", [0, 1]), ("worded", ["cat", "dog"]))
    ]
    _, worded = load_table(sqlite_db, tables, "y", dataset="pets")
    assert worded.status == "refused" and "text for 'y'" in worded.problem
    assert view_columns(sqlite_db, "pets") == ["seq", "x", "y"]
