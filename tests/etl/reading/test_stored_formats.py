import re
import zipfile
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import openpyxl
import pyarrow as pa
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils.datetime import MAC_EPOCH
from pyarrow import parquet

from plantroom.etl.reading import sheet_xml, xlsx
from plantroom.schema.errors import RefusedFile
from tests.etl.reading.loaded import load

TIMES = [datetime(2024, 3, 13, hour, 10) for hour in range(3)]
POWER = [["Time", "Power"], *([t, v] for t, v in zip(TIMES, [1.234, 2.125, 3], strict=True))]
FLOW = [["time", "Flow"], *([t, "7,5"] for t in TIMES)]


def workbook(folder, sheets, epoch=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    book.epoch = epoch or book.epoch
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def rewritten(path, change):
    """Return a copy of a workbook with its sheets' XML changed."""
    copy = path.with_name("changed.xlsx")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheets/" in name else old.read(name))
    return copy


def without_references(xml):
    return re.sub(rb'<c r="\w+"', b"<c", xml)


CELLS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-999, 999_999).map(lambda n: n / 1000 if n % 1000 else n),
    st.text('aé<&>" \n\t', min_size=1, max_size=5),
    st.datetimes(datetime(1900, 1, 5), datetime(2100, 1, 1)),
    st.times(),
    st.timedeltas(timedelta(), timedelta(days=3)),
    st.sampled_from(["#N/A", "=1+1"]),
)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.lists(CELLS, max_size=30), max_size=12), st.sampled_from([None, MAC_EPOCH]))
def test_the_quick_sheet_reader_agrees_with_openpyxl(tmp_path_factory, rows, epoch):
    path = workbook(tmp_path_factory.getbasetemp(), {"a": rows}, epoch)

    def cells():
        ((grid, lines),) = xlsx.open_xlsx(path, None)
        return lines, [(row.line, "|".join(row.cells).rstrip("|")) for row in grid.head()]

    def irregular(*_):
        raise sheet_xml.Irregular

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(xlsx, "_any_rows", None)
        patch.setattr(sheet_xml, "_BLOCK_BYTES", 900)
        quick = cells()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(xlsx, "read_regular_sheet", irregular)
        assert quick == cells()


@pytest.mark.parametrize("change", [bytes, without_references])
@pytest.mark.parametrize("epoch", [None, MAC_EPOCH])
def test_a_sheet_gives_its_stored_values_and_row_numbers(tmp_path, change, epoch):
    rows = [["Plant 2"], [], *POWER, [], ["Average", 2.1]]
    got = load(rewritten(workbook(tmp_path, {"a": rows}, epoch), change), decimal=",")
    assert (got.times, got.rows) == (TIMES, [[1.234], [2.125], [3]])
    assert (got.lines, got.line_count) == ([4, 5, 6], 8)


def test_a_sheet_may_split_date_and_time_and_start_anywhere(tmp_path):
    rows = [[], [None, "Date", "Time", "Power"], [None, date(2024, 3, 13), time(6, 30), 1.5]]
    got = load(workbook(tmp_path, {"a": rows}))
    assert (got.headers, got.times) == (["Power"], [datetime(2024, 3, 13, 6, 30)])


def test_a_note_beside_a_row_costs_no_data(tmp_path):
    rows = POWER + POWER[1:] * 500 + [[TIMES[0], 9.5, None, "pump changed"]]
    got = load(workbook(tmp_path, {"a": rows}))
    assert (got.rows[-1], got.rejects) == ([9.5], [])
    assert "line 1505" in got.notices


def test_the_sheets_of_a_log_unite_their_sensors(tmp_path):
    sheets = {"about": [["Made by"], ["the plant"]], "a": POWER, "b": FLOW, "end": [["Bye"]]}
    got = load(workbook(tmp_path, sheets), batch_size=2)
    assert (got.headers, got.times) == (["Power", "Flow"], TIMES * 2)
    assert got.rows == [[1.234, None], [2.125, None], [3, None]] + [[None, 7.5]] * 3
    assert (got.lines, got.line_count) == ([4, 5, 6, 8, 9, 10], 11)
    assert "'about': skipped" in got.notices


