import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from plantroom import scoring
from plantroom.admin.copying import copy_database
from plantroom.cli import main
from plantroom.etl import load_chiller, load_gearbox, load_table
from plantroom.modeling import train
from plantroom.report import write_report
from plantroom.schema import PlantroomError, connect
from plantroom.simulation import TARGET, ChillerPlant, Recording
from tests.plantroom.admin.plant import change
from tests.plantroom.report.plants import LOG, SCRIPT, text_of


@pytest.fixture
def changed(filled, tmp_path):
    """`changed(sql)` is the page of a copy of the filled database, after some statements."""

    def write(script, **options):
        copy = tmp_path / "copy.db"
        with closing(sqlite3.connect(filled[0].url.database)) as source:
            source.execute("VACUUM INTO ?", [str(copy)])
        with closing(sqlite3.connect(copy)) as conn:
            conn.executescript(script)
        with connect(copy) as db:
            return write_report(db, tmp_path / "copy.html", **options)

    return write


def test_faults_come_first_and_a_healthy_machine_shows_its_earlier_fault(page):
    answers = text_of(page, "answers")
    assert "1 fault In 2 machines" in answers
    assert answers.index(f"{SCRIPT} broken_tooth") < answers.index("fan healthy")
    assert "Before it: 1 broken_tooth, with a fault within a week" in answers


def test_energy_is_of_the_last_whole_week_and_not_of_the_day_after(page):
    used_kwh = LOG.table()[TARGET].to_numpy()[77 * 48 : 84 * 48].sum() / 2
    answers = text_of(page, "answers")
    shown = re.search(r"above the band 18–24 Mar 2024: used ([\d,]+) kWh", answers)[1]
    assert float(shown.replace(",", "")) == pytest.approx(used_kwh, abs=1)
    assert "The week after, 14% metered" in answers


def test_refused_files_and_rejected_rows_are_answers_with_details_below(page):
    answers = text_of(page, "answers")
    assert "1 file was refused: other.csv." in answers
    assert "1 row was rejected" in answers
    assert re.search(f"101 .* {re.escape(SCRIPT)},1,2", text_of(page, "data"))


def test_every_kind_of_evidence_is_shown(page):
    gearboxes, chillers = text_of(page, "gearboxes"), text_of(page, "chillers")
    for title in "Waveform", "Spectrum", "Confusion matrix: SVM", "curve: ID3", "Decision tree":
        assert title in gearboxes
    for title in "Daily energy", "over time", "scatter", "50 sample rows", "Best d", "weights":
        assert title in chillers
    assert "plantroom curve svm gearbox" in gearboxes
    assert "plantroom curve id3" not in gearboxes


def test_page_names_no_folder_or_address_and_calls_real_data_nothing_else(page, filled):
    html = page.read_text(encoding="utf-8")
    assert filled[0].url.database.removesuffix("plant.db") not in html
    assert not re.search("https?:|sqlite:|simulated", html, re.IGNORECASE)


def test_a_server_gives_the_same_page_as_sqlite(filled, page, server_url, tmp_path):
    copy_database(filled[0], server_url)
    with connect(server_url) as db:
        other = write_report(db, tmp_path / "server.html")
    for section in "answers", "gearboxes", "chillers", "data":
        assert text_of(other, section) == text_of(page, section)


def test_empty_database_names_the_first_commands(db, tmp_path):
    text = text_of(write_report(db, tmp_path / "report.html"))
    assert "plantroom load gearbox" in text
    assert "plantroom load chiller" in text
    assert "No problems" not in text


def test_untrained_and_odd_data_names_the_next_commands(sqlite_db, tmp_path):
    (tmp_path / "h30hz0.csv").write_text("a,b\n" + "0,0\n" * 3)
    load_gearbox(sqlite_db, [tmp_path / "h30hz0.csv"])
    log = ChillerPlant(1).write(tmp_path / "log.csv")
    load_chiller(sqlite_db, [log], TARGET, dataset="simulated_log")
    text = text_of(write_report(sqlite_db, tmp_path / "report.html"))
    for command in "train svm gearbox", "train id3 gearbox", "train svr simulated_log":
        assert f"plantroom {command}" in text
    assert "Partly checked" in text
    assert "Some data is simulated" in text


