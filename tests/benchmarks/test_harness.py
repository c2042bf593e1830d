"""The harness reports what a command did, and nothing that the suite around it did."""

import sys

import pytest

from benchmarks.harness import Result, markdown_row, real_gearbox, time_process


def test_peak_memory_is_the_process_s_own():
    ballast = b"x" * 300_000_000
    timing = time_process([sys.executable, "-c", "print(len(b'x' * 100_000_000))"])
    assert timing.value == "100000000\n"
    assert 100 < timing.peak_mb < 150 < len(ballast) / 1e6


def test_failed_process_is_an_error_and_not_a_time():
    with pytest.raises(RuntimeError, match="code 1:\nno disk"):
        time_process([sys.executable, "-c", "raise SystemExit('no disk')"])


def test_row_shows_the_ratio_and_a_missed_target():
    row = markdown_row(Result("a|b", 2.0, "pandas", 7.0, peak_mb=1234.5, target=4))
    assert row == r"| a\|b | 2 | pandas | 7 | 3.5× | 1,234 | 4× **missed** |  |"
    assert "missed" not in markdown_row(Result("load", 2.0, "pandas", 8.0, target=4))


def test_real_gearbox_is_split_as_the_views_split_it(reference_data):
    split = real_gearbox()
    assert split.x_train.shape == (1_414_775, 5)
    assert len(split.y_test) == 2_021_119 - 1_414_775
