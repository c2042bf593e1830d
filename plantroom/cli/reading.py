"""The options on how to read a file, for every command that loads one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]


def stacked(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Make one decorator of several, which the help lists in the order given."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


FILE = click.Path(readable=False, path_type=Path)
paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=FILE)
replace_option = click.option(
    "--replace", is_flag=True, help="Take these values over stored ones that differ."
)
names_option = click.option(
    "--names",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Headers for a file with none, one on each line.",
)
format_options = stacked(
    click.option("--encoding", metavar="NAME", help="The text encoding, such as gbk."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--sheet", metavar="NAME", help="Read only this sheet of a workbook."),
)
time_options = stacked(
    click.option("--time", "time_column", metavar="COL", help="The column that holds the time."),
    click.option(
        "--timezone", metavar="Z", help="The zone of clock times, such as Asia/Singapore."
    ),
    click.option("--day-first", is_flag=True, help="Read 03/04 as 3 April."),
    click.option("--month-first", is_flag=True, help="Read 03/04 as 4 March."),
)


def request_fields(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that were given, as fields of ``LoadRequest``."""
    given = {k: v for k, v in options.items() if v is not None and v is not False}
    orders = [order for order in ("day", "month") if given.pop(f"{order}_first", False)]
    if len(orders) > 1:
        raise click.UsageError("Pass --day-first or --month-first, not both.")
    return given | ({"date_order": orders[0]} if orders else {})
