"""export, db copy, db check and status on a gearbox dataset, beside pandas where it has a way."""

import contextlib
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import PLANTROOM, Result, time_process
from plantroom.etl import load_gearbox
from plantroom.schema import connect
from plantroom.simulation import write_gearbox
from tests.servers import Server

PANDAS = """
import sys, pandas, sqlalchemy
source, out = (word.replace("mysql://", "mysql+pymysql://") for word in sys.argv[1:])
frame = pandas.read_sql("SELECT * FROM gearbox", sqlalchemy.create_engine(source))
if "://" in out:
    frame.to_sql("gearbox", sqlalchemy.create_engine(out), index=False, chunksize=40000)
elif out.endswith(".csv"):
    frame.to_csv(out, index=False)
else:
    frame.to_parquet(out)
"""


def beside_pandas(case, words, source, peer_out):
    ours = time_process([PLANTROOM, *words, "--db", source])
    peer = time_process([sys.executable, "-c", PANDAS, source, peer_out])
    note = f"the peer peaks at {peer.peak_mb:,.0f} MB"
    return Result(case, ours.seconds, "pandas", peer.seconds, ours.peak_mb, target=2, note=note)


def run(scale):
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Server("mysql"))
        files = write_gearbox(folder / "files", 20, 100_000 if scale == "full" else 20_000)
        sqlite, mysql = f"sqlite:///{folder}/plant.db", server.create_database()
        with connect(sqlite) as db:
            rows = f"{sum(result.loaded for result in load_gearbox(db, files)):,} rows"
        for name, source, target, peer_target in [
            ("SQLite to MySQL", sqlite, mysql, server.create_database()),
            ("MySQL to SQLite", mysql, folder / "back.db", f"sqlite:///{folder}/peer.db"),
        ]:
            words = ["db", "copy", target]
            yield beside_pandas(f"db copy, {rows}, {name}", words, source, peer_target)
        for engine, url in (("sqlite", sqlite), ("mysql", mysql)):
            for out in (folder / "out.csv", folder / "out.parquet"):
                words = ["export", "gearbox", "--out", out, "--overwrite"]
                yield beside_pandas(f"export to {out.suffix}, {rows}, {engine}", words, url, out)
            for words in (["status"], ["db", "check"]):
                ours = time_process([PLANTROOM, *words, "--db", url])
                case = f"{' '.join(words)}, {rows}, {engine}"
                yield Result(case, ours.seconds, peak_mb=ours.peak_mb)
