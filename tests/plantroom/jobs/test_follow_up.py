import subprocess
import sys
from datetime import datetime, timedelta

import pandas as pd
import pytest

from plantroom.jobs import run_job
from plantroom.simulation import TARGET, TIME, ChillerPlant, Recording, write_gearbox
from tests.plantroom.jobs.site import LOG_SOURCE, log

SILENT = (0, [])
DIAGNOSE = '[[source]]\nkind = "gearbox"\npath = "in"\ndiagnose = true\nmachine = "line-3"\n'
PREDICT = f'[[source]]\nkind = "chiller"\npath = "in"\ntarget = "{TARGET}"\npredict = true\n'
RETRAIN = '[[retrain]]\ndataset = "chiller"\nmethod = "svr"\nfeatures = "all"\n'


class Killed(BaseException):
    pass


def run_until(site, words):
    """End a run as a kill would, at the moment that it says something."""

    def listen(event):
        if words in event.message:
            raise Killed

    with pytest.raises(Killed):
        run_job(site.job, listen)


def train_gearbox(site):
    write_gearbox(site.folder / "known", 12, 4096)
    site.command("load", "gearbox", site.folder / "known")
    site.command("train", "svm", "gearbox")


def record(site, name, **settings):
    return Recording(20, n_samples=4096, repeat=1, **settings).write(site.inbox / name)


def log_until(site, day, **settings):
    ChillerPlant(24 * day, 4, timedelta(hours=1), **settings).write(site.inbox / "log.csv")


def test_each_fault_and_unusable_recording_raises_one_alarm(any_site):
    site = any_site
    train_gearbox(site)
    site.plan(DIAGNOSE)
    record(site, "b30hz20.csv")
    assert site.run() == SILENT
    broken = record(site, "tonight.csv", broken=True)
    site.put("short.csv", "".join(broken.read_text().splitlines(True)[:1] + ["1,2,3,4\n"] * 9))
    code, lines = site.run()
    assert (code, len(lines)) == (4, 2)
    assert f"line-3: {broken} is broken_tooth" in " ".join(lines)
    assert "short.csv is unusable" in " ".join(lines)
    broken.touch()
    assert site.run() == SILENT
    verdicts = site.query("SELECT verdict FROM diagnosis WHERE machine = 'line-3' ORDER BY file")
    assert verdicts == [("healthy",), ("unusable",), ("broken_tooth",)]
    assert site.count("gearbox_train") + site.count("gearbox_test") == 12 * 4096


def test_a_file_that_is_the_start_of_another_is_judged_on_its_own_samples(site):
    train_gearbox(site)
    site.plan(DIAGNOSE)
    start = record(site, "b-start.csv").read_text()
    whole = site.put("a-whole.csv", start + "1,2,3,4\n" * 4096)
    code, [line] = site.run()
    assert (code, f"{whole} is unusable" in line) == (4, True)
    site.put("c-start.csv", "".join(start.splitlines(True)[:2049]))
    assert site.run() == SILENT
    verdicts = site.query("SELECT n_samples, verdict FROM diagnosis ORDER BY 1")
    assert verdicts == [(2048, "healthy"), (4096, "healthy"), (8192, "unusable")]


def test_a_name_cannot_hide_a_fault_and_each_machine_gets_its_alarm(site):
    train_gearbox(site)
    record(site, "h30hz20.csv", broken=True)
    for machine, more in (("line-3", ""), ("line-4", "score_only = false\n")):
        site.plan(DIAGNOSE.replace("line-3", machine) + more)
        code, [line] = site.run()
        assert (code, line.startswith(f"alarm: {machine}: ")) == (4, True)
        assert "h30hz20.csv is broken_tooth" in line


def test_each_source_of_one_machine_is_judged_at_its_own_load(site):
    train_gearbox(site)
    for load in 10, 40:
        Recording(load, n_samples=4096, repeat=1).write(site.inbox / f"{load}" / "a.csv")
    site.plan("".join(DIAGNOSE.replace('"in"', f'"in/{n}"') + f"load = {n}\n" for n in (10, 40)))
    assert site.run() == SILENT
    verdicts = site.query("SELECT load_pct, verdict FROM diagnosis ORDER BY file")
    assert verdicts == [(10, "healthy"), (40, "healthy")]


def test_a_recording_waits_through_kills_and_a_missing_model_for_its_alarm(site):
    site.plan(DIAGNOSE)
    broken = record(site, "tonight.csv", broken=True)
    run_until(site, "loaded")
    code, [line] = site.run()
    assert (code, "no model yet" in line) == (1, True)
    broken.unlink()
    train_gearbox(site)
    run_until(site, "is broken_tooth")
    code, [line] = site.run()
    assert (code, "tonight.csv is broken_tooth" in line) == (4, True)
    assert site.run() == SILENT


