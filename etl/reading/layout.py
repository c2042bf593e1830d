"""Find the header and the first row of data in the head of a grid."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from plantroom.etl.reading.cells import FILLER, VALUES, Kind, is_unit, kind_of
from plantroom.etl.reading.dialects import WHITESPACE
from plantroom.etl.reading.grid import Body, Grid, NoData, Row, check_width, refusal
from plantroom.etl.reading.headers import Heading, choose_heading, distinct_names
from plantroom.etl.reading.limits import HEAD_LINES, MAX_COLUMNS
from plantroom.schema.errors import RefusedFile

_RULER = re.compile(r"[-=_+|: ]{3,}")
#: Rows from the top of the data that are looked at beside the grid's sample.
_FIRST_ROWS = 3


@dataclass(frozen=True)
class Layout:
    """A grid's table, before its columns are given roles."""

    body: Body
    #: Each column's name by its position. Empty columns that have no name are absent.
    names: dict[int, str]
    #: Positions whose names were made up.
    unnamed: frozenset[int]
    has_header: bool
    #: Everything above the data. A joined export repeats these rows further down.
    preamble: Sequence[Row]
    #: The header's cells as they stand in the file.
    header_cells: Sequence[str]
    first_row: Row
    #: Consecutive rows of data.
    sample: Sequence[Row]

    def cells(self, position: int) -> list[str]:
        """Return the filled cells of one column in the sample."""
        return [
            cell
            for row in self.sample
            if position < len(row.cells) and (cell := row.cells[position])
        ]


@dataclass(frozen=True)
class _Shape:
    """What a row of data looks like."""

    width: int
    #: Positions that hold anything, those that hold values, and those that hold times.
    used: list[int]
    values: list[int]
    times: list[int]

    @classmethod
    def of(cls, sample: Sequence[Row]) -> "_Shape":
        kinds = [[kind_of(cell) for cell in row.cells[: 2 * MAX_COLUMNS]] for row in sample]
        counts = [sum(map(row.count, VALUES)) for row in kinds]
        weights: Counter[int] = Counter()
        # A title or a footer holds few values, so it has little say. Width breaks a tie.
        for row, count in zip(sample, counts, strict=True):
            weights[len(row.cells)] += 1 + 4 * min(count, 2)
        width = max(weights, key=lambda each: (weights[each], each))
        alike = [
            (k, n)
            for k, n, row in zip(kinds, counts, sample, strict=True)
            if len(row.cells) == width
        ]
        most = max(count for _, count in alike)
        rows = [row for row, count in alike if count >= min(most, 1)]
        used, values, times = [], [], []
        for position, column in enumerate(zip(*rows, strict=True)):
            held = sum(map(column.count, VALUES))
            if column.count(Kind.BLANK) < len(column):
                used.append(position)
            if held and held >= column.count(Kind.WORD):
                values.append(position)
            if 2 * column.count(Kind.TIME) > len(column):
                times.append(position)
        return cls(width, used, values, times)

    def count(self, row: Row) -> tuple[int, int]:
        """Return how many of a row's cells are values, and words, where values belong."""
        kinds = [kind_of(row.cells[each]) for each in self.values if each < len(row.cells)]
        return sum(map(kinds.count, VALUES)), kinds.count(Kind.WORD)

    def has_time(self, row: Row) -> bool:
        return any(
            kind_of(row.cells[each]) is Kind.TIME for each in self.times if each < len(row.cells)
        )

    def is_data(self, row: Row) -> bool:
        values, words = self.count(row)
        if len(row.cells) <= self.used[-1] or values < min(2, len(self.values)):
            return False
        return self.has_time(row) and values > words if self.times else not words

    def may_be_header(self, row: Row) -> bool:
        filled = sum(bool(cell.strip(FILLER)) for cell in row.cells)
        if (
            self.has_time(row)
            or 2 * filled < len(self.used)
            or _RULER.fullmatch("".join(row.cells))
        ):
            return False
        if filled == 1 and len(self.used) > 1 and len(row.cells) >= self.width:
            return False
        values, words = self.count(row)
        # Sensors may be named by numbers, but then the time column still has a word.
        timed = any(row.cells[each][:1].isalpha() for each in self.times if each < len(row.cells))
        return (words > 0 and (words >= values or timed)) or (
            not values and all(map(is_unit, filter(None, row.cells)))
        )


def find_layout(grid: Grid, names: tuple[str, ...] | None) -> Layout:
    """Work out where a grid's table lies and what its columns are called."""
    sample = grid.sample()
    if not sample:
        raise NoData(
            f"{grid.name}: it is empty in its first {HEAD_LINES:,} lines. Export it again."
        )
    if grid.stored_headers is not None:
        width = len(grid.stored_headers)
        heading = Heading(grid.stored_headers, grid.stored_headers, 0)
        return _layout(grid, heading, [], list(islice(grid.head(), _FIRST_ROWS)), width, None)
    shape = _Shape.of(sample)
    if not shape.used:
        raise _no_rows(grid)
    rows = grid.head()
    above: list[Row] = []
    first: list[Row] = []
    for row in rows:
        if shape.values and shape.is_data(row):
            first = [row, *islice(rows, _FIRST_ROWS)]
            break
        above.append(row)
    header_rows = _header_rows(above, first, shape) if first else _top_row(above, shape, names)
    everything = above + first
    start = _first_line(everything, header_rows, shape, first)
    preamble = [row for row in everything if row.line < start]
    data = [row for row in everything if row.line >= start]
    if not data:
        raise _no_rows(grid)
    heading = None
    if header_rows:
        spaced = grid.delimiter == WHITESPACE
        heading = choose_heading(header_rows, preamble, data[0] if not first else first[0], spaced)
    return _layout(grid, heading, preamble, data, shape.width, names)


