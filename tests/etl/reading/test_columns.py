import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plantroom.schema.errors import RefusedFile

WAVE = [(n * 37 % 11 - 5.25, n * 17 % 7 - 3.25) for n in range(30)]
WAVE_ROWS = [list(row) for row in WAVE]


def log_of(cells, separator=";"):
    return f"Time{separator}Power\n" + "".join(f"2024-03-13{separator}{c}\n" for c in cells)


def column(loaded, place=0):
    return [row[place] for row in loaded.rows]


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=30),
    st.sampled_from([",.", ".,", " ,", "\u202f,", "'."]),
    st.sampled_from([1, 70]),
)
def test_thousands_separators_and_decimal_marks_are_read(read, cents, marks, repeats):
    values = [each / 100 for each in cents] * repeats
    cells = [f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in values]
    assert column(read(log_of(cells))) == values


def test_the_decimal_mark_is_sought_beyond_the_head(read):
    cells = ["0"] * 3000 + ["1,234", "2,5"]
    assert column(read(log_of(cells, "\t")))[-2:] == [1.234, 2.5]


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_a_mark_that_could_group_thousands_is_asked_about(read, cell, point, comma):
    text = log_of(["987", cell])
    with pytest.raises(RefusedFile, match=f"line 3: {cell} could be .*--decimal"):
        read(text)
    assert column(read(text, decimal=".")) == [987, point]
    assert column(read(text, decimal=",")) == [987, comma]


def test_one_channel_with_decimal_commas_is_not_taken_for_two(read):
    text = "a1\n1,5\n-2,25\n3,5\n"
    with pytest.raises(RefusedFile, match="--decimal"):
        read(text, "gearbox")
    assert read(text, "gearbox", decimal=",").rows == [[1.5], [-2.25], [3.5]]


def test_typed_spellings_of_numbers_are_read(read):
    cells = ["−1.5", "(2.5)", "3.5-", "４.５", "+5.5", " 6.5 ", "ON", "false"]
    assert column(read(log_of(cells))) == [-1.5, -2.5, -3.5, 4.5, 5.5, 6.5, 1, 0]


def test_cells_without_a_finite_number_are_missing_and_counted(read):
    cells = ["No Data", "#DIV/0!", "inf", "1e999", "", "??? 0.0", "about 7", "0x10"]
    got = read(log_of(["1.5"] * 3 + cells))
    assert column(got) == [1.5] * 3 + [None] * 8
    assert got.batches[0].null_cells == 8
    assert "'about 7' on line 11" in got.notices


def test_a_cell_in_another_unit_is_missing_rather_than_a_thousand_times_off(read):
    assert column(read(log_of(["900 W", "950 W", "1.2 kW"]))) == [900, 950, None]


@pytest.mark.parametrize("kind", ["chiller", "table"])
@pytest.mark.parametrize("cells", [["No Data"] * 50, ["Awaiting install"] * 2000 + ["1.5"] * 500])
def test_a_sensor_that_starts_without_numbers_is_a_number_column(read, kind, cells):
    text = "Flow,Power,Time\n" + "".join(f"2.5,{cell},2024-03-13\n" for cell in cells)
    got = read(text, kind)
    assert 1 not in got.source.text_columns
    assert column(got, 1) == [1.5 if cell == "1.5" else None for cell in cells]


def test_a_column_that_starts_empty_may_hold_labels(read):
    got = read("size,fault\n" + "1.5,\n" * 2000 + "2.5,crack\n", "table")
    assert got.rows[-2:] == [[1.5, None], [2.5, "crack"]]


def test_a_class_column_keeps_its_labels_verbatim(read):
    labels = ["None", "NA", "off", "01", "1.50", "?", ""]
    text = "size,class\n" + "".join(f"1.5,{label}\n" for label in labels)
    got = read(text, "table", text_headers=frozenset({"class"}))
    assert column(got, 1) == [*labels[:5], None, None]


def test_a_column_that_the_dataset_holds_as_numbers_keeps_even_a_few(read):
    text = "size,mass\n2.5,7\n" + "1.5,heavy\n" * 50
    assert column(read(text, "table"), 1)[:2] == ["7", "heavy"]
    assert column(read(text, "table", number_headers=frozenset({"mass"})), 1)[:2] == [7, None]


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        ([""] * 2000 + ["Ice"], "Ice"),
        (["Off"] * 2000 + ["Ice"], "Ice"),
        (["On", "Off", "Hand", "On"], 1),
    ],
)
def test_a_logs_mode_is_text_however_late_it_shows_and_a_switch_is_a_number(read, cells, last):
    got = read("Time,Power,Mode\n" + "".join(f"2024-03-13,1.5,{cell}\n" for cell in cells))
    assert column(got, 1)[-1] == last


def test_labels_that_differ_only_in_case_are_pointed_out(read):
    got = read("size,grade\n1.5,poor\n2.5,POOR\n3.5,cafe\u0301\n", "table")
    assert column(got, 1) == ["poor", "POOR", "caf\xe9"]
    assert "'POOR' and 'poor'" in got.notices


