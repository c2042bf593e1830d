import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import make_friedman1
from sklearn.metrics import mutual_info_score

from plantroom.modeling.estimators.selectors import MRMR, ReliefF, ReliefFMRMR
from plantroom.modeling.selection import neighbours
from plantroom.modeling.selection.mrmr import (
    MutualInformation,
    equal_frequency_bins,
    two_stage_order,
)
from plantroom.modeling.selection.relief import best_first, relief_weights

SEEDS = st.integers(0, 9999)


def diffs_by_distance(X, row, among, k):
    diffs = np.abs(X - X[row]) / np.ptp(X, axis=0)
    order = sorted((j for j in among if j != row), key=lambda j: diffs[j].sum())[:k]
    return order, diffs[order]


def literal_relieff(X, y, k):
    weights = np.zeros(X.shape[1])
    for row in range(len(X)):
        for label in set(y):
            near, diffs = diffs_by_distance(X, row, np.flatnonzero(y == label), k)
            if near and label == y[row]:
                weights -= diffs.mean(axis=0)
            elif near:
                weights += np.mean(y == label) / (1 - np.mean(y == y[row])) * diffs.mean(axis=0)
    return weights / len(X)


def literal_rrelieff(X, y, k):
    d_target, d_column = [], []
    for row in range(len(X)):
        near, diffs = diffs_by_distance(X, row, range(len(X)), k)
        d_target.extend(np.abs(y[near] - y[row]) / np.ptp(y))
        d_column.extend(diffs)
    n_dc, n_da = np.mean(d_target), np.mean(d_column, axis=0)
    n_dca = np.mean(np.array(d_target)[:, None] * d_column, axis=0)
    return n_dca / n_dc - (n_da - n_dca) / (1 - n_dc)


def literal_mrmr(X, y, d):
    chosen = []

    def merit(j):
        redundancy = [mutual_info_score(X[:, j], X[:, s]) for s in chosen] or [0]
        return mutual_info_score(X[:, j], y) - np.mean(redundancy)

    while len(chosen) < d:
        chosen.append(max((j for j in range(X.shape[1]) if j not in chosen), key=merit))
    return chosen


def with_copies(seed=0):
    """Columns 0 to 2 are near copies of one cause, 3 is a second cause, and the rest is noise."""
    random = np.random.default_rng(seed)
    X = random.uniform(size=(1500, 8))
    X[:, 1:3] = X[:, :1] + random.normal(0, 0.01, (1500, 2))
    return X, 2 * X[:, 0] + X[:, 3]


@given(SEEDS, st.integers(4, 40), st.integers(1, 11), st.integers(1, 12))
def test_relieff_equals_a_literal_loop_even_with_tiny_classes(seed, n_rows, n_columns, k):
    random = np.random.default_rng(seed)
    X = random.normal(1e6, 50, size=(n_rows, n_columns))
    y = np.array([0, 1, *random.choice(4, n_rows - 2, p=[0.6, 0.3, 0.07, 0.03])])
    weights = relief_weights(X, y, n_neighbors=k, n_iterations=None)
    np.testing.assert_allclose(weights, literal_relieff(X, y, k), atol=1e-9)


@given(SEEDS, st.integers(4, 40), st.integers(1, 11), st.integers(1, 12))
def test_rrelieff_equals_a_literal_loop(seed, n_rows, n_columns, k):
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(n_rows, n_columns)), random.normal(size=n_rows)
    weights = relief_weights(X, y, n_neighbors=k, n_iterations=None)
    np.testing.assert_allclose(weights, literal_rrelieff(X, y, k), atol=1e-9)


def test_neighbours_are_exact_across_tiles_chunks_and_threads():
    X = np.random.default_rng(0).uniform(size=(9000, 130))
    assert X.size > neighbours.CHUNK_CELLS
    table, queries = neighbours.UnitRows.of(X), np.arange(0, 9000, 30)
    found = neighbours.nearest(table, queries, np.arange(9000), 5)
    distances = cdist(table[queries], table[np.arange(9000)], "cityblock")
    expected = np.sort(distances, axis=1)[:, 1:6]
    np.testing.assert_allclose(np.take_along_axis(distances, found, 1), expected, rtol=1e-5)


def test_a_duplicate_row_is_a_neighbour_but_the_row_itself_is_not():
    table, rows = neighbours.UnitRows.of(np.ones((3, 2))), np.arange(3)
    assert neighbours.nearest(table, rows, rows, 3).tolist() == [[1, 2, -1], [0, 2, -1], [0, 1, -1]]