def test_waste_raises_one_alarm_and_is_never_learnt_as_normal(site):
    waste = {"rise_from": datetime(2024, 1, 1) + timedelta(days=100), "rise": 0.25}
    site.plan(PREDICT + RETRAIN)
    log_until(site, 100, **waste)
    assert site.run() == SILENT
    assert site.count("prediction") == 2400
    log_until(site, 170, **waste)
    code, [line] = site.run()
    assert (code, "more than expected" in line) == (4, True)
    assert site.query("SELECT run_id, is_current FROM run_summary ORDER BY 1") == [(1, 1), (2, 0)]
    assert site.count("job_log WHERE message LIKE 'Not promoted%flagged for excess.'") == 1
    log_until(site, 175, **waste)
    assert site.run() == SILENT
    assert site.query("SELECT run_id, COUNT(*) FROM prediction GROUP BY run_id") == [(1, 24 * 175)]


def trained_on_sound_days(site, **settings):
    """Return the next 40 days of the log."""
    plant = ChillerPlant(24 * 100, 4, timedelta(hours=1), **settings)
    frame = plant.table().to_pandas()
    site.put("sound.csv", frame[: 24 * 60].to_csv(index=False))
    site.command("split", "--ratio", "0.95")
    site.plan(PREDICT + RETRAIN)
    assert site.run() == SILENT
    site.plan(PREDICT)
    return frame[24 * 60 :].copy()


def test_a_late_file_that_moves_the_start_of_the_waste_raises_no_second_alarm(site):
    frame = trained_on_sound_days(site, rise_from=datetime(2024, 3, 1), rise=0.25)
    early = frame[TIME] < pd.Timestamp("2024-03-06")
    site.put("second.csv", frame[~early].to_csv(index=False))
    code, [line] = site.run()
    assert (code, "more than expected from 2024-03-06" in line) == (4, True)
    site.put("first.csv", frame[early].to_csv(index=False))
    assert site.run() == SILENT


def test_a_log_that_can_no_longer_be_judged_raises_one_alarm(site):
    frame = trained_on_sound_days(site)
    frame["Cooling Load (RT)"] = None
    site.put("new.csv", frame[: 24 * 6].to_csv(index=False))
    assert site.run() == SILENT
    site.put("new.csv", frame[: 24 * 8].to_csv(index=False))
    code, [line] = site.run()
    assert code == 4
    assert "since 2024-03-01, mostly as an input is missing" in line
    site.put("new.csv", frame.to_csv(index=False))
    assert site.run() == SILENT


def test_a_better_model_is_promoted_even_if_the_run_that_trained_it_was_killed(site):
    log_until(site, 30)
    site.command("load", "chiller", site.inbox, "--target", TARGET)
    site.command("train", "svr", "chiller", "--only", "Chilled Water Supply (C)")
    site.plan(PREDICT.replace("predict = true", "") + RETRAIN + "promote = false\n")
    assert site.run() == SILENT
    assert site.query("SELECT run_id FROM run_summary WHERE is_current") == [(1,)]
    site.plan(PREDICT.replace("predict = true", "") + RETRAIN)
    log_until(site, 31)
    run_until(site, "Trained")
    site.run()
    assert site.query("SELECT run_id FROM run_summary WHERE is_current") == [(3,)]


def test_retraining_happens_only_where_and_when_the_file_asks(site):
    loading = PREDICT.replace("predict = true", "")
    for day, plan, runs in [
        (10, "", 0),
        (10, RETRAIN, 1),
        (10, RETRAIN, 1),
        (11, RETRAIN + 'every = "7d"', 1),
        (11, RETRAIN + "min_new_rows = 25", 1),
        (12, RETRAIN + "min_new_rows = 25", 2),
    ]:
        site.plan(loading + plan)
        log_until(site, day)
        assert (site.run(), site.count("run_summary")) == (SILENT, runs)


def test_a_target_without_a_unit_is_no_false_comfort(site):
    log_until(site, 10)
    site.put("log.csv", (site.inbox / "log.csv").read_text().replace(TARGET, "meter"))
    plan = PREDICT.replace(TARGET, "meter")
    site.plan(plan + RETRAIN)
    code, [line] = site.run()
    assert (code, 'unit = "kW"' in line) == (1, True)
    site.plan(plan + 'unit = "kW"\n' + RETRAIN)
    assert (site.run(), site.count("energy_daily")) == (SILENT, 10)


def test_the_report_follows_the_data_and_an_idle_run_stays_light(site):
    site.plan('report = "plant.html"\n' + PREDICT + RETRAIN + 'kernel = "rbf + linear"\n')
    log_until(site, 10)
    assert site.run() == SILENT
    first = (site.folder / "plant.html").read_text()
    words = [sys.executable, "-X", "importtime", "-m", "plantroom", "run", site.job]
    idle = subprocess.run(words, capture_output=True, text=True, check=True)
    assert " sqlalchemy\n" in idle.stderr
    assert " numpy\n" not in idle.stderr
    log_until(site, 20)
    assert site.run() == SILENT
    assert (site.folder / "plant.html").read_text() != first


def test_the_report_follows_a_check_of_the_sensors_made_by_hand(any_site):
    site, page = any_site, any_site.folder / "plant.html"
    site.plan('report = "plant.html"\n' + LOG_SOURCE)
    site.put("a.csv", log(0, 10))
    assert (site.run(), "Partly checked" in page.read_text()) == (SILENT, True)
    site.command("health", "chiller")
    assert (site.run(), "Partly checked" in page.read_text()) == (SILENT, False)
