import csv
from datetime import datetime, timedelta

import numpy as np
import pytest

from plantroom.schema.errors import RefusedFile
from tests.etl.reading.loaded import load


@pytest.fixture
def cases(reference_data):
    return reference_data / "cases"


@pytest.fixture
def clean(cases):
    header, *rows = csv.reader((cases / "clean.csv").read_text(encoding="utf-8").splitlines())
    return header[1:], [(datetime.fromisoformat(r[0]), list(map(float, r[1:]))) for r in rows]


def test_every_form_of_the_clean_log_gives_its_rows(cases, clean):
    paths = sorted(cases.glob("same_*"))
    assert len(paths) >= 10
    for path in paths:
        got = load(path)
        rows = sorted(zip(got.times, got.rows, strict=True))
        assert (path.name, got.headers, rows, got.rejects) == (path.name, *clean, [])


def test_status_cells_are_missing_and_switches_are_numbers(cases):
    got = load(cases / "status_cells.csv")
    assert (len(got.rows), got.batches[0].null_cells, got.source.text_columns) == (24, 6, set())
    assert {row[3] for row in got.rows} == {0, 1}


def test_bad_rows_are_rejected_and_repeats_pass_through(cases):
    got = load(cases / "bad_rows.csv")
    assert (len(got.rows), [reject.line for reject in got.rejects]) == (26, [8, 29])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ambiguous_dates.csv", "--day-first or --month-first"),
        ("mixed_day_month.xlsx", "swapped day and month"),
        ("chinese_headers.csv", "--encoding"),
    ],
)
def test_ambiguous_files_name_their_cause(cases, name, cause):
    with pytest.raises(RefusedFile, match=cause):
        load(cases / name)


def test_options_settle_ambiguous_files(cases):
    assert len(load(cases / "ambiguous_dates.csv", date_order="day").rows) == 24
    assert load(cases / "chinese_headers.csv", encoding="gbk").headers[0] == "机组功率"
    times = load(cases / "clock_goes_back.csv", timezone="America/Chicago").times
    assert times == [datetime(2024, 11, 3, 4) + timedelta(minutes=30 * n) for n in range(12)]


def test_recordings_equal_numpy(cases, reference_data):
    published = cases / "b30hz40.txt"
    assert load(published, "gearbox").rows == np.loadtxt(published).tolist()
    copy = reference_data / "data/gearbox/Healthy/h30hz0.csv"
    values = np.concatenate([batch.values for batch in load(copy, "gearbox").batches])
    assert np.array_equal(values, np.loadtxt(copy, delimiter=",", skiprows=1))


def test_published_tables_equal_their_plain_copies(reference_data):
    steel = reference_data / "data/steel"
    names = tuple((steel / "Faults27x7_var").read_text().split())
    got = load(steel / "Faults.NNA", "table", names=names)
    assert got.headers == list(names)
    assert got.rows == np.loadtxt(steel / "faults.csv", delimiter=",", skiprows=1).tolist()
    rows = load(reference_data / "data/wisconsin/breast-cancer-wisconsin.data", "table").rows
    assert (len(rows), sum(row.count(None) for row in rows)) == (699, 16)


@pytest.mark.parametrize(
    ("name", "count", "time", "value"),
    [
        ("AirQualityUCI.csv", 9357, datetime(2004, 3, 10, 18), 2.6),
        ("weather23_12.xlsx", 4451, datetime(2023, 12, 1, 0, 5, 34), 64.1),
        ("weather24_08.csv", 4489, datetime(2024, 8, 1, 0, 1, 26), 80.2),
    ],
)
def test_untidy_logs_load_whole(reference_data, name, count, time, value):
    got = load(reference_data / "data/untidy" / name)
    assert (len(got.times), got.times[0], got.rows[0][0], got.rejects) == (count, time, value, [])
