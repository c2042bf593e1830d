import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from plantroom.modeling.kernels.basic import Gaussian, Laplacian, Linear, Sigmoid
from plantroom.modeling.kernels.expression import parse_kernel
from tests.modeling.kernels.formulas import COEF0, DEGREE, FORMULAS, GAMMA, rbf


@pytest.mark.parametrize("text", FORMULAS)
@given(sizes=st.tuples(st.integers(1, 70), st.integers(1, 300), st.integers(1, 9)))
def test_kernels_follow_their_formulas_at_any_shape(text, sizes):
    random = np.random.default_rng(sizes)
    points, centres = (random.normal(size=(n, sizes[2])) for n in sizes[:2])
    weights = random.normal(size=len(centres))
    kernel = parse_kernel(text).with_defaults(GAMMA, DEGREE, COEF0)
    expected = FORMULAS[text](points, centres)

    assert_allclose(kernel.matrix(points, centres), expected, atol=1e-11)
    assert_allclose(kernel.weighted_sum(points, centres, weights), expected @ weights, atol=1e-9)
    assert_allclose(kernel.diagonal(points), FORMULAS[text](points, points).diagonal())


@pytest.mark.parametrize("kind", [Gaussian, Laplacian])
@given(
    offset=st.sampled_from([0, 1e9]),
    spread=st.sampled_from([1, 100, 1e5]),
    weight=st.sampled_from([1e-3, 1, 30, 1e6]),
)
def test_single_precision_is_used_only_where_it_keeps_the_error(kind, offset, spread, weight):
    random = np.random.default_rng(0)
    centres = offset + spread * random.normal(size=(400, 3))
    points = centres + random.normal(size=centres.shape)
    weights = weight * random.choice([-1.0, 1.0], 400)
    kernel = kind(gamma=GAMMA)
    expected = FORMULAS[kernel.name](points, centres) @ weights

    assert_allclose(kernel.weighted_sum(points, centres, weights, 1e-4), expected, atol=3e-4)


def test_ordinary_rows_get_single_precision():
    rows = 1e9 + np.random.default_rng(0).normal(size=(50, 3))
    values = Gaussian(GAMMA).matrix(rows, rows, error=1e-5)

    assert values.dtype == np.float32
    assert_allclose(values, rbf(rows, rows), atol=1e-6)


def test_distant_rows_reach_the_kernels_limits():
    far, origin = np.array([[1e300], [-1e300], [1e5]]), np.ones((1, 1))

    assert_allclose(Gaussian(1).weighted_sum(far, origin, np.ones(1), 1e-3), 0, atol=1e-15)
    assert_allclose(Sigmoid(1, 0).matrix(origin, far), [[1, -1, 1]])


def test_a_zero_row_normalises_to_zero():
    rows = np.array([[0.0, 0.0], [3.0, 4.0]])

    assert_allclose(parse_kernel("normalized(linear)").matrix(rows, rows), [[0, 0], [0, 1]])


def test_rows_of_another_width_are_refused():
    with pytest.raises(ValueError, match="rows of 3 values"):
        Linear().matrix(np.ones((2, 3)), np.ones((2, 2)))


def test_an_open_parameter_is_named_as_the_cause():
    with pytest.raises(ValueError, match="leaves a parameter open"):
        Gaussian().matrix(np.ones((2, 3)), np.ones((2, 3)))
