"""Each command, its Python call and each result view: on a small database, and on the real data."""

import sys

from benchmarks.harness import (
    PLANTROOM,
    REAL_PLANTS,
    RealPlant,
    Result,
    real_data,
    time_call,
    time_process,
)
from benchmarks.places import ENGINES, place, write_logs
from plantroom import admin, etl, modeling, report, schema, scoring
from plantroom.schema.names import column_key
from plantroom.schema.views import result_views
from plantroom.simulation import TARGET, write_gearbox
from tests.etl.files import query, write_csv

EXPORT_WITH_PANDAS = """import sys, pandas
url = sys.argv[1].replace("mysql:", "mysql+pymysql:")
pandas.read_sql("SELECT * FROM chiller", url).to_csv(sys.argv[2])"""


def calls(db, recording, out):
    """Each command's words, with the call that does the same from Python."""
    return {
        "split": lambda: schema.split_sizes(db),
        "train svm gearbox": lambda: modeling.train(db, "svm", "gearbox"),
        "train id3 gearbox": lambda: modeling.train(db, "id3", "gearbox"),
        "train svr chiller": lambda: modeling.train(db, "svr", "chiller"),
        "study chiller": lambda: modeling.study(db, "chiller"),
        "curve id3 gearbox": lambda: modeling.curve(db, "id3", "gearbox"),
        "runs": lambda: modeling.list_runs(db),
        "show 3": lambda: modeling.get_run(db, 3),
        "promote 1": lambda: modeling.promote(db, 1),
        f"diagnose {recording}": lambda: scoring.diagnose(db, recording),
        "predict chiller": lambda: modeling.predict(db, "chiller"),
        "energy chiller": lambda: modeling.energy(db, "chiller"),
        "health chiller": lambda: modeling.sensor_health(db, "chiller"),
        f"report --out {out}/report.html": lambda: report.write_report(db, out / "report.html"),
        "status": lambda: admin.get_status(db),
        "loads": lambda: etl.list_loads(db),
        "db check": lambda: admin.check_database(db),
    }


def scripts(recording, plant):
    """The arguments of benchmarks.by_hand that stand against each command that has a peer."""
    target, *restating = map(column_key, [plant.target, *plant.restating])
    counts = [f"SELECT COUNT(*) FROM {name}" for name in ("gearbox", "gearbox_windows", "chiller")]
    return {
        "split": ["query", *(f"{each}_{side}" for each in counts for side in ("train", "test"))],
        "train svm gearbox": ["train_classifier", "svm"],
        "train id3 gearbox": ["train_classifier", "id3"],
        "train svr chiller": ["train_svr", target, *restating],
        "curve id3 gearbox": ["curve"],
        "runs": ["query", "SELECT * FROM run_summary"],
        "diagnose": ["diagnose", recording],
        "predict chiller": ["predict", target],
        "energy chiller": ["energy"],
        "health chiller": ["health"],
        "status": ["query", *counts],
        "loads": ["query", "SELECT * FROM load_history"],
    }


def each_command(at, size, gearbox, logs, plant):
    def command(*words):
        return time_process([PLANTROOM, *words, "--db", at.url])

    def by_hand(name, *arguments):
        script = [sys.executable, "-m", "benchmarks.by_hand", name]
        return time_process([*script, at.url, at.folder, *arguments])

    with schema.connect(at.fresh()) as db:
        last = etl.load_gearbox(db, gearbox)[-1]
        etl.load_chiller(db, logs, plant.target)
        peers = scripts(last.file, plant)
        for words, call in calls(db, last.file, at.folder).items():
            timing, name = command(*words.split()), words.partition("/")[0].strip()
            note = f"{time_call(call, 1).seconds:.2f} s when repeated from Python"
            peer = ("a script", by_hand(*peers[name]).seconds) if name in peers else ("", None)
            yield Result(f"`{name}`, {size}", timing.seconds, *peer, timing.peak_mb, note=note)
        yield views(db, size)
        timing = command("export", "chiller", "--out", at.folder / "out.csv", "--overwrite")
        peer = time_process(
            [sys.executable, "-c", EXPORT_WITH_PANDAS, at.url, at.folder / "peer.csv"]
        )
        yield Result(
            f"`export chiller`, {size}", timing.seconds, "pandas", peer.seconds, timing.peak_mb
        )
    copy = f"sqlite:///{at.folder / size}.db"
    for words in (
        ["db", "copy", copy],
        ["unload", last.load_id, "--yes"],
        ["drop", "gearbox", "--yes"],
    ):
        timing = command(*words)
        name = "db copy" if words[0] == "db" else words[0]
        yield Result(f"`{name}`, {size}", timing.seconds, peak_mb=timing.peak_mb)


def views(db, size):
    """Time a SELECT * of every documented view, and report the slowest."""
    times = {
        view: time_call(lambda view=view: query(db, f"SELECT * FROM {view}"), 2)
        for view in result_views(db.dialect)
    }
    first, second, *_ = sorted(times, key=lambda view: -times[view].seconds)
    note = (
        f"{first}, {len(times[first].value):,} rows; next {second}, {times[second].seconds:.2f} s"
    )
    return Result(f"slowest of {len(times)} views, {size}", times[first].seconds, note=note)


def many_runs(at, count):
    rows = [[i, i % 7, "ab"[i % 7 > 3]] for i in range(60)]
    with schema.connect(at.fresh()) as db:
        etl.load_table(db, write_csv(at.folder / "t.csv", ["x", "y", "z"], rows), "z", dataset="t")
        for _ in range(count):
            modeling.train(db, "id3", "t")
        size = f"{count:,} runs, {at.name}"
        yield views(db, size)
    for words in (["runs"], ["status"], ["report", "--out", at.folder / "report.html"]):
        timing = time_process([PLANTROOM, *words, "--db", at.url])
        yield Result(f"`{words[0]}`, {size}", timing.seconds, peak_mb=timing.peak_mb)


def run(scale):
    bare = time_process([sys.executable, "-c", "import click"], 5)
    timing = time_process([PLANTROOM, "--help"], 5)
    yield Result(
        "`--help`", timing.seconds, "Python importing click", bare.seconds, timing.peak_mb, 0.2
    )
    for engine in ENGINES:
        with place(engine) as at:
            if engine == "sqlite":
                write_gearbox(at.folder / "gearbox", 4, 5000)
                logs = write_logs(at.folder / "logs", 1, 2000, 12, 30)
                yield from each_command(
                    at, f"small, {at.name}", at.folder / "gearbox", logs, RealPlant(TARGET)
                )
            if scale == "full":
                real = real_data() / "gearbox", real_data() / "chiller" / "plant"
                yield from each_command(at, f"real, {at.name}", *real, REAL_PLANTS["plant"])
            yield from many_runs(at, 1000 if scale == "full" else 20)
