"""Mistakes that people make while loading, and the ways in which they mend them."""

import pandas as pd
import pytest

from plantroom.etl import load_chiller, load_gearbox, load_table, unload
from tests.etl.files import log_rows, query, samples, write_csv, write_log, write_recording


@pytest.fixture
def db(sqlite_db):
    return sqlite_db


def day(number, extra=0):
    return [[hour, 100 + hour + extra] for hour in range(24 * number, 24 * number + 24)]


def lengths(db):
    return [n for (n,) in query(db, "SELECT COUNT(*) FROM gearbox GROUP BY recording ORDER BY 1")]


def statuses(results):
    return [result.status for result in results]


def test_second_sheet_joins_the_first(db, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for seed, name in enumerate(["Jan", "Feb"]):
            pd.DataFrame(samples(30 + seed, seed), columns=["x", "y"]).to_excel(
                book, sheet_name=name, index=False
            )
    for name in ("Jan", "Feb"):
        load_gearbox(db, path, sheet=name, replace=True)
    assert lengths(db) == [30, 31]


def test_rows_that_clashed_load_once_their_rival_has_gone(db, tmp_path):
    wrong = write_log(tmp_path / "wrong.csv", ["kw"], day(0, 5))
    right = write_log(tmp_path / "right.csv", ["kw"], day(0) + day(1))
    first, _ = load_chiller(db, [wrong, right], "kw")
    assert statuses(load_chiller(db, [wrong, right])) == ["unchanged"] * 2
    unload(db, first.load_id)
    assert load_chiller(db, right)[0].loaded == 48
    assert statuses(load_chiller(db, right)) == ["unchanged"]


def test_correcting_a_folders_zone_loses_no_row_and_is_remembered(db, tmp_path):
    for number in range(3):
        write_log(tmp_path / f"{number}.csv", ["kw"], day(number))
    load_chiller(db, tmp_path, "kw", timezone="Asia/Singapore")
    assert [result.rejected for result in load_chiller(db, tmp_path, timezone="UTC")] == [0] * 3
    write_log(tmp_path / "3.csv", ["kw"], day(3))
    assert statuses(load_chiller(db, tmp_path)) == ["unchanged"] * 3 + ["loaded"]
    assert log_rows(db, ["kw"]) == [(hour, 100 + hour) for hour in range(96)]


def test_zone_is_forgotten_with_the_last_file(db, tmp_path):
    path = write_log(tmp_path / "a.csv", ["kw"], day(0))
    unload(db, load_chiller(db, path, "kw", timezone="Asia/Singapore")[0].load_id)
    load_chiller(db, path)
    assert log_rows(db, ["kw"])[0] == (0, 100)


def test_value_that_was_read_half_written_is_corrected_when_the_log_grows(db, tmp_path):
    whole = write_log(path := tmp_path / "a.csv", ["kw"], [[0, 1], [1, 273.9], [2, 3]]).read_text()
    path.write_text(whole[: whole.index("273.9") + 2])
    load_chiller(db, path, "kw")
    path.write_text(whole.rstrip())
    assert load_chiller(db, path)[0].rejected == 0
    path.write_text(whole + "2024-03-01 03:00:00,4")
    assert load_chiller(db, path)[0].loaded == 1
    assert log_rows(db, ["kw"]) == [(0, 1), (1, 273.9), (2, 3), (3, 4)]


def test_replace_takes_a_files_values_back_from_a_later_one(db, tmp_path):
    a, b = (write_log(tmp_path / f"{n}.csv", ["kw"], day(0, n)) for n in (0, 7))
    load_chiller(db, [a, b], "kw", replace=True)
    assert statuses(load_chiller(db, [a, b], replace=True)) == ["unchanged"] * 2
    load_chiller(db, a, replace=True)
    assert log_rows(db, ["kw"])[0] == (0, 100)


def test_recording_with_its_rejected_line_mended_is_not_doubled(db, tmp_path):
    rows, path = samples(60).tolist(), tmp_path / "h30hz0.csv"
    [first] = load_gearbox(db, write_csv(path, ["x", "y"], [*rows[:30], [1.5], *rows[31:]]))
    load_gearbox(db, write_csv(path, ["x", "y"], rows))
    assert (first.rejected, lengths(db)) == (1, [60])


def test_table_exported_again_with_one_more_column_is_not_doubled(db, tmp_path):
    rows, path = [[i, "ab"[i % 2], -i] for i in range(30)], tmp_path / "t.csv"
    load_table(db, write_csv(path, ["x", "y"], [row[:2] for row in rows]), "y", dataset="t")
    load_table(db, write_csv(path, ["x", "y", "z"], rows), dataset="t")
    assert query(db, "SELECT x, y, z FROM t") == list(map(tuple, rows))


def test_replace_spares_the_other_files_of_its_call_and_takes_a_trimmed_file(db, tmp_path):
    for seed in range(3):
        write_recording(tmp_path / f"day{seed}" / "vibration.csv", samples(40, seed))
    load_gearbox(db, tmp_path, label="healthy", replace=True)
    write_recording(tmp_path / "day1" / "vibration.csv", samples(40, 1)[:25])
    load_gearbox(db, tmp_path, label="healthy", replace=True)
    assert lengths(db) == [25, 40, 40]


def test_copy_under_a_contradicting_name_is_refused(db, tmp_path):
    for name in ("b30hz50.csv", "h30hz50.csv"):
        write_recording(tmp_path / name, samples(20))
    assert "is a copy of" in load_gearbox(db, tmp_path)[1].problem
    assert query(db, "SELECT DISTINCT recording, label FROM gearbox") == [
        ("b30hz50", "broken_tooth")
    ]


def test_readme_is_passed_over_and_an_empty_folder_stops_nothing_else(db, tmp_path):
    write_recording(tmp_path / "real" / "h30hz0.csv", samples(20))
    (tmp_path / "empty").mkdir()
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "README.txt").write_text("Gearbox data\nRecorded at 30 Hz\n")
    (tmp_path / "data" / "link").symlink_to(tmp_path / "real")
    (tmp_path / "data" / "loop").symlink_to(tmp_path / "data")
    assert statuses(load_gearbox(db, [tmp_path / "empty", tmp_path / "data"])) == [
        "refused",
        "loaded",
    ]


def test_first_file_that_is_refused_late_leaves_no_dataset(db, tmp_path):
    path = write_log(tmp_path / "a.csv", ["kw", "flow"], [[hour, 1, 2] for hour in range(3000)])
    path.write_text(path.read_text() + "Time,flow,kw\n2025-01-01 00:00:00,2,1\n")
    assert statuses(load_chiller(db, path, "kw", batch_size=500)) == ["refused"]
    assert query(db, "SELECT name FROM dataset") == []
