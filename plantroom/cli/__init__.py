"""The command line. Each command is a thin call into the library.

The command modules import nothing but click at the top, so that ``--help`` starts quickly.
"""

import click

from plantroom.cli import admin, jobs, loading, reporting, scoring, splitting, training
from plantroom.cli.shell import Commands, db_option


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="plantroom")
@db_option
def main() -> None:
    """Turn a plant's sensor files into answers, with a database at the centre.

    \b
    Example:
      plantroom demo
    """


main.add_command(reporting.demo)
for _module in (loading, splitting, training, scoring, reporting, jobs, admin):
    for _command in _module.COMMANDS:
        main.add_command(_command)
