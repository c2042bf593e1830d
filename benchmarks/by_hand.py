"""What an engineer would write in place of each command, over the same views.

python -m benchmarks.by_hand NAME URL FOLDER [ARGUMENT...]. The scripts do the main work only:
they check no input, keep no lineage and give no band. Models are pickled into the folder.
"""

import pickle
import sys
from pathlib import Path

from benchmarks.peers import driver_url

NOT_FEATURES = ["recording", "seq", "label"]


def read(url, select):
    import pandas as pd

    return pd.read_sql(select, url)


def classifier(name):
    if name == "id3":
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(criterion="entropy")
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    return make_pipeline(StandardScaler(), SVC())


def select_and_fit(x, y):
    """Choose up to 8 of some scaled columns on validation rows, and fit an SVR to them."""
    import numpy as np
    from fast_select import ReliefF, mRMR
    from sklearn.svm import SVR

    # fast-select takes classes only, so the target and the inputs are binned for it.
    bins = np.searchsorted(np.quantile(y, np.arange(1, 8) / 8), y)
    ranked = np.argsort(-ReliefF(n_neighbors=10, backend="cpu").fit(x, bins).feature_importances_)
    fit, scores = len(y) * 4 // 5, {}
    for d in range(1, 9):
        kept = ranked[: 2 * d]
        chosen = kept[mRMR(d, backend="cpu").fit((x[:, kept] * 15).astype(int), bins).top_features_]
        scores[tuple(chosen)] = SVR().fit(x[:fit, chosen], y[:fit]).score(x[fit:, chosen], y[fit:])
    best = list(max(scores, key=scores.get))
    return best, SVR().fit(x[:, best], y)


def windows(url):
    sides = (read(url, f"SELECT * FROM gearbox_windows_{side}") for side in ("train", "test"))
    return [(side.drop(columns=NOT_FEATURES).to_numpy(), side["label"]) for side in sides]


def train_classifier(url, folder, name):
    from sklearn.metrics import classification_report

    train, (x, y) = windows(url)
    model = classifier(name).fit(*train)
    print(classification_report(y, predicted := model.predict(x)))
    y.to_frame().assign(predicted=predicted).to_sql("peer_test", url, if_exists="replace")
    (folder / name).write_bytes(pickle.dumps(model))


def curve(url, folder):
    import numpy as np

    (x, y), test = windows(url)
    for size in np.geomspace(20, len(y), 8).astype(int):
        rows = np.linspace(0, len(y) - 1, size).astype(int)
        print(size, classifier("id3").fit(x[rows], y[rows]).score(*test))


def diagnose(url, folder, path):
    import numpy as np
    import pandas as pd

    from plantroom.etl.recordings.window_features import window_features

    features = window_features(pd.read_csv(path).to_numpy(), 256)
    x = np.column_stack([features, np.full(len(features), 90)])
    print(pd.Series(pickle.loads((folder / "svm").read_bytes()).predict(x)).value_counts())


def train_svr(url, folder, target, *restating):
    from sklearn.preprocessing import MinMaxScaler

    sides = [read(url, f"SELECT * FROM chiller_{side}").dropna() for side in ("train", "test")]
    off = 0.05 * sides[0][target].quantile(0.95)
    train, test = (side[side[target] > off] for side in sides)
    inputs = train.columns.drop(["ts", target, *restating])
    scaler, mean, std = MinMaxScaler().fit(train[inputs]), train[target].mean(), train[target].std()
    y = ((train[target] - mean) / std).to_numpy()
    best, model = select_and_fit(scaler.transform(train[inputs]), y)
    (folder / "svr").write_bytes(pickle.dumps((inputs, scaler, best, model, mean, std)))
    scored(test, folder, target).to_sql("peer_test", url, if_exists="replace")


def scored(log, folder, target):
    inputs, scaler, best, model, mean, std = pickle.loads((folder / "svr").read_bytes())
    expected = model.predict(scaler.transform(log[inputs])[:, best]) * std + mean
    return log[["ts"]].assign(actual=log[target], expected=expected)


def predict(url, folder, target):
    log = read(url, "SELECT * FROM chiller").dropna()
    scored(log, folder, target).to_sql("peer_prediction", url, if_exists="replace", index=False)


def energy(url, folder):
    rows = read(url, "SELECT * FROM peer_prediction").astype({"ts": "M8[us]"}).set_index("ts")
    hours = rows.index.diff().median().total_seconds() / 3600
    print(rows.resample("W").sum() * hours)


def health(url, folder):
    log = read(url, "SELECT * FROM chiller").set_index("ts")
    for name, values in log.items():
        lengths = values.groupby((values != values.shift()).cumsum()).size()
        print(name, values.isna().sum(), (lengths > 12).sum())


def query(url, folder, *selects):
    """The commands that only list things stand against the bare queries, with no pandas."""
    import sqlalchemy as sa

    with sa.create_engine(url).connect() as conn:
        for select in selects:
            print(*conn.exec_driver_sql(select), sep="\n")


if __name__ == "__main__":
    script, address, place, *arguments = sys.argv[1:]
    globals()[script](driver_url(address), Path(place), *arguments)
