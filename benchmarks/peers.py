"""What an engineer would write without plantroom, each run as a process of its own.

python -m benchmarks.peers NAME KIND URL PATH. The tables have the key that plantroom's views
have: (recording, seq) for a gearbox, and ts for a log.
"""

import csv
import sys
import tempfile
from pathlib import Path

CHUNK = 40_000


def files(path):
    return sorted(p for p in Path(path).rglob("*") if p.is_file()) or [Path(path)]


def driver_url(url):
    return url.replace("mysql://", "mysql+pymysql://")


def frames(kind, path):
    """Each file in chunks, so that the peer's memory stays flat too."""
    import pandas as pd

    for number, file in enumerate(files(path)):
        if file.suffix == ".xlsx":
            chunks = [pd.read_excel(file)]
        elif "untidy" in file.name:
            options = {"sep": ";", "decimal": ",", "skiprows": 2, "na_values": ["No Data"]}
            chunks = pd.read_csv(file, chunksize=10 * CHUNK, **options)
        else:
            chunks = pd.read_csv(file, chunksize=10 * CHUNK)
        for frame in chunks:
            names = [f"c{place}" for place in range(frame.shape[1])]
            if kind == "gearbox":
                yield frame.set_axis(names, axis=1).assign(recording=number, seq=frame.index)
            else:
                frame.columns = ["ts", *names[1:]]
                form = "%d.%m.%Y %H:%M:%S" if "untidy" in file.name else None
                yield frame.assign(ts=pd.to_datetime(frame["ts"], format=form))


def create_table(kind, names):
    types = {"recording": "INTEGER", "seq": "INTEGER", "ts": "DATETIME"}
    columns = ", ".join(f"{name} {types.get(name, 'DOUBLE')}" for name in names)
    key = "recording, seq" if kind == "gearbox" else "ts"
    return f"CREATE TABLE {kind} ({columns}, PRIMARY KEY ({key}))"


def with_pandas(kind, url, path):
    import sqlalchemy as sa

    engine = sa.create_engine(driver_url(url))
    for number, frame in enumerate(frames(kind, path)):
        with engine.begin() as conn:
            if not number:
                conn.exec_driver_sql(create_table(kind, frame.columns))
            frame.to_sql(kind, conn, if_exists="append", index=False, chunksize=CHUNK)


def with_dlt(kind, url, path):
    """Data frames and Parquet files, the quickest way that dlt has into these engines."""
    import dlt

    dlt.config["runtime.dlthub_telemetry"] = False
    with tempfile.TemporaryDirectory() as folder:
        pipeline = dlt.pipeline(
            "peer",
            pipelines_dir=folder,
            destination=dlt.destinations.sqlalchemy(driver_url(url)),
            dataset_name="main" if url.startswith("sqlite") else url.rpartition("/")[2],
        )
        key = ("recording", "seq") if kind == "gearbox" else "ts"
        rows = frames(kind, path)
        pipeline.run(rows, table_name=kind, primary_key=key, loader_file_format="parquet")


def with_load_data(kind, url, path):
    """One connection's LOAD DATA of the files as they are, with nothing checked."""
    from urllib.parse import urlsplit

    import pymysql

    at = urlsplit(url)
    conn = pymysql.connect(
        host=at.hostname, port=at.port, user=at.username, database=at.path[1:], local_infile=True
    )
    cursor = conn.cursor()
    for number, file in enumerate(files(path)):
        with file.open() as text:
            names = [f"c{place}" for place in range(len(next(csv.reader(text))))]
        names, more = (
            (names, ["recording", "seq"]) if kind == "gearbox" else (["ts", *names[1:]], [])
        )
        if not number:
            cursor.execute(create_table(kind, names + more))
        cursor.execute("SET @seq = -1")
        cursor.execute(
            f"LOAD DATA LOCAL INFILE %s INTO TABLE {kind} FIELDS TERMINATED BY ',' IGNORE 1 LINES"
            f" ({', '.join(names)})"
            + f" SET recording = {number}, seq = (@seq := @seq + 1)"
            * bool(more),
            (str(file),),
        )
        conn.commit()


if __name__ == "__main__":
    globals()[f"with_{sys.argv[1]}"](*sys.argv[2:])
