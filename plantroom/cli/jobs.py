"""The ``run`` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from plantroom.cli.output import note, print_json, print_table
from plantroom.cli.shell import Exit, given_address, json_option

if TYPE_CHECKING:
    from plantroom.jobs.journal import Event


@click.command()
@click.argument("job_file", metavar="JOB.toml", type=click.Path(path_type=Path))
@click.option("--check", is_flag=True, help="Only check the job file, and count its files.")
@click.option("-v", "--verbose", is_flag=True, help="Also say what went well.")
@json_option
def run(job_file: Path, check: bool, verbose: bool, as_json: bool) -> None:
    """Run a scheduled job: load new files, then score, retrain and report as it asks.

    It is silent when all is well, and writes one line for each problem. It exits with 3 if it
    refused a file or row, 4 on an alarm, and 5 if the job is already running.

    \b
    Example:
      plantroom run nightly.toml
    """
    from plantroom.jobs.runner import JobBusy, run_job

    def tell(event: Event) -> None:
        if event.kind != "note":
            note(f"{event.kind}: {event.message}")
        elif verbose:
            note(event.message)

    if given_address():
        raise click.UsageError("A job file names its own database. Leave --db out.")
    ctx = click.get_current_context()
    if check:
        ctx.exit(_check(job_file, as_json))
    try:
        outcome = run_job(job_file, tell)
    except JobBusy as busy:
        note(str(busy))
        ctx.exit(Exit.BUSY)
    if as_json:
        result = vars(outcome).copy()
        print_json({**result.pop("counts"), **result})
    ctx.exit(outcome.exit_code)


def _check(job_file: Path, as_json: bool) -> int:
    from plantroom.jobs.checking import check_job

    checked = check_job(job_file)
    if as_json:
        print_json(checked)
    elif checked.files_found:
        print_table(["source", "files"], checked.files_found.items())
    for line in checked.problems or [f"{job_file} has no mistakes."]:
        note(line)
    return Exit.FAILED if checked.problems else 0


COMMANDS: list[click.Command] = [run]
