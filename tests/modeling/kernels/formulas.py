"""Kernels written out with NumPy and SciPy, to check the compiled ones against."""

import numpy as np
from scipy.spatial.distance import cdist

GAMMA, DEGREE, COEF0 = 0.3, 3, 0.5


def linear(a, b):
    return a @ b.T


def poly(a, b, degree=DEGREE):
    return (GAMMA * a @ b.T + COEF0) ** degree


def rbf(a, b, gamma=GAMMA):
    return np.exp(-gamma * cdist(a, b, "sqeuclidean"))


def laplacian(a, b):
    return np.exp(-GAMMA * cdist(a, b))


def normalized(kernel):
    def formula(a, b):
        return kernel(a, b) / np.sqrt(np.outer(kernel(a, a).diagonal(), kernel(b, b).diagonal()))

    return formula


# Those that scikit-learn can take only as a precomputed matrix.
BEYOND_SCIKIT_LEARN = {
    "laplacian": laplacian,
    "0.7*rbf + 0.3*poly(degree=2)": lambda a, b: 0.7 * rbf(a, b) + 0.3 * poly(a, b, 2),
    "rbf * linear": lambda a, b: rbf(a, b) * linear(a, b),
    "normalized(poly)": normalized(poly),
    "2 * (normalized(linear + rbf(gamma=2)) * laplacian)": lambda a, b: (
        2 * normalized(lambda x, z: linear(x, z) + rbf(x, z, 2))(a, b) * laplacian(a, b)
    ),
}
FORMULAS = {
    "linear": linear,
    "poly": poly,
    "rbf": rbf,
    "sigmoid": lambda a, b: np.tanh(GAMMA * a @ b.T + COEF0),
    **BEYOND_SCIKIT_LEARN,
}
