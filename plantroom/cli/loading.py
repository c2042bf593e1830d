"""Commands that put files in and take them out: load, loads, unload and drop."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from plantroom.cli import reading
from plantroom.cli.output import next_step, note, print_json, print_table, progress_bar
from plantroom.cli.shell import (
    Exit,
    Group,
    db_option,
    jobs_option,
    json_option,
    open_database,
    scheduler_option,
)

if TYPE_CHECKING:
    from plantroom.etl.request import LoadResult
    from plantroom.schema.database import Database

COUNTS = ("loaded", "duplicates", "not_data", "rejected", "null_cells")
MOST_NOTICES = 12
yes_option = click.option("--yes", is_flag=True, help="Do not ask first.")


_file_options = reading.stacked(
    reading.paths_argument,
    click.option("--dataset", metavar="NAME", help="The dataset to load into."),
    reading.replace_option,
    reading.format_options,
    click.option(
        "--batch-size", type=int, metavar="N", help="Rows in a transaction. Default: 40,000."
    ),
    jobs_option,
    scheduler_option,
    json_option,
    db_option,
)


class _Kinds(Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            ctx.fail(f"Name the kind of file before the paths: {', '.join(self.commands)}.")
        return super().resolve_command(ctx, args)


@click.group(cls=_Kinds)
def load() -> None:
    """Load files, or folders of them, into a dataset.

    A file appears whole or not at all, and loading it again changes nothing. A dataset
    remembers its settings after the first load.

    \b
    Example:
      plantroom load gearbox recordings/
    """


@load.command()
@click.option("--label", metavar="L", help="The class of every recording.")
@click.option("--label-from-folder", is_flag=True, help="Take the class from each file's folder.")
@click.option("--load", "load_pct", type=float, metavar="PCT", help="The load, in percent.")
@click.option("--machine", metavar="NAME", help="Which gearbox it is. Default: the dataset.")
@click.option("--window", type=int, metavar="N", help="Samples in a window. Default: 256.")
@_file_options
def gearbox(**options: Any) -> None:
    """Load vibration recordings, one in each file, with a column for each channel.

    The names h30hz50 and b30hz50 mean healthy and broken_tooth, at load 50.

    \b
    Example:
      plantroom load gearbox recordings/ --label-from-folder
    """
    _load("gearbox", **options)


@load.command()
@click.option("--target", "targets", metavar="COL", multiple=True, help="The power to predict.")
@reading.time_options
@_file_options
def chiller(**options: Any) -> None:
    """Load timestamped logs. Files may grow, overlap, or split the sensors between them.

    \b
    Example:
      plantroom load chiller logs/ --target "Power (kW)"
    """
    _load("chiller", **options)


@load.command()
@click.option(
    "--target",
    "targets",
    metavar="COL",
    multiple=True,
    help="The column to predict. Several are one-hot classes.",
)
@click.option(
    "--target-type",
    type=click.Choice(["class", "number"]),
    help="Default: a class if it holds text or up to 20 whole numbers.",
)
@reading.names_option
@_file_options
def table(**options: Any) -> None:
    """Load any labelled table, in file order.

    \b
    Example:
      plantroom load table plates.csv --dataset plates --target Fault
    """
    _load("table", **options)


def _load(
    kind: Literal["gearbox", "chiller", "table"],
    paths: tuple[Path, ...],
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    from plantroom.etl.loader import load_files
    from plantroom.etl.request import LoadRequest
    from plantroom.workers import workers

    request = LoadRequest(kind, **reading.request_fields(options))
    db = open_database()
    with workers(jobs, scheduler), progress_bar("Loading") as progress:
        results = load_files(db, paths, request, jobs=jobs, progress=progress)
    if as_json:
        print_json(results)
    else:
        _print_results(results)
    finish_loading(results, _training_command(db, results[0].dataset))


def _training_command(db: Database, name: str) -> str:
    from plantroom.schema.catalog import find_dataset

    with db.read() as conn:
        dataset = find_dataset(conn, name)
    has_classes = dataset and (dataset.is_vibration or dataset.settings.classes)
    return f"train {'svm' if has_classes else 'svr'} {name}"


def finish_loading(results: list[LoadResult], then: str) -> None:
    """Print the files' notices and problems and the next step, and exit with 3 on a problem."""
    _print_notices(results)
    for problem in filter(None, (result.problem for result in results)):
        note(problem)
    if not results or any(result.status != "refused" for result in results):
        next_step(then)
    if any(result.problem for result in results):
        sys.exit(Exit.REFUSED)


