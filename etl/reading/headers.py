"""Make column names from the rows above the data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from plantroom.etl.reading.cells import FILLER, Kind, is_unit, kind_of
from plantroom.etl.reading.grid import Row

_TIME_WORD = re.compile(
    r"time|date|stamp|epoch|zeit|datum|fecha|hora|heure|时间|時間|日期|日時", re.I
)
_LEGEND_KEY = re.compile(r"[^\W\d]+[_ ]?\d+:")


@dataclass(frozen=True)
class Heading:
    """A header, as written and as understood."""

    cells: Sequence[str]
    #: By position. A column with no name has an empty one.
    names: Sequence[str]
    line: int


def names_a_time(header: str) -> bool:
    """Tell whether a header speaks of a date or a time."""
    return bool(_TIME_WORD.search(header))


def _tidy(cell: str) -> str:
    return " ".join(cell.replace("\0", " ").split()) if cell.strip(FILLER) else ""


def _merit(row: Row, width: int) -> tuple[bool, bool, int, bool, int, int]:
    """Rank rows of names above rows of units, of groups and of export details."""
    filled = [cell for cell in row.cells if cell.strip(FILLER)]
    units = 2 * sum(map(is_unit, filled)) > len(filled)
    timed = any(map(names_a_time, filled))
    fits = len(filled) <= width
    return not units, fits, len(filled), timed, len(set(filled)), -row.line if units else row.line


def choose_heading(
    rows: Sequence[Row], preamble: Sequence[Row], data: Row, spaced: bool
) -> Heading:
    """Name the columns from the best of ``rows``, with help from the rest of the preamble."""
    header = max(rows, key=lambda row: _merit(row, len(row.cells if spaced else data.cells)))
    names = [_tidy(cell) for cell in header.cells]
    if names and names[0].startswith("# "):
        names[0] = names[0].lstrip("# ")
    if spaced:
        names = _regroup(names, data)
    elif len(names) == len(data.cells) - 1 and data.cells[0] == "1" and "." in "".join(data.cells):
        names.insert(0, "")  # R writes no header above its row numbers.
    above = [row for row in preamble if row.line == header.line - 1]
    if above and len(above[0].cells) == len(names):
        names = _with_groups(names, [_tidy(cell) for cell in above[0].cells])
    below = [row for row in rows if row.line > header.line and len(row.cells) == len(names)]
    if below and _repeated(names):
        names = _with_details(names, [_tidy(cell) for cell in below[0].cells])
    legend = {
        row.cells[0][:-1]: _tidy(row.cells[1])
        for row in preamble
        if len(row.cells) > 1 and _LEGEND_KEY.fullmatch(row.cells[0])
    }
    return Heading(header.cells, [legend.get(name) or name for name in names], header.line)


def _regroup(words: list[str], data: Row) -> list[str]:
    """Match the words of a header to the cells of rows that are split at spaces."""
    names: list[str] = []
    for word in words[1:] if words[:1] == ["#"] else words:
        if names and word.startswith(("(", "[")):
            names[-1] += f" {word}"
        else:
            names.append(word)
    times = [each for each, cell in enumerate(data.cells) if kind_of(cell) is Kind.TIME]
    if len(names) == len(data.cells) - 1 and len(times) == 2 and times[1] == times[0] + 1:
        names.insert(times[1], "")
    return names


def _repeated(names: Sequence[str]) -> set[str]:
    seen: set[str] = set()
    repeated = set()
    for name in filter(None, names):
        if name in seen:
            repeated.add(name)
        seen.add(name)
    return repeated


def _with_groups(names: list[str], groups: list[str]) -> list[str]:
    """Use the row above for names that are missing or repeated. A merged cell spans rightwards."""
    repeated, group, result = _repeated(names), "", []
    is_title = sum(map(bool, groups)) < 2
    for name, cell in zip(names, groups, strict=True):
        group = "" if is_title else cell or group
        if name in repeated:
            result.append(f"{group} {name}".strip())
        else:
            result.append(name or (group if cell else ""))
    return result


def _with_details(names: list[str], details: list[str]) -> list[str]:
    repeated = _repeated(names)
    pairs = zip(names, details, strict=True)
    return [f"{name} {detail}".strip() if name in repeated else name for name, detail in pairs]


def distinct_names(names: Sequence[str]) -> list[str]:
    """Number the second and later uses of a name, whatever their case."""
    written = {name.casefold() for name in names}
    seen: set[str] = set()
    result = []
    for name in names:
        unique, number = name, 1
        while unique.casefold() in seen or (number > 1 and unique.casefold() in written):
            number += 1
            unique = f"{name} ({number})"
        seen.add(unique.casefold())
        result.append(unique)
    return result
