import gzip
import io
import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import xlwt

from plantroom.jobs import intake, run_job, settling
from plantroom.jobs.settling import looks_whole
from tests.plantroom.admin.plant import command
from tests.plantroom.jobs.site import LOG_SOURCE, Site, age, log
from tests.plantroom.waiting import wait_until

SILENT = (0, [])


def test_new_files_load_silently_and_each_run_is_recorded(any_site):
    site = any_site
    assert site.run() == SILENT
    site.put("a.csv", log(0, 10))
    site.put("notes.docx", "not data")
    assert site.run() == SILENT
    site.put("a.csv", log(0, 15))
    site.put("b.csv", log(12, 20))
    assert site.run() == SILENT
    assert site.run() == SILENT
    assert site.query("SELECT kw FROM chiller ORDER BY ts") == [(200.9 + i,) for i in range(20)]
    columns = "job, status, exit_code, files_found, files_loaded, rows_loaded"
    assert site.query(f"SELECT {columns} FROM job_history ORDER BY job_run_id") == [
        ("nightly", "done", 0, *counts) for counts in [(0, 0, 0), (1, 1, 10), (2, 2, 10), (2, 0, 0)]
    ]
    assert site.count("job_file") == 2


def test_paths_are_relative_to_the_job_file(tmp_path, monkeypatch):
    (folder := tmp_path / "[site]").mkdir()
    site = Site(folder, "sqlite:///plant.db")
    site.plan(LOG_SOURCE.replace('"in"', '["in/*.log", "in/**/b*"]'))
    site.put("a.log", log(0, 3))
    (site.inbox / "deep").mkdir()
    site.put("deep/b.csv", log(3, 5))
    site.put("deep/b.csv.part", log(5, 9))
    site.put("other.csv", log(9, 20))
    monkeypatch.chdir(tmp_path)
    assert command("run", "[site]/nightly.toml").exit_code == 0
    assert Site(folder, f"sqlite:///{folder}/plant.db").count("chiller") == 5


