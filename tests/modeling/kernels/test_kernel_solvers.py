import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import huber

from plantroom.modeling.kernels import exact
from plantroom.modeling.kernels.basic import Gaussian, Linear
from plantroom.modeling.kernels.landmarks import choose_landmarks
from plantroom.modeling.kernels.nystrom import solve_nystrom
from plantroom.modeling.kernels.problem import Problem
from tests.modeling.kernels.formulas import GAMMA, rbf


def noisy_problem(n_rows, *, signed, C=1.0, epsilon=0.1, tol=1e-3, seed=0, kernel=None):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n_rows, 3))
    y = np.sin(2 * x[:, 0]) + x[:, 1] + 0.3 * random.normal(size=n_rows)
    if signed:
        y, epsilon = np.where(y > np.median(y), 1.0, -1.0), 0.0
    return Problem(kernel or Gaussian(GAMMA), x, y, C, epsilon, signed, tol)


def assert_optimal(problem, found):
    """The Karush-Kuhn-Tucker conditions, in double precision."""
    x, y, slack = problem.points, problem.targets, 1.2 * problem.tol
    beta = np.zeros(len(y))
    beta[found.rows] = found.coefficients
    miss = y - rbf(x, x[found.rows]) @ found.coefficients - found.intercept
    beyond = (miss * y if problem.signed else np.abs(miss)) - problem.epsilon

    assert found.converged
    assert abs(beta.sum()) < 1e-9 * problem.C
    assert np.abs(beta).max() <= problem.C
    assert not problem.signed or (beta * y >= 0).all()
    assert (beyond[np.abs(beta) < problem.C] < slack).all()
    assert ((miss * np.sign(beta))[beta != 0] > problem.epsilon - slack).all()


@given(
    n_rows=st.sampled_from([2, 3, 33, 200, 1100]),
    signed=st.booleans(),
    C=st.sampled_from([1e-3, 1.0, 20.0]),
    epsilon=st.sampled_from([0.0, 0.1, 50.0]),
    tol=st.sampled_from([1e-2, 1e-3, 1e-7]),
    seed=st.integers(0, 99),
)
def test_the_exact_solution_is_optimal(n_rows, **settings):
    problem = noisy_problem(n_rows, **settings)

    assert_optimal(problem, exact.solve_exact(problem))


@pytest.mark.parametrize(("signed", "C"), [(False, 1.0), (True, 1.0), (True, 300.0)])
def test_shrunk_rows_are_optimal_too(signed, C):
    problem = noisy_problem(4000, signed=signed, C=C)

    assert_optimal(problem, exact.solve_exact(problem))


def test_more_free_rows_than_a_working_set_holds_still_converge(monkeypatch):
    monkeypatch.setattr(exact, "SMALLEST_SET", 16)
    monkeypatch.setattr(exact, "LARGEST_SET", 48)
    problem = noisy_problem(600, signed=False, C=10.0)
    found = exact.solve_exact(problem)

    assert np.count_nonzero(np.abs(found.coefficients) < problem.C) > 48
    assert_optimal(problem, found)


def test_a_drifting_gradient_is_caught_before_success_is_claimed():
    class Drifting(Gaussian):
        calls = iter(range(10**6))

        def weighted_sum(self, points, centres, weights, error=0.0):
            fault = 0.05 * np.sin(points[:, 2]) * (next(self.calls) == 0)
            return super().weighted_sum(points, centres, weights, error) + fault

    problem = noisy_problem(1500, signed=False, kernel=Drifting(GAMMA))

    assert_optimal(problem, exact.solve_exact(problem))


@pytest.mark.parametrize(
    ("solve", "n_rows", "most_mb"),
    [
        (exact.solve_exact, 12_000, 20),  # The matrix would take 576 MB in single precision.
        (lambda problem: solve_nystrom(problem, 128, np.random.default_rng(0)), 400_000, 40),
    ],
    ids=["exact", "nystrom"],
)
def test_no_kernel_matrix_is_held(solve, n_rows, most_mb):
    solve(noisy_problem(2000, signed=True))
    problem = noisy_problem(n_rows, signed=True)
    tracemalloc.start()
    try:
        assert solve(problem).converged
        assert tracemalloc.get_traced_memory()[1] < most_mb * 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("n_rows", [300, 70_000])
def test_nystrom_minimises_the_rounded_loss_over_every_row(signed, n_rows):
    problem = noisy_problem(n_rows, signed=signed, tol=1e-9, kernel=Linear())
    x, y = problem.points, problem.targets
    width = 1.0 if signed else 0.1 * np.median(np.abs(y - np.median(y)))

    def objective(w):
        miss = y - x @ w[:3] - w[3]
        beyond = np.maximum(miss * y if signed else np.abs(miss) - problem.epsilon, 0)
        return (w[:3] @ w[:3] / 2 + huber(width, beyond).sum() / width) / n_rows

    found = solve_nystrom(problem, 16, np.random.default_rng(0))
    weights = [*(found.coefficients @ x[found.rows]), found.intercept]

    assert_allclose(weights, minimize(objective, np.zeros(4), tol=1e-8).x, atol=2e-4)


def test_landmarks_reach_a_small_distant_cluster():
    problem = noisy_problem(5000, signed=False)
    problem.points[:5] += 30

    landmarks = choose_landmarks(problem, 128, np.random.default_rng(0))

    assert landmarks.min() < 5
    assert len(set(landmarks)) == 128