def _no_rows(grid: Grid) -> NoData:
    return NoData(f"{grid.name}: it has no rows of data. Check the export's range.")


def _header_rows(above: list[Row], first: list[Row], shape: _Shape) -> list[Row]:
    """Return the nearest run of rows above the data that could name its columns."""
    found: list[Row] = []
    for row in reversed(above):
        if shape.may_be_header(row) and (not found or row.line >= found[0].line - 2):
            found.insert(0, row)
        elif found:
            # Group names may be sparse, and they still tell repeated names apart.
            break
    if not found and _numbers_the_columns(first):
        return first[:1]
    return found


def _numbers_the_columns(rows: list[Row]) -> bool:
    """Tell whether the first row is pandas' default header, above values that are not whole."""
    cells = [cell for cell in rows[0].cells if cell]
    counting = len(cells) > 1 and cells == [str(each) for each in range(len(cells))]
    return counting and len(rows) > 1 and not any(row.cells[-1].isdigit() for row in rows[1:])


def _top_row(rows: list[Row], shape: _Shape, names: tuple[str, ...] | None) -> list[Row]:
    """Return the header of a table whose values do not give it away."""
    for row in rows:
        filled = [cell for cell in row.cells if cell]
        if len(row.cells) == shape.width and 2 * len(filled) > len(shape.used):
            if names and tuple(filled) != names:
                return []
            return [row] if not shape.values or shape.may_be_header(row) else []
    return []


def _first_line(rows: list[Row], header_rows: list[Row], shape: _Shape, first: list[Row]) -> int:
    if header_rows:
        return header_rows[-1].line + 1
    for row in rows:
        values, words = shape.count(row)
        if values > words or (not shape.values and len(row.cells) == shape.width):
            return row.line
    return (first or rows)[0].line


def _layout(
    grid: Grid,
    heading: Heading | None,
    preamble: list[Row],
    data: list[Row],
    width: int,
    given: tuple[str, ...] | None,
) -> Layout:
    start = preamble[-1].line + 1 if preamble else data[0].line
    sample = [row for row in grid.sample() if row.line >= start and len(row.cells) == width]
    sample = sample or data[-_FIRST_ROWS:]
    whole = [row for row in data[-_FIRST_ROWS - 1 :] if len(row.cells) == width]
    columns = zip(*(row.cells for row in whole + sample), strict=False)
    used = [each for each, cells in enumerate(columns) if "".join(cells).strip(FILLER)]
    if heading:
        named = {each: name for each, name in enumerate(heading.names) if name}
        _check_header(grid, heading, used, width)
    else:
        named = _given_names(grid, given, used, width) if given else {}
        # An empty column between others keeps its place, so that the numbering is the file's.
        used = list(range(used[0] if not grid.delimiter else 0, used[-1] + 1)) if used else []
    positions = sorted({*named, *used})
    if not positions:
        raise _no_rows(grid)
    check_width(grid.name, heading.line if heading and heading.line else start, len(positions))
    made_up = {each: f"column{number}" for number, each in enumerate(positions, 1)}
    needed = positions[-1] + 1
    return Layout(
        body=Body(start, max(width, needed), needed),
        names=dict(zip(positions, distinct_names([*(made_up | named).values()]), strict=True)),
        unnamed=frozenset(positions) - named.keys(),
        has_header=bool(named),
        preamble=preamble,
        header_cells=heading.cells if heading else (),
        first_row=(whole or sample)[0],
        sample=sample,
    )


def _check_header(grid: Grid, heading: Heading, used: list[int], width: int) -> None:
    count = max((each + 1 for each, name in enumerate(heading.names) if name), default=0)
    if not grid.delimiter:
        return
    if used and used[-1] >= len(heading.names):
        remedy = "If commas also mark decimals, quote the numbers or use semicolons"
        if count == 1:
            remedy = "If the commas mark decimals, pass --decimal ,"
        if grid.delimiter != ",":
            remedy = "Name every column, with the same separator as in the rows"
    elif count > width and grid.delimiter == WHITESPACE:
        remedy = "Names with spaces need quotes here, or save the file as CSV"
    else:
        return
    raise refusal(
        grid.name,
        heading.line,
        f"the header has {count} names, but the rows have {width} cells. {remedy}.",
    )


def _given_names(grid: Grid, given: tuple[str, ...], used: list[int], width: int) -> dict[int, str]:
    first = used[0] if used and not grid.delimiter else 0
    count = used[-1] + 1 - first if used else 0
    if not count <= len(given) <= width - first:
        raise RefusedFile(
            f"{grid.name}: --names gives {len(given)} names, but the rows have {count} cells. "
            "Give one name for each column."
        )
    return {each: name.strip() for each, name in enumerate(given, first) if name.strip()}
