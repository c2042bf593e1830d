"""The commands ``status``, ``sql``, ``export`` and ``db``."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from plantroom.cli.output import next_step, note, print_json, print_table, printable, progress_bar
from plantroom.cli.shell import Exit, Group, db_option, given_address, json_option, open_database

if TYPE_CHECKING:
    from plantroom.admin.status import DatasetStatus

DATASET_HEADERS = "dataset", "kind", "files", "columns", "rows", "train", "test", "period", "model"


@click.command()
@json_option
@db_option
def status(as_json: bool) -> None:
    """Show the datasets, the split, the current models and the jobs.

    \b
    Example:
      plantroom status
    """
    from plantroom.admin.status import get_status

    found = get_status(open_database())
    if as_json:
        print_json(found)
        return
    loads = ", ".join(f"{count:,} {name}" for name, count in found.loads.items()) or "none"
    rejects = f" ({found.rejected_rows:,} rows rejected)" if found.rejected_rows else ""
    click.echo(f"Database: {found.database}\nSplit:    {found.split.describe()}")
    click.echo(f"Files:    {loads}{rejects}\nRuns:     {found.runs:,}")
    if found.datasets:
        click.echo()
        print_table(DATASET_HEADERS, map(_dataset_row, found.datasets))
    if found.jobs:
        click.echo()
        rows = [(j.job, f"{j.started_at:%Y-%m-%d %H:%M}", j.status) for j in found.jobs]
        print_table(["job", "last run (UTC)", "status"], rows)
    if not found.datasets:
        next_step("load --help")
    else:
        next_step("report --out report.html" if found.runs else "train --help")


def _dataset_row(each: DatasetStatus) -> list[str | None]:
    from plantroom.report.wording import percent

    counts = each.n_files, each.n_columns, each.n_rows, each.n_train, each.n_test
    period = f"{each.first_ts:%Y-%m-%d} to {each.last_ts:%Y-%m-%d}" if each.first_ts else None
    words = []
    if model := each.model:
        words = [f"run {model.run_id}", model.method]
        words += [] if model.accuracy is None else [f"accuracy {percent(model.accuracy)}"]
        words += [] if model.r2 is None else [f"R² {model.r2:.3f}"]
    return [each.dataset, each.kind, *(f"{n:,}" for n in counts), period, ", ".join(words)]


@click.command(context_settings={"allow_extra_args": True})
@click.argument("query")
@click.option("--write", is_flag=True, help="Allow a statement that changes something.")
@json_option
@db_option
def sql(query: str, write: bool, as_json: bool) -> None:
    """Run one SQL statement. It can only read, unless you pass --write.

    A QUERY of - is read from standard input.

    \b
    Example:
      plantroom sql "SELECT label, COUNT(*) FROM gearbox_train GROUP BY label"
    """
    from plantroom.admin.queries import run_query
    from plantroom.cli.answers import stream_json, stream_table

    if click.get_current_context().args:
        raise click.UsageError('Put the whole query in quotes: plantroom sql "SELECT ..."')
    query = sys.stdin.read().removeprefix("\ufeff") if query == "-" else query
    with run_query(open_database(), query, write=write) as answer:
        if answer.columns:
            (stream_json if as_json else stream_table)(answer.columns, answer.pages)
        elif as_json:
            print_json({"changed": answer.changed})
        else:
            click.echo(f"Done. Rows changed: {answer.changed:,}")


@click.command()
@click.argument("view")
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .csv, .parquet or .xlsx file.",
)
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
@json_option
@db_option
def export(view: str, out: Path, overwrite: bool, as_json: bool) -> None:
    """Write a view or table to a CSV, Parquet or Excel file.

    \b
    Example:
      plantroom export energy_daily --out energy.xlsx
    """
    from plantroom.admin.exporting import export_view

    rows = export_view(open_database(), view, out, overwrite=overwrite)
    if as_json:
        print_json({"view": view, "file": out, "rows": rows})
    else:
        click.echo(printable(f"Wrote {rows:,} rows to {out}"))


@click.group(cls=Group)
@db_option
def db() -> None:
    """Upgrade, check or copy the database.

    \b
    Example:
      plantroom db check
    """


@db.command()
@json_option
@db_option
def upgrade(as_json: bool) -> None:
    """Bring the database to this version's format, and rebuild its views.

    It is safe to run again. Back the database up first.

    \b
    Example:
      plantroom db upgrade
    """
    from plantroom.schema.versions import upgrade

    before, after = upgrade(given_address())
    if as_json:
        print_json({"before": before, "after": after})
    elif before == after:
        click.echo(f"The database is up to date, at format {after}. Its views were rebuilt.")
    else:
        click.echo(f"The database went from {before or 'empty'} to format {after}.")


@db.command()
@json_option
@db_option
def check(as_json: bool) -> None:
    """Check counts, views, stored models and half-finished loads.

    It changes nothing, and exits with 1 if it finds a problem.

    \b
    Example:
      plantroom db check
    """
    from plantroom.admin.checks import check_database

    checks = check_database(open_database())
    if as_json:
        print_json(checks)
    else:
        rows = [(each.subject, line) for each in checks for line in each.problems or ["ok"]]
        print_table(["check", "result"], rows)
    if any(each.problems for each in checks):
        click.get_current_context().exit(Exit.FAILED)


# click would quote a second address, password and all.
@db.command(context_settings={"allow_extra_args": True})
@click.argument("url")
@json_option
@db_option
def copy(url: str, as_json: bool) -> None:
    """Copy everything into the empty database at URL, on any engine.

    The source is left as it is. If a copy dies, run it again.

    \b
    Example:
      plantroom db copy mysql://loader@db.example.com/plant
    """
    from plantroom.admin.copying import copy_database

    if click.get_current_context().args:
        raise click.UsageError("Give only the target. Name the source with --db.")
    with progress_bar("Copying") as progress:
        copied = copy_database(open_database(), url, progress)
    if as_json:
        print_json(copied)
    else:
        click.echo(f"Copied {copied.datasets} datasets, {copied.rows:,} rows, to {copied.target}")
    if copied.left_behind:
        note(f"Not copied, since plantroom did not make them: {', '.join(copied.left_behind)}")
    next_step("db check --db URL")


COMMANDS: list[click.Command] = [status, sql, export, db]
