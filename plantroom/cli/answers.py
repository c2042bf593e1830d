"""Printing the answer to a query as it arrives, however long it is."""

import json
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Number
from typing import Any

import click

from plantroom.admin.queries import plain_number
from plantroom.cli.output import printable

Pages = Iterable[Sequence[Sequence[Any]]]


def stream_table(columns: list[str], pages: Pages) -> None:
    """Print aligned columns. The first page sets the widths, and nothing is ever cut."""
    from rich.cells import cell_len

    def padded(cell: str, width: int, right: bool) -> str:
        pad = " " * (width - (len(cell) if cell.isascii() else cell_len(cell)))
        return pad + cell if right else cell + pad

    def line(cells: Iterable[str]) -> str:
        return "  ".join(map(padded, cells, widths, rights)).rstrip()

    pages, header = iter(pages), [printable(name) for name in columns]
    page = next(pages, ())
    by_column = [[row[place] for row in page] for place in range(len(columns))]
    rights = [any(isinstance(cell, Number) for cell in cells) for cells in by_column]
    widths = [
        max(map(cell_len, [name, *map(_text, cells)]))
        for name, cells in zip(header, by_column, strict=True)
    ]
    click.secho(line(header), bold=True)
    while page:
        click.echo("\n".join(line(map(_text, row)) for row in page))
        page = next(pages, ())


def stream_json(columns: list[str], pages: Pages) -> None:
    """Print a list of objects, one on each line. It is closed only if the answer came whole."""
    encode = json.JSONEncoder(ensure_ascii=False, default=_plain).encode
    before = "\n  "
    click.echo("[", nl=False)
    for page in pages:
        rows = (encode(dict(zip(columns, map(_finite, row), strict=True))) for row in page)
        click.echo(before + ",\n  ".join(rows), nl=False)
        before = ",\n  "
    click.echo("]" if before == "\n  " else "\n]")


def _text(value: Any) -> str:
    if type(value) is float or type(value) is int:
        return repr(value)
    return "" if value is None else printable(value if type(value) is str else str(_plain(value)))


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        return plain_number(value)
    return value.hex() if isinstance(value, bytes) else str(value)


def _finite(value: Any) -> Any:
    return None if type(value) is float and not math.isfinite(value) else value