def test_a_seen_file_is_not_read_again(site):
    path = site.put("a.csv", log(0, 10))
    site.run()
    before = path.stat()
    path.write_text(log(10, 20)[: before.st_size - 1] + "\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert site.run() == SILENT
    assert site.count("load_history") == 1


def test_an_idle_job_imports_nothing_heavy(site):
    site.put("a.csv", log(0, 10))
    site.run()
    words = [sys.executable, "-X", "importtime", "-m", "plantroom", "run", site.job]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sqlalchemy" in imported
    assert not imported & {"pandas", "sklearn", "numpy", "pyarrow"}


def test_a_refused_file_is_reported_once_and_tried_when_its_options_change(any_site):
    site = any_site
    site.put("good.csv", log(0, 5))
    vague = site.put("vague\n钢.csv", "time,load,kW\n03/04/2024 00:00,1,2\n")
    code, lines = site.run()
    assert (code, len(lines), site.count("chiller")) == (3, 1, 5)
    assert str(site.inbox) in lines[0]
    assert site.run() == SILENT
    vague.write_text("time,load,kW\n03/04/2024 00:00,1,22\n")
    assert site.run()[0] == 3
    site.plan(LOG_SOURCE + "day_first = true\n")
    assert site.run() == SILENT
    assert site.count("chiller") == 6
    assert site.count("job_log WHERE kind = 'refused'") == 2


def test_a_growing_log_reports_each_bad_line_once(site):
    text = log(0, 30) + "never,1,2\n" + log(30, 40).partition("\n")[2]
    site.put("a.csv", text)
    assert site.run()[0] == 3
    site.put("a.csv", text := text + log(40, 50).partition("\n")[2])
    assert site.run() == SILENT
    site.put("a.csv", text + "again,1,2\n" + log(50, 60).partition("\n")[2])
    assert site.run()[0] == 3
    assert site.count("chiller") == 60


@pytest.mark.parametrize("same_run", [True, False])
def test_an_export_that_came_before_its_target_is_not_lost(site, same_run):
    site.put("a.csv", log(0, 5, "time,load,flow"))
    if not same_run:
        assert site.run()[0] == 3
    site.put("b.csv", log(0, 5))
    assert site.run() == SILENT
    assert site.count("chiller WHERE flow = kw") == 5


def test_a_drop_or_another_database_loads_the_files_again(any_site, tmp_path):
    site = any_site
    site.put("a.csv", log(0, 10))
    site.run()
    site.command("drop", "chiller", "--yes")
    assert (site.run(), site.count("chiller")) == (SILENT, 10)
    other = Site(site.folder, f"sqlite:///{tmp_path}/other.db")
    assert (other.run(), other.count("chiller")) == (SILENT, 10)


def test_an_unloaded_file_stays_out_even_if_it_is_copied_in_again(any_site):
    site = any_site
    site.put("a.csv", log(0, 10))
    site.put("b.csv", log(10, 15))
    site.run()
    site.command("unload", 2, "--yes")
    assert site.run() == SILENT
    age(site.put("b.csv", log(10, 15)), 5)
    site.put("b again.csv", log(10, 15))
    site.plan(LOG_SOURCE + "replace = true\n")
    assert (site.run(), site.count("chiller")) == (SILENT, 10)


def test_a_half_written_line_waits_until_it_is_whole_or_has_settled(site):
    text = log(0, 74)
    assert text.endswith("273.9\n")
    site.put("a.csv", text[:-4])
    assert (site.run(), site.count("load_history")) == (SILENT, 0)
    site.put("a.csv", text)
    site.run()
    assert site.query("SELECT MIN(kw), MAX(kw) FROM chiller") == [(200.9, 273.9)]
    unended = site.put("b.csv", log(74, 80).rstrip())
    assert (site.run(), site.count("chiller")) == (SILENT, 74)
    age(unended, 601)
    assert (site.run(), site.count("chiller")) == (SILENT, 80)


def test_a_file_that_changes_while_it_is_watched_is_left(site, monkeypatch):
    site.put("growing.csv", log(0, 5))
    site.put("whole.csv", log(20, 23))
    monkeypatch.setattr(settling, "WATCH_SECONDS", 1e6)
    waits = []

    def write_meanwhile(seconds):
        waits.append(seconds)
        site.put("growing.csv", log(0, 6))

    monkeypatch.setattr(settling, "time", SimpleNamespace(time=time.time, sleep=write_meanwhile))
    outcome = run_job(site.job)
    assert (outcome.exit_code, outcome.counts["files_waiting"], site.count("chiller")) == (0, 1, 3)
    assert waits[0] > 0


def _packed(ending):
    frame, file = pd.read_csv(io.StringIO(log(0, 200))), io.BytesIO()
    if ending == "xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("a")
        for row, cells in enumerate([frame.columns, *frame.to_numpy()]):
            for column, cell in enumerate(cells):
                sheet.write(row, column, cell)
        book.save(file)
    elif ending == "csv.gz":
        file.write(gzip.compress(log(0, 200).encode()))
    else:
        {"xlsx": frame.to_excel, "parquet": frame.to_parquet}[ending](file, index=False)
    return file.getvalue()


@pytest.mark.parametrize("ending", ["xlsx", "xls", "parquet", "csv.gz"])
def test_half_a_packed_file_waits_and_is_refused_only_once_it_has_settled(site, ending):
    whole = _packed(ending)
    assert not any(looks_whole(io.BytesIO(whole[: len(whole) * n // 9])) for n in range(8))
    half = site.put(f"half.{ending}", whole[: len(whole) // 2])
    site.put(f"whole.{ending}", whole)
    assert (site.run(), site.count("chiller")) == (SILENT, 200)
    age(half, 601)
    assert site.run()[0] == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "gbk"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_line_end_is_known_in_any_encoding(encoding, end):
    assert looks_whole(io.BytesIO(f"温度{end}273.9{end}".encode(encoding)))
    assert not looks_whole(io.BytesIO(f"温度{end}27".encode(encoding)))


def test_a_source_is_stale_until_it_brings_new_rows(site):
    site.plan(LOG_SOURCE + 'stale_after = "36h"\n')
    age(site.put("a.csv", log(0, 10)), 37 * 3600)
    code, [line] = site.run()
    assert (code, site.count("chiller")) == (4, 10)
    assert "chiller (in) is stale" in line
    site.put("same rows.csv", log(0, 9))
    assert site.run()[0] == 4
    site.put("b.csv", log(10, 11))
    assert site.run() == SILENT


def test_a_source_that_never_brings_a_file_goes_stale(site, monkeypatch):
    site.plan(LOG_SOURCE + 'stale_after = "1h"\n')
    assert site.run() == SILENT
    hours_later(monkeypatch, 2)
    assert site.run()[0] == 4


def hours_later(monkeypatch, hours):
    """Move the clock of the job's intake alone, so that files still look freshly written."""
    monkeypatch.setattr(intake, "time", SimpleNamespace(time=lambda: time.time() + hours * 3600))


def test_a_log_that_never_rests_gives_its_finished_lines(site, monkeypatch):
    for hours, written, loaded in [(0, 10, 0), (0.1, 20, 0), (1, 30, 29), (1.1, 40, 39)]:
        hours_later(monkeypatch, hours)
        path = site.put("live.csv", log(0, written)[:-4])
        assert site.run() == SILENT
        assert site.query("SELECT COALESCE(SUM(loaded), 0) FROM load_history") == [(loaded,)]
    assert site.query("SELECT DISTINCT file FROM load_history") == [(str(path),)]
    site.put("live.csv", log(0, 40))
    assert site.run() == SILENT
    stored = site.query("SELECT kw FROM chiller ORDER BY ts")
    assert stored == [(float(f"{200 + i}.9"),) for i in range(40)]


def test_a_restless_log_that_is_refused_is_reported_once(site, monkeypatch):
    codes = []
    for hours in range(3):
        hours_later(monkeypatch, hours)
        site.put("live.csv", log(0, 10 + hours, header="time,load,amps")[:-4])
        codes.append(site.run()[0])
    assert (codes, site.count("load_history")) == ([0, 3, 0], 1)


def test_a_file_that_stays_unfinished_for_days_raises_one_alarm(site, monkeypatch):
    site.put("log.xlsx", b"PK\x03\x04 and no more\n")
    codes = []
    for hours in (0, 47, 49, 50):
        hours_later(monkeypatch, hours)
        codes.append(site.run()[0])
    assert codes == [0, 0, 4, 0]


def test_a_missing_folder_fails_and_the_other_sources_still_load(site):
    site.plan(LOG_SOURCE.replace('"in"', '"unmounted"') + LOG_SOURCE)
    site.put("a.csv", log(0, 10))
    code, [line] = site.run()
    assert (code, site.count("chiller")) == (1, 10)
    assert f"{site.folder / 'unmounted'}: No such file" in line
    assert site.query("SELECT status, exit_code FROM job_history") == [("failed", 1)]


HOLDER = """
import sys
from plantroom.jobs import run_job
run_job(sys.argv[1], lambda event: (print(flush=True), sys.stdin.read()))
"""


def test_a_job_refuses_to_overlap_and_a_killed_one_frees_it(any_site):
    site = any_site
    site.put("a.csv", log(0, 10))
    site.put("b.csv", log(10, 20))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, site.job], **pipes) as holder:
        try:
            assert holder.stdout.readline() == b"\n"
            code, [line] = site.run()
            assert (code, "already running" in line) == (5, True)
            other = Path(site.folder, "other.toml")
            other.write_text(site.job.read_text().replace('"in"', '"in/z*"'))
            assert command("run", other).exit_code == 0
        finally:
            holder.kill()
    # A server frees the lock only once it has noticed that the connection is gone.
    wait_until(lambda: site.run()[0] != 5)
    assert site.count("chiller") == 20
    runs = site.query("SELECT status FROM job_history WHERE job = 'nightly' ORDER BY job_run_id")
    assert runs == [("interrupted",), ("done",)]


def test_a_job_outlives_a_restart_of_its_server(server, server_url, tmp_path):
    site, restarts = Site(tmp_path, server_url), []
    site.put("a.csv", log(0, 10))
    site.put("b.csv", log(10, 20))
    outcome = run_job(site.job, lambda _: restarts or restarts.append(server.restart()))
    assert (outcome.exit_code, site.count("chiller"), len(restarts)) == (0, 20, 1)
    assert site.query("SELECT status, rows_loaded FROM job_history") == [("done", 20)]


def test_a_pipe_or_a_dead_link_is_named_and_the_rest_loads(site):
    os.mkfifo(site.inbox / "pipe.csv")
    (site.inbox / "link.csv").symlink_to("nothing")
    site.put("z.csv", log(0, 10))
    code, [link, pipe] = site.run()
    assert (code, site.count("chiller")) == (1, 10)
    assert "link.csv: No such file" in link
    assert "pipe.csv is not a regular file" in pipe
