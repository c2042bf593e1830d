"""Small files for the loader's tests, and the views' rows as plain Python."""

from datetime import datetime, timedelta

import numpy as np

from plantroom.schema.engines import run_sql

START = datetime(2024, 3, 1)


def query(db, sql):
    with db.read() as conn:
        return [tuple(row) for row in run_sql(conn, sql)]


def view_columns(db, view):
    with db.read() as conn:
        return list(run_sql(conn, f"SELECT * FROM {view} LIMIT 0").keys())


def write_csv(path, headers, rows):
    lines = [headers] if headers else []
    lines += [["" if cell is None else cell for cell in row] for row in rows]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines), encoding="utf-8")
    return path


def write_log(path, headers, rows):
    """Each row starts with its hour, counted from START."""
    stamped = [[START + timedelta(hours=row[0]), *row[1:]] for row in rows]
    return write_csv(path, ["Time", *headers], stamped)


def log_rows(db, columns, view="chiller"):
    rows = query(db, f"SELECT ts, {', '.join(columns)} FROM {view} ORDER BY ts")
    hour = timedelta(hours=1)
    return [((datetime.fromisoformat(str(row[0])) - START) // hour, *row[1:]) for row in rows]


def samples(count, seed=0, channels=2):
    return np.random.default_rng(seed).normal(size=(count, channels)).round(5)


def write_recording(path, values, headers=("a1", "a2")):
    return write_csv(path, headers, np.asarray(values).tolist())


def stored_rows(db, dataset):
    """Rows in a dataset's table, shown or not. Of a gearbox, each holds eight samples."""
    [(key,)] = query(db, f"SELECT id FROM dataset WHERE name = '{dataset}'")
    return query(db, f"SELECT COUNT(*) FROM _data{key}")[0][0]
