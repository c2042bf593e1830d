"""EADC with ID3, ReliefF and the search for restating columns, beside their peers."""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Result, Unavailable, real_gearbox, time_call
from plantroom.modeling.estimators.discretizers import EADCDiscretizer
from plantroom.modeling.estimators.id3 import ID3Classifier
from plantroom.modeling.estimators.selectors import ReliefF
from plantroom.modeling.restatements import find_restatements
from plantroom.simulation import ChillerPlant, gearbox_arrays


def run(scale: str) -> Iterator[Result]:
    full = scale == "full"
    yield _tree_at_size(14_000_000 if full else 1_400_000)
    yield _restatements(100_000 if full else 10_000, 500 if full else 100)
    yield from _relief(24_000 if full else 8_000)
    yield _tree_beside_scikit_learn(None if full else 200_000)


def _tree():
    from sklearn.pipeline import make_pipeline

    return make_pipeline(EADCDiscretizer(), ID3Classifier())


def _allocated(function):
    """A note of the most that a call holds at once, beyond its input."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"allocates {peak / 1e6:,.0f} MB"


def _tree_beside_scikit_learn(n_rows):
    from sklearn.tree import DecisionTreeClassifier

    data = real_gearbox(n_rows)

    def accuracy(model):
        return model.fit(data.x_train, data.y_train).score(data.x_test, data.y_test)

    ours = time_call(lambda: accuracy(_tree()))
    peer = time_call(lambda: accuracy(DecisionTreeClassifier(criterion="entropy")), repeat=1)
    return Result(
        f"EADC and ID3, fit and predict, {len(data.y_train):,} raw gearbox rows",
        ours.seconds,
        "scikit-learn entropy tree",
        peer.seconds,
        target=None if n_rows else 10,
        note=f"accuracy {ours.value:.1%}; the peer's, unpruned, {peer.value:.1%}",
    )


def _tree_at_size(n_rows):
    x, labels = gearbox_arrays(20, n_rows // 20)
    fit = partial(_tree().fit, x, labels == labels[0])
    return Result(
        f"EADC and ID3, fit, {len(x):,} simulated gearbox rows",
        time_call(fit, repeat=1).seconds,
        note=f"{_allocated(fit)}; the input is {x.nbytes / 1e6:,.0f} MB",
    )


def _relief(n_rows):
    try:
        import fast_select
    except ImportError as error:
        raise Unavailable("fast-select is absent: install the benchmark extra") from error

    x, power = ChillerPlant(n_rows=n_rows, n_sensors=39).arrays(running_only=False)
    high = power > np.median(power)
    ours = ReliefF(n_neighbors=10, n_iterations=None)
    # Without the limit, the peer would treat columns of few values as categories.
    peer = fast_select.ReliefF(n_neighbors=10, discrete_limit=0, backend="cpu")
    for selector in (ours, peer):
        selector.fit(x[::100], high[::100])  # compile
    seconds, peer_seconds = (time_call(partial(s.fit, x, high)).seconds for s in (ours, peer))
    gap = np.abs(ours.feature_importances_ - peer.feature_importances_).max()
    shape = f"every row of {n_rows:,} × 39 (simulated)"
    note = f"weights within {gap:.0e}; {_allocated(partial(ours.fit, x, high))}"
    yield Result(f"ReliefF, {shape}", seconds, "fast-select", peer_seconds, target=2, note=note)
    yield Result(f"RReliefF, {shape}", time_call(partial(ours.fit, x, power)).seconds)


def _restatements(n_rows, n_sensors):
    x, power = ChillerPlant(n_rows=n_rows, n_sensors=n_sensors, restating=True).arrays()
    names = [f"column {i}" for i in range(x.shape[1])]
    timing = time_call(partial(find_restatements, x, power, names))
    return Result(
        f"Restating columns, {len(x):,} × {len(names)} (simulated)",
        timing.seconds,
        note=f"{len(timing.value)} columns found",
    )
