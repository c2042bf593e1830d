"""Scores of predictions, and the trivial models to hold them against."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plantroom.schema.stored_rows import Floats, Integers

RIDGE_PENALTY = 1.0


def score(actual: NDArray[Any], predicted: NDArray[Any]) -> float | None:
    """Return accuracy for class positions and R² for floats, or None if it is undefined."""
    if not len(actual):
        return None
    if actual.dtype.kind != "f":
        return float(np.mean(actual == predicted))
    if actual.min() == actual.max():
        return None
    return 1 - float(np.mean(np.square(actual - predicted)) / actual.var())


def number_metrics(actual: Floats, predicted: Floats) -> dict[str, Any]:
    """Return R² and the errors. Shares are of the actual mean; a positive NMBE is a shortfall."""
    errors, mean = actual - predicted, abs(float(actual.mean()))
    mae, rmse = float(np.abs(errors).mean()), float(np.sqrt(np.square(errors).mean()))
    return {
        "r2": score(actual, predicted),
        "mae": mae,
        "mae_share": _ratio(mae, mean),
        "rmse": rmse,
        "cv_rmse": _ratio(rmse, mean),
        "nmbe": _ratio(float(errors.mean()), mean),
    }


def class_metrics(actual: Integers, predicted: Integers, labels: Sequence[str]) -> dict[str, Any]:
    """Return accuracy, each class's precision and recall, and counts by actual, then predicted."""
    size = len(labels)
    cells = np.bincount(actual.astype(np.intp) * size + predicted, minlength=size**2)
    confusion = cells.reshape(size, size)
    counts = confusion.diagonal(), confusion.sum(axis=0), confusion.sum(axis=1)
    return {
        "accuracy": score(actual, predicted),
        "classes": [
            {
                "label": label,
                "precision": _ratio(hits, called),
                "recall": _ratio(hits, present),
                "n_rows": present,
            }
            for label, hits, called, present in zip(
                labels, *(each.tolist() for each in counts), strict=True
            )
        ],
        "confusion": confusion.tolist(),
    }


def ridge_predictions(train: Floats, target: Floats, test: Floats) -> Floats:
    """Fit ridge regression to standardised inputs, and return its answers for the test rows."""
    centre = train.mean(axis=0)
    centred = train - centre
    gram = centred.T @ centred
    # Weighting the penalty by each variance is the same as standardising the columns.
    variances = gram.diagonal() / len(train)
    penalty = np.diag(RIDGE_PENALTY * np.where(variances > 0, variances, 1.0))
    slopes = np.linalg.solve(gram + penalty, centred.T @ (target - target.mean()))
    return np.asarray(test @ slopes + (target.mean() - centre @ slopes))


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
