"""A logger writes a code such as -9999 while a sensor is down, for too long to pass as a spike."""

import numpy as np
import pytest

from plantroom.modeling import current_model, predict, train
from plantroom.modeling.models.inputs import Input
from plantroom.modeling.training.cleaning import target_limits, with_range
from plantroom.modeling.trust.fitting import band_of
from tests.modeling.samples import load_log, log_frame, query


def test_an_outage_neither_flattens_an_input_nor_passes_for_trained(sqlite_db, tmp_path):
    frame = log_frame(1000)
    load_log(sqlite_db, tmp_path, frame, "sound")
    frame.loc[[*range(100, 125), *range(400, 425)], "Load"] = -9999
    load_log(sqlite_db, tmp_path, frame)
    sound, run = (train(sqlite_db, "svr", name, features="all") for name in ("sound", "chiller"))
    assert run.metrics["r2"] > sound.metrics["r2"] - 0.02
    predict(sqlite_db, "chiller")
    flags = query(sqlite_db, "SELECT flag FROM prediction ORDER BY ts")
    assert set(flags[100:125]) == {("out_of_range",)}
    bands = [band_of(current_model(sqlite_db, name)) for name in ("sound", "chiller")]
    assert bands[1].day < 1.5 * bands[0].day


@pytest.mark.parametrize("codes", [[-9999], [65535], [-999.9, 32767], [6553.5], [3.4e38]])
def test_codes_are_no_part_of_a_range(codes):
    readings = np.append(np.linspace(5, 12, 801), np.repeat(codes, 100))
    found = with_range(Input("t", "t"), readings)
    assert (found.low, found.high, found.fill) == (5, 12, 8.5)


@pytest.mark.parametrize(
    ("usual", "held"), [((1490, 1510), 0), ((0, 2), 100), ((600, 1400), 1500), ((0, 0), 1500)]
)
def test_a_stop_or_a_full_scale_is_no_code(usual, held):
    readings = np.append(np.linspace(*usual, 900), [held] * 100)
    found = with_range(Input("pump", "pump"), readings)
    assert (found.low, found.high) == (readings.min(), readings.max())


def test_a_fixed_running_level_is_no_code():
    speeds = np.repeat([0.0, 450, 1450], [300, 400, 300])
    assert with_range(Input("fan", "fan"), speeds).high == 1450
    power = np.append(np.linspace(3, 6, 600), [2000] * 400)
    assert target_limits(power, is_power=True).usable(power)[600:].all()


def test_a_meter_that_writes_a_code_does_not_make_running_rows_look_off():
    power = np.append(np.linspace(100, 400, 900), [9999] * 100)
    assert target_limits(power, is_power=True).usable(power).tolist() == (power < 9999).tolist()
