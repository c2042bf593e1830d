"""The scores that the manual promises, on public data."""

import pandas as pd
import pytest

from plantroom.etl import load_chiller, load_gearbox, load_table
from plantroom.modeling import train
from plantroom.schema import set_split

RESTATING = [
    "CH Load",
    "kW_Tot",
    "kW_RT",
    "Precent_CH",
    "Precent_ CHP",
    "Precent_CDS",
    "Precent_CT",
]


@pytest.fixture
def db(sqlite_db):
    return sqlite_db


@pytest.fixture
def data(reference_data):
    return reference_data / "data"


def test_gearbox_windows_and_samples(db, data):
    load_gearbox(db, [data / "gearbox"])
    for method in "id3", "svm":
        assert train(db, method, "gearbox").metrics["accuracy"] >= 0.995
    set_split(db, train_size=20_000, test_size=3000)
    for method, least in ("id3", 0.57), ("svm", 0.60):
        run = train(db, method, "gearbox", raw=True)
        assert (run.n_train, run.n_test) == (20_000, 3000)
        assert run.metrics["accuracy"] >= least


def test_singapore_needs_few_sensors_and_loses_none(db, data):
    load_chiller(db, [data / "chiller/singapore"], targets=("Chiller Energy Consumption (kWh)",))
    run = train(db, "svr", "chiller")
    assert run.metrics["r2"] >= 0.93 and len(run.features) <= 4
    assert run.excluded == {}


def test_the_plant_does_not_cheat_even_with_spikes(db, data, tmp_path):
    log = pd.concat(map(pd.read_csv, sorted((data / "chiller/plant").glob("*.csv"))))
    log.iloc[500::1300, log.columns.get_loc("kW_CHH")] = 9999
    log.to_csv(tmp_path / "spiked.csv", index=False)
    load_chiller(db, [tmp_path / "spiked.csv"], targets=("kW_CHH",))
    run = train(db, "svr", "chiller")
    assert sum(side["spike"] for side in run.left_out.values()) == 10
    assert run.metrics["r2"] >= 0.85
    assert set(RESTATING) <= set(run.excluded)
    assert not {"GPM", "DeltaCHW", "CHWS", "CHWR"} & set(run.excluded)
    assert "RT" in train(db, "svr", "chiller", keep=["RT"]).features


def test_the_plant_with_its_restating_columns_excluded(db, data):
    load_chiller(db, [data / "chiller/plant"], targets=("kW_CHH",))
    assert train(db, "svr", "chiller", exclude=RESTATING).metrics["r2"] >= 0.86


def test_steel_plates(db, data):
    names = data / "steel/Faults27x7_var"
    targets = tuple(names.read_text().split()[-7:])
    load_table(db, [data / "steel/Faults.NNA"], dataset="steel", names=names, targets=targets)
    in_order = train(db, "id3", "steel")
    assert [each["n_rows"] > 0 for each in in_order.metrics["classes"]] == [True] * 7
    assert in_order.notes == []
    set_split(db, order="random")
    assert train(db, "svm", "steel").metrics["accuracy"] >= 0.72
    assert train(db, "id3", "steel").metrics["accuracy"] >= 0.65