def test_relief_over_every_row_holds_no_table_of_distances():
    X, y = make_friedman1(6000, random_state=0)
    relief_weights(X[:20], y[:20])
    tracemalloc.start()
    relief_weights(X, y, n_iterations=None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * X.nbytes < 6000**2


def test_relief_finds_xor_which_no_single_column_shows():
    X = np.random.default_rng(0).normal(size=(1500, 12))
    y = np.where((X[:, 3] > 0) ^ (X[:, 8] > 0), "broken", "healthy")
    assert set(ReliefF(2).fit(X, y).order_) == {3, 8}


@pytest.mark.parametrize("selector", [ReliefF(5), ReliefFMRMR(5), MRMR(5)], ids=repr)
def test_selectors_find_the_five_causes_in_friedmans_problem(selector):
    X, y = make_friedman1(3000, n_features=15, noise=0.5, random_state=0)
    assert selector.fit(X, y).get_support(indices=True).tolist() == [0, 1, 2, 3, 4]


@settings(max_examples=12)
@given(SEEDS, st.integers(1, 6))
def test_mrmr_equals_a_literal_loop_over_scikit_learns_mutual_information(seed, d):
    random = np.random.default_rng(seed)
    X = random.integers(4, size=(200, 6)).cumsum(axis=1) % 9
    y = (X[:, 2] + random.integers(3, size=200)) // 3
    assert MRMR(d).fit(X, y).order_.tolist() == literal_mrmr(X, y, d)


def test_mutual_information_is_in_bits():
    X = np.array([[0, 0], [1, 0], [2, 1], [3, 1]] * 5)
    table = MutualInformation(X, X[:, 0])
    assert [table.relevance(0), table.relevance(1), table.between(1, 0)] == pytest.approx([2, 1, 1])


def test_bins_hold_equal_numbers_of_rows():
    values = np.random.default_rng(0).lognormal(size=1600)
    assert np.bincount(equal_frequency_bins(values, 16)).tolist() == [100] * 16


def test_a_mostly_zero_column_keeps_a_bin_for_the_rest():
    values = np.array([0.0] * 980 + list(range(1, 21)))
    assert np.bincount(equal_frequency_bins(values, 16)).tolist() == [980, 20]


def test_the_second_stage_drops_the_copies_that_relief_keeps():
    X, y = with_copies()
    assert len(set(ReliefF(3).fit(X, y).order_) & {0, 1, 2}) >= 2
    first, second = ReliefFMRMR(2).fit(X, y).order_
    assert first in {0, 1, 2}
    assert second == 3


def test_the_second_stage_chooses_among_twice_as_many_candidates():
    X, y = with_copies()
    weights = np.array([0, 0, 0, 0.8, 0.9, 0, 0, 0])
    assert two_stage_order(best_first(weights), MutualInformation(X, y), 1).tolist() == [3]


def test_weights_and_one_table_give_the_estimators_choice_for_every_size():
    X, y = with_copies()
    weights, table = relief_weights(X, y), MutualInformation(X, y)
    for d in range(1, 10):
        order = two_stage_order(best_first(weights), table, d).tolist()
        assert order == ReliefFMRMR(d).fit(X, y).order_.tolist()
        assert len(set(order)) == min(d, 8)


@pytest.mark.parametrize("selector", [ReliefF(4), MRMR(4), ReliefFMRMR(4)], ids=repr)
def test_a_constant_column_never_displaces_one_that_varies(selector):
    X, y = with_copies()
    X = np.column_stack([np.full(len(X), 7.0), X[:, :4]])
    assert 0 not in selector.fit(X, y).order_


@pytest.mark.parametrize("y", [np.zeros(50), np.full(50, 0.5)])
def test_a_constant_target_gives_finite_weights(y):
    assert np.isfinite(relief_weights(with_copies()[0][:50], y)).all()


@pytest.mark.parametrize(("levels", "task"), [(3, "classes"), (300, "numbers")])
def test_whole_numbers_are_classes_only_when_they_are_few(levels, task):
    X, _ = with_copies()
    y = (X[:, 0] * levels).astype(int)
    guessed, told = ReliefF().fit(X, y), ReliefF(task=task).fit(X, y)
    np.testing.assert_array_equal(guessed.feature_importances_, told.feature_importances_)


def test_text_cannot_be_a_numeric_target():
    with pytest.raises(ValueError, match="task='classes'"):
        ReliefF(task="numbers").fit([[1], [2]], ["a", "b"])


def test_the_draw_is_fixed_by_default_and_follows_the_seed():
    X, y = with_copies()
    first, again, other = relief_weights(X, y), relief_weights(X, y), ReliefF(random_state=1)
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other.fit(X, y).feature_importances_)


def test_a_selector_keeps_column_names():
    X, y = with_copies()
    frame = pd.DataFrame(X[:, 2:], columns=list("abcdef"))
    chosen = ReliefFMRMR(2).set_output(transform="pandas").fit_transform(frame, y)
    assert list(chosen) == ["a", "b"]
