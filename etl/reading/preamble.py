"""Tell the rows above a table from its data, going by what the data further down looks like."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile

from plantroom.etl.reading.cells import FILLER, VALUES, Kind, is_unit, kind_of
from plantroom.etl.reading.grid import Grid, Row
from plantroom.etl.reading.limits import MAX_COLUMNS

FIRST_ROWS = 4

_RULER = re.compile(r"[-=_+|: ]{3,}")


@dataclass(frozen=True)
class Top:
    """The top of a grid."""

    #: Every row above the data.
    preamble: list[Row]
    #: Those of them that may name the columns.
    headers: list[Row]
    #: The data as far as its first few sound rows.
    data: list[Row]
    #: The number of cells in most rows.
    width: int


@dataclass(frozen=True)
class _Shape:
    """What a row of data looks like."""

    sample: Sequence[Row]
    width: int
    #: Positions that hold anything, those that hold values, and those that hold times.
    used: list[int]
    values: list[int]
    times: list[int]

    @classmethod
    def of(cls, sample: Sequence[Row]) -> "_Shape":
        by_width: dict[int, list[list[Kind]]] = {}
        weights: Counter[int] = Counter()
        for row in sample:
            kinds = list(map(kind_of, row.cells[: 2 * MAX_COLUMNS]))
            by_width.setdefault(len(row.cells), []).append(kinds)
            # A title or a footer holds few values, so it has little say.
            weights[len(row.cells)] += 1 + 4 * min(sum(map(kinds.count, VALUES)), 2)
        width = max(weights, key=lambda each: (weights[each], each))
        rows = [row for row in by_width[width] if any(kind in row for kind in VALUES)]
        used, values, times = [], [], []
        for position, column in enumerate(zip(*(rows or by_width[width]), strict=True)):
            held = sum(map(column.count, VALUES))
            if column.count(Kind.BLANK) < len(column):
                used.append(position)
            if held and held >= column.count(Kind.WORD):
                values.append(position)
            if 2 * column.count(Kind.TIME) > len(column):
                times.append(position)
        return cls(sample, width, used, values, times)

    def count(self, row: Row) -> tuple[int, int]:
        """Return how many of a row's cells are values, and words, where values belong."""
        kinds = [kind_of(row.cell(each)) for each in self.values]
        return sum(map(kinds.count, VALUES)), kinds.count(Kind.WORD)

    def has_time(self, row: Row) -> bool:
        return any(kind_of(row.cell(each)) is Kind.TIME for each in self.times)

    def is_data(self, row: Row) -> bool:
        values, words = self.count(row)
        if len(row.cells) <= self.used[-1] or values < min(2, len(self.values)):
            return False
        return self.has_time(row) and values > words if self.times else not words

    def resembles_data(self, row: Row) -> bool:
        """Tell whether a row has a number, or a label that the rows below have too."""
        labels = [each for each in self.used if each not in self.values and row.cell(each)]
        below = [other for other in self.sample if other.line > row.line]
        return any(kind_of(row.cell(each)) is Kind.NUMBER for each in self.values) or any(
            sum(other.cell(each) == row.cell(each) for other in below) > 1 for each in labels
        )

    def may_be_header(self, row: Row) -> bool:
        filled = sum(bool(cell.strip(FILLER)) for cell in row.cells)
        alone = filled == 1 and len(self.used) > 1 and len(row.cells) >= self.width
        is_title = alone and (bool(row.cell(self.used[0])) or not self.times)
        if is_title or 2 * filled < len(self.used) or self.has_time(row) or _is_ruler(row):
            return False
        values, words = self.count(row)
        # Sensors may be named by numbers, but then the time column still has a word.
        timed = any(row.cell(each)[:1].isalpha() for each in self.times)
        return words > 0 and (words >= values or timed)


def _is_ruler(row: Row) -> bool:
    return bool(_RULER.fullmatch("".join(row.cells)))


def _is_trim(row: Row) -> bool:
    """Tell whether a row under a header only gives units or draws a line."""
    return _is_ruler(row) or all(map(is_unit, filter(None, row.cells)))


def find_top(grid: Grid, names: tuple[str, ...] | None) -> Top:
    """Sort the first rows of a grid into preamble and data."""
    shape = _Shape.of(grid.sample())
    if not shape.used:
        return Top([], [], [], shape.width)
    head = grid.head()
    above: list[Row] = []
    first: list[Row] = []
    for row in head:
        if shape.values and shape.is_data(row):
            first = [row, *islice(head, FIRST_ROWS - 1)]
            break
        above.append(row)
    headers = _header_rows(above, first, shape) if first else _top_row(above, shape, names)
    rows = above + first
    if headers:
        count = rows.index(headers[-1]) + 1
        count += len(list(takewhile(_is_trim, rows[count:])))
    else:
        count = _count_titles(above, shape)
    return Top(rows[:count], headers, rows[count:], shape.width)


def _header_rows(above: list[Row], first: list[Row], shape: _Shape) -> list[Row]:
    """Return the nearest run of rows above the data that could name its columns."""
    found: list[Row] = []
    for row in reversed(above):
        if shape.may_be_header(row) and (not found or row.line >= found[0].line - 2):
            found.insert(0, row)
        elif found and not shape.resembles_data(found[0]):
            break
    if not found:
        return _header_among_data(first, shape)
    # The first rows of data may hold as many words as numbers.
    clear = [each for each, row in enumerate(found) if not shape.resembles_data(row)]
    return found[: clear[-1] + 1] if clear and not shape.times else found


def _header_among_data(first: list[Row], shape: _Shape) -> list[Row]:
    """Return a header that passed for data, or that follows a row of settings which did."""
    if len(first) < 3:
        return []
    if _numbers_the_columns(first[0], shape):
        return first[:1]
    names = {first[1].cell(each) for each in shape.values}
    return first[1:2] if 1 < len(names) == len(shape.values) == shape.count(first[1])[1] else []


def _numbers_the_columns(row: Row, shape: _Shape) -> bool:
    """Tell whether a row counts upwards, as years or channels do, above rows with fractions."""

    def whole(other: Row) -> bool:
        return all(other.cell(each).lstrip("-").isdecimal() for each in shape.values)

    cells = [row.cell(each) for each in shape.values]
    if not all(map(str.isdecimal, cells)) or (len(cells) < 3 and cells != ["0", "1"]):
        return False
    rising = all(float(a) < float(b) for a, b in pairwise(cells))
    return rising and not any(whole(other) for other in shape.sample if other.line > row.line)


def _top_row(rows: list[Row], shape: _Shape, names: tuple[str, ...] | None) -> list[Row]:
    """Return the header of a table whose values do not give it away."""
    for row in rows:
        filled = [cell for cell in row.cells if cell]
        if len(row.cells) == shape.width and 2 * len(filled) > len(shape.used):
            if names and tuple(filled) != names:
                return []
            return [row] if not shape.values or shape.may_be_header(row) else []
    return []


def _count_titles(above: list[Row], shape: _Shape) -> int:
    """Return how many rows stand above the data of a table that has no header."""
    for count, row in enumerate(above):
        values, words = shape.count(row)
        if values > words or (not words and len(row.cells) == shape.width):
            return count
    return len(above)
