"""From files to three trained models on MySQL, beside a pandas and scikit-learn script."""

import sys

from benchmarks.harness import PLANTROOM, REAL_PLANTS, Result, real_data, time_process
from benchmarks.places import place


def whole_script(url, gearbox, plant):
    """The same job: store every row, read the splits back, select, fit and score."""
    import pandas as pd
    import sqlalchemy as sa
    from sklearn.preprocessing import MinMaxScaler

    from benchmarks import peers
    from benchmarks.by_hand import classifier, select_and_fit
    from plantroom.etl.recordings.window_features import window_features

    engine = sa.create_engine(peers.driver_url(url))
    peers.with_pandas("gearbox", url, gearbox)
    # Like plantroom, it takes the window features while loading and never reads the samples back.
    for file in peers.files(gearbox):
        windows = pd.DataFrame(window_features(pd.read_csv(file).to_numpy(), 256)).add_prefix("f")
        windows = windows.assign(label=file.name[0], train=windows.index < len(windows) * 7 // 10)
        windows.to_sql("windows", engine, if_exists="append", index=False)
    train, test = (pd.read_sql(f"SELECT * FROM windows WHERE train = {s}", engine) for s in (1, 0))
    for model in map(classifier, ("id3", "svm")):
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
    best, model = select_and_fit(x[:cut], y[:cut])
    print(model.score(x[cut:, best], y[cut:]))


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
    whole_script(*sys.argv[1:])
