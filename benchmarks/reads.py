"""Reading both sides of a split into arrays, beside pandas.read_sql of the same views."""

import pandas as pd

from benchmarks.harness import Result, time_call
from benchmarks.places import place, write_logs
from plantroom.etl import load_chiller, load_gearbox
from plantroom.schema import connect, read_split, set_split
from plantroom.simulation import TARGET, write_gearbox
from tests.servers import FLAVOURS

SPLITS = {
    "time order": {"order": "time", "all_rows": True},
    "random order": {"order": "random", "all_rows": True},
}


def compare(db, case, dataset):
    def with_pandas():
        with db.read() as conn:
            return [pd.read_sql(f"SELECT * FROM {dataset}_{s}", conn) for s in ("train", "test")]

    timing, peer = time_call(lambda: read_split(db, dataset), 2), time_call(with_pandas, 1)
    assert len(timing.value.train) == len(peer.value[0])
    return Result(case, timing.seconds, "pandas read_sql", peer.seconds, target=3)


def run(scale):
    part = 1 if scale == "full" else 20
    for engine in ("sqlite", *FLAVOURS):
        with place(engine) as at, connect(at.fresh()) as db:
            write_gearbox(at.folder / "gearbox", 20, 40_000 // part)
            load_gearbox(db, at.folder / "gearbox")
            load_chiller(db, write_logs(at.folder / "logs", 4, 25_000 // part), TARGET)
            yield compare(db, f"read {100_000 // part:,} × 40 log rows, {at.name}", "chiller")
            for name, split in SPLITS.items():
                set_split(db, **split)
                yield compare(
                    db, f"read {800_000 // part:,} gearbox rows, {name}, {at.name}", "gearbox"
                )
