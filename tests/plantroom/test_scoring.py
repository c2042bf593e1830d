"""From files to verdicts and predictions, in Python and on the command line."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from plantroom.cli import main
from plantroom.etl import load_gearbox, load_table, unload
from plantroom.modeling import promote, train
from plantroom.modeling.scoring import diagnose_recordings, findings, predict
from plantroom.schema import connect
from plantroom.schema.errors import PlantroomError, UsageError
from plantroom.scoring import diagnose, predict_files
from plantroom.simulation import TARGET, TIME, Recording, recordings
from tests.modeling.scoring import plants
from tests.modeling.scoring.plants import query

N_SAMPLES = 8192


def trained_gearbox(db, folder, n_samples=N_SAMPLES // 2, **options):
    """Loads 0 to 40."""
    files = [each.write(folder / f"{each.name}.csv") for each in recordings(10, n_samples)]
    load_gearbox(db, files)
    return train(db, "svm", "gearbox", jobs=1, **options).run_id


@pytest.fixture(scope="module")
def gearbox(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gearbox")
    with connect(folder / "gearbox.db") as db:
        trained_gearbox(db, folder, N_SAMPLES)
        yield db


def fresh(broken=False, load_pct=20, n_samples=N_SAMPLES):
    return Recording(load_pct, broken, n_samples, seed=9).samples()


def write(path, samples):
    pd.DataFrame(samples, columns=["a1", "a2", "a3", "a4"]).to_csv(path, index=False)
    return path


def verdict_on(db, folder, samples, load_pct=20):
    return diagnose(db, write(folder / "x.csv", samples), load_pct=load_pct).verdicts[0]


def with_channel(channel, change, broken=True):
    samples = fresh(broken)
    samples[:, channel] = change(samples[:, channel])
    return samples


def noise(signal):
    return np.random.default_rng(0).normal(0, signal.std(axis=0), signal.shape)


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (with_channel(2, lambda x: 0), "sensor3 (a3) is dead"),
        (with_channel(0, lambda x: 2.5 + x / 1000), "sensor1 (a1) is dead"),
        (with_channel(1, lambda x: x * (np.arange(len(x)) < 6000)), "sensor2 (a2) is dead"),
        (with_channel(3, lambda x: x.clip(-2, 2)), "sensor4 (a4) is clipped"),
        (with_channel(1, lambda x: 4 * x, broken=False), "on sensor2 (a2) ("),
        (with_channel(0, noise), "unlike anything in training, on sensor1 (a1)"),
        (noise(fresh()), "unlike anything in training"),
        (fresh()[:, [1, 0, 2, 3]], "sensor1 (a1) and sensor2 (a2) look swapped"),
        (fresh(n_samples=900), "too short: 900 samples"),
        (fresh(n_samples=20), "too short: 20 samples"),
        (np.vstack([fresh(n_samples=3 * N_SAMPLES), fresh(True)]), "undecided"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_damaged_recording_is_unusable_and_the_cause_is_named(gearbox, tmp_path, samples, reason):
    found = verdict_on(gearbox, tmp_path, samples)
    assert found.verdict == "unusable"
    assert reason in found.reason


@pytest.mark.parametrize("load_pct", [20, None])
def test_sound_recordings_get_their_label_with_or_without_a_load(gearbox, tmp_path, load_pct):
    found = [verdict_on(gearbox, tmp_path, fresh(b, 30), load_pct) for b in (False, True)]
    assert [(each.verdict, each.share) for each in found] == [("healthy", 1), ("broken_tooth", 1)]


def test_an_untrained_load_is_named_and_no_sensor_is_blamed(gearbox, tmp_path):
    near = verdict_on(gearbox, tmp_path, fresh(True, 50), 50)
    far = verdict_on(gearbox, tmp_path, fresh(True, 300), 300)
    assert (near.verdict, far.verdict) == ("broken_tooth", "unusable")
    for found in (near, far):
        assert "outside the trained range of 0% to 40%" in found.reason
        assert "sensor" not in found.reason


def test_the_start_of_a_stored_recording_is_judged_by_itself(gearbox, tmp_path):
    samples = fresh(load_pct=40)
    samples[4096:, 0] = 0
    found = [verdict_on(gearbox, tmp_path, samples[:n], 40) for n in (N_SAMPLES, 4096, 100)]
    assert [each.verdict for each in found] == ["unusable", "healthy", "unusable"]
    stored = f"SELECT n_samples FROM diagnosis WHERE recording_id = {found[0].recording_id}"
    assert sorted(query(gearbox, stored).n_samples) == [100, 4096, N_SAMPLES]


def test_a_missing_channel_is_named(gearbox, tmp_path):
    pd.DataFrame(fresh()[:, :3], columns=["a1", "a2", "a3"]).to_csv(tmp_path / "x.csv", index=False)
    (found,) = diagnose(gearbox, tmp_path / "x.csv").verdicts
    assert found.verdict == "unusable"
    assert "a4" in found.reason


def test_verdicts_are_stored_traced_and_found_once(db, tmp_path):
    run_id = trained_gearbox(db, tmp_path)
    n_train = len(query(db, "SELECT seq FROM gearbox_windows_train"))
    (tmp_path / "new").mkdir()
    mislabelled = write(tmp_path / "new/h30hz20.csv", fresh(broken=True))
    write(tmp_path / "new/sound.csv", fresh())
    for _ in range(2):
        result = diagnose(db, tmp_path / "new", machine="mill's 2")
    assert len(query(db, "SELECT seq FROM gearbox_windows_train")) == n_train
    stored = query(db, "SELECT machine, file, verdict, run_id FROM diagnosis ORDER BY file")
    assert stored.to_numpy().tolist() == [
        ["mill's 2", str(mislabelled), "broken_tooth", run_id],
        ["mill's 2", str(tmp_path / "new/sound.csv"), "healthy", run_id],
    ]
    sources = "SELECT l.file FROM diagnosis d JOIN run_lineage l ON l.run_id = d.run_id"
    assert len(query(db, f"{sources} WHERE d.verdict = 'healthy'")) == 10

    (fault,) = findings(db, "gearbox")
    promote(db, train(db, "id3", "gearbox", jobs=1).run_id)
    diagnose(db, mislabelled, machine="mill's 2")
    assert [(each.kind, each.keys) for each in findings(db, "gearbox")] == [("fault", fault.keys)]
    with pytest.raises(UsageError, match="no label 'good'"):
        findings(db, "gearbox", healthy="good")
    unload(db, result.loads[1].load_id)
    assert set(query(db, "SELECT verdict FROM diagnosis").verdict) == {"broken_tooth"}


def test_unlabelled_recordings_wait_for_one_verdict(sqlite_db, tmp_path):
    trained_gearbox(sqlite_db, tmp_path)
    load_gearbox(sqlite_db, write(tmp_path / "night.csv", fresh(True)))
    assert [each.verdict for each in diagnose_recordings(sqlite_db, "gearbox")] == ["broken_tooth"]
    assert diagnose_recordings(sqlite_db, "gearbox") == []


def test_a_model_of_raw_samples_diagnoses_and_predicts(sqlite_db, tmp_path):
    trained_gearbox(sqlite_db, tmp_path, raw=True)
    cases = fresh(), fresh(True), noise(fresh())
    verdicts = [verdict_on(sqlite_db, tmp_path, each).verdict for each in cases]
    assert verdicts == ["healthy", "broken_tooth", "unusable"]
    path = write(tmp_path / "y.csv", fresh(load_pct=10, n_samples=300))
    assert predict_files(sqlite_db, "gearbox", path).predicted.n_new == 300
    scored = query(sqlite_db, "SELECT recording, seq FROM prediction ORDER BY seq")
    rows = query(sqlite_db, "SELECT recording, seq FROM gearbox WHERE recording = 'y' ORDER BY seq")
    pd.testing.assert_frame_equal(scored, rows)


def test_nothing_is_stored_when_there_is_no_model(sqlite_db, tmp_path):
    load_gearbox(sqlite_db, Recording(n_samples=600).write(tmp_path / "h30hz50.csv"))
    with pytest.raises(PlantroomError, match="train svm gearbox"):
        diagnose(sqlite_db, write(tmp_path / "x.csv", fresh()))
    assert len(query(sqlite_db, "SELECT * FROM load_history")) == 1


def run(db, *arguments, exit_code=0):
    address = db.url.render_as_string(hide_password=False)
    result = CliRunner().invoke(
        main, [*map(str, arguments), "--db", address], catch_exceptions=False
    )
    assert result.exit_code == exit_code, result.output
    return result


def test_a_table_model_scores_a_file_that_has_no_target(db, tmp_path):
    x = np.random.default_rng(0).uniform(-1, 1, 200)
    frame = pd.DataFrame({"x": x, "side": np.where(x > 0, "right", "l'eft")})
    frame.to_csv(tmp_path / "known.csv", index=False)
    load_table(db, tmp_path / "known.csv", "side", dataset="points")
    train(db, "svm", "points", jobs=1)
    (tmp_path / "new.csv").write_text("x\n0.8\n-0.7\n40\n")
    printed = json.loads(run(db, "predict", "points", tmp_path / "new.csv", "--json").stdout)
    assert [row["predicted_label"] for row in printed["predictions"][:2]] == ["right", "l'eft"]
    assert [row["flag"] for row in printed["predictions"]] == [None, None, "out_of_range"]
    assert predict(db, "points").n_new == 200
    joined = query(db, "SELECT t.side, p.* FROM points t JOIN prediction p ON p.seq = t.seq")
    known = joined.dropna(subset="side")
    assert (len(joined), known.side.tolist()) == (203, known.actual_label.tolist())
    assert (known.side == known.predicted_label).mean() > 0.95


def test_a_refused_file_is_unusable_and_the_rest_are_diagnosed(gearbox, tmp_path):
    (tmp_path / "empty.csv").touch()
    files = tmp_path / "empty.csv", write(tmp_path / "x.csv", fresh())
    printed = json.loads(run(gearbox, "diagnose", *files, "--json", exit_code=3).stdout)
    assert [(each["file"], each["verdict"], each["share"]) for each in printed] == [
        (str(files[0]), "unusable", 0),
        (str(files[1]), "healthy", 1),
    ]
    assert "32 of 32 windows look healthy" in run(gearbox, "diagnose", files[1]).stdout
    assert "diagnose" in run(gearbox, "energy", "gearbox", exit_code=2).stderr


def test_diagnose_takes_the_reading_option_that_a_refusal_names(gearbox, tmp_path):
    with pd.ExcelWriter(book := tmp_path / "two.xlsx") as writer:
        for name, broken in (("left", False), ("right", True)):
            frame = pd.DataFrame(fresh(broken, n_samples=1024), columns=["a1", "a2", "a3", "a4"])
            frame.to_excel(writer, sheet_name=name, index=False)
    assert "--sheet" in run(gearbox, "diagnose", book, exit_code=3).stderr
    assert "look broken_tooth" in run(gearbox, "diagnose", book, "--sheet", "right").stdout


def test_predict_takes_the_reading_options_that_refusals_name(sqlite_db, tmp_path):
    db, frame = sqlite_db, plants.log(2)
    plants.load(db, tmp_path, frame)
    plants.fit(db)
    new = frame[:24].assign(**{TIME: [f"03/04/2024 {hour}:00" for hour in range(24)]})
    new.to_csv(path := tmp_path / "new.csv", index=False)
    assert "--day-first" in run(db, "predict", "chiller", path, exit_code=3).stderr
    assert "2024-04-03 00:00" in run(db, "predict", "chiller", path, "--day-first").stdout
    new.assign(**{TARGET: 123.25}).to_csv(path, index=False)
    assert "--replace" in run(db, "predict", "chiller", path, "--day-first", exit_code=3).stderr
    assert "123.25" in run(db, "predict", "chiller", path, "--day-first", "--replace").stdout
    assert "PATH" in run(db, "predict", "chiller", "--day-first", exit_code=2).stderr


def test_commands_answer_without_scikit_learn_or_pandas(gearbox, tmp_path):
    frame = plants.log(4)
    plants.load(gearbox, tmp_path, frame[: 3 * plants.WEEK])
    plants.fit(gearbox)
    frame[3 * plants.WEEK :].to_csv(tmp_path / "new.csv", index=False)
    commands = [
        ["diagnose", str(write(tmp_path / "x.csv", fresh(True, 10)))],
        ["predict", "chiller", str(tmp_path / "new.csv")],
        ["energy", "chiller"],
        ["health", "chiller"],
    ]
    script = f"""
