"""The manual's examples run, its links lead somewhere, and its reference is current."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from plantroom import etl, modeling, scoring
from plantroom.cli import main
from plantroom.cli.reference import contexts, reference
from plantroom.schema import connect
from plantroom.schema.engines import DIALECTS, run_sql
from plantroom.schema.views import result_views
from plantroom.simulation import TARGET, ChillerPlant, Recording, write_gearbox
from tests.etl.files import query

CHECKOUT = Path(__file__).parents[1]
PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted((CHECKOUT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [p for p in PAGES if blocks(p, language)], ids=lambda p: p.stem
    )


def test_command_reference_is_current():
    assert (CHECKOUT / "docs" / "commands.md").read_text() == reference(), "Run: make docs"


def test_every_command_shows_an_example():
    assert [c.command_path for c in contexts() if "Example" not in c.get_help()] == []


def test_no_list_of_commands_cuts_a_summary_short():
    groups = [c for c in contexts() if isinstance(c.command, click.Group)]
    assert [c.command_path for c in groups if "..." in c.get_help().partition("Commands:")[2]] == []


def test_every_view_is_in_the_sql_reference():
    text = (CHECKOUT / "docs" / "sql.md").read_text()
    assert [view for view in result_views(DIALECTS["sqlite"]) if f"`{view}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_commands_in_the_manual_use_options_that_exist():
    text = "\n".join(block for page in PAGES for block in blocks(page, "(?:sh|console|text)"))
    lines = re.findall(r"(?:^ *|\$ |&& )plantroom ([a-z][^&|<>\n]*)", text, re.MULTILINE)
    assert len(lines) > 40
    for words in (shlex.split(line, comments=True) for line in lines if line.count('"') % 2 == 0):
        command = main
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        known = {"--help", *(name for each in command.params for name in each.opts)}
        assert {word for word in words if word.startswith("--")} <= known


@pages_with("python")
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


@pytest.fixture(scope="module")
def plant(module_database_url, tmp_path_factory):
    """A database with something in every view that the cookbook reads."""
    folder = tmp_path_factory.mktemp("plant")
    lines = ChillerPlant(3000).write(log := folder / "log.csv").read_text().splitlines()
    lines[99:140] = [line.rpartition(",")[0] + "," for line in lines[99:140]]
    log.write_text("\n".join([*lines[:50], "never" + ",1" * lines[0].count(","), *lines[50:]]))
    with connect(module_database_url) as db:
        etl.load_gearbox(db, write_gearbox(folder / "gearbox", 4, 6000))
        etl.load_chiller(db, log, TARGET)
        modeling.train(db, "id3", "gearbox")
        modeling.train(db, "svr", "chiller", features=2)
        scoring.diagnose(db, Recording(seed=1).write(folder / "tonight.csv"))
        modeling.energy(db, "chiller")
        yield db


@pages_with("sql")
def test_sql_examples_run_and_the_cookbook_finds_answers(plant, page):
    for statement in blocks(page, "sql"):
        if statement.startswith("UPDATE"):
            with plant.write() as conn:
                assert run_sql(conn, statement).rowcount == 1
        else:
            assert query(plant, statement) or page.stem != "sql", statement


def test_readme_leads_from_own_files_to_a_verdict_energy_and_the_report(new_database, tmp_path):
    for number in range(6):
        folder = tmp_path / "recordings" / ("broken_tooth" if number % 2 else "healthy")
        Recording(broken=bool(number % 2), repeat=number).write(folder / f"{number}.csv")
    Recording(broken=True, seed=1).write(tmp_path / "tonight.csv")
    log = ChillerPlant(2000).write(tmp_path / "logs" / "january.csv")
    log.write_text(log.read_text().replace(TARGET, "Power (kW)"))
    script = blocks(CHECKOUT / "README.md", "sh")[1]
    script = script.replace("mysql://user:password@host/plant", new_database("mysql"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-e", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r"tonight.csv +broken_tooth", done.stdout) and "actual kWh" in done.stdout
    assert "broken_tooth" in (tmp_path / "report.html").read_text().replace(
        "broken tooth", "broken_tooth"
    )
