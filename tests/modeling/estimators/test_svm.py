import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_circles, make_classification, make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, scale
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from plantroom.modeling.estimators.svm import KernelSVC, KernelSVR
from plantroom.modeling.kernels import exact
from plantroom.modeling.kernels.basic import Gaussian, Linear
from tests.modeling.kernels.formulas import BEYOND_SCIKIT_LEARN, COEF0, GAMMA

TASKS = pytest.mark.parametrize(("ours", "oracle"), [(KernelSVC, SVC), (KernelSVR, SVR)])


def examples(estimator, n_rows=400):
    if estimator is KernelSVC:
        return make_classification(n_rows, 6, n_informative=4, flip_y=0.05, random_state=0)
    x, y = make_friedman1(n_rows, 6, noise=1, random_state=0)
    return scale(x), scale(y)


def decisions(model, x):
    return getattr(model, "decision_function", model.predict)(x)


def assert_agree(ours, oracle, x, y, **settings):
    """Both are fitted on three quarters of the rows, and asked about all."""
    train = np.arange(len(y)) % 4 > 0
    found, expected = (kind(**settings).fit(x[train], y[train]) for kind in (ours, oracle))
    assert_allclose(decisions(found, x), decisions(expected, x), rtol=0.002, atol=0.01)


@parametrize_with_checks(
    [KernelSVC(), KernelSVR(), KernelSVC(solver="nystrom"), KernelSVR(solver="nystrom")]
)
def test_scikit_learn_conventions_hold(estimator, check):
    check(estimator)


@TASKS
def test_defaults_are_scikit_learns(ours, oracle):
    mine, theirs = ours().get_params(), oracle().get_params()
    shared = mine.keys() & theirs.keys() - {"random_state"}

    assert shared >= {"C", "kernel", "gamma", "degree", "coef0", "tol"}
    assert {name: mine[name] for name in shared} == {name: theirs[name] for name in shared}


@TASKS
@pytest.mark.parametrize("n_rows", [400, 2400])
@pytest.mark.parametrize(
    "settings",
    [
        {"kernel": "rbf"},
        {"kernel": "rbf", "gamma": "auto", "C": 0.05},
        {"kernel": "linear"},
        {"kernel": "poly", "degree": 2, "coef0": 1.0},
        {"kernel": "sigmoid", "gamma": 0.02, "coef0": -1.0},
    ],
    ids=str,
)
def test_decisions_match_scikit_learn(ours, oracle, n_rows, settings):
    assert_agree(ours, oracle, *examples(ours, n_rows), **settings)


@TASKS
@pytest.mark.parametrize("text", BEYOND_SCIKIT_LEARN)
def test_other_kernels_match_a_precomputed_matrix(ours, oracle, text):
    x, y = examples(ours, 1500)
    matrix = BEYOND_SCIKIT_LEARN[text](x, x[:1200])
    expected = oracle(kernel="precomputed", tol=1e-4).fit(matrix[:1200], y[:1200])
    found = ours(kernel=text, gamma=GAMMA, coef0=COEF0, tol=1e-4).fit(x[:1200], y[:1200])

    assert_allclose(decisions(found, x), decisions(expected, matrix), atol=0.005)


@TASKS
@pytest.mark.parametrize(
    "change",
    [
        lambda x: np.resize(x[:90], x.shape),
        lambda x: np.column_stack([x, np.full(len(x), 7.0)]),
        lambda x: x * [1, 1e3, 1e-3, 50, 1, 1] + 1e4,
        lambda x: np.vstack([x[:1], x[1:2] + 1e6, x[2:]]),
        lambda x: x.astype(np.float32),
    ],
    ids=["duplicates that disagree", "constant column", "unscaled", "spike", "float32"],
)
@pytest.mark.parametrize("gamma", ["scale", 0.1])
def test_awkward_rows_match_scikit_learn(ours, oracle, change, gamma):
    x, y = examples(ours, 1600)

    assert_agree(ours, oracle, change(x), y, gamma=gamma, tol=1e-5)


@TASKS
@pytest.mark.parametrize("C", [1e3, 1e6])
def test_a_large_c_matches_scikit_learn(ours, oracle, C):
    assert_agree(ours, oracle, *examples(ours), C=C, tol=1e-5)


def test_a_rare_class_matches_scikit_learn():
    x, y = make_classification(3000, 6, weights=[0.99], flip_y=0, random_state=1)

    assert_agree(KernelSVC, SVC, x, y)


def test_many_classes_get_scikit_learns_votes():
    x, y = make_classification(900, 8, n_informative=6, n_classes=9, random_state=0)
    names = np.array(list("qwertyuio"))[y]
    found = KernelSVC(tol=1e-7).fit(x[:600], names[:600])
    expected = SVC(tol=1e-7, break_ties=True).fit(x[:600], names[:600])

    assert_allclose(found.decision_function(x), expected.decision_function(x), atol=1e-3)
    assert_array_equal(found.predict(x), expected.predict(x))


