import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVR

from plantroom.modeling import curve, get_run, promote, study, train
from plantroom.modeling.training import fits
from plantroom.schema import connect, get_split
from plantroom.schema.errors import PlantroomError, UsageError
from tests.modeling.samples import class_frame, load_frame, load_log, log_frame, query


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiments")
    with connect(folder / "test.db") as db:
        frame = log_frame()
        load_log(db, folder, frame.assign(Amps=frame["kW"] * 1.6))
        load_frame(db, folder, class_frame())
        yield db


@pytest.fixture(scope="module")
def run(db):
    return study(db, "chiller", jobs=2)


def test_a_study_has_every_method_at_every_d(db, run):
    methods = ("relieff-mrmr", "relieff", "mrmr", "pca")
    expected = [(method, d) for method in methods for d in range(1, 6)] + [("all", 5)]
    assert [(point.method, point.d) for point in run.points] == expected
    stored = query(db, f"SELECT method, d, r2 FROM study_curve WHERE run_id = {run.run_id}")
    assert sorted(stored) == sorted((p.method, p.d, p.r2) for p in run.points)
    assert get_run(db, run.run_id) == run


def test_a_study_recommends_the_planted_sensors_and_not_the_restatement(run):
    assert run.features == ["Load", "Lift"]
    assert list(run.excluded) == ["Amps"]
    stability = {r.feature: r.weight for r in run.rankings if r.method == "stability"}
    assert stability["Load"] == 1 and sum(stability.values()) == pytest.approx(2)


def test_every_point_scores_as_scikit_learn_does(run):
    frame = log_frame()
    target = (frame["kW"] - frame["kW"][:420].mean()) / frame["kW"][:420].std(ddof=0)
    for point in run.points:
        columns = frame[point.features or frame.columns[1:-1]]
        steps = [MinMaxScaler(), *[PCA(point.d)] * (point.method == "pca"), SVR()]
        peer = make_pipeline(*steps).fit(columns[:420], target[:420])
        assert point.r2 == pytest.approx(peer.score(columns[420:], target[420:]), abs=0.002)


def test_the_summary_gives_each_curves_peak_and_mean(run):
    for summary in run.metrics["methods"]:
        scores = {p.d: p.r2 for p in run.points if p.method == summary["method"]}
        assert summary["best_d"] == max(scores, key=scores.get)
        assert summary["mean"] == pytest.approx(np.mean([*scores.values()]))


def test_training_on_the_recommendation_gives_its_score(db, run):
    assert train(db, "svr", "chiller", only=run.features).metrics["r2"] == run.metrics["r2"]


def test_results_do_not_depend_on_the_number_of_cores(db, run):
    alone = study(db, "chiller", jobs=1)
    assert [(p.r2, p.features) for p in alone.points] == [(p.r2, p.features) for p in run.points]


def test_equal_sets_of_columns_are_fitted_once(db, monkeypatch):
    fitted, attempt = [], fits.attempt

    def counted(holdout, choice):
        fitted.append(holdout.x_fit.tobytes())
        return attempt(holdout, choice)

    monkeypatch.setattr(fits, "attempt", counted)
    study(db, "chiller")
    assert len(fitted) == len(set(fitted)) > 10


def test_a_study_of_classes_reports_accuracy(db):
    run = study(db, "parts", max_features=1)
    assert run.features == ["width"]
    assert (run.points[0].accuracy, run.points[0].r2) == (1, None)


def test_a_study_leaves_no_model(db, run):
    with pytest.raises(PlantroomError, match="leaves no model"):
        promote(db, run.run_id)


def test_a_curve_compares_eadc_with_rounding_and_leaves_the_split(db):
    before, shares = get_split(db), []
    run = curve(db, "id3", "parts", sizes=[6, 50, 10**6], precision=30, progress=shares.append)
    found = {(point.variant, point.n_train): point.accuracy for point in run.curve}
    assert list(found) == [(v, n) for v in ("eadc", "rounding") for n in (6, 50, run.n_train)]
    # So coarse a step cannot tell small from medium.
    assert found["rounding", run.n_train] < found["eadc", run.n_train] == 1
    assert any("stops there" in note for note in run.notes)
    assert get_split(db) == before and shares == sorted(shares) and shares[-1] == 1
    assert len(query(db, f"SELECT * FROM learning_curve WHERE run_id = {run.run_id}")) == 6


def test_a_curve_ends_at_the_score_of_the_full_model(db):
    run, full = curve(db, "svm", "parts", C=0.01), train(db, "svm", "parts", C=0.01)
    assert [point.n_train for point in run.curve] == [30, 100, full.n_train]
    assert run.curve[-1].accuracy == full.metrics["accuracy"] < 1


def test_impossible_sizes_are_refused(db):
    with pytest.raises(UsageError, match="--sizes"):
        curve(db, "svm", "parts", sizes=[100, 0])


def test_a_study_of_classes_refuses_epsilon(db):
    with pytest.raises(UsageError, match="--epsilon is for svr"):
        study(db, "parts", epsilon=0.2)


def test_a_study_of_a_long_log_samples_at_each_step_and_says_so(sqlite_db, tmp_path, monkeypatch):
    load_log(sqlite_db, tmp_path, log_frame(2000))
    caps = {"journal.MAX_VALUES": 6000, "study.STUDY_ROWS": 400}
    caps |= {"study.SEARCH_ROWS": 300, "validation.SEARCH_ROWS": 300}
    for name, cap in caps.items():
        monkeypatch.setattr(f"plantroom.modeling.training.{name}", cap)
    run = study(sqlite_db, "chiller", max_features=2)
    assert (run.n_train, run.n_test, sorted(run.features)) == (400, 400, ["Lift", "Load"])
    for sample in ("1,000 of the 1,400 training", "300 of 1,000", "400 of 1,000", "400 of 600"):
        assert any(sample in note for note in run.notes)


def test_noise_does_not_look_stable_when_all_inputs_are_recommended(sqlite_db, tmp_path):
    load_log(sqlite_db, tmp_path, log_frame())
    run = study(sqlite_db, "chiller", max_features=1)
    shares = {r.feature: r.weight for r in run.rankings if r.method == "stability"}
    assert len(run.features) == 5
    assert shares["Load"] > 0.5
    assert [shares[f"Noise {letter}"] for letter in "ABC"] == [0, 0, 0]
    assert any("next best choice" in note for note in run.notes)


def test_a_study_of_one_input_recommends_it(sqlite_db, tmp_path):
    load_log(sqlite_db, tmp_path, log_frame()[["Time", "Load", "kW"]])
    assert study(sqlite_db, "chiller").features == ["Load"]
