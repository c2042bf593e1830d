import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from plantroom.modeling.training.cleaning import target_limits
from plantroom.modeling.training.examples import prepare
from plantroom.modeling.training.metrics import class_metrics, number_metrics, ridge_predictions
from plantroom.modeling.training.options import ColumnChoice
from plantroom.modeling.training.sampling import spread
from plantroom.modeling.training.validation import validation_holdout
from plantroom.schema import read_split
from tests.modeling.samples import class_frame, load_frame

seeds = st.integers(0, 2**31)


@given(st.integers(0, 5000), st.integers(1, 500))
def test_a_sample_is_exact_ordered_and_even(n_rows, most):
    rows = spread(n_rows, most)
    assert len(rows) == min(n_rows, most)
    assert (np.diff(rows) > 0).all() and ((rows >= 0) & (rows < n_rows)).all()
    assert abs((rows < n_rows / 2).sum() - len(rows) / 2) <= 1


@given(seeds)
def test_errors_match_scikit_learn(seed):
    actual, predicted = np.random.default_rng(seed).uniform(50, 150, (2, 30))
    found = number_metrics(actual, predicted)
    rmse = oracle.root_mean_squared_error(actual, predicted)
    mae = oracle.mean_absolute_error(actual, predicted)
    assert found == pytest.approx(
        {
            "r2": oracle.r2_score(actual, predicted),
            "mae": mae,
            "mae_share": mae / actual.mean(),
            "rmse": rmse,
            "cv_rmse": rmse / actual.mean(),
            "nmbe": 1 - predicted.sum() / actual.sum(),
        }
    )


def test_undefined_scores_are_none():
    found = number_metrics(np.zeros(3), np.ones(3))
    assert (found["r2"], found["nmbe"], found["mae"]) == (None, None, 1)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1))
def test_class_scores_match_scikit_learn(pairs):
    actual, predicted = np.array(pairs).T
    found = class_metrics(actual, predicted, "abc")
    expected = oracle.precision_recall_fscore_support(
        actual, predicted, labels=[0, 1, 2], zero_division=np.nan
    )
    for key, values in zip(("precision", "recall"), expected, strict=False):
        np.testing.assert_allclose(np.array([c[key] for c in found["classes"]], float), values)
    assert np.trace(found["confusion"]) == round(found["accuracy"] * len(pairs))
    assert found["confusion"][0][1] == pairs.count((0, 1))


@given(seeds)
def test_the_ridge_baseline_matches_scikit_learn(seed):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(40, 4)) * [1, 100, 0.01, 0], random.normal(size=30)
    expected = make_pipeline(StandardScaler(), Ridge()).fit(x[:30], y).predict(x[30:])
    np.testing.assert_allclose(ridge_predictions(x[:30], y, x[30:]), expected, atol=1e-9)


@given(seeds, st.floats(0, 0.98), st.floats(1e-3, 1e6))
def test_limits_find_spikes_and_idle_rows_in_any_unit(seed, idle_share, unit):
    running = np.random.default_rng(seed).uniform(60, 300, 400)
    idle = np.zeros(int(400 * idle_share / (1 - idle_share)))
    values = np.concatenate([running, idle, np.full(10, 3000)]) * unit
    faults = target_limits(values, is_power=True).faults(values)
    counts = {reason: rows.sum() for reason, rows in faults.items()}
    assert counts == {"no target": 0, "impossible": 0, "off": len(idle), "spike": 10}


def test_validation_takes_the_last_fifth_of_each_class(sqlite_db, tmp_path):
    frame = class_frame(150).assign(size=np.repeat(["a", "b"], [100, 50]), noise=np.arange(150))
    load_frame(sqlite_db, tmp_path, frame)
    examples = prepare(read_split(sqlite_db, "parts"), ColumnChoice())
    scaled, scaling = validation_holdout(examples).x_score, examples.scaling
    places = (scaled * scaling.scale + scaling.offset)[:, 0].round()
    assert places.tolist() == [*range(56, 70), *range(128, 135)]
