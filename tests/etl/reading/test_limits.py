import gzip
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from plantroom.etl.reading import limits
from plantroom.schema.errors import RefusedFile
from tests.etl.reading.loaded import load

MIB = 1 << 20
CAPPED = """
import pathlib, resource, sys
import openpyxl, pyarrow.compute
from plantroom.etl.reading.sources import ReadOptions, RefusedFile, open_source
status = pathlib.Path("/proc/self/status").read_text()
cap = int(status.split("VmData:")[1].split()[0]) * 1024 + (200 << 20)
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
try:
    for _ in open_source(pathlib.Path(sys.argv[1]), ReadOptions("table")).batches():
        pass
except RefusedFile as error:
    print(error)
"""


def endless_line(path):
    with path.open("wb") as file:
        file.write(b"a,b\n" + b"1.5,2.5\n" * 2000)
        file.truncate(4000 * MIB)


def gzip_bomb(path):
    path.write_bytes(gzip.compress(b"1,2\n" * MIB) * 1000)


def many_columns(path):
    path.write_text(("1," * 400_000 + "1\n") * 20)


def workbook_bomb(path):
    openpyxl.Workbook().save(path)
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive,
        archive.open("xl/worksheets/sheet2.xml", "w") as part,
    ):
        for _ in range(80):
            part.write(b" " * MIB)


def far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(path)


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (endless_line, "line 2002: the line is longer than the limit of 1 MiB"),
        (gzip_bomb, "limit of 200 times its size"),
        (many_columns, "400,001 columns are more than the limit of 900"),
        (workbook_bomb, "limit of 200 times its size"),
        (far_cell, "16,384 columns are more than the limit of 900"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, make, message):
    path = tmp_path / "large.xlsx"
    make(path)
    assert message in subprocess.check_output([sys.executable, "-c", CAPPED, path], text=True)


def wide_log(sensors, rows=2):
    header = "Time," + ",".join(f"s{n}" for n in range(sensors))
    return header + f"\n2024-03-13 00:00{',1' * sensors}" * rows


def test_nine_hundred_sensors_are_the_most(read):
    assert len(read(wide_log(900)).headers) == 900
    with pytest.raises(RefusedFile, match="901 columns"):
        read(wide_log(901))


def test_a_wide_log_comes_in_smaller_batches(read):
    sizes = [batch.values.size for batch in read(wide_log(900, 4000)).batches]
    assert (sum(sizes), max(sizes) <= limits.MAX_BATCH_CELLS) == (900 * 4000, True)


def test_empty_columns_to_the_edge_of_a_sheet_do_not_count(read):
    padding = "," * 16_382
    assert read(f"a,b{padding}\n1.5,2.5{padding}\n", "table").rows == [[1.5, 2.5]]


@pytest.mark.parametrize("limit", ["MAX_WORKBOOK_BYTES", "MAX_STRUCTURE_BYTES"])
def test_a_workbook_is_measured_before_it_is_unpacked(tmp_path, monkeypatch, limit):
    openpyxl.Workbook().save(tmp_path / "book.xlsx")
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(RefusedFile, match="unpacks to more than the limit"):
        load(tmp_path / "book.xlsx")
