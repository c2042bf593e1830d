"""Matching a file's headers to a dataset's columns, and naming new ones."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import count

from plantroom.schema.catalog import Column
from plantroom.schema.names import column_key

#: MySQL stops at 64 characters, and a repeat needs room for its number.
NAME_LENGTH = 58


def match_headers(headers: Sequence[str], columns: Sequence[Column]) -> list[Column | None]:
    """Return each header's column, if it has one. No column is given twice.

    Exact spellings go first, since "Flow (%)" and "Flow" have one key and may both be there.
    """
    found: list[Column | None] = [None] * len(headers)
    for of_header, of_column in (
        (str, lambda column: column.header),
        (str.casefold, lambda column: column.header.casefold()),
        (column_key, lambda column: column_key(column.header)),
        (column_key, lambda column: column.name),
    ):
        taken = set(found)
        if None not in taken:
            break
        free = {of_column(column): column for column in reversed(columns) if column not in taken}
        free.pop("", None)
        found = [old or free.pop(of_header(h), None) for old, h in zip(found, headers, strict=True)]
    return found


def view_names(headers: Sequence[str], taken: Iterable[str]) -> list[str]:
    """Name new columns in lower snake case, numbering any that would clash."""
    used, names = set(map(_folded, taken)), []
    for header in headers:
        stem = column_key(header)[:NAME_LENGTH].rstrip("_") or "column"
        spellings = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        names.append(next(name for name in spellings if _folded(name) not in used))
        used.add(_folded(names[-1]))
    return names


def _folded(name: str) -> str:
    """Servers differ on whether accents tell two columns apart."""
    parts = unicodedata.normalize("NFD", name)
    return "".join(c for c in parts if not "\u0300" <= c <= "\u036f").casefold()
