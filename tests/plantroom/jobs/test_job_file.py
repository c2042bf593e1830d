import json
import re
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantroom.jobs import job_file, read_job
from plantroom.schema.errors import UsageError
from tests.plantroom.admin.plant import command
from tests.plantroom.jobs.site import LOG_SOURCE, log

MANUAL = (Path(__file__).parents[3] / "docs" / "scheduling.md").read_text()
TABLES = {
    "source": job_file._EVERY_KIND | {k: 0 for its in job_file._OF_KIND.values() for k in its},
    "retrain": job_file._SCHEDULE | job_file._ANY_METHOD | job_file._OF_METHOD["svr"],
}


def test_the_manuals_job_is_read_as_written(tmp_path, monkeypatch):
    monkeypatch.setenv("PLANT_DB", "data/plant.db")
    (path := tmp_path / "nightly.toml").write_text(re.findall("```toml\n(.*?)```", MANUAL, re.S)[0])
    job = read_job(path)
    assert job.database.database == str(tmp_path / "data" / "plant.db")
    gearbox, chiller = job.sources
    assert (gearbox.request.score_only, gearbox.machine) == (True, "line-3")
    assert (chiller.request.date_order, chiller.stale_after) == ("day", timedelta(hours=36))
    assert (job.retrains[0].every, job.report) == (timedelta(days=7), tmp_path / "report.html")


def test_the_manual_lists_every_setting():
    assert [key for keys in TABLES.values() for key in keys if f"`{key}`" not in MANUAL] == []


def test_every_mistake_is_named_with_its_place_before_anything_runs(tmp_path):
    (job := tmp_path / "job.toml").write_text(
        'database = "plant.db"\nsettle = 30\n'
        + LOG_SOURCE
        + 'timezone = "Singapur"\nstale_afer = "1d"\nlabel = "x"\n'
        + "day_first = true\nmonth_first = true\n"
        + '[[source]]\nkind = "table"\nnames = "absent"\nreport = "a.html"\n'
        + '[[retrain]]\ndataset = "chiller"\nmethod = "svr"\nkernel = "gausian"\nevery = "weekly"\n'
    )
    result = command("run", job)
    assert result.exit_code == 2
    lines = result.stderr.splitlines()
    expected = [
        "job.toml: settle must be a duration",
        "[[source]] 1: timezone must be a zone",
        "[[source]] 1: 'stale_afer' is not a setting here. Did you mean 'stale_after'?",
        "[[source]] 1: 'label' is not a setting here. It is for kind gearbox.",
        "[[source]] 1: day_first and month_first contradict",
        "[[source]] 2: path is missing",
        "[[source]] 2: 'report' is not a setting here. Move it above",
        "[[source]] 2: a table needs a name",
        "[[source]] 2: names must be a file",
        "[[retrain]] 1: every must be a duration",
        "[[retrain]] 1: Kernel, character 1: There is no kernel named 'gausian'. Did you mean gau",
    ]
    assert len(lines) == len(expected)
    assert [said for said, line in zip(expected, lines, strict=True) if said not in line] == []
    assert not (tmp_path / "plant.db").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (LOG_SOURCE, "never uses the default database"),
        (f'database_env = "UNSET_HERE"\n{LOG_SOURCE}', "UNSET_HERE is not set"),
        ('database = "a.db"\n', "does nothing"),
        ('database = "a.db"\n[source]\nkind = "chiller"', "double brackets"),
        ("database = a.db\n", "line 1, column 12"),
    ],
)
def test_a_job_without_a_database_or_work_is_refused(text, said, tmp_path):
    (job := tmp_path / "job.toml").write_text(text)
    with pytest.raises(UsageError, match=re.escape(said)):
        read_job(job)


VALUES = st.recursive(
    st.booleans() | st.integers(-9, 10**6) | st.floats(-1, 1e30) | st.text("aé/1d*~ ", max_size=4),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)


@given(st.data())
def test_any_value_gives_a_job_or_a_message(tmp_path_factory, data):
    text = 'database = "a.db"\n'
    for table, start in (("source", 'kind = "gearbox"\npath = "a"'), ("retrain", "")):
        settings = data.draw(st.dictionaries(st.sampled_from([*TABLES[table], "method"]), VALUES))
        text += f"[[{table}]]\n{start}\n"
        text += "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    (job := tmp_path_factory.getbasetemp() / "drawn.toml").write_text(text)
    with pytest.raises(UsageError) as caught:
        read_job(job)
    assert "[[retrain]] 1: dataset is missing" in str(caught.value)
    assert all(line.startswith(f"{job}, [[") for line in str(caught.value).splitlines())


def test_a_kernel_that_is_spoilt_later_is_named_before_anything_runs(site):
    retrain = '[[retrain]]\ndataset = "chiller"\nmethod = "svr"\nkernel = "{}"\n'
    site.plan(LOG_SOURCE + retrain.format("rbf + linear"))
    assert site.run() == (0, [])
    site.put("a.csv", log(0, 10))
    site.plan(LOG_SOURCE + retrain.format("rbf - linear"))
    for _ in range(2):
        code, [line] = site.run()
        assert (code, "[[retrain]] 1: Kernel, character 5" in line) == (2, True)
    assert (site.count("job_history"), site.count("load_history")) == (1, 0)


def test_check_counts_files_and_finds_a_mistyped_folder_without_running(site):
    site.put("a.csv", log(0, 10))
    result = command("run", site.job, "--check", "--json")
    found = {"files_found": {"chiller (in)": 1}, "problems": []}
    assert (result.exit_code, json.loads(result.stdout)) == (0, found)
    site.plan('report = "absent/a.html"\n' + LOG_SOURCE.replace('"in"', '"inn"'))
    result = command("run", site.job, "--check")
    assert (result.exit_code, "inn: No such file" in result.stderr) == (1, True)
    assert "absent: the report's folder" in result.stderr
    assert site.count("job_history") == 0
