import pytest
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

from plantroom.modeling.estimators.discretizers import EADCDiscretizer, RoundingDiscretizer
from plantroom.modeling.estimators.id3 import ID3Classifier
from plantroom.modeling.estimators.selectors import MRMR, ReliefF, ReliefFMRMR

SELECTORS = [ReliefF, MRMR, ReliefFMRMR]


@pytest.mark.parametrize("kind", [EADCDiscretizer, RoundingDiscretizer, ID3Classifier, *SELECTORS])
def test_scikit_learns_estimator_checks_pass(kind):
    results = check_estimator(kind(), on_skip=None, on_fail=None)
    failures = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert results
    assert failures == {}


@pytest.mark.parametrize("selector", SELECTORS)
def test_a_grid_search_finds_how_many_columns_a_pipeline_needs(selector):
    X, _ = make_classification(900, 6, n_redundant=0, random_state=0)
    y = X[:, 0] + X[:, 4] > 0
    steps = [("select", selector()), ("cut", EADCDiscretizer()), ("tree", ID3Classifier())]
    search = GridSearchCV(Pipeline(steps), {"select__n_features_to_select": [1, 2]}, cv=3)
    assert search.fit(X, y).best_params_ == {"select__n_features_to_select": 2}
    assert search.best_score_ > 0.85


@pytest.mark.parametrize("value", [-1, float("nan"), "many", [3]], ids=str)
@pytest.mark.parametrize("kind", [EADCDiscretizer, RoundingDiscretizer, ID3Classifier, *SELECTORS])
def test_every_parameter_is_checked_and_named(kind, value):
    for name in kind().get_params():
        with pytest.raises(ValueError, match=f"'{name}' parameter of {kind.__name__}"):
            kind(**{name: value}).fit([[0], [1]], [0, 1])