def test_a_refused_file_that_later_loads_is_no_longer_a_problem(sqlite_db, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("a,b\n1,2\n")
    assert load_chiller(sqlite_db, [log], TARGET)[0].status == "refused"
    load_chiller(sqlite_db, [ChillerPlant(10).write(log)], TARGET)
    assert "1 file was refused" not in text_of(write_report(sqlite_db, tmp_path / "report.html"))


def test_a_mistyped_path_is_no_problem_with_the_data(db, tmp_path):
    results = load_chiller(db, [ChillerPlant(10).write(tmp_path / "a.csv"), "typo.csv"], TARGET)
    assert [each.status for each in results] == ["loaded", "refused"]
    assert "typo.csv" not in text_of(write_report(db, tmp_path / "report.html"))


def test_trouble_with_files_leaves_the_headline_after_a_week_of_later_loads(sqlite_db, tmp_path):
    (tmp_path / "bad.csv").write_text("a,b\n1,2\n")
    load_chiller(sqlite_db, [tmp_path / "bad.csv"], TARGET)
    change(sqlite_db, "UPDATE file_load SET started_at = datetime(started_at, '-8 days')")
    assert "1 problem" in text_of(write_report(sqlite_db, tmp_path / "report.html"), "answers")
    load_chiller(sqlite_db, [ChillerPlant(10).write(tmp_path / "log.csv")], TARGET)
    page = write_report(sqlite_db, tmp_path / "report.html")
    assert "1 problem" not in text_of(page, "answers")
    assert "1 file was refused, whole or in part, before" in text_of(page, "answers")
    assert "bad.csv" in text_of(page, "data")


def test_labels_of_unknown_meaning_are_neither_faults_nor_comfort(sqlite_db, tmp_path):
    for label, broken in ("ok", False), ("worn", True):
        file = Recording(0, broken, 12_000, channels=1).write(tmp_path / f"{label}.csv")
        load_gearbox(sqlite_db, [file], label=label)
    train(sqlite_db, "svm", "gearbox")
    scoring.diagnose(sqlite_db, [tmp_path / "worn.csv"])
    assert "See the verdicts" in text_of(write_report(sqlite_db, tmp_path / "report.html"))
    assert "1 fault" in text_of(write_report(sqlite_db, tmp_path / "report.html", healthy="ok"))


def test_a_table_of_many_classes_shows_the_commonest(sqlite_db, tmp_path):
    rows = [f"{n % 30},{'ab'[n % 2]},kind{n % 30}" for n in range(900)]
    (tmp_path / "parts.csv").write_text("\n".join(["size,line,kind", *rows]))
    load_table(sqlite_db, [tmp_path / "parts.csv"], "kind", dataset="parts")
    train(sqlite_db, "id3", "parts")
    text = text_of(write_report(sqlite_db, tmp_path / "report.html"), "tables")
    assert "the 12 commonest of 30 classes" in text


def test_thousands_of_machines_keep_the_page_small_and_the_fault_on_top(changed):
    page = changed(
        """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
        INSERT INTO recording_verdict
        SELECT 100 + i, recording_id, run_id, file, 'pump' || i, load_pct, verdict, share, reason,
               n_windows, n_rows, diagnosed_at
        FROM n, recording_verdict WHERE verdict = 'healthy'""",
        datasets=["gearbox"],
    )
    answers = text_of(page, "answers")
    assert re.search(f"1 fault In 3,002 machines[^<]{{0,50}}{re.escape(SCRIPT)}", answers)
    assert "2,002 more" in answers
    assert "Daily energy" not in text_of(page)
    assert page.stat().st_size < 1_000_000


def test_an_old_healthy_verdict_gives_no_comfort_while_a_newer_recording_waits(changed):
    page = changed(
        """DELETE FROM recording_verdict WHERE verdict <> 'healthy';
        UPDATE recording SET machine = 'fan' WHERE score_only""",
        datasets="gearbox",
    )
    assert "Last seen healthy" in text_of(page, "answers")
    assert "1 newer recording has no verdict" in text_of(page, "answers")


@pytest.mark.parametrize(("fault_age", "headline"), [(0, "Recent faults"), (30, "Healthy In")])
def test_a_fault_just_before_a_healthy_verdict_stays_in_the_headline(changed, fault_age, headline):
    page = changed(
        f"""DELETE FROM recording_verdict WHERE machine <> 'fan';
        UPDATE recording_verdict SET diagnosed_at = datetime(diagnosed_at, '-{fault_age} days')
        WHERE verdict <> 'healthy'""",
        datasets="gearbox",
    )
    assert f"broken? {headline}" in text_of(page, "answers")
    assert "new1.csv fan broken_tooth" in text_of(page, "gearboxes")


def test_a_damaged_model_costs_only_its_tree(changed):
    text = text_of(changed("UPDATE run_model SET content = x'00'", datasets="gearbox"))
    assert "Confusion matrix: ID3" in text
    assert "All training rows" not in text


def test_a_failed_report_leaves_the_last_one(sqlite_db, page, tmp_path):
    out = shutil.copy(page, tmp_path / "report.html")
    with pytest.raises(PlantroomError, match="no dataset 'absent'"):
        write_report(sqlite_db, out, datasets=["absent"])
    assert out.read_bytes() == page.read_bytes()
    assert list(tmp_path.iterdir()) == [out]


def test_command_replaces_a_report_but_no_other_file(tmp_path):
    def run(name, *more):
        return CliRunner().invoke(main, ["report", "--out", str(tmp_path / name), *more])

    for name, code in ("index.html", 1), ("log.csv", 2):
        (tmp_path / name).write_text("mine")
        assert run(name).exit_code == code
        assert (tmp_path / name).read_text() == "mine"
    assert run("index.html", "--overwrite").exit_code == 0
    written = json.loads(run("index.html", "--json").stdout)
    assert written["bytes"] == (tmp_path / "index.html").stat().st_size
    assert "Check its folder" in run("absent/report.html").output
