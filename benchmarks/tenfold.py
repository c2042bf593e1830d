"""Ten times the size: the time for each row, memory, and whether queries stay interactive."""

from pathlib import Path

from benchmarks.harness import PLANTROOM, Result, time_process
from benchmarks.places import ENGINES, load_command, place, scratch, write_logs
from plantroom.simulation import write_gearbox

SIZED = ["split", "--train-size", "20000", "--test-size", "3000"]
#: What follows each large load. The fits do not depend on the engine, so SQLite runs them.
QUERIES = {
    "gearbox": [["status"], SIZED, ["sql", "SELECT AVG(sensor1) FROM gearbox_train"]],
    "chiller": [["status"], SIZED, ["sql", "SELECT MAX(ts) FROM chiller_train"]],
}
FITS = {
    "gearbox": [
        ["train", "svm", "gearbox"],
        ["train", "svm", "gearbox", "--raw"],
        ["train", "id3", "gearbox", "--raw"],
    ],
    "chiller": [
        ["train", "svr", "chiller"],
        ["study", "chiller"],
        ["energy", "chiller"],
        ["sql", "SELECT * FROM energy_weekly"],
    ],
}


def stored_bytes(at):
    if at.server:
        return sum(
            f.stat().st_size for f in (at.server.datadir / at.url.rpartition("/")[2]).iterdir()
        )
    return Path(at.url.removeprefix("sqlite:///")).stat().st_size


def measure(at, kind, rows, small, large):
    base = time_process(load_command(kind, small, at.fresh()))
    timing = time_process(load_command(kind, large, at.fresh()))
    note = f"{base.peak_mb:.0f} MB at a tenth; {stored_bytes(at) / rows:.0f} bytes a row stored"
    case, peer = f"{rows:,} {kind} rows, {at.name}", "10 × a tenth of it"
    yield Result(
        f"load {case}", timing.seconds, peer, 10 * base.seconds, timing.peak_mb, 1 / 1.5, note
    )
    for words in [*([] if at.server else FITS[kind]), *QUERIES[kind]]:
        timing = time_process([PLANTROOM, *words, "--db", at.url])
        yield Result(f"`{' '.join(words)}`, {case}", timing.seconds, peak_mb=timing.peak_mb)


def run(scale):
    part = 1 if scale == "full" else 50
    with scratch() as folder:
        for name, count in (("g1", 20), ("g10", 200)):
            write_gearbox(folder / name, count, 100_000 // part)
        for name, count in (("c1", 500_000), ("c10", 5_000_000)):
            write_logs(folder / name, 1, count // part)
        for engine in ENGINES:
            with place(engine) as at:
                yield from measure(at, "gearbox", 20_000_000 // part, folder / "g1", folder / "g10")
                yield from measure(at, "chiller", 5_000_000 // part, folder / "c1", folder / "c10")
