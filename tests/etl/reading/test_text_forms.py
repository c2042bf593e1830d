import csv
import gzip
import io
import subprocess
import sys
from contextlib import suppress
from datetime import datetime

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from plantroom.schema.errors import RefusedFile
from tests.etl.reading.loaded import load

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)

HEADER = "Time,Power,Flow\n"
BODY = "2024-03-13 00:00,1.5,20\n2024-03-13 01:00,2.5,30\n2024-03-13 02:00,3.5,40\n"
LOG = HEADER + BODY
ROWS = [[1.5, 20], [2.5, 30], [3.5, 40]]

SAME_LOG = {
    "windows": LOG.replace("\n", "\r\n"),
    "old mac": LOG.replace("\n", "\r"),
    "doubled returns": LOG.replace("\n", "\r\r\n"),
    "no last newline": LOG.rstrip(),
    "byte-order mark": "\ufeff" + LOG,
    "utf-16": LOG.replace(",", "\t").encode("utf-16"),
    "utf-16 with no mark": LOG.encode("utf-16-le"),
    "gzip": gzip.compress(LOG.encode()),
    "pipes": LOG.replace(",", "|"),
    "padded": LOG.replace(",", " , "),
    "padded and quoted": '"' + LOG.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "lines in quotes": "".join(f'"{line}"\n' for line in LOG.splitlines()),
    "spaces": LOG.replace(",", "   "),
    "decimal commas": LOG.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": LOG.replace(",", " ").replace(".", ","),
    "trailing separator in rows only": HEADER + BODY.replace("\n", ",\n"),
    "trailing separator in header only": HEADER.replace("\n", ",\n") + BODY,
    "title": "sep=,\nPlant 2\nExported:,2024-04-01 10:00\n\n" + LOG,
    "padded details": "Site,North,roof\nRate,60,\n,,\n" + LOG,
    "units": HEADER + "-,kW,l/s\n" + BODY,
    "unknown units": HEADER + "zone,knots,furlongs\n" + BODY,
    "logger details": "TOA5,station,model,serial,system\n" + LOG,
    "unused comment column": "Time,Power,Flow,Comment\n" + BODY,
    "groups": ",Chiller,Pump\n" + LOG,
    "ruler": HEADER + "-----,-----,-----\n" + BODY,
    "footer": LOG + "\nTotal,7.5,90\nRows exported:,3\nEnd of report\n# 3 rows\n",
    "header again": HEADER + BODY.replace("30\n", "30\n" + HEADER),
    "index": "," + HEADER + "".join(f"{i},{r}\n" for i, r in enumerate(BODY.splitlines())),
    "units in cells": LOG.replace(".5", ".5 kW"),
    "legend": "P_1:,Power\nP_2:,Flow\nTime,P_1,P_2\n" + BODY,
}


@pytest.mark.parametrize("form", SAME_LOG)
@pytest.mark.parametrize("batch_size", [1, 1000])
def test_a_log_reads_the_same_however_it_was_saved(read, form, batch_size):
    got = read(SAME_LOG[form], batch_size=batch_size)
    assert (got.headers, got.rows, got.rejects) == (["Power", "Flow"], ROWS, [])
    assert got.times == [datetime(2024, 3, 13, hour) for hour in range(3)]


@seeded
@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1),
    st.sampled_from([",", ";", "\t", " ", "  \t"]),
    st.sampled_from(["{!r}", "{:+.17e}"]),
    st.booleans(),
    st.integers(1, 9),
)
def test_doubles_are_exact_on_both_parsers(read, rows, separator, form, dirty, batch_size):
    lines = [separator.join(map(form.format, row)) for row in rows]
    header = separator.join(["left", "middle", "right"])
    text = "\n".join([header, *lines[:1], *[header] * dirty, *lines[1:]])
    got = read(text, "gearbox", batch_size=batch_size, decimal=".")
    assert got.rows == [list(row) for row in rows]


@seeded
@given(
    st.lists(st.text('ab ,;"\n', max_size=6).map(lambda text: f"x{text}y"), min_size=1),
    st.integers(1, 6),
)
@example(['x, "y'], 1)
def test_quoted_cells_keep_their_rows_and_lines(read, labels, batch_size):
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["width", "height", "label"])
    starts = []
    for number, label in enumerate(labels):
        starts.append(out.getvalue().count("\n") + 1)
        writer.writerow([number, 0.5, label])
    got = read(out.getvalue(), "table", batch_size=batch_size, text_headers=frozenset({"label"}))
    assert got.rows == [[n, 0.5, label.replace("\n", " ")] for n, label in enumerate(labels)]
    assert got.lines == starts
    assert got.line_count == out.getvalue().count("\n")


