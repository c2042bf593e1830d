"""Tell how a text file separates its cells."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plantroom.etl.reading.cells import VALUES, Kind, kind_of
from plantroom.etl.reading.grid import Mark
from plantroom.etl.reading.limits import MAX_COLUMNS

#: Stands for any run of spaces and tabs.
WHITESPACE = " "
#: Separates the cells of a sheet that was turned into text. It never needs quotes.
CELL_BREAK = "\x1f"

# The rarer a character is inside cells, the earlier it stands.
_DELIMITERS = "\t;|,"
_WRAPPED = re.compile(r'"(?:[^"]|"")*+"')


@dataclass(frozen=True)
class Dialect:
    """How lines fall into cells."""

    delimiter: str
    #: Each whole line is in quotes, as after a spreadsheet took it for a single cell.
    wrapped: bool = False

    def split(self, line: str) -> list[str]:
        """Return the stripped cells of one record."""
        if self.wrapped and _WRAPPED.fullmatch(line):
            line = line[1:-1].replace('""', '"')
        if self.delimiter == WHITESPACE:
            line = line.replace("\t", " ").strip()
        if '"' in line and self.delimiter != CELL_BREAK:
            try:
                rows = csv.reader([line], delimiter=self.delimiter, skipinitialspace=True)
                return [cell.strip() for cell in next(rows)]
            except csv.Error:
                return [line]
        separator = None if self.delimiter == WHITESPACE else self.delimiter
        return list(map(str.strip, line.split(separator)))

    def regular(self, data: bytes) -> bytes:
        """Return the same records in a form that Arrow splits as ``split`` does."""
        if self.wrapped:
            lines = (b"\n" + data).replace(b'\n"', b"\n").replace(b'"\n', b"\n")
            data = lines[1:].replace(b'""', b'"')
        if self.delimiter == WHITESPACE:
            return _single_spaced(data)
        if self.delimiter != CELL_BREAK and b'"' in data and f'{self.delimiter} "'.encode() in data:
            # Whole quoted cells are matched, so that a space inside one stays.
            padded = rf'(?<![^{self.delimiter}\n]) *("(?:[^"\n]|"")*+")'
            return re.sub(padded.encode(), rb"\1", data)
        return data


def _single_spaced(data: bytes) -> bytes:
    text = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    space, newline = text == ord(" "), text == ord("\n")
    drop = space.copy()
    drop[1:] &= space[:-1] | newline[:-1]
    text = text[~drop] if drop.any() else text
    trailing = np.flatnonzero((text[:-1] == ord(" ")) & (text[1:] == ord("\n")))
    return (np.delete(text, trailing) if len(trailing) else text).tobytes()


@dataclass(frozen=True)
class _Fit:
    """How well a dialect explains some lines."""

    dialect: Dialect
    values: int
    words: int
    #: How many lines have the commonest number of cells above one.
    alike: int

    @classmethod
    def of(cls, dialect: Dialect, lines: Sequence[str]) -> "_Fit":
        rows = [row for row in map(dialect.split, lines) if len(row) > 1]
        kinds = [kind for row in rows for kind in map(kind_of, row[:MAX_COLUMNS])]
        alike = max(Counter(map(len, rows)).values(), default=0)
        return cls(dialect, sum(map(kinds.count, VALUES)), kinds.count(Kind.WORD), alike)


def sniff(lines: Sequence[str], decimal: Mark | None) -> Dialect:
    """Return the dialect under which most cells of these lines are numbers and times."""
    wrapped = 2 * sum(map(_is_wrapped, lines)) > len(lines)
    text = "".join(lines)
    present = [each for each in _DELIMITERS if each in text]
    if decimal == "," and '"' not in text:
        present = [each for each in present if each != ","]
    if len(present) == 1 and present != ["\t"] and " " not in text:
        return Dialect(present[0], wrapped)
    if len(present) == 1:
        few = _Fit.of(Dialect(present[0], wrapped), lines[-2:])
        if few.values and not few.words and len({line.count(present[0]) for line in lines}) == 1:
            return few.dialect
    fits = [_Fit.of(Dialect(each, wrapped), lines) for each in present]
    best = max(fits, key=lambda fit: (fit.values, fit.alike), default=None)
    if best and not best.words and best.alike == len(lines):
        return best.dialect
    spaced = _Fit.of(Dialect(WHITESPACE, wrapped), lines)
    return spaced.dialect if best is None or _is_spaced(spaced, best) else best.dialect


def _is_wrapped(line: str) -> bool:
    return bool(_WRAPPED.fullmatch(line)) and kind_of(line[1:-1]) is not Kind.NUMBER


def _is_spaced(spaced: _Fit, delimited: _Fit) -> bool:
    if spaced.alike > 2 * delimited.alike and spaced.values > 2 * delimited.values:
        return True
    if spaced.values > delimited.values and spaced.words < delimited.words:
        return spaced.alike >= delimited.alike
    # Tabs that line columns up, one or several at a time.
    lined_up = delimited.dialect.delimiter == "\t" and spaced.alike > delimited.alike
    return lined_up and (spaced.values, spaced.words) == (delimited.values, delimited.words)
