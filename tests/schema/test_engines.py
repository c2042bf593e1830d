import itertools
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sqlalchemy.exc import DBAPIError

from plantroom.schema import connect
from plantroom.schema.engines import run_sql
from plantroom.schema.errors import PlantroomError

starts = itertools.count()
ANY_DOUBLE = st.floats(allow_infinity=False)
READING = st.builds("{}e{}".format, st.integers(-(10**9), 10**9), st.integers(-6, 0)).map(float)
TINY = st.builds("{}e-22".format, st.integers(-(2**53), 2**53)).map(float)
CELLS = st.sampled_from([ANY_DOUBLE, READING | st.just(np.nan), READING | ANY_DOUBLE, TINY])
MICROSECONDS = st.integers(-(2 * 10**15), 7 * 10**15)


@settings(max_examples=60)
@given(
    st.tuples(st.integers(1, 70), CELLS).flatmap(
        lambda drawn: st.tuples(
            arrays(float, (drawn[0], 2), elements=drawn[1]),
            arrays(np.int64, drawn[0], elements=MICROSECONDS),
        )
    )
)
def test_bulk_paths_return_exactly_what_they_were_given(module_database_url, rows):
    values, times = rows
    number = next(starts)
    first = 10**6 + number * 100 * (-1) ** number  # At the table's end, and before it.
    with connect(module_database_url) as db, db.write() as conn:
        key = "INTEGER PRIMARY KEY"
        moment = "TEXT" if db.dialect.name == "sqlite" else "DATETIME(6)"
        run_sql(
            conn,
            f"CREATE TABLE IF NOT EXISTS t (id {key}, ts {moment}, a DOUBLE, b DOUBLE)",
        )
        db.dialect.insert_rows(conn, "t", ["a", "b"], first, values, times)
        where = f"id BETWEEN {first} AND {first + len(times) - 1}"
        found, stamps = db.dialect.fetch_rows(conn, "t", ["a", "b"], where, True)
    np.testing.assert_array_equal(found, values)
    np.testing.assert_array_equal(stamps, times)


def numbered_table(db, conn, values):
    columns = [f"c{place}" for place in range(values.shape[1])]
    key = "INTEGER" if db.dialect.name == "sqlite" else "BIGINT"
    run_sql(conn, f"CREATE TABLE t (id {key} PRIMARY KEY, {' DOUBLE, '.join(columns)} DOUBLE)")
    db.dialect.insert_rows(conn, "t", columns, 1, values, None)
    return columns


@pytest.mark.parametrize("width", [6, 7, 900])
def test_null_keeps_its_place_in_a_row_of_any_width(db, width):
    values = np.random.default_rng(width).integers(0, 4, (30, width)).astype(float)
    values[values == 0], values[3] = np.nan, np.nan
    with db.write() as conn:
        columns = numbered_table(db, conn, values)
        found, _ = db.dialect.fetch_rows(conn, "t", columns, "id > 0", False)
        none, _ = db.dialect.fetch_rows(conn, "t", columns, "id < 0", False)
    np.testing.assert_array_equal(found, values)
    assert none.shape == (0, width)


def test_error_amid_the_rows_is_raised_and_leaves_the_connection_fit(server_url):
    with connect(server_url) as db, db.write() as conn:
        numbered_table(db, conn, np.arange(1000.0)[:, None])
        with pytest.raises(DBAPIError, match="out of range"):
            db.dialect.fetch_rows(conn, "t", ["EXP(c0)"], "id > 0", False)
        found, _ = db.dialect.fetch_rows(conn, "t", ["id", "c0"], "id = 8", False)
        counts = dict(run_sql(conn, "SHOW SESSION STATUS LIKE 'Com_stmt_%'").all())
    assert found.tolist() == [[8, 7]]
    assert counts["Com_stmt_prepare"] == counts["Com_stmt_close"] == "2"


@pytest.mark.parametrize(
    "address",
    [
        "mysql://u:hunter@2@127.0.0.1/db",
        "mysql://u:hunter2/db",
        "u:hunter2",
        "oracle://u:hunter2@127.0.0.1/db",
        "mysql://u:hunter2@127.0.0.1",
    ],
)
def test_malformed_address_is_explained_without_its_password(address):
    with pytest.raises(PlantroomError) as caught:
        connect(address)
    assert "hunter" not in str(caught.value)


def test_file_that_is_no_database_is_left_alone(tmp_path):
    (path := tmp_path / "notes.db").write_text("not a database, but somebody's notes\n" * 9)
    with pytest.raises(PlantroomError, match="not a database"):
        connect(path)
    assert path.read_text().startswith("not a database")


def test_sqlite_file_in_utf_16_is_refused(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "other.db")) as other:
        other.executescript("PRAGMA encoding = 'UTF-16'; CREATE TABLE notes (text)")
    with pytest.raises(PlantroomError, match="UTF-16"):
        connect(path)


def test_password_may_hold_any_character(server, server_url):
    name = server_url.rpartition("/")[2]
    server.execute(
        "CREATE USER IF NOT EXISTS euro IDENTIFIED BY 'p€ss'", f"GRANT ALL ON {name}.* TO euro"
    )
    with connect(server_url.replace("root@", "euro:p€ss@")) as db, db.read() as conn:
        assert run_sql(conn, "SELECT CURRENT_USER()").scalar() == "euro@%"


def test_impossible_driver_option_is_explained(server_url):
    with pytest.raises(PlantroomError, match="options after"):
        connect(f"{server_url}?connect_timeout=soon")
