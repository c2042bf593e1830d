"""Simulated logs with planted faults, and models trained on them."""

from datetime import datetime

import pandas as pd

from plantroom.etl import load_chiller
from plantroom.modeling import train
from plantroom.schema.engines import run_sql
from plantroom.simulation import TARGET, TIME, ChillerPlant

START = datetime(2024, 1, 1)  # A Monday.
DAY, WEEK = 48, 336
LOAD, CONDENSER = "Cooling Load (RT)", "Condenser Water Supply (C)"


def log(weeks, **options):
    plant = ChillerPlant(weeks * WEEK, n_sensors=3, start=START, **options)
    return plant.table().to_pandas()


def load(db, folder, frame, target=TARGET, **options):
    path = folder / f"log{len(list(folder.glob('log*.csv')))}.csv"
    frame.to_csv(path, index=False)
    (result,) = load_chiller(db, path, target, **options)
    assert result.status == "loaded", result.problem
    return result


def fit(db, **options):
    return train(db, "svr", "chiller", **{"features": "all", "jobs": 1} | options).run_id


def query(db, sql):
    with db.read() as conn:
        result = run_sql(conn, sql)
        return pd.DataFrame(result.all(), columns=list(result.keys()))


def kwh_by_day(frame):
    return (frame.groupby(frame[TIME].dt.date)[TARGET].sum() / 2).to_dict()
