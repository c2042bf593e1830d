import itertools
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plantroom.etl import bundles, drop_dataset, load_chiller, loader, staging, unload
from plantroom.schema import connect
from plantroom.schema.errors import UsageError
from tests.etl.files import log_rows, query, stored_rows, view_columns, write_csv, write_log

names = (f"log{number}" for number in itertools.count())


@st.composite
def log_files(draw):
    sensors = ["kw", *draw(st.lists(st.sampled_from(["flow", "temp"]), unique=True))]
    start = draw(st.integers(0, 30))
    hours = draw(st.lists(st.integers(start, start + 45), min_size=1, max_size=40, unique=True))
    hours = draw(st.sampled_from([hours, sorted(hours), sorted(hours, reverse=True)]))
    offset = st.sampled_from([0] * 8 + [0.5, None])
    rows = [[h, h + 1.0, *(draw(offset) for _ in sensors[1:])] for h in hours]
    return sensors, rows, draw(st.booleans()), draw(st.sampled_from([3, 7, 100]))


def replay(accepted):
    """The oracle: each instant is its accepted rows laid over each other, in order."""
    table = {}
    for rows in accepted.values():
        for hour, row in rows.items():
            table.setdefault(hour, {}).update({k: v for k, v in row.items() if v is not None})
    return table