PIECES = ["2024-03-13 05:00", "13/03/2024", "1.5", "7", "1,234", "x", "é", "OFF", ":", "-", "\0"]


@settings(seeded, max_examples=400)
@given(
    st.sampled_from(["", HEADER, LOG, LOG + BODY * 9]),
    st.lists(st.sampled_from([*PIECES, *',,,;\t "\n\n\n']), max_size=40).map("".join),
    st.sampled_from(["chiller", "table", "gearbox"]),
    st.integers(1, 40),
)
def test_any_text_is_refused_or_has_every_line_accounted_for(read, start, tail, kind, size):
    text = start + tail
    with suppress(RefusedFile):
        got = read(text, kind, batch_size=size, encoding="utf-8")
        assert got.line_count == len(text.removesuffix("\n").split("\n"))
        used = got.lines + [reject.line for reject in got.rejects]
        assert len(set(used)) == len(used)


def test_faulty_rows_are_rejected_with_line_and_text(read):
    faulty = [",9,9", "soon,9,9", "2024-03-13 03:00,9", "2024-03-13 04:00,9,9,9"]
    faulty += ['2024-03-13 05:00,"9,9', "2024-02-30 00:00,9,9"]
    got = read(LOG + "\n".join(faulty) + "\n" + BODY + "2024-03-13 06:00,27")
    assert got.rows == ROWS * 2
    assert [(r.line, r.text) for r in got.rejects[:-1]] == list(enumerate(faulty, 5))
    assert (got.rejects[-1].line, "cut off" in got.rejects[-1].reason) == (14, True)


def test_a_last_row_that_lacks_the_usual_trailing_separator_is_cut_off(read):
    got = read(LOG.replace("\n", ",\n") + "2024-03-13 03:00,4.5,5")
    assert (got.rows, [reject.line for reject in got.rejects]) == (ROWS, [5])


def test_an_export_may_leave_out_empty_cells_at_the_end_of_rows(read):
    got = read(LOG + "2024-03-14 00:00,4.5\n" * 30)
    assert (got.rows, got.rejects) == (ROWS + [[4.5, None]] * 30, [])


def test_batches_are_full_repeatable_and_give_their_text(read):
    lines = [f"{n}.25,{n % 7}.5" for n in range(2500)]
    got = read("a,b\n" + "\n".join(lines), "gearbox", batch_size=1000)
    assert [len(batch.values) for batch in got.batches] == [1000, 1000, 500]
    assert got.batches[1].texts(np.array([0, 999])) == [lines[1000], lines[1999]]
    assert 0 < got.batches[0].progress < got.batches[1].progress < got.batches[2].progress == 1
    again = np.concatenate([batch.values for batch in got.source.batches()])
    assert again.tolist() == got.rows


def test_a_faulty_row_keeps_its_line_deep_in_a_large_batch(read):
    rows = [f"{n}.5,{'0' * 60}1.5" for n in range(39_000)]
    rows[35_000] = "7.5"
    got = read("\n".join(["a,b", *rows]), "gearbox")
    assert [(each.line, each.text) for each in got.rejects] == [(35_002, "7.5")]
    assert [row[0] for row in got.rows] == [n + 0.5 for n in range(39_000) if n != 35_000]


def test_a_quoted_cell_may_be_longer_than_any_line(read):
    note = "\n".join(["x" * 800_000] * 3)
    got = read("a,note\n" + "1.5,dry\n" * 1300 + f'2.5,"{note}"\n3.5,wet\n', "table")
    assert got.rows[-2:] == [[2.5, note.replace("\n", " ")], [3.5, "wet"]]


