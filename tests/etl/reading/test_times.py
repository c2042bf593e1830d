from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plantroom.schema.errors import RefusedFile

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def log_of(times, header="Time"):
    return f"{header};Power\n" + "".join(f"{time};{n}.5\n" for n, time in enumerate(times))


FORMATS = [
    "%Y-%m-%dT%H:%M:%S",
    "%Y/%m/%d %H:%M:%S",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%d.%m.%Y %H.%M.%S",
    "%d-%b-%y %I:%M:%S %p EST",
    "%A, %B %d, %Y %H:%M:%S",
    "%a %b %d %H:%M:%S %Y",
    "%H:%M:%S %d/%m/%Y",
    "%Y%m%d%H%M%S",
    "%Y%m%dT%H%M%S",
    "%Y年%m月%d日 %H:%M:%S",
    "%d/%m/%Y;%H:%M:%S",
    "%Y-%m-%d 00:00:00;%I:%M:%S %p",
    "%Y%m%d;%H:%M:%S",
]


@seeded
@given(
    st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)), max_size=25),
    st.sampled_from(FORMATS),
    st.integers(1, 30),
)
def test_written_times_read_back(read, times, form, batch_size):
    times = [time.replace(microsecond=0) for time in times] + [datetime(2024, 3, 13, 7, 8, 9)]
    text = log_of([f"{time:{form}}" for time in times], "Date;Time" if ";" in form else "Time")
    got = read(text, batch_size=batch_size)
    assert (got.times, got.source.utc) == (times, False)


@pytest.mark.parametrize(
    ("cell", "offset"),
    [
        ("1710331200", None),
        ("1710331200000", None),
        ("1710331200000000000", None),
        ("2024-03-13T12:00:00Z", 0),
        ("2024-03-13 12:00 UTC", 0),
        ("2024-03-13T17:30:00+05:30", 330),
        ("13/03/2024 07:00:00 -0500", -300),
        ("13 Mar 2024 8:00 PM GMT+8", 480),
    ],
)
@pytest.mark.parametrize("timezone", [None, "Asia/Tokyo"])
def test_offsets_and_epochs_become_utc(read, cell, offset, timezone):
    got = read(log_of([cell]), timezone=timezone)
    assert got.times == [datetime(2024, 3, 13, 12)]
    assert (got.source.utc, got.source.utc_offset_minutes) == (True, offset)


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("45364.00694", datetime(2024, 3, 13, 0, 10)),
        ("45364,5", datetime(2024, 3, 13, 12)),
        ("2024-03-13 24:00", datetime(2024, 3, 14)),
        ("3/13/24 9:05:01.25", datetime(2024, 3, 13, 9, 5, 1, 250_000)),
        ("2024-03-13 09:05:01.1234567", datetime(2024, 3, 13, 9, 5, 1, 123_456)),
        ("2024/3/13 下午 3:05:00", datetime(2024, 3, 13, 15, 5)),
        ("13. März 2024 9:05", datetime(2024, 3, 13, 9, 5)),
    ],
)
def test_less_common_spellings_are_clock_time(read, cell, time):
    got = read(log_of([cell]))
    assert (got.times, got.source.utc) == ([time], False)


def test_hours_run_are_not_taken_for_a_time(read):
    with pytest.raises(RefusedFile, match="load table"):
        read(log_of([45364, 45365], "Run time"))
    daily = read("Date,Run time,T\n2024-03-13,12:30,18.25\n")
    assert (daily.times, daily.rows) == ([datetime(2024, 3, 13)], [[18.25]])


def test_the_hour_may_have_a_column_of_its_own(read):
    got = read(log_of(["2024-03-13;1", "2024-03-13;24"], "Date;Hour"))
    assert got.times == [datetime(2024, 3, 13, 1), datetime(2024, 3, 14)]


def test_the_time_column_can_be_named(read):
    text = "Start,Period end,Power\n2024-03-13 01:00,2024-03-13 02:00,1.5\n"
    assert read(text).times == [datetime(2024, 3, 13, 1)]
    got = read(text, time_column="period_end")
    assert (got.times, got.headers) == ([datetime(2024, 3, 13, 2)], ["Power"])
    with pytest.raises(RefusedFile, match="Did you mean 'Start'"):
        read(text, time_column="Stat")
    with pytest.raises(RefusedFile, match="not a date and time"):
        read(text, time_column="Power")


