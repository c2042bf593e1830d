import math
from decimal import ROUND_FLOOR, Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from plantroom.modeling.estimators.discretizers import EADCDiscretizer, RoundingDiscretizer

# Table 1 of He, Zheng and Zhu (2005).
PUBLISHED_CUTS = [
    [1.5, 3.5, 5.5],
    [1.5, 5.5],
    [1.5, 3.5, 7.5],
    [1.5, 5.5],
    [1.5, 2.5, 4.5],
    [1.5, 4.5, 9.5],
    [1.5, 2.5, 3.5],
    [1.5, 7.5],
    [1.5, 3.5],
]


def column(values):
    return np.array(values, dtype=float)[:, None]


def literal_eadc(counts, min_intervals):
    """The steps of the method one by one, for values 0, 1, 2... with these counts."""
    cuts = [i + 0.5 for i in range(len(counts) - 1)]
    k0, h0, previous = len(counts), entropy(counts), 1e-12
    while len(counts) > min_intervals:
        merges = [
            [*counts[:i], counts[i] + counts[i + 1], *counts[i + 2 :]] for i in range(len(cuts))
        ]
        best = int(np.argmax([entropy(merged) for merged in merges]))
        score = (k0 - 1) * entropy(merges[best]) - h0 * (len(counts) - 2)
        if score <= previous:
            break
        counts, previous = merges[best], score
        del cuts[best]
    return cuts


def test_eadc_gives_the_published_cuts_for_wisconsin(reference_data):
    path = reference_data / "data/wisconsin/breast-cancer-wisconsin.data"
    X = np.genfromtxt(path, delimiter=",", filling_values=0)[:, 1:10]
    fitted = EADCDiscretizer(initial_intervals=None, min_intervals=1).fit(X)
    assert [cuts.tolist() for cuts in fitted.cut_points_] == PUBLISHED_CUTS


@given(st.lists(st.integers(1, 500), min_size=2, max_size=14, unique=True), st.integers(1, 8))
def test_eadc_merges_as_a_literal_reading_of_the_method_does(counts, min_intervals):
    X = column(np.repeat(np.arange(len(counts)), counts))
    fitted = EADCDiscretizer(initial_intervals=None, min_intervals=min_intervals).fit(X)
    assert fitted.cut_points_[0].tolist() == literal_eadc(counts, min_intervals)


def test_eadc_starts_from_intervals_of_equal_width():
    fitted = EADCDiscretizer(initial_intervals=4).fit(column(range(101)))
    assert fitted.cut_points_[0].tolist() == [25, 50, 75]


@pytest.mark.parametrize("wild", [[1e12], [-9999] * 50, [-1e300, 1e300]])
def test_wild_values_do_not_squeeze_the_rest_into_one_interval(wild):
    sound = np.random.default_rng(0).normal(size=1000)
    codes = EADCDiscretizer().fit(column([*sound, *wild])).transform(column(sound))
    assert np.bincount(codes[:, 0].astype(int)).max() < 250


def test_a_rare_far_cluster_keeps_an_interval_of_its_own():
    X = column([*np.linspace(0, 1, 920), *np.linspace(50, 60, 80)])
    codes = EADCDiscretizer().fit_transform(X)[:, 0]
    assert codes[:920].max() < codes[920:].min()


def test_a_mostly_zero_column_keeps_zero_apart_from_its_running_values():
    X = column([0] * 5000 + list(np.linspace(50, 60, 200)))
    codes = EADCDiscretizer().fit_transform(X)[:, 0]
    assert codes[0] < codes[5000:].min()
    assert len(set(codes[5000:])) >= 5


DISCRETIZERS = [
    EADCDiscretizer(),
    EADCDiscretizer(initial_intervals=3, min_intervals=1),
    EADCDiscretizer(precision=0.1),
    RoundingDiscretizer(0.25),
]


@pytest.mark.parametrize("discretizer", DISCRETIZERS, ids=repr)
@given(st.lists(st.floats(-1e30, 1e30) | st.just(math.nan), min_size=1, max_size=100))
def test_a_code_counts_the_cuts_at_or_below_the_value(discretizer, values):
    cuts = discretizer.fit(column(values)).cut_points_[0].tolist()
    assert cuts == sorted(set(cuts))
    probes = values + cuts
    expected = [math.nan if math.isnan(x) else sum(cut <= x for cut in cuts) for x in probes]
    np.testing.assert_array_equal(discretizer.transform(column(probes))[:, 0], expected)


@pytest.mark.parametrize("discretizer", DISCRETIZERS, ids=repr)
def test_missing_values_have_no_say_in_the_cuts(discretizer):
    values = np.random.default_rng(0).normal(size=300).tolist()
    expected = discretizer.fit(column(values)).cut_points_[0]
    with_gaps = discretizer.fit(column(values + [math.nan] * 900)).cut_points_[0]
    np.testing.assert_array_equal(with_gaps, expected)


def test_neighbouring_doubles_are_still_told_apart():
    X = column([1.0, np.nextafter(1.0, 2)])
    assert EADCDiscretizer().fit_transform(X)[:, 0].tolist() == [0, 1]


@given(st.lists(st.integers(-300, 300), min_size=2), st.sampled_from(["0.1", "0.05", "0.3", "2"]))
def test_rounding_groups_values_as_decimal_arithmetic_does(hundredths, step):
    values = [Decimal(n) / 100 for n in hundredths]
    levels = [(x / Decimal(step) + Decimal("0.5")).to_integral(ROUND_FLOOR) for x in values]
    codes = RoundingDiscretizer(float(step)).fit_transform(column(values))[:, 0]
    assert len(set(zip(levels, codes, strict=True))) == len(set(levels)) == len(set(codes))


def test_rounding_spends_two_cuts_on_a_gap_however_wide():
    fitted = RoundingDiscretizer(0.1).fit(column([0.31, 0.38, 1e6]))
    assert fitted.cut_points_[0].tolist() == [0.35, 0.45, 999999.95]


@pytest.mark.parametrize("precision", [0.5, 0.01])
def test_eadc_after_rounding_never_separates_values_that_round_alike(precision):
    X = np.random.default_rng(0).normal(size=(3000, 1))
    fitted = EADCDiscretizer(precision=precision).fit(X)
    assert len(fitted.cut_points_[0]) >= 9
    rounded = np.round(X / precision) * precision
    np.testing.assert_array_equal(fitted.transform(X), fitted.transform(rounded))


@pytest.mark.parametrize(
    ("discretizer", "name"),
    [
        (RoundingDiscretizer(0), "precision"),
        (EADCDiscretizer(precision=math.nan), "precision"),
        (EADCDiscretizer(initial_intervals=1), "initial_intervals"),
    ],
)
def test_an_impossible_setting_is_named(discretizer, name):
    with pytest.raises(ValueError, match=name):
        discretizer.fit(column([1, 2, 3]))