def test_line_ends_and_letters_may_straddle_the_reads_of_a_large_file(read):
    got = read("a,b\r\n" + "1.5,éé\r\n" * 300_000, "table")
    assert (got.line_count, got.not_data, got.rows[-1]) == (300_001, 1, [1.5, "éé"])
    assert {term for batch in got.batches for term in batch.terms.values()} == {"éé"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        ("Power,Flow\n1.5,2.5\n", "load table"),
        (HEADER + BODY.replace(".", ","), "line 1: the header has 3 names"),
        ("Time,Power, kW,Flow\n" + BODY, "line 1: the header has 4 names"),
        (LOG + "Time,Flow,Power\n" + BODY, "line 5: a second header"),
        ("P_1:,Power\nP_2:,Flow\nTime,P_1,P_2\n" + BODY + "P_1:,Flow\n", "line 7: a second"),
        ("<html><table><tr><td>1,2", "not a table"),
        (gzip.compress(LOG.encode(), mtime=0)[:-12], "cut short"),
        (b"PK\x03\x04 and no more", "damaged"),
        (bytes(range(256)) * 4, "(no rows|no column|not text)"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(RefusedFile, match=f"^log.csv.*{cause}"):
        read(text)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(RefusedFile, match="cannot be read"):
        load(tmp_path / "gone.csv")


@pytest.mark.parametrize("name", ["Außentemperatur (°C)", "Débit", "Leitfähigkeit µS", "Größe"])
@pytest.mark.parametrize("encoding", ["cp1250", "cp1252", "cp1254", "cp1257"])
def test_characters_on_which_code_pages_agree_need_no_option(read, name, encoding):
    assert read(LOG.replace("Flow", name).encode(encoding)).headers == ["Power", name]


@pytest.mark.parametrize("name", ["Flow (m³/h)", "Volume m³", "Sun (W/m²)"])
def test_squares_and_cubes_in_western_units_need_no_option(read, name):
    assert read(LOG.replace("Flow", name).encode("cp1252")).headers == ["Power", name]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("机组功率", "gbk"),
        ("功率", "gbk"),
        ("1号泵", "gbk"),
        ("冷水温度", "shift_jis"),
        ("電力", "shift_jis"),
        ("溫度", "big5"),
        ("전력", "cp949"),
        ("Мощность", "cp1251"),
        ("Ток", "cp1251"),
        ("Soğutma", "cp1254"),
        ("Przepływ", "cp1250"),
        ("Moc młyna", "cp1250"),
        ("Průtok", "cp1250"),
        ("Hőmérséklet", "cp1250"),
        ("Teplota zpátečky", "cp1250"),
        ("Lumière", "cp1252"),
        ("Kälte", "cp850"),
    ],
)
def test_other_code_pages_are_asked_for_and_never_garbled(read, name, encoding):
    content = LOG.replace("Flow", name).encode(encoding)
    with pytest.raises(RefusedFile, match="--encoding"):
        read(content)
    assert read(content, encoding=encoding).headers == ["Power", name]


@pytest.mark.parametrize("encoding", ["ascii", "utf-16"])
def test_a_wrong_encoding_is_named(read, encoding):
    with pytest.raises(RefusedFile, match="--encoding"):
        read(LOG.replace("Flow", "°C").encode("cp1252"), encoding=encoding)


def test_bytes_that_are_not_text_cost_only_their_row(read):
    text = "Zpráva\n\nTime,Power,Mode\n2024-03-13 00:00,1.5,léto\n2024-03-13 01:00,2.5,běh\n"
    got = read(text.encode("cp1250"))
    assert got.rows == [[1.5, "léto"]]
    assert [(each.line, "--encoding" in each.reason) for each in got.rejects] == [(5, True)]


def test_a_replacement_character_that_the_export_wrote_is_text(read):
    got = read("T (\ufffdC),site\n1.5,caf\ufffd\n", "table")
    assert (got.headers, got.rows) == (["T (\ufffdC)", "site"], [[1.5, "caf\ufffd"]])


def test_reading_text_imports_no_heavy_library(tmp_path):
    clean, untidy = tmp_path / "clean.csv", tmp_path / "untidy.csv"
    clean.write_text(LOG.replace("Flow", "°C").replace(":00", ":00:00"), encoding="utf-8")
    untidy.write_text("Time;a;b\n" + "13.03.2024 0:00;1,5;on\n13.03.2024 1:00;?;off\nx\n" * 50)
    script = (
        "import sys, pathlib, plantroom.etl.reading.suffixes\n"
        "assert 'numpy' not in sys.modules\n"
        "from plantroom.etl.reading.sources import ReadOptions, open_source\n"
        "list(open_source(pathlib.Path(sys.argv[1]), ReadOptions('chiller')).batches())\n"
        "assert 'pyarrow.compute' not in sys.modules\n"
        "for name in sys.argv[1:]:\n"
        "    for kind in 'chiller', 'table', 'gearbox':\n"
        "        list(open_source(pathlib.Path(name), ReadOptions(kind)).batches())\n"
        "print({'pandas', 'numba', 'openpyxl'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, clean, untidy]
    assert subprocess.check_output(command, text=True).strip() == "set()"
