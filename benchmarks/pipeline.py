"""From files to three trained models on MySQL, beside a pandas and scikit-learn script."""

import sys

from benchmarks.harness import PLANTROOM, REAL_PLANTS, Result, real_data, time_process
from benchmarks.places import place


def by_hand(url, gearbox, plant):
    """The same job: store every row, read the splits back, select, fit and score."""
    import numpy as np
    import pandas as pd
    import sqlalchemy as sa
    from fast_select import ReliefF, mRMR
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, StandardScaler
    from sklearn.svm import SVC, SVR
    from sklearn.tree import DecisionTreeClassifier

    from benchmarks import peers
    from plantroom.etl.recordings.window_features import window_features

    engine = sa.create_engine(peers.driver_url(url))
    peers.with_pandas("gearbox", url, gearbox)
    # Like plantroom, it takes the window features while loading and never reads the samples back.
    for file in peers.files(gearbox):
        windows = pd.DataFrame(window_features(pd.read_csv(file).to_numpy(), 256)).add_prefix("f")
        windows = windows.assign(label=file.name[0], train=windows.index < len(windows) * 7 // 10)
        windows.to_sql("windows", engine, if_exists="append", index=False)
    train, test = (pd.read_sql(f"SELECT * FROM windows WHERE train = {s}", engine) for s in (1, 0))
    for model in (
        DecisionTreeClassifier(criterion="entropy"),
        make_pipeline(StandardScaler(), SVC()),
    ):
        model.fit(train.filter(regex=r"^f\d"), train["label"])
        print(model.score(test.filter(regex=r"^f\d"), test["label"]))

    target, restating = REAL_PLANTS["plant"]
    pd.concat(map(pd.read_csv, peers.files(plant))).to_sql("plant", engine, index=False)
    log = pd.read_sql("SELECT * FROM plant ORDER BY Time", engine).drop(
        columns=["Time", *restating]
    )
    log = log[log[target] > 0.05 * log[target].quantile(0.95)].dropna()
    y = log.pop(target).to_numpy()
    cut = len(y) * 7 // 10
    x, y = MinMaxScaler().fit(log[:cut]).transform(log), (y - y[:cut].mean()) / y[:cut].std()
    # fast-select takes classes only, so the target and the inputs are binned for it.
    bins = np.searchsorted(np.quantile(y[:cut], np.arange(1, 8) / 8), y[:cut])
    ranked = np.argsort(
        -ReliefF(n_neighbors=10, backend="cpu").fit(x[:cut], bins).feature_importances_
    )
    fit, scores = cut * 4 // 5, {}
    for d in range(1, 9):
        kept = ranked[: 2 * d]
        chosen = kept[
            mRMR(d, backend="cpu").fit((x[:cut, kept] * 15).astype(int), bins).top_features_
        ]
        scores[tuple(chosen)] = (
            SVR().fit(x[:fit, chosen], y[:fit]).score(x[fit:cut, chosen], y[fit:cut])
        )
    best = list(max(scores, key=scores.get))
    print(SVR().fit(x[:cut, best], y[:cut]).score(x[cut:, best], y[cut:]))


def run(scale):
    gearbox, plant = real_data() / "gearbox", real_data() / "chiller" / "plant"
    commands = [
        ["load", "gearbox", gearbox],
        ["load", "chiller", plant, "--target", REAL_PLANTS["plant"].target],
        ["train", "id3", "gearbox"],
        ["train", "svm", "gearbox"],
        ["train", "svr", "chiller"],
    ]
    with place("mysql") as at:
        url = at.fresh()
        steps = [time_process([PLANTROOM, *words, "--db", url]) for words in commands]
        peer = time_process([sys.executable, "-m", __name__, at.fresh(), gearbox, plant])
    yield Result(
        "files to three models, MySQL",
        sum(step.seconds for step in steps),
        "pandas, scikit-learn, fast-select",
        peer.seconds,
        max(step.peak_mb for step in steps),
        5,
        "five commands: " + ", ".join(f"{step.seconds:.1f}" for step in steps) + " s",
    )


if __name__ == "__main__":
    by_hand(*sys.argv[1:])