import sys
from plantroom.cli import main
for command in {commands}:
    main([*command, "--db", {gearbox.url.database!r}], standalone_mode=False)
print(sorted({{"pandas", "sklearn"}} & set(sys.modules)))"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert all(text in printed for text in ("broken_tooth", "Scored 1,344 rows", "2024-01-28"))
    assert printed.endswith("[]\n")


@pytest.mark.parametrize("load_pct", [0, 90])
def test_real_recordings_at_an_untrained_load(sqlite_db, reference_data, tmp_path, load_pct):
    """The ends of the range are the hardest. benchmarks/trust.py tries every load in full."""
    heads = {
        file.name: pd.read_csv(file, nrows=10_240).to_numpy()
        for file in (reference_data / "data/gearbox").glob("*/*.csv")
    }
    unseen = {label: heads.pop(f"{label[0]}30hz{load_pct}.csv") for label in ("healthy", "broken")}
    load_gearbox(sqlite_db, [write(tmp_path / name, each) for name, each in heads.items()])
    train(sqlite_db, "svm", "gearbox", jobs=1)
    for label, samples in unseen.items():
        assert verdict_on(sqlite_db, tmp_path, samples, load_pct).verdict.startswith(label)
        for damaged in (samples[:, [1, 0, 2, 3]], samples.clip(-8, 8), noise(samples)):
            assert verdict_on(sqlite_db, tmp_path, damaged, load_pct).verdict == "unusable"
