"""Results go to standard output; notes and progress go to standard error."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from numbers import Number
from typing import Any

import click

# A file's text must not steer the terminal, or break a line of a table.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))} | {9: " ", 10: " "}


def printable(text: str) -> str:
    """Return text on one line, with control characters spelt out."""
    return text.translate(_CONTROLS)


def print_json(result: Any) -> None:
    """Print dataclasses, times and arrays as JSON, with null for NaN."""
    click.echo(json.dumps(_plain(result), indent=2, ensure_ascii=False, default=str))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print aligned columns, numbers to the right. Nothing is wrapped or cut, so grep works."""
    from rich.cells import cell_len

    body = [list(row) for row in rows]
    cells = [[_cell(value) for value in row] for row in [list(headers), *body]]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    right = [any(_is_number(row[place]) for row in body) for place in range(len(headers))]
    for number, row in enumerate(cells):
        pads = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        parts = (p + c if r else c + p for c, p, r in zip(row, pads, right, strict=True))
        click.secho("  ".join(parts).rstrip(), bold=number == 0 or None)


def note(text: str) -> None:
    """Tell the user something that is not the result."""
    click.echo(printable(text), err=True)


def next_step(command: str) -> None:
    """Suggest what to run next, on a terminal only, since cron mails whatever it is told."""
    if sys.stderr.isatty():
        click.secho(f"Next: plantroom {command}", err=True, dim=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Give a function that takes the share done. It draws a bar on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda _share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=1.0)
        yield lambda share: bar.update(task, completed=share)


def _is_number(value: Any) -> bool:
    """Numbers that were formatted beforehand count too."""
    digits = value.strip("+-±% ").replace(",", "").replace(".", "", 1) if type(value) is str else ""
    return isinstance(value, Number) or digits.isdigit()


def _cell(value: Any) -> str:
    return "" if value is None else printable(str(value))


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
