from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy.exc import DBAPIError

from plantroom.etl import load_gearbox
from plantroom.schema import connect, read_split, set_split, split_sizes
from plantroom.schema.engines import run_sql
from plantroom.schema.errors import UsageError
from tests.etl.files import query, samples, write_recording

LENGTHS = {"b30hz0": 1000, "b30hz10": 333, "h30hz0": 1, "h30hz10": 1666}


@pytest.fixture(scope="module")
def engines(module_database_url, tmp_path_factory):
    """The engine under test, and SQLite with the same rows, loaded in other batches and order."""
    folder = tmp_path_factory.mktemp("splits")
    paths = [write_recording(folder / f"{name}.csv", samples(n, n)) for name, n in LENGTHS.items()]
    with connect(module_database_url) as db, connect(folder / "other.db") as other:
        load_gearbox(
            db, write_recording(folder / "part" / "h30hz10.csv", samples(1666, 1666)[:700])
        )
        load_gearbox(db, paths[::-1], batch_size=400)
        load_gearbox(other, paths)
        yield db, other


def side(db, name):
    return query(db, f"SELECT recording, seq FROM gearbox_{name} ORDER BY recording, seq")


@settings(max_examples=25)
@given(
    percent=st.integers(1, 99),
    size=st.one_of(st.none(), st.integers(1, 60), st.integers(1, 3500)),
    order=st.sampled_from(["time", "random"]),
    seed=st.integers(0, 2**31 - 1),
)
def test_sides_are_exact_disjoint_and_equal_on_every_engine(engines, percent, size, order, seed):
    db, other = engines
    for each in engines:
        asked = set_split(
            each, ratio=percent / 100, train_size=size, all_rows=not size, order=order, seed=seed
        )
    train, test = side(db, "train"), side(db, "test")
    assert (train, test) == (side(other, "train"), side(other, "test"))
    assert len({*train, *test}) == len(train) + len(test)
    cuts = {name: n * percent // 100 for name, n in LENGTHS.items()}
    most = sum(cuts.values()) if order == "time" else 3000 * percent // 100
    assert len(train) == min(size or 3000, most)
    assert len(test) == (min(asked.test_size, 3000 - most) if size else 3000 - most)
    if size:
        assert abs(asked.test_size - size * Fraction(100 - percent, percent)) <= 0.5
    if order == "time":
        assert all(seq < cuts[name] for name, seq in train)
        assert all(seq >= cuts[name] for name, seq in test)
    split, [counted, _] = read_split(db, "gearbox"), split_sizes(db)
    assert (counted.n_train, counted.n_test) == (len(train), len(test))
    assert split.test.at.tolist() == [seq for _, seq in test]
    served = query(db, "SELECT sensor1, sensor2 FROM gearbox_train ORDER BY recording, seq")
    assert list(map(tuple, split.train.values.tolist())) == served


@settings(max_examples=15)
@given(st.integers(1, 1400), st.integers(1, 1400), st.sampled_from(["time", "random"]))
def test_both_sizes_are_met_exactly(engines, n_train, n_test, order):
    set_split(engines[0], train_size=n_train, test_size=n_test, order=order)
    assert (len(side(engines[0], "train")), len(side(engines[0], "test"))) == (n_train, n_test)


def test_two_sizes_that_use_every_row_are_met(engines):
    set_split(engines[0], train_size=1000, test_size=2000, order="random")
    assert len(side(engines[0], "train")) == 1000


@given(st.integers(1, 99), st.integers(1, 10**6))
def test_test_size_alone_is_met(engines, percent, n_test):
    assert set_split(engines[1], ratio=percent / 100, test_size=n_test).test_size == n_test


def test_seed_changes_the_sample_and_it_stays_spread(engines):
    picks = []
    for seed in (1, 2):
        set_split(engines[0], ratio=0.7, train_size=42, order="time", seed=seed)
        picks.append(side(engines[0], "train"))
        assert sum(name == "b30hz0" for name, _ in picks[-1]) in (14, 15)
    assert len(set(picks[0]) & set(picks[1])) < 8


def test_plain_update_moves_the_split(engines):
    set_split(db := engines[0], all_rows=True, order="time")
    with db.write() as conn:
        run_sql(conn, "UPDATE parameter SET train_ratio = 0.8")
    assert len(side(db, "train")) == 800 + 266 + 0 + 1332


@pytest.mark.parametrize(
    "change",
    [
        "train_ratio = 1",
        "train_ratio = 0",
        "train_ratio = 'x'",
        "train_ratio = NULL",
        "id = 2",
        "split_order = 'Time'",
        "train_size = 0",
        "seed = -1",
    ],
)
def test_database_rejects_an_impossible_value(engines, change):
    with pytest.raises(DBAPIError), engines[0].write() as conn:
        run_sql(conn, f"UPDATE parameter SET {change}")


def test_contradictory_request_is_a_usage_error(engines):
    with pytest.raises(UsageError, match="Give two"):
        set_split(engines[1], ratio=0.5, train_size=5, test_size=9)


def test_thinned_side_keeps_each_recordings_share(engines):
    set_split(engines[0], ratio=0.7, all_rows=True, order="time")
    train = read_split(engines[0], "gearbox", max_values=420).train
    assert (len(train), train.available) == (210, 700 + 233 + 1166)
    assert np.bincount(train.label_codes(["broken_tooth", "healthy"])).tolist() == [94, 116]
