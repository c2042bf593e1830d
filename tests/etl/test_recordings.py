import numpy as np
import pytest

from plantroom.etl import load_gearbox, load_table, unload
from plantroom.etl.recordings.window_features import window_features
from plantroom.schema.errors import UsageError
from tests.etl.files import query, samples, stored_rows, view_columns, write_csv, write_recording


def recordings(db, view="gearbox"):
    select = f"SELECT recording, label, load_pct, COUNT(*) FROM {view}"
    return query(db, f"{select} GROUP BY recording, label, load_pct ORDER BY recording")


def values(db, view="gearbox", columns="sensor1, sensor2"):
    return np.array(query(db, f"SELECT {columns} FROM {view} ORDER BY recording, seq"))


def test_values_are_stored_exactly(db, tmp_path):
    rng = np.random.default_rng(1)
    given = rng.normal(size=(500, 2)) * 10.0 ** rng.integers(-300, 300, (500, 2))
    load_gearbox(db, write_recording(tmp_path / "b30hz50.csv", given), batch_size=64)
    assert (values(db) == given).all()
    assert recordings(db) == [("b30hz50", "broken_tooth", 50, 500)]
    assert view_columns(db, "gearbox") == [
        "recording",
        "seq",
        "sensor1",
        "sensor2",
        "load_pct",
        "label",
    ]


def test_samples_come_in_order_even_when_no_order_is_asked_for(db, tmp_path):
    load_gearbox(db, write_recording(tmp_path / "h30hz0.csv", samples(3000)))
    assert query(db, "SELECT seq FROM gearbox") == [(seq,) for seq in range(3000)]
    assert query(db, "SELECT seq FROM gearbox_test") == [(seq,) for seq in range(2100, 3000)]


def test_local_infile_stores_the_same_values(server, server_url, tmp_path):
    from plantroom.schema import connect

    server.execute("SET GLOBAL local_infile = 1")
    given = np.random.default_rng(2).normal(size=(300, 2))
    with connect(f"{server_url}?local_infile=1") as db:
        load_gearbox(db, write_recording(tmp_path / "h30hz0.csv", given))
        assert (values(db) == given).all()
        assert int(query(db, "SHOW GLOBAL STATUS LIKE 'Com_load'")[0][1]) > 0


def test_grown_recording_has_the_rows_and_windows_of_a_single_load(db, tmp_path):
    given, path = samples(200), tmp_path / "h30hz0.csv"
    [first] = load_gearbox(db, write_recording(path, given[:75]), window=16, batch_size=23)
    [grown] = load_gearbox(db, write_recording(path, given), batch_size=50)
    assert (grown.loaded, grown.duplicates, stored_rows(db, "gearbox")) == (125, 75, 10 + 18)
    assert (values(db) == given).all()
    spread = values(db, "gearbox_windows", "sensor2_log_std")[:, 0]
    assert spread == pytest.approx(np.log(given[:192, 1].reshape(12, 16).std(axis=1)))
    unload(db, first.load_id)
    assert (values(db) == given).all()


def test_unloading_the_longer_file_leaves_the_shorter_ones_rows(db, tmp_path):
    given = samples(100)
    [long] = load_gearbox(db, write_recording(tmp_path / "h30hz0.csv", given), window=16)
    [short] = load_gearbox(db, write_recording(tmp_path / "copy.csv", given[:40]))
    assert (short.loaded, short.recording_id) == (0, long.recording_id)
    unload(db, long.load_id)
    assert (values(db) == given[:40]).all()
    assert (stored_rows(db, "gearbox"), stored_rows(db, "gearbox_windows")) == (5, 2)


def test_last_row_that_was_read_half_written_is_corrected(sqlite_db, tmp_path):
    given, path = samples(64), tmp_path / "h30hz0.csv"
    half = given[:32].copy()
    half[-1, -1] = 27
    load_gearbox(sqlite_db, write_recording(path, half), window=16)
    load_gearbox(sqlite_db, write_recording(path, given))
    assert (values(sqlite_db) == given).all()
    crest = values(sqlite_db, "gearbox_windows", "sensor2_crest")[:, 0]
    assert crest == pytest.approx(window_features(given, 16)[:, 15])


def test_other_content_under_one_name_is_a_new_recording_unless_it_replaces(db, tmp_path):
    path = tmp_path / "vibration.csv"
    for seed, count in enumerate([20, 30]):
        load_gearbox(db, write_recording(path, samples(count, seed)), label="ok")
    assert recordings(db) == [("vibration", "ok", None, 20), ("vibration (2)", "ok", None, 30)]
    load_gearbox(db, write_recording(path, samples(40, 2)), label="ok", replace=True)
    assert [row[3] for row in recordings(db)] == [20, 40]


def test_corrected_label_stands_when_the_folder_is_loaded_again(db, tmp_path):
    write_recording(tmp_path / "h30hz10.csv", samples(20))
    load_gearbox(db, tmp_path)
    load_gearbox(db, tmp_path, label="it's `worn`; 50%")
    assert load_gearbox(db, tmp_path)[0].status == "unchanged"
    assert recordings(db, "gearbox_train") == [("h30hz10", "it's `worn`; 50%", 10, 14)]


