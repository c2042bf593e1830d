import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantroom.admin import run_query
from plantroom.schema.engines.sessions import is_plain_query
from plantroom.schema.errors import PlantroomError
from tests.plantroom.admin.plant import AWKWARD, command, contents, query
from tests.plantroom.waiting import PATIENCE_SECONDS

CHANGES = [
    "UPDATE parameter SET train_ratio = 0.5",
    "/* SELECT */ DELETE FROM dataset_span",
    "WITH x AS (SELECT 1) DELETE FROM dataset_span",
    "SELECT 1; DELETE FROM dataset_span",
    "REPLACE INTO parameter (id, seed) VALUES (1, 9)",
    "CREATE TABLE mine (a INT)",
    "CREATE TEMPORARY TABLE mine (a INT)",
    "DROP VIEW gearbox",
    "ALTER TABLE parameter ADD COLUMN a INT",
]
OF_ENGINE = {
    "sqlite": [
        "ATTACH '{file}' AS other",
        "VACUUM INTO '{file}'",
        "PRAGMA user_version = 7",
        "PRAGMA journal_mode = DELETE",
        "PRAGMA query_only = OFF",
        "ANALYZE",
    ],
    "mysql": [
        "SELECT 1 INTO OUTFILE '{file}'",
        "select 1 into/**/dumpfile '{file}'",
        "SELECT 1 /*!50000 INTO OUTFILE '{file}' */",
        "SELECT 1 /*M! INTO OUTFILE '{file}' */",
        "SELECT 'a\\'' INTO OUTFILE '{file}' -- '",
        "SELECT 1--1 INTO OUTFILE '{file}'",
        "TRUNCATE dataset_span",
        "SET GLOBAL max_connections = 151",
        "SET STATEMENT tx_read_only = 0 FOR DELETE FROM dataset_span",
        "ANALYZE TABLE parameter",
    ],
}


def test_nothing_changes_without_write(plant, plant_url, tmp_path):
    before = contents(plant)
    for statement in CHANGES + OF_ENGINE[plant.dialect.name]:
        result = command("sql", statement.format(file=tmp_path / "made"), "--db", plant_url)
        assert result.exit_code == 1, statement
        assert "--write" in result.stderr or statement.startswith(("WITH", "SELECT 1;")), statement
    assert contents(plant) == before
    assert query(plant, "SELECT COUNT(*) FROM gearbox") == [(4 * 2048,)]
    assert not list(tmp_path.iterdir())


def test_queries_that_only_mention_writing_are_answered(plant):
    describe = {"sqlite": "PRAGMA table_info(parameter)", "mysql": "DESCRIBE parameter"}
    for sql, rows in {
        "-- drop\nSELECT 'into outfile', '%s :x ?' AS `delete`;": 1,
        "WITH n AS (SELECT 1 UNION ALL SELECT 2) SELECT * FROM n": 2,
        describe[plant.dialect.name]: 5,
    }.items():
        with run_query(plant, sql) as answer:
            assert len(list(answer)) == rows


def test_write_commits_and_the_pool_can_still_write_after_a_read(plant, plant_url):
    with run_query(plant, "SELECT * FROM gearbox") as answer:
        next(iter(answer))
    result = command("sql", "UPDATE parameter SET seed = 5", "--write", "--json", "--db", plant_url)
    assert json.loads(result.stdout) == {"changed": 1}
    assert query(plant, "SELECT seed FROM parameter") == [(5,)]
    with plant.write() as conn:
        conn.exec_driver_sql("UPDATE parameter SET seed = 0")


def test_json_is_the_same_on_every_engine(plant_url):
    sql = "SELECT MIN(ts) AS t, SUM(1) AS n, NULL AS n, 0.5 AS half FROM chiller"
    found = json.loads(command("sql", sql, "--json", "--db", plant_url).stdout)
    assert found == [{"t": "2024-01-01 00:00:00", "n": 600, "n_2": None, "half": 0.5}]
    none = command("sql", "SELECT * FROM plates WHERE seq < 0", "--json", "--db", plant_url)
    assert json.loads(none.stdout) == []
    labels = command("sql", "-", "--json", "--db", plant_url, input="SELECT kind FROM plates")
    assert {row["kind"] for row in json.loads(labels.stdout)} == set(AWKWARD)


def test_a_long_answer_has_one_header_and_every_row(plant_url):
    sql = "SELECT * FROM gearbox, (SELECT 1 AS k UNION SELECT 2) twice"
    lines = command("sql", sql, "--db", plant_url).stdout.splitlines()
    assert len(lines) == 1 + 2 * 4 * 2048
    assert len(json.loads(command("sql", sql, "--json", "--db", plant_url).stdout)) == 2 * 4 * 2048


def test_an_endless_answer_streams_and_ends_quietly_on_a_closed_pipe(plant_url):
    sql = "SELECT a.seq FROM gearbox a, gearbox b, gearbox c"
    words = [sys.executable, "-m", "plantroom", "sql", sql, "--db", plant_url]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().strip() == b"seq"
            process.stdout.close()
            process.wait(PATIENCE_SECONDS)
        finally:
            process.kill()
        assert process.stderr.read() == b""


def test_a_misspelt_view_gets_a_suggestion(plant):
    with (
        pytest.raises(PlantroomError, match="Did you mean 'gearbox_train'"),
        run_query(plant, "SELECT * FROM gearbox_trian"),
    ):
        pass


@pytest.mark.parametrize("column", ["chiller_power", "c.chiller_powr_kw", "`Chiller Power (kW)`"])
def test_a_misspelt_column_or_its_header_gets_a_suggestion(plant_url, column):
    result = command("sql", f"SELECT {column} FROM chiller_train c", "--db", plant_url)
    assert (result.exit_code, "Did you mean 'chiller_power_kw'?" in result.stderr) == (1, True)


def test_a_query_without_quotes_is_explained():
    result = command("sql", "SELECT", "seed", "FROM", "parameter")
    assert (result.exit_code, "in quotes" in result.stderr) == (2, True)


def test_a_query_saved_with_a_byte_order_mark_runs(plant_url):
    result = command("sql", "-", "--json", "--db", plant_url, input="\ufeffSELECT 1 AS n;\r\n")
    assert json.loads(result.stdout) == [{"n": 1}]


@given(st.text("'\"`\\#-/* \nINTO", max_size=12))
def test_quoted_text_neither_hides_nor_fakes_a_file_clause(text):
    quoted = "'" + (text + " INTO OUTFILE").replace("\\", "\\\\").replace("'", "''") + "'"
    assert is_plain_query(f"SELECT {quoted}")
    assert not is_plain_query(f"SELECT {quoted} INTO OUTFILE {quoted}")
