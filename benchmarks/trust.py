"""How often the energy band holds, and what `diagnose` makes of damaged recordings.

    python -m benchmarks.trust [simulated] [plants] [gearbox]

It prints the tables of docs/energy.md and docs/diagnosis.md. Nothing here is timed.
"""

import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.harness import REAL_PLANTS, real_data
from plantroom.etl import load_chiller, load_gearbox, unload
from plantroom.modeling import promote, train
from plantroom.modeling.scoring import energy
from plantroom.schema import connect
from plantroom.schema.parameter import set_split
from plantroom.scoring import diagnose
from plantroom.simulation import TARGET, ChillerPlant
from plantroom.simulation.text_files import write_text

ROWS_PER_WEEK = 336
TEST_WEEKS = 20
SEEDS = range(16)


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder, connect(Path(folder, "trust.db")) as db:
        yield db, Path(folder)


def held_out(periods):
    """The days or weeks that no training row lies in, and that were mostly judged."""
    return [each for each in periods if not each.trained and each.judged >= 0.5]


def coverage(periods):
    inside = sum(each.status == "within" for each in periods)
    width = np.median([each.band_kwh / each.modelled_kwh for each in periods])
    return f"{inside / len(periods):.0%} of {len(periods):,} | ±{width:.1%}"


def simulated_energy(seed, train_weeks):
    """The plant is sound through the test weeks, and then wastes 10% for four more."""
    weeks = train_weeks + TEST_WEEKS + 4
    start = datetime(2024, 1, 1) + timedelta(weeks=13 * (seed % 4))
    rise_from = start + timedelta(weeks=weeks - 4)
    plant = ChillerPlant(weeks * ROWS_PER_WEEK, start=start, seed=seed, rise_from=rise_from)
    with scratch() as (db, folder):
        load_chiller(db, plant.write(folder / "log.csv"), TARGET)
        set_split(db, ratio=train_weeks / weeks)
        train(db, "svr", "chiller", jobs=1)
        return energy(db, "chiller"), rise_from.date()


def simulated(lengths=(8, 26)):
    print("| Weeks trained | Weeks inside | Band | Days inside | Band | False alarm | Rise found |")
    for train_weeks in lengths:
        weeks, days, alarms, found = [], [], 0, 0
        for seed in SEEDS:
            result, rise = simulated_energy(seed, train_weeks)
            weeks += held_out(each for each in result.weeks if each.week_start < rise)
            days += held_out(each for each in result.days if each.day < rise)
            # An episode can begin with up to four high days that came before the rise by chance.
            alarms += any(each.first_day < rise - timedelta(4) for each in result.episodes)
            found += any(each.last_day >= rise for each in result.episodes)
        counts = f"{alarms} of {len(SEEDS)} | {found} of {len(SEEDS)}"
        print(f"| {train_weeks} | {coverage(weeks)} | {coverage(days)} | {counts} |", flush=True)


def plants():
    print("| Plant | Ratio | Weeks inside | Band | Days inside | Band | Episodes |")
    for name, (target, _) in REAL_PLANTS.items():
        for ratio in (0.3, 0.5, 0.7):
            with scratch() as (db, _folder):
                load_chiller(db, real_data() / "chiller" / name, target)
                set_split(db, ratio=ratio)
                train(db, "svr", "chiller", jobs=1)
                found = energy(db, "chiller")
            both = f"{coverage(held_out(found.weeks))} | {coverage(held_out(found.days))}"
            print(f"| {name} | {ratio} | {both} | {len(found.episodes)} |", flush=True)


def damaged(samples, random):
    """Yield the name of a fault, and the samples with that fault."""
    yield "noise in every channel", random.normal(0, samples.std(axis=0), samples.shape)
    for channel, signal in enumerate(samples.T):
        rail = np.quantile(np.abs(signal), 0.99)
        for fault, replacement in {
            "dead channel": 0,
            "noise in one channel": random.normal(0, signal.std(), len(signal)),
            "1% of one channel clipped": signal.clip(-rail, rail),
            "one channel at half gain": signal / 2,
        }.items():
            copy = samples.copy()
            copy[:, channel] = replacement
            yield fault, copy
    for first, second in combinations(range(samples.shape[1]), 2):
        copy = samples.copy()
        copy[:, [first, second]] = samples[:, [second, first]]
        yield "two channels swapped", copy


def verdicts_on(db, folder, file, load):
    """Yield each fault with the verdict on the start of a recording that has it."""
    yield "none", diagnose(db, file).verdicts[0]
    names = file.read_text().partition("\n")[0].strip().split(",")
    samples = np.loadtxt(file, delimiter=",", skiprows=1, max_rows=8192)
    faults, paths = [], []
    for number, (fault, copy) in enumerate(damaged(samples, np.random.default_rng(load))):
        faults.append(fault)
        paths.append(write_text(folder / f"{number}.csv", [pa.record_batch(list(copy.T), names)]))
    yield from zip(faults, diagnose(db, paths, load_pct=load).verdicts, strict=True)


def gearbox(method="svm", raw=False, loads=range(0, 100, 10)):
    tally = defaultdict(Counter)
    with scratch() as (db, folder):
        stored = load_gearbox(db, real_data() / "gearbox")
        for load in loads:
            unseen = [each for each in stored if each.file.stem.endswith(f"hz{load}")]
            for each in unseen:
                unload(db, each.load_id)
            promote(db, train(db, method, "gearbox", raw=raw, jobs=1).run_id)
            for each in unseen:
                label = "healthy" if each.file.name.startswith("h") else "broken_tooth"
                for fault, found in verdicts_on(db, folder, each.file, load):
                    outcome = {label: "right", "unusable": "unusable"}.get(found.verdict, "wrong")
                    tally[fault][outcome] += 1
            load_gearbox(db, [each.file for each in unseen])
    print("| Fault | Right label | Unusable | Wrong label |")
    for fault, counts in tally.items():
        print(f"| {fault} | {counts['right']} | {counts['unusable']} | {counts['wrong']} |")


if __name__ == "__main__":
    parts = {"simulated": simulated, "plants": plants, "gearbox": gearbox}
    for part in sys.argv[1:] or parts:
        parts[part]()
