"""Small datasets with a planted signal, loaded as a user would load them."""

import numpy as np
import pandas as pd

from plantroom.etl import load_chiller, load_table
from plantroom.schema.engines import run_sql


def query(db, sql):
    with db.read() as conn:
        return [tuple(row) for row in run_sql(conn, sql)]


def log_frame(n_rows=600, seed=0):
    """kW follows Load and Lift, and the three Noise columns tell nothing."""
    random = np.random.default_rng(seed)
    load, lift, *noise = random.uniform(0, 1, (5, n_rows))
    columns = {"Time": pd.date_range("2024-01-01", periods=n_rows, freq="30min")}
    columns |= {"Noise A": noise[0], "Load": 100 + 400 * load, "Noise B": noise[1]}
    columns |= {"Lift": 10 + 15 * lift, "Noise C": noise[2]}
    columns["kW"] = 100 + 100 * load + 50 * lift + random.normal(0, 3, n_rows)
    return pd.DataFrame(columns).round({name: 3 for name in columns if name != "Time"})


def class_frame(n_rows=300, seed=0):
    """The size is small, medium or large by `width` alone."""
    random = np.random.default_rng(seed)
    size = random.integers(3, size=n_rows)
    return pd.DataFrame(
        {
            "noise": random.normal(size=n_rows).round(3),
            "width": 10.0 * size + 2 * random.integers(3, size=n_rows),
            "size": np.array(["small", "medium", "large"])[size],
        }
    )


def load_log(db, folder, frame, dataset="chiller"):
    frame.to_csv(folder / f"{dataset}.csv", index=False)
    (result,) = load_chiller(db, [folder / f"{dataset}.csv"], dataset=dataset, targets=("kW",))
    assert result.loaded == len(frame), result


def load_frame(db, folder, frame, dataset="parts"):
    """Load a table whose last column is its target."""
    frame.to_csv(folder / f"{dataset}.csv", index=False)
    target = (frame.columns[-1],)
    (result,) = load_table(db, [folder / f"{dataset}.csv"], dataset=dataset, targets=target)
    assert result.loaded == len(frame), result
