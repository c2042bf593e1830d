"""Support vector classification and regression with any kernel expression."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from plantroom.modeling.estimators.parameters import (
    FINITE,
    NOT_NEGATIVE,
    POSITIVE,
    SEED,
    Allowed,
    check_parameters,
    one_of,
    whole,
)
from plantroom.modeling.kernels.algebra import Kernel
from plantroom.modeling.kernels.fitting import Settings, fit_machine
from plantroom.modeling.kernels.loops import Floats

MAX_LANDMARKS = 4096

_DTYPES = [np.float64, np.float32]
_ALLOWED = {
    "C": POSITIVE,
    "kernel": Allowed("an expression or a Kernel", lambda value: isinstance(value, str | Kernel)),
    "gamma": POSITIVE | one_of("scale", "auto"),
    "epsilon": NOT_NEGATIVE,
    "degree": whole(0),
    "coef0": FINITE,
    "tol": POSITIVE,
    "solver": one_of("auto", "exact", "nystrom"),
    "n_landmarks": whole(1, MAX_LANDMARKS),
    "random_state": SEED,
}


class _KernelEstimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        *,
        C: float = Settings.C,
        kernel: str | Kernel = Settings.kernel,
        gamma: float | str = Settings.gamma,
        epsilon: float = Settings.epsilon,
        degree: int = Settings.degree,
        coef0: float = Settings.coef0,
        tol: float = Settings.tol,
        solver: str = Settings.solver,
        n_landmarks: int = Settings.n_landmarks,
        random_state: int | np.random.RandomState | None = Settings.random_state,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.epsilon = epsilon
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.solver = solver
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def _fit(self, points: Floats, targets: NDArray[Any], classes: NDArray[Any] | None) -> Self:
        seed = check_random_state(None) if self.random_state is None else self.random_state
        settings = Settings(**self.get_params(deep=False) | {"random_state": seed})
        fit = fit_machine(points, targets, settings, classes)
        if not fit.converged:
            warnings.warn(
                "The solver stopped before it converged. Scale the inputs, lower C or raise tol.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self.machine_, self.kernel_, self.n_iter_ = fit.machine, fit.machine.kernel, fit.steps
        self.gamma_, self.solver_ = fit.settings.gamma, fit.settings.solver
        return self

    def _new_rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "machine_")
        rows: Floats = validate_data(self, X, dtype=_DTYPES, reset=False)
        return rows


class KernelSVC(ClassifierMixin, _KernelEstimator):  # type: ignore[misc]
    """A support vector classifier, one against one for many classes.

    `C`, `gamma`, `degree`, `coef0` and `tol` mean what they do in scikit-learn's SVC; `epsilon`
    has no effect. `kernel` is an expression such as "0.7*rbf + 0.3*poly(degree=2)", or a
    `Kernel`. `solver` is "exact", "nystrom" (with `n_landmarks` rows drawn by `random_state`),
    or "auto", which is exact up to 50,000 rows.

    Fitting sets `machine_`, `classes_`, `solver_`, `kernel_`, `gamma_` and `n_iter_`.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_parameters(self, _ALLOWED)
        points, labels = validate_data(self, X, y, dtype=_DTYPES)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        return self._fit(points, labels, self.classes_)

    def decision_function(self, X: ArrayLike) -> Floats:
        """The signed margin for two classes, and otherwise a score for each class."""
        rows = self._new_rows(X)
        return self.machine_.decision(rows)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        rows = self._new_rows(X)
        labels: NDArray[Any] = self.classes_[self.machine_.predict(rows)]
        return labels


class KernelSVR(RegressorMixin, _KernelEstimator):  # type: ignore[misc]
    """Support vector regression: errors within `epsilon` cost nothing.

    The parameters are those of `KernelSVC`. Fitting sets `machine_`, `solver_`, `kernel_`,
    `gamma_` and `n_iter_`.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_parameters(self, _ALLOWED)
        points, targets = validate_data(self, X, y, dtype=_DTYPES, y_numeric=True)
        return self._fit(points, targets, None)

    def predict(self, X: ArrayLike) -> Floats:
        rows = self._new_rows(X)
        return self.machine_.decision(rows)
