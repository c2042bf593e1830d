import csv
import io
import subprocess
import sys
from datetime import datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from plantroom.admin import arrow_columns, export_view, file_formats, queries
from plantroom.schema.errors import PlantroomError
from tests.plantroom.admin.plant import AWKWARD, change, command, query

KINDS = AWKWARD * 10


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("view", ["gearbox", "gearbox_windows", "plates", "gearbox_test"])
def test_parquet_holds_exactly_the_rows_of_the_view(plant, view, tmp_path):
    count = export_view(plant, view, tmp_path / "out.parquet")
    table = parquet.read_table(tmp_path / "out.parquet")
    with queries.run_query(plant, f"SELECT * FROM {view}") as answer:
        assert table.column_names == answer.columns
        expected = sorted(answer, key=repr)
    assert sorted((tuple(row.values()) for row in table.to_pylist()), key=repr) == expected
    assert count == len(expected) > 0


@pytest.mark.parametrize(("view", "rows"), [("chiller", 600), ("CHILLER_train", 420)])
def test_a_log_comes_in_time_order_with_exact_values(plant, view, rows, tmp_path):
    for name in ("out.csv", "out.parquet"):
        export_view(plant, view, tmp_path / name)
    expected = query(plant, f"SELECT * FROM chiller ORDER BY ts LIMIT {rows}")
    found = [list(row.values()) for row in read_csv(tmp_path / "out.csv")]
    assert [(t, *map(float, rest)) for t, *rest in found] == [(str(t), *r) for t, *r in expected]
    times = parquet.read_table(tmp_path / "out.parquet")["ts"].to_pylist()
    assert times[:2] == [datetime(2024, 1, 1), datetime(2024, 1, 1, 0, 30)]


def test_text_stays_text_in_a_workbook_and_a_table_keeps_its_file_order(plant, tmp_path):
    export_view(plant, "plates", tmp_path / "out.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows()
    assert [cell.value for cell in header] == ["seq", "width", "温度", "kind"]
    assert [row[3].value for row in rows] == KINDS
    assert {row[3].data_type for row in rows} == {"s"}
    assert sum(row[2].value is None for row in rows) == 1


def test_csv_marks_a_formula_as_text_and_leaves_the_rest(plant, tmp_path):
    export_view(plant, "plates", tmp_path / "out.csv")
    found = sorted(row["kind"] for row in read_csv(tmp_path / "out.csv"))
    assert found == sorted("'=1+1" if kind == "=1+1" else kind for kind in KINDS)
    export_view(plant, "load_history", tmp_path / "loads.csv")
    assert any(
        r["file"].endswith("100% 'plates'; 钢.csv") for r in read_csv(tmp_path / "loads.csv")
    )


def test_csv_keeps_signed_numbers_that_are_held_as_text():
    file = io.BytesIO()
    file_formats.write_csv([pa.table({"=a": ["-1.5", "-1+A1", "@x", " =x", None]})], file)
    lines = file.getvalue().decode("utf-8-sig").splitlines()
    assert lines == ['"\'=a"', '"-1.5"', '"\'-1+A1"', '"\'@x"', '"\' =x"', ""]


@pytest.mark.parametrize("ending", [".csv", ".parquet", ".xlsx"])
def test_an_empty_view_gives_its_header(plant, ending, tmp_path):
    import pandas as pd

    assert export_view(plant, "rejected_row", out := tmp_path / f"out{ending}") == 0
    read = {".csv": pd.read_csv, ".parquet": pd.read_parquet, ".xlsx": pd.read_excel}[ending]
    assert {"load_id", "line", "reason"} <= set(read(out).columns)


def test_parquet_finds_a_type_that_only_late_rows_show(sqlite_db, tmp_path, monkeypatch):
    monkeypatch.setattr(queries, "CELLS_PER_PAGE", 3)
    change(
        sqlite_db,
        "CREATE TABLE mine (a, b, c)",
        "INSERT INTO mine VALUES (NULL, 1, 1), (2, 2.5, 'x')",
    )
    export_view(sqlite_db, "mine", tmp_path / "out.parquet")
    found = parquet.read_table(tmp_path / "out.parquet").to_pydict()
    assert found == {"a": [None, 2], "b": [1.0, 2.5], "c": ["1", "x"]}


def test_an_existing_file_is_kept_unless_told(plant_url, tmp_path):
    (out := tmp_path / "out.csv").write_text("mine")
    result = command("export", "plates", "--out", out, "--db", plant_url)
    assert (result.exit_code, out.read_text()) == (1, "mine")
    assert "--overwrite" in result.stderr
    assert (
        command("export", "plates", "--out", out, "--overwrite", "--db", plant_url).exit_code == 0
    )
    assert len(read_csv(out)) == 90


def test_a_failed_export_leaves_the_old_file_and_nothing_else(sqlite_db, tmp_path):
    change(
        sqlite_db,
        "CREATE TABLE mine (a)",
        "INSERT INTO mine VALUES ('bell' || char(7)), (hex(zeroblob(20000)))",
    )
    (out := tmp_path / "out.xlsx").write_text("mine")
    with pytest.raises(PlantroomError, match="32,767 characters"):
        export_view(sqlite_db, "mine", out, overwrite=True)
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("out.xlsx", "mine")]


def test_a_view_too_long_for_excel_is_refused(plant, tmp_path):
    change(plant, "CREATE VIEW big AS SELECT a.seq FROM gearbox a, chiller b")
    with pytest.raises(PlantroomError, match=r"1,048,575 rows.*\.csv"):
        export_view(plant, "big", tmp_path / "out.xlsx")
    change(plant, "DROP VIEW big")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("view", "out", "code", "said"),
    [
        ("load_histroy", "a.csv", 1, "Did you mean 'load_history'"),
        ("parameter; DROP TABLE parameter", "a.csv", 1, "no view or table"),
        ("parameter", "a.json", 2, ".csv, .parquet or .xlsx"),
        ("parameter", "absent/a.csv", 1, "Check its folder"),
    ],
)
def test_a_wrong_request_is_explained(view, out, code, said, tmp_path):
    result = command("export", view, "--out", tmp_path / out)
    assert result.exit_code == code
    assert said in result.stderr


EXPORTS = """
import sys
from plantroom.admin import export_view
from plantroom.schema import connect
with connect(sys.argv[1]) as db:
    for view in "chiller", "gearbox", "chiller_test", "load_history":
        for ending in "csv", "parquet":
            export_view(db, view, f"{view}.{ending}")
print("pandas" in sys.modules)
"""


def test_an_export_does_not_import_pandas(plant_url, tmp_path):
    words = [sys.executable, "-c", EXPORTS, plant_url]
    assert subprocess.check_output(words, cwd=tmp_path, text=True) == "False\n"


CELLS = [
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False),
    *(st.text(), st.binary(), st.dates(), st.datetimes()),
]


@given(st.one_of([st.lists(st.none() | cell, max_size=20) for cell in CELLS]))
def test_a_drivers_values_become_the_column_that_arrow_would_make(cells):
    assert arrow_columns.from_driver(cells).equals(pa.array(cells))


def test_decimals_become_numbers_and_what_no_type_holds_becomes_text():
    for cells, expected in [
        ([Decimal(0), None, Decimal(7)], [0, None, 7]),
        ([Decimal("0.50")], [0.5]),
        ([2**64 - 1, None], ["18446744073709551615", None]),
        ([1, "a"], ["1", "a"]),
    ]:
        assert arrow_columns.from_driver(cells).equals(pa.array(expected))
