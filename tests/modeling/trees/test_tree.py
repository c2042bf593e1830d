import io
import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantroom.modeling.estimators.discretizers import EADCDiscretizer, RoundingDiscretizer
from plantroom.modeling.trees import Tree
from tests.modeling.trees.examples import chain, fit, noisy_rows, probes

NAMES = ["Oil (°C)", "Load"], ["healthy", "broken"]


@pytest.fixture
def small():
    X = [[40, 0], [40, 50], [60.5, 0], [60.5, 0], [60.5, 50], [80, 0], [80, 50], [80, 50]]
    return fit(np.array(X), [0, 0, 0, 0, 1, 1, 1, 1])[0]


@given(st.integers(0, 999), st.sampled_from([EADCDiscretizer(), RoundingDiscretizer(0.3)]))
def test_a_tree_predicts_from_raw_values_what_its_two_parts_do(seed, discretizer):
    tree, discretizer, id3 = fit(*noisy_rows(seed, 150), discretizer)
    X = probes(tree)
    codes = discretizer.transform(X)
    np.testing.assert_array_equal(tree.predict_proba(X), id3.predict_proba(codes))
    np.testing.assert_array_equal(id3.classes_[tree.predict(X)], id3.predict(codes))


def test_a_tree_survives_storage_as_json_and_plain_arrays():
    tree = fit(*noisy_rows(0))[0]
    header, arrays = tree.to_state()
    np.savez(file := io.BytesIO(), **arrays)
    file.seek(0)
    restored = Tree.from_state(json.loads(json.dumps(header)), np.load(file, allow_pickle=False))
    X = probes(tree)
    np.testing.assert_array_equal(restored.predict_proba(X), tree.predict_proba(X))


def test_a_newer_format_is_refused_with_the_remedy(small):
    header, arrays = small.to_state()
    with pytest.raises(ValueError, match="Upgrade plantroom"):
        Tree.from_state(header | {"format": 99}, arrays)


def test_using_a_tree_needs_neither_scikit_learn_nor_numba():
    code = "import sys, plantroom.modeling.trees; print({'sklearn', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_text_shows_conditions_in_the_sensors_units(small):
    assert small.text(*NAMES).splitlines() == [
        "all rows: healthy (50.0% of 8 rows)",
        "  Oil (°C) < 50.25: healthy (100.0% of 2 rows)",
        "  50.25 <= Oil (°C) < 70.25: healthy (66.7% of 3 rows)",
        "    Load < 25: healthy (100.0% of 2 rows)",
        "    Load >= 25: broken (100.0% of 1 row)",
        "  Oil (°C) >= 70.25: broken (100.0% of 3 rows)",
    ]
    assert (small.n_nodes, small.n_leaves, small.depth, small.used_columns) == (6, 4, 2, [0, 1])


def test_a_depth_limit_says_what_it_hides(small):
    lines = small.text(*NAMES, max_depth=1).splitlines()
    assert len(lines) == 4
    assert lines[2].endswith("(66.7% of 3 rows), 2 branches not shown")


@pytest.mark.parametrize(("max_nodes", "hidden"), [(5, [0, 2, 0]), (6, [0, 0, 0])])
def test_a_node_limit_keeps_whole_levels(small, max_nodes, hidden):
    root = small.nested(*NAMES, max_nodes=max_nodes)
    assert [child.hidden for child in root.children] == hidden
    assert [len(child.children) + child.hidden for child in root.children] == [0, 2, 0]


def test_each_rule_describes_exactly_the_training_rows_that_meet_it():
    X, y = noisy_rows(0)
    tree = fit(X, y, min_node_size=10)[0]
    rules = tree.rules(["a", "b", "c"], ["0", "1", "2"])
    assert len(rules) == tree.n_leaves > 30
    for rule in rules:
        meets = np.ones(len(X), bool)
        for condition in rule.conditions:
            values = X[:, "abc".index(condition.feature)]
            meets &= (condition.low <= values) & (values < condition.high)
        assert rule.rows == meets.sum()
        assert rule.shares == {str(label): np.mean(y[meets] == label) for label in range(3)}
        assert set(tree.predict(X[meets])) == {int(rule.label)}


def test_a_tree_of_one_class_has_one_rule():
    tree = fit(np.array([[1.0], [2.0]]), [0, 0])[0]
    assert [rule.text for rule in tree.rules(["x"], ["healthy"])] == ["always"]


def test_a_tree_deeper_than_pythons_stack_still_prints():
    names = [f"c{i}" for i in range(1100)]
    assert chain(1100).text(names, "abc").count("\n") == 2200


def test_mismatched_input_is_refused(small):
    with pytest.raises(ValueError, match="rows of 2 values"):
        small.predict([[1, 2, 3]])
    with pytest.raises(ValueError, match="2 columns and 2 classes"):
        small.rules(["one"], NAMES[1])
    _, _, id3 = fit(*noisy_rows(0))
    with pytest.raises(ValueError, match="not fitted on the output"):
        Tree.of(EADCDiscretizer(2).fit(noisy_rows(0)[0]), id3)
