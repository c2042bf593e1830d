import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from plantroom.schema import connect
from plantroom.schema.engines import run_sql
from plantroom.schema.errors import PlantroomError

starts = itertools.count()
CELLS = st.floats(allow_infinity=False)
MICROSECONDS = st.integers(-(2 * 10**15), 7 * 10**15)


@settings(max_examples=25)
@given(
    st.integers(1, 70).flatmap(
        lambda n: st.tuples(
            arrays(float, (n, 2), elements=CELLS), arrays(np.int64, n, elements=MICROSECONDS)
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
