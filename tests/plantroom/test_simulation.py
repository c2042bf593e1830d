"""The simulated machines show the physics that they claim, and their files hold their arrays."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantroom.simulation import (
    TARGET,
    TIME,
    ChillerPlant,
    Recording,
    gearbox_arrays,
    text_files,
    write_gearbox,
)

SECOND = 6400  # samples


def log(**settings):
    return ChillerPlant(**settings).table().to_pandas().set_index(TIME)


def running(frame):
    return frame[frame["Cooling Load (RT)"] > 0]


@pytest.mark.parametrize(("header", "suffix"), [(True, "csv"), (False, "txt")])
def test_gearbox_files_hold_exactly_the_arrays(tmp_path, header, suffix):
    paths = write_gearbox(tmp_path, 3, 50, channels=3, header=header)
    assert [path.name for path in paths] == [
        f"{n}.{suffix}" for n in ("h30hz0", "b30hz0", "h30hz10")
    ]
    read = [np.loadtxt(p, delimiter="," if header else None, skiprows=int(header)) for p in paths]
    x, y = gearbox_arrays(3, 50, channels=3)
    np.testing.assert_array_equal(np.vstack(read), x[:, :3])
    assert x[::50, 3].tolist() == [0, 0, 10]
    assert y[::50].tolist() == ["healthy", "broken_tooth", "healthy"]


def test_every_recording_differs_across_repeats_and_seeds(tmp_path):
    paths = write_gearbox(tmp_path / "a", 45, 5) + write_gearbox(tmp_path / "b", 45, 5, seed=1)
    assert len({path.read_bytes() for path in paths}) == 90


@pytest.mark.parametrize("source", [Recording(broken=True, n_samples=700), ChillerPlant(300)])
def test_batch_size_leaves_no_trace_in_a_file(tmp_path, monkeypatch, source):
    whole = source.write(tmp_path / "whole.csv").read_bytes()
    monkeypatch.setattr(text_files, "VALUES_PER_BATCH", 1000)
    assert source.write(tmp_path / "batched.csv").read_bytes() == whole


def test_spectrum_peaks_at_the_tooth_mesh_and_grows_with_load():
    idle, loaded = (Recording(load, n_samples=SECOND).samples() for load in (0, 90))
    peaks_hz = np.abs(np.fft.rfft(idle, axis=0)).argmax(axis=0)
    assert peaks_hz == pytest.approx([23 * 30] * 4, abs=3)
    assert (loaded.std(axis=0) > 1.1 * idle.std(axis=0)).all()


def test_broken_tooth_strikes_once_a_turn():
    def energy_at_shaft_rate(broken):
        signal = Recording(0, broken, SECOND).samples()[:, 0]
        return np.abs(np.fft.rfft(signal**2))[30]

    assert energy_at_shaft_rate(True) > 5 * energy_at_shaft_rate(False)


@pytest.mark.parametrize("n_sensors", [1, 12, 500])
def test_chiller_file_holds_exactly_the_table(tmp_path, n_sensors):
    plant = ChillerPlant(30, n_sensors, timedelta(minutes=10), datetime(2025, 3, 1))
    read = pd.read_csv(plant.write(tmp_path / "log.csv"))
    assert read.shape == (30, n_sensors + 2)
    assert read[TIME].iloc[[0, -1]].tolist() == ["2025-03-01 00:00:00", "2025-03-01 04:50:00"]
    x, y = plant.arrays(running_only=False)
    np.testing.assert_array_equal(read.pop("Chiller Power (kW)"), y)
    np.testing.assert_array_equal(read.drop(columns=TIME), x)


@given(st.integers(0, 99), st.integers(1, 7200), st.integers(0, 2**32), st.integers(1, 20))
def test_overlapping_logs_of_one_plant_agree(skipped, seconds, seed, n_sensors):
    whole = ChillerPlant(100, 20, timedelta(seconds=seconds), seed=seed)
    start = whole.start + skipped * whole.interval
    part = replace(whole, n_rows=100 - skipped, n_sensors=n_sensors, start=start).table()
    assert part.equals(whole.table().slice(skipped).select(part.column_names))


def test_chiller_conserves_energy_at_a_plausible_efficiency():
    everything = log()
    rows = running(everything)
    assert 0.01 < 1 - len(rows) / len(everything) < 0.05
    assert everything.drop(rows.index)[TARGET].max() < 2
    cooling_kw = 3.517 * rows["Cooling Load (RT)"]
    warming = rows["Condenser Water Return (C)"] - rows["Condenser Water Supply (C)"]
    rejected_kw = 4.19 * rows["Condenser Water Flow (L/s)"] * warming
    assert rejected_kw.sum() == pytest.approx((cooling_kw + rows[TARGET]).sum(), rel=0.01)
    assert 5 < (cooling_kw / rows[TARGET]).median() < 7.5


def test_what_the_sensors_leave_unexplained_persists_for_days():
    rows = running(log(n_sensors=3))
    x, y = rows.drop(columns=TARGET).to_numpy(), np.log(rows[TARGET])
    terms = np.column_stack([np.ones(len(x)), x, x**2, np.log(x)])
    residual = y - terms @ np.linalg.lstsq(terms, y)[0]
    assert 0.02 < residual.std() < 0.05
    assert residual.resample("D").mean().autocorr() > 0.3


def test_planted_rise_changes_only_later_power():
    since = datetime(2024, 1, 10)
    ratio = running(log(n_rows=900, rise_from=since))[TARGET] / running(log(n_rows=900))[TARGET]
    assert set(ratio[ratio.index < since]) == {1}
    np.testing.assert_allclose(ratio[ratio.index >= since], 1.1, rtol=1e-3)


def test_restating_columns_give_the_target_away():
    rows = running(log(n_rows=500, restating=True))
    for formula in (
        rows["Efficiency (kW/RT)"] * rows["Cooling Load (RT)"],
        rows["Plant Power (kW)"] - rows["Pump and Fan Power (kW)"],
        rows["Motor Current (A)"] * 0.6235,
    ):
        np.testing.assert_allclose(formula, rows[TARGET], rtol=0.003)
