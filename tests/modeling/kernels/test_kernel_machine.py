import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from plantroom.modeling.estimators.svm import KernelSVC, KernelSVR
from plantroom.modeling.kernels.machine import KernelMachine
from tests.modeling.kernels.formulas import FORMULAS

ROWS = np.random.default_rng(0).normal(size=(3000, 11))
VALUES = np.sin(ROWS[:, 0]) + ROWS[:, 1]


@pytest.fixture(scope="module", params=[*FORMULAS, "classes", "nystrom"])
def fitted(request):
    """A machine's own decisions, and the machine as read back from its stored form."""
    x, y = ROWS[:500], VALUES[:500]
    if request.param == "classes":
        model = KernelSVC().fit(x, np.digitize(y, [-1, 0, 1]))
    elif request.param == "nystrom":
        model = KernelSVR(solver="nystrom", n_landmarks=33).fit(x, y)
    else:
        model = KernelSVR(kernel=request.param, coef0=0.5).fit(x, y)
    settings, arrays = model.machine_.to_state()
    copies = {
        name: np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)
        for name, array in arrays.items()
    }
    restored = KernelMachine.from_state(json.loads(json.dumps(settings)), copies)
    return model.machine_.decision(ROWS), restored


@settings(max_examples=4)
@given(cuts=st.lists(st.integers(2, len(ROWS)), max_size=4))
def test_a_restored_machine_gives_the_same_bits_however_rows_are_chunked(fitted, cuts):
    expected, restored = fitted
    bounds = pairwise([0, 1, *sorted(cuts), len(ROWS)])
    parts = [restored.decision(np.asfortranarray(ROWS[start:stop])) for start, stop in bounds]

    assert_array_equal(np.concatenate(parts), expected)


def test_predictions_are_positions_in_the_sorted_classes():
    x = np.array([[0.0], [0.1], [5.0], [5.1], [9.0], [9.1]])
    machine = KernelSVC(C=10).fit(x, list("ccaabb")).machine_

    assert machine.predict(x).tolist() == [2, 2, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [([[1.0]], "rows of 2 values"), ([[1, np.nan]], "NaN"), ([[0, 0], [1e200, 1]], "Row 1 is too")],
)
def test_unusable_rows_are_refused(rows, cause):
    machine = KernelSVR(kernel="poly").fit(ROWS[:50, :2], VALUES[:50]).machine_

    with pytest.raises(ValueError, match=cause):
        machine.predict(rows)
