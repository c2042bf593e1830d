"""The ``demo`` and ``report`` commands."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plantroom.cli.output import next_step, note, print_json, print_table, printable
from plantroom.cli.shell import db_option, given_address, json_option, open_database

if TYPE_CHECKING:
    from plantroom.demo import Demo
    from plantroom.modeling.runs.record import Run


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="plantroom-demo",
    metavar="DIR",
    help="The folder for its files, database and report. Default: plantroom-demo.",
)
@json_option
@click.option("--db", metavar="URL", help="Work in this database, and not in a file of its own.")
def demo(out: Path, as_json: bool, db: str | None) -> None:
    """See it all work on a simulated gearbox and chiller plant.

    It loads both, trains the three models, gives verdicts and energy, and writes a report. It
    ignores $PLANTROOM_DB, and never changes your files, datasets or split.

    \b
    Example:
      plantroom demo --out tour
    """
    note("Everything that follows is simulated. The first run also compiles the solvers.")
    from plantroom.demo import run_demo

    address = click.get_current_context().meta["address"] = db or given_address()
    result = run_demo(out, open_database() if address else None, step=note)
    print_json(result) if as_json else _print_demo(result)
    if address:
        note(
            f"To remove its data: plantroom drop {result.gearbox}; plantroom drop {result.chiller}"
        )
    next_step("load --help")


@click.command()
@click.option(
    "--out",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    default="report.html",
    help="The page to write. Default: report.html.",
)
@click.option(
    "--dataset", "datasets", multiple=True, metavar="NAME", help="Only this one. May be repeated."
)
@click.option(
    "--healthy",
    default="healthy",
    metavar="LABEL",
    help="The label of a sound machine. Default: healthy.",
)
@click.option("--overwrite", is_flag=True, help="Replace a file that is not an earlier report.")
@json_option
@db_option
def report(out: Path, as_json: bool, **options: Any) -> None:
    """Write one web page with the answers and their evidence.

    It shows what the database holds, and trains and scores nothing. The page needs no network
    and no other file.

    \b
    Example:
      plantroom report --out report.html
    """
    from plantroom.report.page import write_report

    size = write_report(open_database(), out, **options).stat().st_size
    if as_json:
        print_json({"file": out, "bytes": size})
    else:
        click.echo(printable(f"Wrote {out} ({size / 1000:,.0f} kB). Open it in a browser."))


def _print_demo(result: Demo) -> None:
    from plantroom.demo import RISE

    _heading(f"Models on simulated data, scored on test rows ({result.models[0].split.describe()})")
    print_table(
        ["model", "dataset", "train", "test", "score", "baseline"],
        [
            (run.method, run.dataset, f"{run.n_train:,}", f"{run.n_test:,}", *_scores(run))
            for run in result.models
        ],
    )
    svr = result.models[-1]
    click.echo(f"The svr reads: {', '.join(svr.features)}")
    for header, reason in svr.excluded.items():
        click.echo(f"It leaves out {header}: {reason}")

    _heading("Verdicts on new simulated recordings")
    rows = [(each.machine, each.verdict, each.reason) for each in result.verdicts]
    print_table(["machine", "verdict", "reason"], rows)

    _heading(f"Simulated energy in kWh, with a rise of {RISE:.0%} planted in the last week")
    print_table(
        ["week of", "actual", "expected", "excess", "90% band", "status"],
        [
            (
                week.week_start,
                *map(_kwh, (week.actual_kwh, week.expected_kwh, week.excess_kwh, week.band_kwh)),
                week.status,
            )
            for week in result.energy.weeks[-3:]
        ],
    )

    _heading("Open the report in a browser")
    click.echo(printable(f"Report:    {result.report.absolute()}"))
    click.echo(printable(f"Files:     {result.files.absolute()}"))
    click.echo(printable(f"Database:  {result.database}"))


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _scores(run: Run) -> list[str]:
    from plantroom.report.wording import score

    baseline, name = run.metrics["baseline"], "R²" if run.method == "svr" else "accuracy"
    own, trivial = (score(each[run.score_name], run.method) for each in (run.metrics, baseline))
    return [f"{name} {own}", f"{baseline['name']} {trivial}"]


def _kwh(value: float | None) -> str | None:
    return None if value is None else f"{value:,.0f}"


COMMANDS: list[click.Command] = [report]