@pytest.mark.parametrize(("last", "order", "month"), [("13/04", "day", 4), ("03/13", "month", 3)])
def test_a_date_far_down_the_file_decides_the_order(read, last, order, month):
    text = log_of(["03/04/2024 00:00"] * 30_000 + [f"{last}/2024 00:00"])
    got = read(text, usual_date_order="day", batch_size=9000)
    assert (got.source.date_order, got.times[0].month, got.notices) == (order, month, "")


def test_dates_that_go_either_way_need_an_option_or_a_precedent(read):
    text = log_of(["03/04/2024 00:00", "04/04/2024 00:00"])
    with pytest.raises(RefusedFile, match=r"line 2: .*3 April or 4 March.*--day-first"):
        read(text)
    assert read(text, date_order="day").times[0] == datetime(2024, 4, 3)
    usual = read(text, usual_date_order="month")
    assert (usual.times[0], "earlier files" in usual.notices) == (datetime(2024, 3, 4), True)
    assert read(log_of(["04/04/2024 00:00"])).source.date_order is None


@pytest.mark.parametrize(
    ("dates", "options", "cause"),
    [
        (["13/03/2024", "03/14/2024"], {}, "line 3: .*month first, but 13/03/2024 on line 2"),
        (["13/03/2024"], {"date_order": "month"}, "line 2: .*Pass --day-first"),
        (["24/03/09", "24/03/10", "24/03/11"], {}, "two-digit year"),
        (["2024-11-03", "2024-12-03", "03/13/2024"], {}, "swapped day and month"),
    ],
)
def test_contradictory_dates_refuse_the_file(read, dates, options, cause):
    with pytest.raises(RefusedFile, match=cause):
        read(log_of(dates), **options)


@seeded
@given(
    st.sampled_from(
        [
            ("America/Chicago", datetime(2024, 11, 3, 7)),
            ("America/Chicago", datetime(2024, 3, 10, 8)),
            ("Europe/Berlin", datetime(2023, 10, 29, 1)),
            ("America/Santiago", datetime(2024, 4, 7, 3)),
            ("America/Havana", datetime(2024, 11, 3, 5)),
            ("Australia/Lord_Howe", datetime(2024, 4, 6, 15)),
        ]
    ),
    st.sampled_from([5, 10, 15, 30, 60]),
    st.booleans(),
    st.integers(1, 60),
)
def test_clock_changes_are_resolved_by_file_order(read, change, minutes, newest_first, size):
    zone, moment = change
    if "Howe" in zone:
        minutes = min(minutes, 30)
    times = [moment + timedelta(minutes=m) for m in range(-180, 180, minutes)]
    times = times[::-1] if newest_first else times
    clocks = [f"{t.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M}" for t in times]
    got = read(log_of(clocks), timezone=zone, batch_size=size)
    assert (got.times, got.source.utc) == (times, True)


def test_a_copied_row_does_not_turn_the_clock_back(read):
    clocks = ["00:40", "00:50", "01:00", "01:00", "01:10", "01:20"]
    text = "Time,Power\n" + "".join(f"2024-11-03 {clock},1.5\n" for clock in clocks)
    assert [time.hour for time in read(text, timezone="America/Chicago").times] == [
        5,
        5,
        6,
        6,
        6,
        6,
    ]


def test_a_time_that_the_clocks_skipped_is_rejected(read):
    got = read(log_of(["2024-03-10 01:30", "2024-03-10 02:30"]), timezone="America/Chicago")
    assert got.times == [datetime(2024, 3, 10, 7, 30)]
    assert "--timezone" in got.rejects[0].reason


@pytest.mark.parametrize("bad", ["2024-02-30 00:00:00", "", "2024-03-13 00:00:00,x"])
def test_one_bad_time_among_many_costs_only_its_row(read, bad):
    got = read("Time;Power\n" + "2024-03-13 05:00:00;1.5\n" * 600 + f"{bad};2.5\n")
    assert got.times == [datetime(2024, 3, 13, 5)] * 600
    assert [reject.line for reject in got.rejects] == [602]


def test_clock_time_among_offsets_needs_a_zone(read):
    text = log_of(["2024-03-13 01:00Z", "2024-03-13 02:00Z", "2024-03-13 12:00"])
    assert [reject.line for reject in read(text).rejects] == [4]
    assert [time.hour for time in read(text, timezone="Asia/Tokyo").times] == [1, 2, 3]
