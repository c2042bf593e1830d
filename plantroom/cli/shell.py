"""What every command shares: its options, its database, and errors as exit codes."""

from __future__ import annotations

import atexit
import gc
import io
import re
import sys
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import click

from plantroom.schema.errors import PlantroomError, UsageError

if TYPE_CHECKING:
    from plantroom.schema.database import Database


class Exit(IntEnum):
    """Exit codes. Zero is done, or nothing to do."""

    FAILED = 1
    USAGE = 2
    REFUSED = 3
    ALARM = 4
    BUSY = 5


def _remember_address(ctx: click.Context, _option: click.Parameter, value: str | None) -> None:
    if value is not None:
        ctx.meta["address"] = value


db_option = click.option(
    "--db",
    metavar="URL",
    expose_value=False,
    callback=_remember_address,
    help="The database, such as mysql://user@host/plant. Default: $PLANTROOM_DB, else a SQLite "
    "file in your data folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
jobs_option = click.option(
    "--jobs", type=click.IntRange(1, 256), metavar="N", help="How many local cores to use."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Do the work on the Dask cluster at this address."
)


def given_address() -> str | None:
    """Return ``--db``, whether it came before or after the command's name."""
    address: str | None = click.get_current_context().meta.get("address")
    return address


def open_database() -> Database:
    """Open the command's database, to be closed when the command ends."""
    from plantroom.schema.database import connect

    ctx = click.get_current_context()
    db = ctx.meta["db"] = ctx.with_resource(connect(given_address()))
    return db


class Group(click.Group):
    """Lists its commands in the order of use, each with its whole first sentence."""

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        cmd.short_help = cmd.get_short_help_str(limit=200)
        super().add_command(cmd, name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


class Commands(Group):
    """The top group, which turns errors into messages."""

    def invoke(self, ctx: click.Context) -> Any:
        # Importing the libraries makes many objects and little garbage, so looking for it
        # often, and once more at exit, would take a fifth of a short command's time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        if isinstance(sys.stdout, io.TextIOWrapper):  # A name may not fit the locale's encoding.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            said = error.format_message()  # click quotes a misplaced argument.
            if _masked(said) == said:
                raise
            raise click.UsageError(_masked(said), error.ctx) from None
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise  # click ends quietly on a closed pipe.
        except Exception as error:
            if (message := _message(ctx, error)) is None:
                raise
            failure = _WrongRequest if isinstance(error, UsageError) else click.ClickException
            raise failure(_masked(message)) from None


class _WrongRequest(click.ClickException):
    exit_code = Exit.USAGE


def _masked(message: str) -> str:
    return re.sub(r"(:/+[^\s:/@]*:)\S*@", r"\1***@", message)


def _message(ctx: click.Context, error: Exception) -> str | None:
    """Word an error that the user can mend. Any other is a bug, and keeps its traceback."""
    from sqlalchemy.exc import DBAPIError

    if isinstance(error, PlantroomError):
        return str(error)
    if isinstance(error, DBAPIError):
        return str(ctx.meta["db"].explain(error) if "db" in ctx.meta else error.orig)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Lower --jobs or --batch-size, or split with a smaller --train-size."
    return None
