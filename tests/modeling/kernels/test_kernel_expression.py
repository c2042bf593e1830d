import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plantroom.modeling.kernels.algebra import Kernel, Normalized, Product, Sum, Weighted
from plantroom.modeling.kernels.basic import Gaussian, Laplacian, Linear, Polynomial, Sigmoid
from plantroom.modeling.kernels.expression import KernelSyntaxError, parse_kernel

positive = st.floats(1e-300, 1e300)
gammas, offsets = st.none() | positive, st.none() | st.floats(-1e9, 1e9)
kernels = st.recursive(
    st.just(Linear())
    | st.builds(Gaussian, gammas)
    | st.builds(Laplacian, gammas)
    | st.builds(Sigmoid, gammas, offsets)
    | st.builds(Polynomial, st.none() | st.integers(0, 9), gammas, offsets),
    lambda inner: (
        st.builds(Sum, inner, inner)
        | st.builds(Product, inner, inner)
        | st.builds(Weighted, positive, inner)
        | st.builds(Normalized, inner)
    ),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" Gaussian\n", Gaussian()),
        ("0.7*rbf + 0.3*poly(degree=2)", 0.7 * Gaussian() + 0.3 * Polynomial(degree=2)),
        ("rbf * linear + laplacian", Sum(Product(Gaussian(), Linear()), Laplacian())),
        ("(rbf + linear) * 2", Weighted(2, Sum(Gaussian(), Linear()))),
        ("normalized(poly)", Normalized(Polynomial())),
        ("sigmoid(gamma=1e-2, coef0=-1)", Sigmoid(gamma=0.01, coef0=-1)),
    ],
)
def test_text_becomes_the_kernel_it_describes(text, expected):
    assert parse_kernel(text) == expected


@given(kernels)
def test_any_kernel_survives_being_written_and_read(kernel):
    assert parse_kernel(str(kernel)) == kernel


@pytest.mark.parametrize(
    ("text", "rest", "cause"),
    [
        ("", "", "cannot be read"),
        ("rbf +", "", "cannot be read"),
        ("rbf linear", "linear", "cannot be read"),
        ("poly(degree=2", "(degree=2", "not closed"),
        ("linear + rfb", "rfb", "Did you mean rbf"),
        ("precomputed", "precomputed", "Choose from linear, poly, rbf"),
        ("(rbf) - linear", "- linear", r"\+ and \* only"),
        ("rbf / 2", "/ 2", "no meaning"),
        ("0.5 × rbf", "× rbf", "no meaning"),
        ("rbf + -1*linear", "-1*linear", "weight must be positive"),
        ("1e999*rbf", "1e999*rbf", "weight must be positive"),
        ("rbf + 1", "1", "A kernel is needed"),
        ("poly(2)", "2)", "by name"),
        ("rbf(degree=2)", "degree=2)", "rbf takes gamma"),
        ("rbf(gamma=0)", "0)", "gamma must be a positive"),
        ("rbf(gamma=1, gamma=2)", "gamma=2)", "twice"),
        ("rbf(gamma=True)", "True)", "plain number"),
        ("poly(degree=2.5)", "2.5)", "whole number"),
        ("normalized", "normalized", "takes one kernel"),
        ("rbf.name", "rbf.name", "A kernel is needed"),
        ("print(1)", "print(1)", "no kernel named 'print'"),
    ],
)
def test_the_caret_points_at_the_mistake(text, rest, cause):
    with pytest.raises(KernelSyntaxError, match=cause) as caught:
        parse_kernel(text)

    _, shown, caret = str(caught.value).split("\n")
    assert shown[caret.index("^") :] == rest


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rbf + " * 1000 + "rbf", "over 5000 characters"),
        ("rbf+" * 1000 + "rbf", "40 deep"),
        ("rbf+" * 35 + "rbf", "more than 32 kernels"),
        ("normalized(" * 41 + "rbf" + ")" * 41, "40 deep"),
        ("(" * 2000 + "rbf" + ")" * 2000, "cannot be read"),
        ("-" * 4000 + "1", "deep|kernel is needed"),
        ("9" * 400 + "*rbf", "weight"),
    ],
    ids=range(7),
)
def test_oversized_expressions_get_a_short_refusal(text, cause):
    with pytest.raises(KernelSyntaxError, match=cause) as caught:
        parse_kernel(text)

    assert len(str(caught.value)) < 400


WORDS = ["rbf", "poly", "normalized", "gamma", "degree=", "if", "lambda", "1j", "0.5", "2", "é"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*WORDS, *"()+*-=,. \0"]), max_size=9).map("".join))
def test_any_text_is_a_kernel_or_a_syntax_error(text):
    try:
        assert isinstance(parse_kernel(text), Kernel)
    except KernelSyntaxError as error:
        assert 0 <= error.position <= len(text)
        assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_weights_must_be_positive_in_python_too():
    with pytest.raises(ValueError, match="positive"):
        -1 * Gaussian()


def test_defaults_fill_only_what_is_open():
    kernel = parse_kernel("rbf(gamma=2) + normalized(poly(coef0=0))").with_defaults(0.1, 3, 1.0)

    assert kernel == Gaussian(2) + Normalized(Polynomial(degree=3, gamma=0.1, coef0=0))