@settings(max_examples=12)
@given(st.lists(st.one_of(log_files(), log_files(), st.integers(0, 9)), min_size=3, max_size=7))
def test_any_history_of_loads_and_unloads_equals_a_plain_replay(
    module_database_url, tmp_path_factory, steps
):
    folder, name, accepted = tmp_path_factory.mktemp("logs"), next(names), {}
    with connect(module_database_url) as db:
        every = ["kw", "flow", "temp"]
        [first] = load_chiller(
            db, write_log(folder / "0.csv", every, [[-5, 1, 2, 3]]), "kw", dataset=name
        )
        accepted[first.load_id] = {-5: {"kw": 1, "flow": 2, "temp": 3}}
        for number, step in enumerate(steps, 1):
            if isinstance(step, int):
                if others := list(accepted)[1:]:
                    unload(db, gone := others[step % len(others)])
                    del accepted[gone]
            else:
                sensors, rows, replace, size = step
                path = write_log(folder / f"{number}.csv", sensors, rows)
                path.write_text(path.read_text() + "\n" * number)  # So that no two are one file.
                [result] = load_chiller(db, path, dataset=name, replace=replace, batch_size=size)
                held, new = (
                    replay(accepted),
                    {r[0]: dict(zip(sensors, r[1:], strict=True)) for r in rows},
                )
                fits = {
                    hour: row
                    for hour, row in new.items()
                    if replace
                    or all(v is None or held.get(hour, {}).get(k, v) == v for k, v in row.items())
                }
                accepted[result.load_id] = fits
                after = replay(accepted)
                changed = sum(held.get(hour) != after[hour] for hour in fits)
                counts = result.loaded, result.duplicates, result.rejected, result.not_data
                assert counts == (changed, len(fits) - changed, len(new) - len(fits), number + 1)
            expected = [(h, *map(row.get, every)) for h, row in sorted(replay(accepted).items())]
            assert log_rows(db, every, name) == expected
            assert log_rows(db, every, f"{name}_train") == expected[: len(expected) * 7 // 10]
        for load_id in list(accepted):
            unload(db, load_id)
        assert stored_rows(db, name) == 0
        drop_dataset(db, name)


def hours(first, stop, *cells):
    return [[hour, 100.0 + hour, *cells] for hour in range(first, stop)]


def test_grown_file_stores_only_its_new_rows(db, tmp_path):
    load_chiller(db, write_log(tmp_path / "a.csv", ["kw"], hours(0, 50)), "kw")
    [grown] = load_chiller(db, write_log(tmp_path / "a.csv", ["kw"], hours(0, 60)))
    assert (grown.loaded, grown.duplicates, stored_rows(db, "chiller")) == (10, 50, 60)


@pytest.mark.parametrize("step", [1, -1])
def test_file_that_overlaps_nothing_is_written_once(sqlite_db, tmp_path, step):
    path = write_log(tmp_path / "a.csv", ["kw"], hours(0, 100)[::step])
    load_chiller(sqlite_db, path, "kw", batch_size=30)
    assert stored_rows(sqlite_db, "chiller") == 100


def test_second_load_of_a_file_changes_nothing(db, tmp_path):
    path = write_log(tmp_path / "a.csv", ["kw"], hours(0, 5))
    [first], [again] = load_chiller(db, path, "kw"), load_chiller(db, path, "kw")
    assert (again.status, again.load_id) == ("unchanged", first.load_id)
    assert query(db, "SELECT lines_read, loaded, not_data FROM load_history") == [(6, 5, 1)]


def test_different_value_is_kept_among_the_rejects_until_replace_takes_it(db, tmp_path):
    load_chiller(db, write_log(tmp_path / "a.csv", ["kw"], hours(0, 3)), "kw")
    other = write_log(tmp_path / "b.csv", ["kw"], [[2, 7.5], [3, 8.5]])
    [result] = load_chiller(db, other)
    assert "b.csv line 2" in result.problem and "--replace" in result.problem
    assert query(db, "SELECT line, text FROM rejected_row") == [(2, "2024-03-01 02:00:00,7.5")]
    assert log_rows(db, ["kw"])[2:] == [(2, 102), (3, 8.5)]
    load_chiller(db, other, replace=True)
    assert log_rows(db, ["kw"])[2:] == [(2, 7.5), (3, 8.5)]
    assert query(db, "SELECT line FROM rejected_row") == []


def test_files_that_split_the_sensors_fill_the_same_rows_in_any_order(db, tmp_path):
    write_log(tmp_path / "a.csv", ["Flow"], hours(0, 4))
    write_log(tmp_path / "b.csv", ["kw"], hours(0, 4))
    assert [r.status for r in load_chiller(db, tmp_path, "kw")] == ["loaded", "loaded"]
    assert log_rows(db, ["kw", "flow"]) == [(h, 100 + h, 100 + h) for h in range(4)]


def test_file_with_no_shared_sensor_and_other_times_is_refused(db, tmp_path):
    load_chiller(db, write_log(tmp_path / "a.csv", ["kw"], hours(0, 4)), "kw")
    [result] = load_chiller(db, write_log(tmp_path / "b.csv", ["rain"], hours(9, 14)))
    assert result.status == "refused" and "shares no sensor" in result.problem
    assert view_columns(db, "chiller") == ["ts", "kw"]


def test_columns_match_by_name_and_a_new_one_goes_with_its_last_file(db, tmp_path):
    load_chiller(db, write_log(tmp_path / "a.csv", ["kW", "Flow"], [[0, 1, 2]]), "kw")
    [b] = load_chiller(db, write_log(tmp_path / "b.csv", ["New", "KW"], [[1, 3, 4]]))
    assert log_rows(db, ["kw", "flow", "new"]) == [(0, 1, 2, None), (1, 4, None, 3)]
    unload(db, b.load_id)
    assert view_columns(db, "chiller") == ["ts", "kw", "flow"]


def test_same_bytes_with_a_time_zone_supersede_the_earlier_load(db, tmp_path):
    path = write_log(tmp_path / "a.csv", ["kw"], hours(0, 12))
    load_chiller(db, path, "kw")
    load_chiller(db, path, timezone="Asia/Singapore")
    assert log_rows(db, ["kw"]) == [(h - 8, 100 + h) for h in range(12)]
    assert query(db, "SELECT status FROM load_history ORDER BY load_id") == [
        ("superseded",),
        ("loaded",),
    ]
    load_chiller(db, write_log(tmp_path / "b.csv", ["kw"], hours(12, 13)))
    assert log_rows(db, ["kw"])[-1] == (4, 112)


def test_utc_file_is_refused_by_a_dataset_of_clock_times(sqlite_db, tmp_path):
    load_chiller(sqlite_db, write_log(tmp_path / "a.csv", ["kw"], hours(0, 4)), "kw")
    path = write_csv(tmp_path / "b.csv", ["Time", "kw"], [["2024-04-01T00:00:00Z", 1]])
    [result] = load_chiller(sqlite_db, path)
    assert result.status == "refused" and "--timezone" in result.problem


def test_score_only_rows_join_the_split_once_they_are_loaded_properly(db, tmp_path):
    load_chiller(db, write_log(tmp_path / "a.csv", ["kw"], hours(0, 10)), "kw")
    path = write_log(tmp_path / "b.csv", ["kw"], hours(5, 20))
    load_chiller(db, path, score_only=True)
    assert (len(log_rows(db, ["kw"])), len(log_rows(db, ["kw"], "chiller_train"))) == (20, 7)
    load_chiller(db, path)
    assert load_chiller(db, path, score_only=True)[0].status == "unchanged"
    assert len(log_rows(db, ["kw"], "chiller_train")) == 14


@pytest.fixture(params=["bundled", "side by side"])
def together(request, monkeypatch):
    """Both ways in which the files of one call are loaded at once."""
    if request.param == "side by side":
        monkeypatch.setattr(bundles, "SMALL_BYTES", 0)


def test_first_files_order_of_day_and_month_serves_the_rest(db, tmp_path, together):
    for number, date in enumerate(["13/03/2024", "01/04/2024", "02/04/2024", "03/04/2024"]):
        write_csv(tmp_path / f"{number}.csv", ["Time", "kw"], [[f"{date} 00:00", number]])
    load_chiller(db, tmp_path, "kw")
    assert log_rows(db, ["kw"]) == [(24 * day, n) for n, day in enumerate([12, 31, 32, 33])]


def test_files_that_are_all_refused_after_their_heads_leave_no_dataset(
    sqlite_db, tmp_path, monkeypatch
):
    monkeypatch.setattr(bundles, "SMALL_BYTES", 0)
    sizes = itertools.count()  # Each file is still being written.
    monkeypatch.setattr(staging, "file_state", lambda _: (next(sizes), 0))
    for day in range(3):
        write_log(tmp_path / f"{day}.csv", ["kw"], [[day * 24, 1.5]])
    assert {each.status for each in load_chiller(sqlite_db, tmp_path, "kw")} == {"refused"}
    assert query(sqlite_db, "SELECT name FROM dataset") == []


def test_an_error_stops_the_other_files_and_leaves_no_thread(sqlite_db, tmp_path, monkeypatch):
    for day in range(3):
        write_log(tmp_path / f"{day}.csv", ["kw"], hours(day * 999, day * 999 + 999))

    def fail(*_):
        raise ZeroDivisionError

    monkeypatch.setattr(bundles, "SMALL_BYTES", 0)
    monkeypatch.setattr(loader, "publish", fail)
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        load_chiller(sqlite_db, tmp_path, "kw", batch_size=10)
    assert set(threading.enumerate()) <= before
    monkeypatch.undo()
    assert [each.loaded for each in load_chiller(sqlite_db, tmp_path)] == [999] * 3


def test_overlapping_files_loaded_together_equal_a_load_in_turn(db, tmp_path, together):
    for day in range(8):
        write_log(tmp_path / f"{day}.csv", ["kw", "day"], hours(day * 24, day * 24 + 25, day))
    results = load_chiller(db, tmp_path, "kw")
    assert [r.rejected for r in results] == [0] + [1] * 7
    assert log_rows(db, ["day"]) == [(h, max(h - 1, 0) // 24) for h in range(193)]
    assert stored_rows(db, "chiller") == 193


def test_headers_and_text_cells_stay_text(db, tmp_path):
    headers = ["机组功率", "a`b'; DROP TABLE x;--", "=1+1", "%", "Flow (%)", "Flow", "ts", "Mode"]
    modes = ["it's 100%; `x` \\", "夜间"]
    rows = [[hour, *range(7), mode] for hour, mode in enumerate(modes)]
    load_chiller(
        db, write_log(tmp_path / "o'k%;.csv", headers, rows), "机组功率", time_column="Time"
    )
    expected = [
        "ts",
        "机组功率",
        "a_b_drop_table_x",
        "1_1",
        "column",
        "flow",
        "flow_2",
        "ts_2",
        "mode",
    ]
    assert view_columns(db, "chiller") == expected
    assert log_rows(db, ["mode"]) == list(enumerate(modes))


def test_wrong_target_leaves_no_dataset_behind(sqlite_db, tmp_path):
    path = write_log(tmp_path / "a.csv", ["Power"], hours(0, 4))
    [result] = load_chiller(sqlite_db, path, "powr")
    assert "Did you mean 'Power'?" in result.problem
    assert query(sqlite_db, "SELECT name FROM dataset") == []
    assert load_chiller(sqlite_db, path, "power")[0].loaded == 4


@pytest.mark.parametrize("name", ["parameter", "load_history", "x_train", "9", "x" * 41])
def test_dataset_cannot_take_a_name_that_is_spoken_for(sqlite_db, tmp_path, name):
    with pytest.raises(UsageError):
        load_chiller(
            sqlite_db, write_log(tmp_path / "a.csv", ["kw"], hours(0, 2)), "kw", dataset=name
        )