def test_one_sheet_decides_the_date_order_for_all(tmp_path):
    sheets = {day: [["Time", "Power"], [f"{day}/04/2024", 1.5]] for day in ("03", "13")}
    assert load(workbook(tmp_path, sheets)).times == [datetime(2024, 4, 3), datetime(2024, 4, 13)]


def test_sheets_of_a_table_follow_each_other_by_name(tmp_path):
    sheets = {"a": [["p", "q"], [1.5, 2.5]], "b": [["Q", "P"], [4.5, 3.5]], "c": [["notes"], ["x"]]}
    assert load(workbook(tmp_path, sheets), "table").rows == [[1.5, 2.5], [3.5, 4.5]]


@pytest.mark.parametrize("kind", ["table", "gearbox"])
def test_sheets_that_do_not_belong_together_ask_for_a_choice(tmp_path, kind):
    path = workbook(tmp_path, {"One": [["p", "q"], [1.5, 2.5]], "Two": [["p", "r"], [3.5, 4.5]]})
    with pytest.raises(RefusedFile, match="'One', 'Two' with --sheet"):
        load(path, kind)
    assert load(path, kind, sheet="two").rows == load(path, kind, sheet="2").rows == [[3.5, 4.5]]
    with pytest.raises(RefusedFile, match="no sheet 'Three'"):
        load(path, kind, sheet="Three")


@pytest.mark.parametrize("text", ["<t>A &amp; B</t>", "<r><t>A &amp;</t></r><r><t> B</t></r>"])
def test_shared_strings_are_read_plain_or_formatted(tmp_path, text):
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    entry = f'<Override PartName="/xl/texts.xml" ContentType="{kind}"/>'.encode()
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    path = workbook(tmp_path, {"a": [["x"], [1.5]]})
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "shared.xlsx", "w") as new:
        for name in old.namelist():
            xml = re.sub(rb'<c r="A1".*?</c>', b'<c r="A1" t="s"><v>1</v></c>', old.read(name))
            new.writestr(name, re.sub(rb"(<Types.*?>)", rb"\1" + entry, xml))
        new.writestr("xl/texts.xml", f'<sst xmlns="{space}"><si><t>0</t></si><si>{text}</si></sst>')
    assert load(tmp_path / "shared.xlsx", "table").headers == ["A & B"]


def test_a_sheet_that_is_cut_short_is_refused(tmp_path):
    path = rewritten(workbook(tmp_path, {"a": POWER}), lambda xml: xml[: xml.rindex(b"<row")])
    with pytest.raises(RefusedFile, match="damaged"):
        load(path)


def test_an_old_workbook_is_read(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("a")
    for line, (moment, value) in enumerate(POWER):
        sheet.write(line, 0, moment, xlwt.easyxf(num_format_str="M/D/YY h:mm"))
        sheet.write(line, 1, value)
        sheet.write(line, 2, line == 2 if line else "Running")
    book.save(tmp_path / "old.xls")
    got = load(tmp_path / "old.xls")
    assert (got.times, got.rows) == (TIMES, [[1.234, 0], [2.125, 1], [3, 0]])


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_parquet_keeps_types_nulls_and_zones(tmp_path, zone):
    moments = [t.replace(tzinfo=zone and ZoneInfo(zone)) for t in TIMES]
    columns = {
        "at": pa.array([*moments, None], pa.timestamp("ns", zone)),
        "Power": [0.1 + 0.2, None, 1.234, 4.0],
        "On": [True, False, None, True],
        "Mode": pa.array(["cool", None, "heat", "cool"]).dictionary_encode(),
        "Tags": [[1], [], [], []],
    }
    parquet.write_table(pa.table(columns), tmp_path / "log.parquet", row_group_size=1)
    got = load(tmp_path / "log.parquet", batch_size=3, decimal=",")
    assert got.rows == [[0.1 + 0.2, 1, "cool"], [None, 0, None], [1.234, None, "heat"]]
    assert got.times == [t - timedelta(hours=9 if zone else 0) for t in TIMES]
    assert got.source.utc_offset_minutes == (540 if zone else None)
    assert ([reject.line for reject in got.rejects], len(got.batches)) == ([4], 2)


def test_parquet_that_is_cut_short_is_refused(tmp_path):
    path = tmp_path / "log.parquet"
    parquet.write_table(pa.table({"a": [1.5]}), path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(RefusedFile, match="damaged"):
        load(path, "table")
