"""A whole `plantroom study`, against the same fits in scikit-learn.

plantroom's time is the whole process: start-up, reading, ranking, validation fits and storing.
The peer's is fitting and predicting alone, for each point of the study's curves. Fitting every
point there takes a quarter of an hour, so some are timed and their mean stands for the rest.
"""

import json
import tempfile
from pathlib import Path

from benchmarks.harness import PLANTROOM, Result, split_in_order, time_call, time_process
from plantroom.simulation import TARGET, ChillerPlant

N_SENSORS = 39
ROWS = {"quick": 8_000, "full": 34_491}
# Seven shares no factor with a curve's 18 points, so the sample has each method and range of d.
EVERY = {"quick": 13, "full": 7}


def scaled_split(plant):
    """The running rows as the study has them, and the sensors' headers."""
    from sklearn.preprocessing import MinMaxScaler

    table = plant.table()
    x, y = plant.arrays(running_only=False)
    split = split_in_order(x, y)
    train, test = split.y_train > 0.05 * y.max(), split.y_test > 0.05 * y.max()
    scale = MinMaxScaler().fit(split.x_train[train]).transform
    headers = [name for name in table.column_names[1:] if name != TARGET]
    return headers, split._replace(
        x_train=scale(split.x_train[train]),
        x_test=scale(split.x_test[test]),
        y_train=split.y_train[train],
        y_test=split.y_test[test],
    )


def peer_r2(point, headers, split):
    from sklearn.decomposition import PCA
    from sklearn.svm import SVR

    if point["method"] == "pca":
        reduce = PCA(point["d"]).fit(split.x_train).transform
        x_train, x_test = reduce(split.x_train), reduce(split.x_test)
    else:
        columns = [headers.index(header) for header in point["features"]]
        x_train, x_test = split.x_train[:, columns], split.x_test[:, columns]
    mean, deviation = split.y_train.mean(), split.y_train.std()
    fitted = SVR().fit(x_train, (split.y_train - mean) / deviation)
    return fitted.score(x_test, (split.y_test - mean) / deviation)


def run(scale):
    plant = ChillerPlant(ROWS[scale], N_SENSORS)
    with tempfile.TemporaryDirectory() as folder:
        env = {"PLANTROOM_DB": f"sqlite:///{folder}/study.db"}
        log = plant.write(Path(folder, "log.csv"))
        time_process([PLANTROOM, "load", "chiller", log, "--target", TARGET], env=env)
        # The first use of the solver on a machine compiles it.
        time_process([PLANTROOM, "train", "svr", "chiller", "--features", "2"], env=env)
        ours = time_process([PLANTROOM, "study", "chiller", "--json"], env=env)
    points = json.loads(ours.value)["points"]
    sample = points[EVERY[scale] // 2 :: EVERY[scale]]
    headers, split = scaled_split(plant)
    peer = time_call(lambda: [peer_r2(point, headers, split) for point in sample], repeat=1)
    gap = max(abs(point["r2"] - r2) for point, r2 in zip(sample, peer.value, strict=True))
    yield Result(
        f"study, {ROWS[scale]:,} × {N_SENSORS} simulated rows, {len(points)} points",
        ours.seconds,
        "scikit-learn SVR, one fit at a time",
        peer.seconds * len(points) / len(sample),
        ours.peak_mb,
        target=8 if scale == "full" else None,
        note=f"Peer scaled from {len(sample)} points, whose R² agree within {gap:.4f}. "
        f"plantroom used {ours.cpu_seconds:.0f} s of CPU.",
    )
