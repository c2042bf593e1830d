import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.harness import REAL_PLANTS
from plantroom.modeling.restatements import find_restatements

PLANT, SINGAPORE = REAL_PLANTS["plant"], REAL_PLANTS["singapore"]


def plant(seed=0, n_rows=1500):
    """Honest sensors, and the power that depends on them."""
    random = np.random.default_rng(seed)
    flow, delta = random.uniform(900, 1500, n_rows), random.uniform(3, 8, n_rows)
    load = flow * delta / 24
    power = 0.6 * load * random.lognormal(0, 0.12, n_rows)
    pumps = random.uniform(20, 25, n_rows)
    return pd.DataFrame({"flow": flow, "delta": delta, "load": load, "pumps": pumps}), power


def reasons(frame, power, **options):
    found = find_restatements(frame.to_numpy(), power, list(frame), target="kW", **options)
    assert [frame.columns[each.index] for each in found] == [each.column for each in found]
    return {each.column: each.reason for each in found}


def test_honest_sensors_stay_even_when_they_restate_each_other():
    assert reasons(*plant()) == {}


def test_one_column_is_found_with_its_formula():
    frame, power = plant()
    found = reasons(frame.assign(amps=(power - 10) / 2, square=power**2), power)
    assert found == {
        "amps": "kW ≈ 2 × amps + 10 (error 0.0% of its spread)",
        "square": "kW ≈ square^0.5 (error 0.0% of its spread)",
    }


def test_both_members_of_a_pair_go_and_nothing_follows_from_them():
    frame, power = plant()
    found = reasons(frame.assign(cop=3.517 * frame["load"] / power), power)
    assert found == dict.fromkeys(
        ["load", "cop"], "kW ≈ 3.52 × load / cop (error 0.0% of its spread)"
    )


def test_a_difference_of_two_columns_is_found():
    frame, power = plant()
    lights = np.random.default_rng(1).uniform(0, 400, len(power))
    found = reasons(frame.assign(lights=lights, site=power + lights), power)
    assert set(found) == {"lights", "site"}
    assert found["site"].startswith("kW ≈ site - lights")


def test_a_total_leads_to_its_shares_and_ratios():
    frame, power = plant()
    total = power + frame.pop("pumps")
    derived = {"total": total, "share": 100 * power / total, "ratio": total / frame["load"]}
    found = reasons(frame.assign(**derived), power)
    assert set(found) == {"total", "share", "ratio", "load"}
    assert found["share"].startswith("share ≈ 100 × kW / total")
    assert found["ratio"].startswith("total ≈ load × ratio")


def test_keep_restores_one_member_and_not_its_partner():
    frame, power = plant()
    assert set(reasons(frame.assign(ratio=power / frame["load"]), power, keep=["load"])) == {
        "ratio"
    }


def test_keeping_an_unknown_column_is_refused():
    with pytest.raises(ValueError, match="Cannot keep 'lod'"):
        reasons(*plant(), keep=["lod"])


@settings(max_examples=15)
@given(st.integers(0, 999), st.floats(0, 0.05), st.floats(0, 0.3))
def test_spikes_and_gaps_in_every_column_hide_nothing(seed, spiked, missing):
    frame, power = plant(seed)
    frame = frame.assign(amps=1.6 * power, ratio=power / frame["load"], kw=power).round(3)
    chance = np.random.default_rng(seed + 1).random(frame.shape)
    frame = frame.mask(chance < spiked, 99_999).mask(chance > 1 - missing)
    power = frame.pop("kw").to_numpy()
    assert set(reasons(frame, power)) == {"amps", "ratio", "load"}


def test_a_column_that_was_added_late_is_found_on_the_rows_that_have_it():
    frame, power = plant()
    amps = np.where(np.arange(len(power)) > 1440, 1.6 * power, np.nan)
    assert set(reasons(frame.assign(amps=amps), power)) == {"amps"}


@settings(max_examples=10)
@given(st.integers(0, 999), st.floats(0.05, 0.95))
def test_constant_switched_and_mostly_zero_columns_are_never_findings(seed, duty):
    random = np.random.default_rng(seed)
    second_chiller = random.random(800) < duty
    power = 200 + 200 * second_chiller + random.normal(0, 3, 800)
    frame = pd.DataFrame({"on": second_chiller * 1.0, "stages": second_chiller + 1.0}).assign(
        constant=7.0,
        zero=0.0,
        empty=np.nan,
        standby=np.where(random.random(800) < 0.1, random.uniform(5, 9, 800), 0),
        noise=random.uniform(1, 2, 800),
    )
    assert reasons(frame, power) == {}


@pytest.mark.parametrize("n_rows", [0, 3, 19])
def test_too_few_rows_prove_nothing(n_rows):
    assert reasons(*plant(n_rows=n_rows)) == {}


def test_a_constant_target_has_no_restatement():
    frame, power = plant()
    assert reasons(frame, np.full_like(power, 50)) == {}


def test_a_pair_is_found_among_hundreds_of_related_columns():
    frame, power = plant()
    noise = np.random.default_rng(1).lognormal(0, 0.2, (len(power), 300))
    others = pd.DataFrame(frame[["load"]].to_numpy() * noise).add_prefix("sensor")
    frame = others.join(frame).assign(ratio=(power / frame["load"]).round(3))
    assert set(reasons(frame, power)) == {"load", "ratio"}


@pytest.fixture(scope="module")
def logs(reference_data):
    folders = {name: reference_data / "data/chiller" / name for name in REAL_PLANTS}
    return {
        name: pd.concat(map(pd.read_csv, sorted(folder.glob("*.csv")))).iloc[:, 1:]
        for name, folder in folders.items()
    }


def training_rows(log, target, ratio=0.7, shuffled=False, spikes=0):
    log = log.sample(frac=1, random_state=0) if shuffled else log
    log = log.iloc[: int(ratio * len(log))]
    log = log[log[target] > 0.05 * log[target].quantile(0.95)]
    power = log.pop(target).to_numpy(copy=True)
    power[np.random.default_rng(0).choice(len(power), spikes, replace=False)] = 99_999
    return log, power


@pytest.mark.parametrize("spikes", [0, 10])
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("ratio", [0.3, 0.7, 0.9])
def test_real_plants_lose_their_restating_columns_and_keep_the_rest(logs, ratio, shuffled, spikes):
    found = set(reasons(*training_rows(logs["plant"], PLANT.target, ratio, shuffled, spikes)))
    assert found >= {*PLANT.restating, "RT"}
    assert not found & {"GPM", "DeltaCHW", "CHWS", "CHWR"}
    honest = training_rows(logs["singapore"], SINGAPORE.target, ratio, shuffled, spikes)
    assert reasons(*honest) == {}


def test_keep_restores_the_real_cooling_load(logs):
    found = set(reasons(*training_rows(logs["plant"], PLANT.target), keep=["RT"]))
    assert "RT" not in found
    assert found >= set(PLANT.restating)
