"""Support vector classification and regression with any kernel expression."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from plantroom.modeling.kernels.algebra import Kernel
from plantroom.modeling.kernels.exact import solve_exact
from plantroom.modeling.kernels.expression import parse_kernel
from plantroom.modeling.kernels.loops import Floats
from plantroom.modeling.kernels.machine import Expansion, KernelMachine
from plantroom.modeling.kernels.nystrom import solve_nystrom
from plantroom.modeling.kernels.problem import Problem

MAX_EXACT_ROWS = 50_000
"""Above this many training rows, `solver="auto"` means Nyström."""

MAX_LANDMARKS = 4096

_DTYPES = [np.float64, np.float32]
_VARIANCE_ROWS = 65_536


@np.errstate(over="ignore", invalid="ignore")
def _variance(X: Floats) -> float:
    """X.var(), without its copy of X."""
    if X.min() == X.max():  # Rounding in the mean would leave a speck, and so a huge gamma.
        return 0.0
    mean = X.mean(dtype=np.float64)
    parts = (X[start : start + _VARIANCE_ROWS] for start in range(0, len(X), _VARIANCE_ROWS))
    return sum(float(np.square(part - mean).sum()) for part in parts) / X.size


class _KernelEstimator(BaseEstimator):  # type: ignore[misc]
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "C": [Interval(Real, 0, None, closed="neither")],
        "kernel": [str, Kernel],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="neither")],
        "epsilon": [Interval(Real, 0, None, closed="left")],
        "degree": [Interval(Integral, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "solver": [StrOptions({"auto", "exact", "nystrom"})],
        "n_landmarks": [Interval(Integral, 1, MAX_LANDMARKS, closed="both")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Kernel = "rbf",
        gamma: float | str = "scale",
        epsilon: float = 0.1,
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        solver: str = "auto",
        n_landmarks: int = 512,
        random_state: int | np.random.RandomState | None = 0,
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

    def _settle(self, X: Floats) -> None:
        """Decide what the parameters leave to the data."""
        if self.gamma == "scale":
            self.gamma_ = 1 / (X.shape[1] * _variance(X) or 1.0)
            if not 0 < self.gamma_ < np.inf:
                raise ValueError("The inputs' variance is beyond floating point. Scale them.")
        else:
            self.gamma_ = 1 / X.shape[1] if self.gamma == "auto" else float(self.gamma)
        # Going through text ensures now that the fitted model can be stored and read back.
        kernel = parse_kernel(str(self.kernel))
        self.kernel_ = kernel.with_defaults(self.gamma_, self.degree, self.coef0)
        automatic = "exact" if len(X) <= MAX_EXACT_ROWS else "nystrom"
        self.solver_ = automatic if self.solver == "auto" else self.solver

    def _solve(self, points: Floats, targets: Floats, *, signed: bool) -> Expansion:
        epsilon = 0.0 if signed else float(self.epsilon)
        problem = Problem(
            self.kernel_, points, targets, float(self.C), epsilon, signed, float(self.tol)
        )
        if self.solver_ == "exact":
            return solve_exact(problem)
        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        return solve_nystrom(problem, self.n_landmarks, random)

    def _keep(self, X: Floats, expansions: Iterable[Expansion], n_classes: int) -> None:
        parts = list(expansions)
        if not all(part.converged for part in parts):
            warnings.warn(
                "The solver stopped before it converged. Scale the inputs, lower C or raise tol.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self.n_iter_ = sum(part.steps for part in parts)
        self.machine_ = KernelMachine.from_expansions(
            self.kernel_, X, parts, n_classes, self.tol / 10
        )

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
        self._validate_params()
        points, labels = validate_data(self, X, y, dtype=_DTYPES)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise ValueError("The training rows hold only one class. A classifier needs two.")
        self._settle(points)
        self._keep(points, self._solve_pairs(points, labels), len(self.classes_))
        return self

    def _solve_pairs(self, points: Floats, labels: NDArray[Any]) -> Iterator[Expansion]:
        if len(self.classes_) == 2:  # The one pair has every row, so none need be copied.
            yield self._solve_pair(points, labels == self.classes_[0])
            return
        members = [np.flatnonzero(labels == label) for label in self.classes_]
        for earlier, later in combinations(members, 2):
            rows = np.concatenate([earlier, later])
            part = self._solve_pair(points[rows], np.arange(len(rows)) < len(earlier))
            yield replace(part, rows=rows[part.rows])

    def _solve_pair(self, points: Floats, is_earlier: NDArray[np.bool_]) -> Expansion:
        # A sigmoid kernel has several optima. Solving with the earlier class as +1, as LIBSVM
        # does, leads to the one that scikit-learn finds far more often.
        signs = np.where(is_earlier, np.float32(1), np.float32(-1))
        part = self._solve(points, signs, signed=True)
        return replace(part, coefficients=-part.coefficients, intercept=-part.intercept)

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
        self._validate_params()
        points, targets = validate_data(self, X, y, dtype=_DTYPES, y_numeric=True)
        self._settle(points)
        self._keep(points, [self._solve(points, np.asarray(targets, np.float64), signed=False)], 0)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        rows = self._new_rows(X)
        return self.machine_.decision(rows)
