"""Loading, as whole processes, beside pandas, dlt and a bare LOAD DATA."""

import sys

from benchmarks.harness import Result, real_data, time_process
from benchmarks.places import ENGINES, load_command, place, scratch, write_logs
from plantroom.simulation import ChillerPlant, write_gearbox

PEERS = {"pandas": "pandas to_sql", "dlt": "dlt", "load_data": "bare LOAD DATA"}


def peer(at, name, kind, path):
    command = [sys.executable, "-m", "benchmarks.peers", name, kind]
    return time_process(lambda: [*command, at.fresh(), path])


def ours(at, kind, path, options=""):
    return time_process(
        lambda: load_command(kind, path, at.fresh() + options), 1 if at.server else 2
    )


def row(case, at, timing, name, theirs, target):
    return Result(
        f"{case}, {at.name}", timing.seconds, PEERS[name], theirs.seconds, timing.peak_mb, target
    )


def main_job(at, case, kind, path):
    timing, pandas = ours(at, kind, path), peer(at, "pandas", kind, path)
    yield row(case, at, timing, "pandas", pandas, 5)
    yield row(case, at, timing, "dlt", peer(at, "dlt", kind, path), 2)
    if at.server:
        at.server.execute("SET GLOBAL local_infile = 1")
        timing, case = ours(at, kind, path, "?local_infile=1"), f"{case}, local_infile"
        yield row(case, at, timing, "pandas", pandas, 6.5)
        yield row(case, at, timing, "load_data", peer(at, "load_data", kind, path), 1)


def untidy_log(path, n_rows):
    """Title lines, semicolons, decimal commas, day-first dates and status words."""
    frame = ChillerPlant(n_rows, 8).table().to_pandas()
    frame.iloc[::97, 2] = float("nan")
    with path.open("w", encoding="utf-8") as file:
        file.write("Trend export\nPlant 1\n")
        frame.to_csv(
            file,
            sep=";",
            decimal=",",
            index=False,
            na_rep="No Data",
            date_format="%d.%m.%Y %H:%M:%S",
        )
    return path


def shapes(folder, part):
    """Yield (case, kind, path, target, engines) for inputs unlike the main job's."""
    n = 300_000 // part
    yield f"load one log of {n:,} × 40", "chiller", write_logs(folder / "one", 1, n), 3, ENGINES
    write_gearbox(folder / "small", n := 2000 // part, 500)
    yield f"load {n:,} recordings of 500 rows", "gearbox", folder / "small", 2, ENGINES
    n = 10_000 // part
    yield f"load {n:,} × 500", "chiller", write_logs(folder / "wide", 1, n, 499), 2, ENGINES
    ChillerPlant(n := 50_000 // part).table().to_pandas().to_excel(folder / "log.xlsx", index=False)
    yield f"load a workbook of {n:,} × 13", "chiller", folder / "log.xlsx", 2, ["sqlite"]
    path = untidy_log(folder / "untidy.csv", n := 1_000_000 // part)
    yield f"load an untidy log of {n:,} × 9", "chiller", path, 2, ["sqlite"]
    frame = ChillerPlant(n := 500_000 // part).table().to_pandas().sample(frac=1, random_state=0)
    frame.to_csv(folder / "shuffled.csv", index=False)
    yield f"load a shuffled log of {n:,} × 13", "chiller", folder / "shuffled.csv", 2, ["sqlite"]


def run(scale):
    part = 1 if scale == "full" else 20
    with scratch() as folder:
        gearbox = real_data() / "gearbox"
        if part > 1:
            write_gearbox(gearbox := folder / "gearbox", 4, 25_000)
        logs = write_logs(folder / "logs", 8, 30_000 // part)
        others = list(shapes(folder, part))
        for engine in ENGINES:
            with place(engine) as at:
                yield from main_job(at, "load gearbox", "gearbox", gearbox)
                yield from main_job(at, f"load 8 logs of {30_000 // part:,} × 40", "chiller", logs)
                for case, kind, path, target, engines in others:
                    if engine in engines:
                        timing, pandas = ours(at, kind, path), peer(at, "pandas", kind, path)
                        yield row(case, at, timing, "pandas", pandas, target)
