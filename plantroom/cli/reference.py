"""The command reference, from the commands' own help: ``python -m plantroom.cli.reference``."""

from collections.abc import Iterator

import click

from plantroom.cli import main

INTRODUCTION = """# Commands

This page is generated from the commands' help by `make docs`.

Results go to standard output. Notes and progress go to standard error; bars need a terminal.

| Exit code | Meaning |
|---|---|
| 0 | Done, or nothing to do |
| 1 | Failed |
| 2 | Wrong usage |
| 3 | Some file or row was refused, and the rest was done |
| 4 | A scheduled job raised an alarm |
| 5 | Another process holds this job |

For completion of commands and options, add your shell's line to its start-up file:

```sh
eval "$(_PLANTROOM_COMPLETE=bash_source plantroom)"    # ~/.bashrc
eval "$(_PLANTROOM_COMPLETE=zsh_source plantroom)"     # ~/.zshrc
_PLANTROOM_COMPLETE=fish_source plantroom | source     # ~/.config/fish/config.fish
```
"""


def contexts(
    command: click.Command = main, name: str = "plantroom", parent: click.Context | None = None
) -> Iterator[click.Context]:
    """Yield a context for a command and for each one beneath it."""
    yield (ctx := click.Context(command, parent, name, terminal_width=96))
    if isinstance(command, click.Group):
        for child, each in command.commands.items():
            yield from contexts(each, child, ctx)


def reference() -> str:
    """Return the text of docs/commands.md."""
    pages = (f"## {ctx.command_path}\n\n```text\n{ctx.get_help()}\n```\n" for ctx in contexts())
    return "\n".join([INTRODUCTION, *pages])


if __name__ == "__main__":
    click.echo(reference(), nl=False)