def test_unlabelled_and_score_only_recordings_are_in_no_split(db, tmp_path):
    load_gearbox(db, write_recording(tmp_path / "night.csv", samples(20, 1)))
    load_gearbox(db, write_recording(tmp_path / "b30hz0.csv", samples(20, 2)), score_only=True)
    assert recordings(db) == [("b30hz0", None, 0, 20), ("night", None, None, 20)]
    assert recordings(db, "gearbox_train") == recordings(db, "gearbox_test") == []


def test_scoring_a_longer_copy_adds_nothing_to_the_split(sqlite_db, tmp_path):
    load_gearbox(sqlite_db, write_recording(tmp_path / "h30hz0.csv", samples(50)[:20]))
    load_gearbox(sqlite_db, write_recording(tmp_path / "b30hz90.csv", samples(50)), score_only=True)
    assert recordings(sqlite_db, "gearbox_train") == [("h30hz0", "healthy", 0, 14)]


def test_bad_files_are_refused_and_the_others_load(db, tmp_path):
    write_recording(tmp_path / "a/Healthy/1.csv", samples(20, 1))
    write_recording(tmp_path / "a/BrokenTooth/1.csv", samples(30, 2))
    (tmp_path / "a/Healthy/0.csv").write_text("")
    results = load_gearbox(db, [tmp_path / "a", tmp_path / "gone.csv"], label_from_folder=True)
    assert [r.status for r in results] == ["loaded", "refused", "loaded", "refused"]
    assert [(row[1], row[3]) for row in recordings(db)] == [("broken_tooth", 30), ("healthy", 20)]


def test_channels_match_by_name_once_a_file_has_named_them(sqlite_db, tmp_path):
    load_gearbox(sqlite_db, write_recording(tmp_path / "1.txt", [[1, 2]] * 3, None))
    load_gearbox(sqlite_db, write_recording(tmp_path / "2.csv", [[3, 4]] * 3, ["x", "y"]))
    load_gearbox(sqlite_db, write_recording(tmp_path / "3.csv", [[6, 5]] * 3, ["Y", "X"]))
    assert values(sqlite_db)[::3].tolist() == [[1, 2], [3, 4], [5, 6]]
    [other] = load_gearbox(sqlite_db, write_recording(tmp_path / "4.txt", [[1, 2, 3]] * 3, None))
    assert "3 columns and no header" in other.problem


def test_window_cannot_change_after_the_first_load(sqlite_db, tmp_path):
    path = write_recording(tmp_path / "a.csv", samples(20))
    load_gearbox(sqlite_db, path, window=16)
    with pytest.raises(UsageError, match="windows of 16"):
        load_gearbox(sqlite_db, path, window=32)


def test_table_keeps_file_order_and_splits_each_class(db, tmp_path):
    rows = [[i, "yes" if i % 3 else "no"] for i in range(60)]
    path = write_csv(tmp_path / "t.csv", ["x", "Play"], rows[:45])
    load_table(db, path, "play", dataset="t", batch_size=20)
    [grown] = load_table(db, write_csv(path, ["x", "Play"], rows), dataset="t")
    assert query(db, "SELECT * FROM t ORDER BY seq") == [(i, i, play) for i, play in rows]
    last = "SELECT play, COUNT(*), MAX(x) FROM t_train GROUP BY play ORDER BY play"
    assert query(db, last) == [("no", 14, 39), ("yes", 28, 41)]
    unload(db, grown.load_id)
    assert query(db, "SELECT COUNT(*), MAX(seq) FROM t") == [(45, 44)]


def test_one_hot_targets_give_a_label_and_impossible_rows_are_rejected(db, tmp_path):
    path = write_csv(
        tmp_path / "t.csv", ["x", "A", "B"], [[1, 1, 0], [2, 1, 1], [3, 0, 1], [4, 0, 0]]
    )
    load_table(db, path, ["A", "B"], dataset="t")
    assert query(db, "SELECT x, label FROM t ORDER BY seq") == [(1, "A"), (3, "B"), (4, None)]
    assert query(db, "SELECT line, text FROM rejected_row") == [(3, "2,1,1")]


def test_table_with_a_measured_target_is_split_as_a_whole(sqlite_db, tmp_path):
    path = write_csv(tmp_path / "t.csv", ["x", "y"], [[i, i % 2 + 0.5] for i in range(10)])
    load_table(sqlite_db, path, "y", dataset="t")
    assert query(sqlite_db, "SELECT seq FROM t_test ORDER BY seq") == [(7,), (8,), (9,)]


def test_many_small_files_load_around_those_that_are_refused_or_add_a_channel(db, tmp_path):
    for number in range(12):
        write_recording(tmp_path / f"h30hz{number:02d}.csv", samples(20, number))
    (tmp_path / "h30hz04.csv").write_text("")
    write_recording(tmp_path / "h30hz07.csv", samples(20, 6))
    write_recording(tmp_path / "h30hz09.csv", samples(20, 9, 3), ["a1", "a2", "a3"])
    statuses = [result.status for result in load_gearbox(db, tmp_path)]
    assert statuses == ["loaded"] * 4 + ["refused", "loaded", "loaded", "refused"] + ["loaded"] * 4
    assert [row[2] for row in recordings(db)] == [0, 1, 2, 3, 5, 6, 8, 9, 10, 11]
    assert stored_rows(db, "gearbox") == 30
