import sqlite3
from contextlib import closing

import numpy as np
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from plantroom.modeling.estimators.discretizers import RoundingDiscretizer
from plantroom.modeling.trees.sql import double_literal
from tests.modeling.trees.examples import chain, fit, full_tree, noisy_rows, probes


@pytest.fixture
def connection(database_url):
    url = sa.make_url(database_url)
    engine = sa.create_engine(url.set(drivername="mysql+pymysql") if url.host else url)
    with engine.begin() as connection:
        yield connection
    engine.dispose()


def assert_sql_predicts_alike(connection, tree, X):
    names = [f"c{i}" for i in range(X.shape[1])]
    columns = [sa.Column(name, sa.Double) for name in names]
    table = sa.Table("probe", sa.MetaData(), sa.Column("seq", sa.Integer), *columns)
    table.create(connection)
    values = np.where(np.isnan(X), None, X).tolist()
    rows = [dict(zip(names, row, strict=True), seq=seq) for seq, row in enumerate(values)]
    connection.execute(table.insert(), rows)
    case = tree.sql(names, ["'a'", "'b'", "'c'"][: tree.nodes.counts.shape[1]])
    query = f"SELECT label FROM (SELECT seq, {case} AS label FROM probe) AS scored ORDER BY seq"
    labels = connection.exec_driver_sql(query).scalars().all()
    assert labels == ["abc"[position] for position in tree.predict(X)]
    table.drop(connection)


@pytest.mark.parametrize("discretizer", [None, RoundingDiscretizer(0.7)], ids=repr)
def test_sql_agrees_on_missing_unseen_and_borderline_values(connection, discretizer):
    for seed in range(3):
        X, y = noisy_rows(seed)
        X[:, 2] /= 1e5 if discretizer else 1
        tree = fit(X, y, discretizer)[0]
        assert_sql_predicts_alike(connection, tree, np.vstack([X, probes(tree)]))


def test_sql_works_for_a_tree_900_levels_deep(connection):
    X = np.where(np.arange(900) == np.arange(0, 930, 31)[:, None], 0.0, 0.35)
    X[::3] = np.where(X[::3] == 0, np.nan, X[::3])
    assert_sql_predicts_alike(connection, chain(900), X)


def test_sql_works_for_a_tree_that_branches_at_every_one_of_14_levels(connection):
    tree = full_tree(14)
    assert_sql_predicts_alike(connection, tree, probes(tree, missing=0.02))


def test_sql_works_for_a_node_with_thousands_of_branches(connection):
    X = np.arange(5000.0)[:, None] / 10
    tree = fit(X, np.arange(5000) % 3, RoundingDiscretizer(0.1))[0]
    assert_sql_predicts_alike(connection, tree, probes(tree))


def test_nesting_does_not_grow_with_the_tree():
    sql = full_tree(13).sql([f"c{i}" for i in range(13)], ["0", "1", "2"])
    steps = [{"CASE": 1, "END": -1}.get(word, 0) for word in sql.split()]
    assert np.cumsum(steps).max() <= 8


def test_splits_that_cannot_change_the_answer_are_left_out():
    tree = fit(np.array([[1.0], [1], [1], [2], [2]]), [0, 0, 1, 0, 0])[0]
    assert tree.n_nodes == 3
    assert tree.sql(["x"], ["'healthy'", "'broken'"]) == "'healthy'"


def test_every_engine_reads_a_literal_as_the_very_same_double(connection):
    random = np.random.default_rng(0)
    short = random.integers(-(10**9), 10**9, 6000) / 10.0 ** random.integers(0, 12, 6000)
    long = random.normal(size=1000) * 10.0 ** random.integers(-300, 300, 1000)
    for values in np.split(np.concatenate([short, long]), 14):
        query = "SELECT " + ", ".join(map(double_literal, values.tolist()))
        assert list(connection.exec_driver_sql(query).one()) == values.tolist()


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_double_has_an_exact_literal(value):
    with closing(sqlite3.connect(":memory:")) as connection:
        assert connection.execute(f"SELECT {double_literal(value)}").fetchone() == (value,)
