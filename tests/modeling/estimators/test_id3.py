from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from benchmarks.harness import real_gearbox
from plantroom.modeling.estimators.discretizers import EADCDiscretizer
from plantroom.modeling.estimators.id3 import ID3Classifier

# Table 1 of Quinlan (1986): outlook, temperature, humidity, windy, class.
WEATHER = [
    line.split()
    for line in """
        sunny hot high false N
        sunny hot high true N
        overcast hot high false P
        rain mild high false P
        rain cool normal false P
        rain cool normal true N
        overcast cool normal true P
        sunny mild high false N
        sunny cool normal false P
        rain mild normal false P
        sunny mild normal true P
        overcast mild high true P
        overcast hot normal false P
        rain mild high true N
    """.strip().splitlines()
]
DAYS, PLAY = [day[:4] for day in WEATHER], [day[4] for day in WEATHER]


def literal_shares(X, y, row, limit):
    """ID3 row by row, following only the path of `row`."""

    def bits(labels):
        return len(labels) * entropy(list(Counter(labels).values()))

    while len(y) >= limit and len(set(y)) > 1:
        gains = {}
        for j, values in enumerate(X.T):
            known = ~np.isnan(values)
            if len(seen := set(values[known])) > 1:
                gains[j] = round(bits(y[known]) - sum(bits(y[values == v]) for v in seen), 8)
        if not gains:
            break
        best = max(gains, key=gains.get)
        if not (same := X[:, best] == row[best]).any():
            break
        X, y = X[same], y[same]
    return {label: count / len(y) for label, count in Counter(y).items()}


def noisy_table(seed, n_rows, n_values=3):
    random = np.random.default_rng(seed)
    X = random.integers(n_values, size=(n_rows, 4)).astype(float)
    y = np.where(random.random(n_rows) < 0.6, X[:, 1] % 3, random.integers(3, size=n_rows))
    X[random.random(X.shape) < 0.1] = np.nan
    return X, y.astype(int)


@pytest.mark.parametrize(
    "form", [list, np.array, pd.DataFrame, lambda days: pd.DataFrame(days, dtype="category")]
)
def test_the_weather_table_splits_on_outlook_then_wind_and_humidity(form):
    model = ID3Classifier().fit(form(DAYS), PLAY)
    assert model.categories_[0].tolist() == ["overcast", "rain", "sunny"]
    assert model.nodes_.column.tolist() == [0, -1, 3, 2, -1, -1, -1, -1]
    assert model.predict(form(DAYS)).tolist() == PLAY


@pytest.mark.parametrize("odd", ["foggy", None, np.nan, 7])
def test_an_unseen_or_missing_value_takes_the_answer_of_its_node(odd):
    model = ID3Classifier().fit(DAYS, PLAY)
    shares = model.predict_proba([[odd, "hot", "high", "true"], ["sunny", "hot", odd, "true"]])
    np.testing.assert_allclose(shares, [[5 / 14, 9 / 14], [3 / 5, 2 / 5]])


def test_text_and_numbers_can_share_a_table():
    X = pd.DataFrame({"mode": ["a", "a", "b", "b", None], "stage": [1, 2, 1, 2, np.nan]})
    y = ["x", "y", "y", "x", "x"]
    assert ID3Classifier().fit(X, y).predict(X).tolist() == y


@given(st.integers(0, 999), st.integers(1, 90), st.sampled_from([2, 3, 20]), st.integers(1, 12))
def test_count_tables_give_the_tree_that_row_by_row_id3_does(seed, n_rows, n_values, limit):
    X, y = noisy_table(seed, n_rows, n_values)
    probes = np.vstack([X[:2], noisy_table(seed + 1, 2, n_values + 1)[0]])
    model = ID3Classifier(min_node_size=limit).fit(X, y)
    for row, shares in zip(probes, model.predict_proba(probes), strict=True):
        expected = literal_shares(X, y, row, limit)
        assert shares == pytest.approx([expected.get(label, 0) for label in model.classes_])


@pytest.mark.parametrize("recode", [lambda X: X * 0.1 - 3, lambda X: X * 1e6])
def test_the_tree_does_not_depend_on_how_values_are_numbered(recode):
    X, y = noisy_table(0, 500)
    expected = ID3Classifier().fit(X, y).predict_proba(X)
    recoded = ID3Classifier().fit(recode(X), y).predict_proba(recode(X))
    np.testing.assert_array_equal(recoded, expected)


def test_columns_with_thousands_of_values_need_no_table_of_every_cell():
    first, second = np.repeat(np.arange(3000), 2), np.arange(6000)
    X, y = np.column_stack([first, (second + 1) // 2]), second % 2
    assert ID3Classifier(min_node_size=2).fit(X, y).score(X, y) == 1


@settings(max_examples=15)
@given(st.integers(0, 999))
def test_each_validation_score_is_that_of_a_tree_grown_with_its_limit(seed):
    X, y = noisy_table(seed, 120)
    late = np.arange(120) >= 80
    model = ID3Classifier().fit(X, y, validation=late)
    for limit, score in list(model.validation_scores_.items())[seed % 3 :: 3]:
        regrown = ID3Classifier(min_node_size=limit).fit(X[~late], y[~late])
        assert score == pytest.approx(regrown.score(X[late], y[late]))
    assert model.validation_scores_[model.min_node_size_] == max(model.validation_scores_.values())
    assert model.nodes_.sizes[0] == 120


def test_the_default_limit_stops_the_tree_from_learning_noise():
    (X, y), test = noisy_table(0, 2000, 6), noisy_table(1, 5000, 6)
    unpruned = ID3Classifier(min_node_size=2).fit(X, y)
    assert ID3Classifier().fit(X, y).score(*test) > unpruned.score(*test) + 0.05


def test_a_split_with_no_gain_still_opens_the_way_to_xor():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert ID3Classifier().fit(X, y).predict(X).tolist() == y


def test_a_table_with_no_known_value_gives_the_majority():
    X = np.full((200, 2), np.nan)
    assert ID3Classifier().fit(X, [0] * 50 + [1] * 150).predict([[1, 2]]).tolist() == [1]


@pytest.mark.parametrize("mask", [[0, 1] * 7, [True, False], [True] * 14, [False] * 14])
def test_a_useless_validation_mask_is_refused(mask):
    with pytest.raises(ValueError, match="validation must"):
        ID3Classifier().fit(DAYS, PLAY, validation=mask)


def accuracy(x_train, x_test, y_train, y_test):
    model = make_pipeline(EADCDiscretizer(), ID3Classifier())
    return model.fit(x_train, y_train).score(x_test, y_test)


@pytest.mark.usefixtures("reference_data")
@pytest.mark.parametrize(("n_rows", "wanted"), [(20_000, 0.57), (None, 0.605)])
def test_accuracy_on_raw_gearbox_rows(n_rows, wanted):
    assert accuracy(*real_gearbox(n_rows)) >= wanted


@pytest.mark.parametrize("seed", range(5))
def test_accuracy_on_shuffled_steel_plates(reference_data, seed):
    table = pd.read_csv(reference_data / "data/steel/faults.csv").to_numpy()
    X, y = table[:, :27], table[:, 27:].argmax(axis=1)
    assert accuracy(*train_test_split(X, y, test_size=0.3, random_state=seed)) >= 0.65