def _print_notices(results: list[LoadResult]) -> None:
    lines = [
        notice if notice.startswith(result.file.name) else f"{result.file.name}: {notice}"
        for result in results
        for notice in result.notices
    ]
    for line in lines[:MOST_NOTICES]:
        note(line)
    if len(lines) > MOST_NOTICES:
        note(f"{len(lines) - MOST_NOTICES:,} more notices are in view load_history.")


def _print_results(results: list[LoadResult]) -> None:
    # Folders for each label often hold the same names.
    distinct = len({r.file.name for r in results}) == len(results)
    rows = [
        [
            r.load_id,
            r.file.name if distinct else r.file,
            r.status,
            *(f"{getattr(r, n):,}" if r.status == "loaded" else "" for n in COUNTS),
        ]
        for r in results
    ]
    if len(results) > 1:
        rows.append(
            [None, "total", "", *(f"{sum(getattr(r, n) for r in results):,}" for n in COUNTS)]
        )
    print_table(["load", "file", "status", *(name.replace("_", " ") for name in COUNTS)], rows)


@click.command()
@click.argument("dataset", required=False)
@json_option
@db_option
def loads(dataset: str | None, as_json: bool) -> None:
    """List the files that were loaded or refused, and what became of their lines.

    \b
    Example:
      plantroom loads chiller
    """
    from plantroom.etl.history import list_loads

    found = list_loads(open_database(), dataset)
    if as_json:
        print_json(found)
        return
    counts = ("lines_read", *COUNTS[:-1])
    rows = [
        [
            row["load_id"],
            row["dataset"],
            row["status"],
            *(f"{row[n]:,}" for n in counts),
            row["file"],
        ]
        for row in found
    ]
    print_table(["load", "dataset", "status", *(n.replace("_", " ") for n in counts), "file"], rows)
    next_step('sql "SELECT * FROM rejected_row"' if found else "load --help")


@click.command()
@click.argument("load_id", metavar="LOAD", type=int)
@yes_option
@json_option
@db_option
def unload(load_id: int, yes: bool, as_json: bool) -> None:
    """Take one file's rows out, keeping those that another file also supplied.

    LOAD is the file's number in the list that `plantroom loads` prints.

    \b
    Example:
      plantroom unload 12 --yes
    """
    from plantroom.etl import unloading

    db = open_database()
    entry = unloading.get_load(db, load_id)
    _confirm(yes, f"Take {entry.path!r} out of {entry.dataset}?")
    unloading.unload(db, load_id)
    if as_json:
        print_json({"load_id": load_id, "dataset": entry.dataset, "file": entry.path})
    else:
        click.echo(f"Unloaded load {load_id} from {entry.dataset}.")
    next_step("status")


@click.command()
@click.argument("dataset")
@yes_option
@json_option
@db_option
def drop(dataset: str, yes: bool, as_json: bool) -> None:
    """Delete a dataset with its views, loads, runs and results.

    \b
    Example:
      plantroom drop plates --yes
    """
    from plantroom.etl.unloading import drop_dataset
    from plantroom.schema.catalog import get_dataset

    db = open_database()
    with db.read() as conn:
        name = get_dataset(conn, dataset).name
    _confirm(yes, f"Delete {name} from {db}, with its runs and results?")
    drop_dataset(db, name)
    if as_json:
        print_json({"dataset": name})
    else:
        click.echo(f"Dropped {name}.")
    next_step("status")


def _confirm(yes: bool, question: str) -> None:
    if not yes:
        click.confirm(f"{question} (--yes skips this question)", abort=True, err=True)


COMMANDS: list[click.Command] = [load, loads, unload, drop]