@pytest.mark.parametrize("solver", ["exact", "nystrom"])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_data_with_nothing_to_learn_gives_a_constant(solver, kernel):
    x, _ = examples(KernelSVR, 60)
    flat = KernelSVR(kernel=kernel, solver=solver).fit(x, np.full(60, 5.0))
    blind = KernelSVC(kernel=kernel, solver=solver).fit(0 * x, np.arange(60) < 45)

    assert_allclose(flat.predict(x), 5)
    assert blind.predict(x).all()


@pytest.mark.parametrize("kind", [KernelSVC, KernelSVR])
@pytest.mark.parametrize("gamma", [0.2, 50])
def test_an_indefinite_sigmoid_kernel_converges(kind, gamma):
    x, y = examples(kind, 2500)
    with warnings.catch_warnings(action="error"):
        model = kind(kernel="sigmoid", gamma=gamma, coef0=1.0, C=100).fit(x, y)

    assert np.isfinite(decisions(model, x)).all()


def test_running_out_of_steps_is_reported(monkeypatch):
    monkeypatch.setattr(exact, "MOST_STEPS", 100)

    with pytest.warns(ConvergenceWarning, match="lower C"):
        KernelSVR().fit(*examples(KernelSVR, 2000))


@pytest.mark.parametrize("solver", ["exact", "nystrom"])
def test_an_overflowing_kernel_is_refused(solver):
    x, y = examples(KernelSVR, 600)

    with pytest.raises(ValueError, match="Scale the inputs"):
        KernelSVR(kernel="poly", degree=90, gamma=1e6, solver=solver).fit(x, y)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"C": 0}, "'C'"), ({"solver": "smo"}, "'solver'"), ({"kernel": "rbf+"}, r"\^")],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        KernelSVC(**settings).fit(*examples(KernelSVC))


def test_a_grid_search_over_a_pipeline_finds_the_kernel_that_fits():
    curved = 0.9 * Gaussian() + 0.1 * Linear()
    pipeline = make_pipeline(StandardScaler(), KernelSVC())
    search = GridSearchCV(pipeline, {"kernelsvc__kernel": ["linear", curved]}, cv=3)
    search.fit(*make_circles(300, noise=0.05, factor=0.5, random_state=0))

    assert search.best_params_ == {"kernelsvc__kernel": curved}
    assert search.best_score_ > 0.98


@pytest.mark.parametrize("solver", ["exact", "nystrom"])
def test_a_fit_repeats_exactly_in_any_thread(solver):
    x, y = examples(KernelSVR, 4000)

    def predictions(_=None):
        return KernelSVR(solver=solver, n_landmarks=100).fit(x, y).predict(x)

    with ThreadPoolExecutor(2) as pool:
        assert_array_equal(list(pool.map(predictions, range(2))), [predictions()] * 2)


@pytest.mark.parametrize("kind", [KernelSVC, KernelSVR])
@pytest.mark.parametrize("C", [1, 1000])
def test_nystrom_scores_about_as_well_as_scikit_learn(kind, C):
    x, y = examples(kind, 6000)
    found = kind(solver="nystrom", n_landmarks=300, C=C).fit(x[:4000], y[:4000])
    expected = (SVC() if kind is KernelSVC else SVR()).fit(x[:4000], y[:4000])

    assert len(found.machine_.centres) <= 300
    assert found.score(x[4000:], y[4000:]) > expected.score(x[4000:], y[4000:]) - 0.01


def test_a_large_set_goes_to_nystrom_and_keeps_its_rare_class():
    x = np.random.default_rng(0).normal(size=(50_001, 4))
    rare = np.arange(len(x)) % 2000 == 0
    x[rare] += 5

    assert KernelSVC().fit(x[:-1], rare[:-1]).solver_ == "exact"
    model = KernelSVC(n_landmarks=100).fit(x, rare)
    assert model.solver_ == "nystrom"
    assert_array_equal(model.predict(x), rare)


def test_spikes_in_the_target_do_not_end_a_nystrom_fit_early():
    x, y = examples(KernelSVR, 3000)
    spiked = np.where(np.arange(len(y)) < 5, 1e9, y)
    clean, dirty = (KernelSVR(solver="nystrom", n_landmarks=150).fit(x, t) for t in (y, spiked))

    assert dirty.score(x, y) == pytest.approx(clean.score(x, y), abs=0.003)


def test_a_real_plant_is_modelled_as_scikit_learn_does(reference_data):
    log = pd.read_csv(next((reference_data / "data/chiller/singapore").glob("*.csv"))).iloc[::3, 1:]
    y = scale(log.pop("Chiller Energy Consumption (kWh)"))

    assert_agree(KernelSVR, SVR, MinMaxScaler().fit_transform(log), y)