def test_a_no_break_space_makes_no_second_class(read):
    got = read("size,fault\n1.5,deep crack\n2.5,deep\xa0crack\n", "table")
    assert column(got, 1) == ["deep crack"] * 2


def test_a_table_of_words_alone_has_its_first_row_as_header(read):
    got = read("sky,wind\nsunny,weak\nrain,strong\n", "table")
    assert (got.headers, got.rows) == (["sky", "wind"], [["sunny", "weak"], ["rain", "strong"]])


def test_a_word_among_the_first_numbers_does_not_make_a_header(read):
    got = read("site,size\nroof,about 5\n" + "roof,1.5\nhall,2.5\n" * 3, "table")
    assert (got.headers, got.rows[0], len(got.rows)) == (["site", "size"], ["roof", None], 7)


def test_a_table_drops_repeated_headers_and_totals_but_keeps_sparse_rows(read):
    rows = "site,a,b\nroof,1.5,2\nsite,a,b\nmax,,\nhall,2.5,3\nTotal,4,5\n"
    got = read(rows, "table")
    assert (column(got), got.not_data) == (["roof", "max", "hall"], 3)


def test_years_can_name_columns(read):
    got = read("site,2021,2022,2023\nroof,1.5,2,3\nhall,1,2,3.5\n", "table")
    assert (got.headers, len(got.rows)) == (["site", "2021", "2022", "2023"], 2)
    assert len(read("1,2,3\n4,5,6\n7,8,9.5\n", "table").rows) == 3


def test_names_serve_a_file_without_header(read):
    assert read("1,2\n3,4\n", "table").headers == ["column1", "column2"]
    got = read('"1\t2"\n"3\t4"\n', "table", names=("p", "q"))
    assert (got.headers, got.rows) == (["p", "q"], [[1, 2], [3, 4]])
    with pytest.raises(RefusedFile, match="--names gives 3 names"):
        read("1,2\n3,4\n", "table", names=("p", "q", "r"))


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (" Flow (%) ,Flow,Flow", ["Flow (%)", "Flow", "Flow (2)"]),
        ('"a\nb",,=c', ["a b", "column2", "=c"]),
        ("Pump 1,,Pump 2\nkW,Flow,Flow", ["kW", "Pump 1 Flow", "Pump 2 Flow"]),
    ],
)
def test_headers_come_back_stripped_and_distinct(read, header, names):
    assert read(f"{header}\n1.5,2.5,3.5\n", "table").headers == names


@pytest.mark.parametrize(
    ("header", "axis"),
    [
        ("Time (s),a,b\n", "{seconds}"),
        (",a,b\n", "{n}"),
        ("sample,a,b\n", "{n}"),
        ("stamp,a,b\n", "2024-03-13 10:00:00.{n:03}"),
        ("note,a,b\n", "bench"),
        ("", "{seconds}"),
    ],
)
def test_a_recording_leaves_out_its_time_index_or_note_column(read, header, axis):
    lines = (f"{axis.format(n=n, seconds=n / 256)},{a},{b}\n" for n, (a, b) in enumerate(WAVE))
    got = read(header + "".join(lines), "gearbox")
    assert got.rows == WAVE_ROWS
    assert "left out" in got.notices


def test_a_channel_is_kept_though_it_rises_or_is_called_t(read):
    got = read("a1,t\n" + "".join(f"{n},{a}\n" for n, (a, _) in enumerate(WAVE)), "gearbox")
    assert got.headers == ["a1", "t"]


@pytest.mark.parametrize(
    "header", ["0,1\n", "25600,2\nleft,right\n", "# a b\n", "Rate,25600\nx,y\ng,g\n"]
)
def test_the_header_of_a_recording_is_no_sample(read, header):
    separator = " " if "#" in header else ","
    got = read(header + "".join(f"{a}{separator}{b}\n" for a, b in WAVE), "gearbox")
    assert (got.rows, got.rejects, got.source.has_header) == (WAVE_ROWS, [], True)


@pytest.mark.parametrize("bad", ["1.5,", "NaN,NaN", "1.5,high", "ERR,ERR", "1.5"])
@pytest.mark.parametrize("line", [2, 10])
def test_a_sample_with_a_gap_is_rejected(read, bad, line):
    lines = ["a,b", *(f"{a},{b}" for a, b in WAVE)]
    lines.insert(line - 1, bad)
    got = read("\n".join(lines), "gearbox")
    assert (got.headers, got.rows) == (["a", "b"], WAVE_ROWS)
    assert [(reject.line, reject.text) for reject in got.rejects] == [(line, bad)]


def test_a_channel_with_no_numbers_refuses_the_recording(read):
    with pytest.raises(RefusedFile, match="channel 'b' has no number"):
        read("a,b\n1.5,\n2.5,\n", "gearbox")
