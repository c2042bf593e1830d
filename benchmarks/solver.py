"""KernelSVC and KernelSVR beside scikit-learn and scikit-learn-intelex, all with defaults."""

import json
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from sklearn import svm
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from benchmarks.harness import (
    REAL_PLANTS,
    Result,
    Split,
    Unavailable,
    real_gearbox,
    real_plant,
    time_call,
    time_process,
)
from plantroom.modeling.estimators.svm import KernelSVC, KernelSVR
from plantroom.simulation.chiller import ChillerPlant

INTELEX = "scikit-learn-intelex"
SCORE_TOLERANCE = 0.002

# A process of its own, so that the peak memory is the fit's. More copies than one are jittered.
LARGE_FIT = """
import json, sys, time
import numpy as np
from plantroom.modeling.estimators.svm import KernelSVC
data, copies = np.load(sys.argv[1]), int(sys.argv[2])
x, y = np.tile(data["x_train"], (copies, 1)), np.tile(data["y_train"], copies)
for seed, part in enumerate(np.split(x, copies)[1:]):
    part += np.random.default_rng(seed).normal(0, 0.01, part.shape)
start = time.perf_counter()
model = KernelSVC().fit(x, y)
seconds = time.perf_counter() - start
print(json.dumps([seconds, len(y), model.score(data["x_test"], data["y_test"])]))
"""
FIRST_FIT = """
import numpy as np
from plantroom.modeling.estimators.svm import KernelSVR
x = np.random.default_rng(0).random((2000, 4))
KernelSVR().fit(x, x.sum(axis=1)).predict(x)
"""


def _intelex():
    try:
        from sklearnex import svm as accelerated
    except ImportError as error:
        raise Unavailable(f"{INTELEX} is absent: install the benchmark extra") from error
    return accelerated


def _scaled(split, scaler):
    x_train = np.ascontiguousarray(scaler.fit_transform(split.x_train))
    x_test = np.ascontiguousarray(scaler.transform(split.x_test))
    return split._replace(x_train=x_train, x_test=x_test)


def _for_regression(split):
    mean, deviation = split.y_train.mean(), split.y_train.std()
    return _scaled(split, MinMaxScaler())._replace(
        y_train=(split.y_train - mean) / deviation, y_test=(split.y_test - mean) / deviation
    )


def _simulated(n_train, n_sensors):
    x, y = ChillerPlant(n_rows=2 * n_train, n_sensors=n_sensors).arrays()
    train, test = slice(n_train), slice(n_train, n_train * 10 // 7)
    return _for_regression(Split(x[train], x[test], y[train], y[test]))


def _cases(n_chiller, n_gearbox):
    for n_sensors in (2, 8, 39):
        yield "SVR", "simulated chiller", _simulated(n_chiller, n_sensors)
    for name in REAL_PLANTS:
        yield "SVR", name, _for_regression(real_plant(name))
    gearbox = real_gearbox(n_gearbox, n_gearbox * 3 // 7)
    yield "SVC", "raw gearbox", _scaled(gearbox, StandardScaler())


def _fit_and_score(estimator, split, repeat):
    """Time a fit and a prediction, after a small one has paid for imports and compilation."""
    estimator().fit(split.x_train[:300], split.y_train[:300]).predict(split.x_test[:10])
    return time_call(
        lambda: estimator().fit(split.x_train, split.y_train).score(split.x_test, split.y_test),
        repeat,
    )


def _beside(case, ours, peer, theirs, target=None):
    if abs(ours.value - theirs.value) > SCORE_TOLERANCE:
        raise AssertionError(f"{case}: score {ours.value} against {theirs.value} from {peer}")
    note = f"score {ours.value:.4f} against {theirs.value:.4f}"
    return Result(case, ours.seconds, peer, theirs.seconds, target=target, note=note)


def _exact(n_chiller, n_gearbox):
    plain = []
    for task, name, split in _cases(n_chiller, n_gearbox):
        rows, columns = split.x_train.shape
        case = f"{task} fit and predict, {name}, {rows:,} × {columns}"
        ours = _fit_and_score({"SVR": KernelSVR, "SVC": KernelSVC}[task], split, 3)
        yield _beside(case, ours, INTELEX, _fit_and_score(getattr(_intelex(), task), split, 2), 2)
        theirs = _fit_and_score(getattr(svm, task), split, 1)
        plain.append(_beside(case, ours, "scikit-learn", theirs))
        yield plain[-1]
    yield Result(
        "SVR and SVC, geometric mean of the above",
        geometric_mean(result.seconds for result in plain),
        "scikit-learn",
        geometric_mean(result.peer_seconds for result in plain),
        target=8,
    )


def _large_fit(path, copies):
    timing = time_process([sys.executable, "-c", LARGE_FIT, path, copies])
    seconds, rows, accuracy = json.loads(timing.value)
    return {
        "case": f"SVC fit, Nyström, {rows:,} raw gearbox rows",
        "seconds": seconds,
        "peak_mb": timing.peak_mb,
        "note": f"accuracy {accuracy:.4f}" + (f"; {copies} jittered copies" * (copies > 1)),
    }


def _nystrom(folder, n_train, n_peer):
    path = folder / "gearbox.npz"
    np.savez(path, **_scaled(real_gearbox(n_train), StandardScaler())._asdict())
    sample = _scaled(real_gearbox(n_peer, 1), StandardScaler())
    peer = time_call(lambda: _intelex().SVC().fit(sample.x_train, sample.y_train), 1)
    name = f"{INTELEX} on {n_peer:,} rows"
    target = None if n_train else 1  # The goal is set for all the rows.
    yield Result(**_large_fit(path, 1), peer=name, peer_seconds=peer.seconds, target=target)
    yield Result(**_large_fit(path, 10), target="time per row within 1.5×")


def _compilation(folder):
    command, cache = [sys.executable, "-c", FIRST_FIT], {"NUMBA_CACHE_DIR": str(folder / "cache")}
    for state in ("compiling", "cached"):
        timing = time_process(command, env=cache)
        yield Result(f"Small SVR, whole process, {state}", timing.seconds, peak_mb=timing.peak_mb)


def run(scale):
    full = scale == "full"
    with tempfile.TemporaryDirectory() as folder:
        yield from _compilation(Path(folder))
        yield from _exact(*((24_000, 20_000) if full else (4000, 4000)))
        yield from _nystrom(Path(folder), *((None, 50_000) if full else (60_000, 10_000)))
