"""Work out where a grid's table lies and what its columns are called."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, zip_longest

from plantroom.etl.reading.cells import FILLER
from plantroom.etl.reading.dialects import WHITESPACE
from plantroom.etl.reading.grid import SAMPLE_ROWS, Body, Grid, NoData, Row, check_width, refusal
from plantroom.etl.reading.headers import Heading, choose_heading, distinct_names
from plantroom.etl.reading.limits import HEAD_LINES, MAX_COLUMNS, MAX_LINE_CELLS
from plantroom.etl.reading.preamble import FIRST_ROWS, Top, find_top
from plantroom.etl.reading.streams import ENCODING_REMEDY, UNREADABLE
from plantroom.schema.errors import RefusedFile

#: A date and a time of day do not count against the limit on columns.
_TIME_COLUMNS = 2
_REMARKS = ("comment", "comments", "note", "notes", "remark", "remarks")


@dataclass(frozen=True)
class Layout:
    """A grid's table, before its columns are given roles."""

    body: Body
    #: Each column's name by its position. Empty columns that have no name are absent.
    names: dict[int, str]
    #: Positions whose names were made up.
    unnamed: frozenset[int]
    #: Everything above the data. A joined export repeats these rows further down.
    preamble: Sequence[Row]
    #: The header's cells as they stand in the file.
    header_cells: Sequence[str]
    first_row: Row
    #: Consecutive rows of data.
    sample: Sequence[Row]

    @property
    def has_header(self) -> bool:
        """Whether the columns' names come from the file or the user."""
        return len(self.unnamed) < len(self.names)

    @cached_property
    def _columns(self) -> list[list[str]]:
        columns = zip_longest(*(row.cells[: self.body.needed] for row in self.sample))
        return [list(filter(None, column)) for column in columns]

    def cells(self, position: int) -> list[str]:
        """Return the filled cells of one column in the sample."""
        return self._columns[position] if position < len(self._columns) else []


def find_layout(grid: Grid, names: tuple[str, ...] | None) -> Layout:
    """Return a grid's layout. ``names`` serve where it has no header."""
    if not grid.sample():
        raise NoData(
            f"{grid.name}: it is empty, or its first {HEAD_LINES:,} lines are. Export it again."
        )
    if (stored := grid.stored_headers) is not None:
        top = Top([], [], list(islice(grid.head(), FIRST_ROWS)), len(stored))
        return _layout(grid, top, Heading(stored, stored, 1), None)
    top = find_top(grid, names)
    if not top.data:
        raise _no_rows(grid)
    if top.width > MAX_LINE_CELLS:
        check_width(grid.name, top.data[0].line, top.width)
    heading = None
    if top.headers:
        typical = next((row for row in top.data if len(row.cells) == top.width), top.data[0])
        heading = choose_heading(top.headers, top.preamble, typical, grid.delimiter == WHITESPACE)
        _check_readable(grid, heading)
        heading = _without_absent_remarks(grid, heading, top.width)
    return _layout(grid, top, heading, names)


def _check_readable(grid: Grid, heading: Heading) -> None:
    for name in heading.names if grid.delimiter else ():
        if UNREADABLE in name:
            shown = name.replace(UNREADABLE, "?")[:40]
            message = f"the header {shown!r} is not text in this encoding. {ENCODING_REMEDY}"
            raise refusal(grid.name, heading.line, message)


def _without_absent_remarks(grid: Grid, heading: Heading, width: int) -> Heading:
    """LabVIEW and others name a last column for comments, and give it no separator in rows."""
    if len(heading.names) != width + 1 or heading.names[-1].lower() not in _REMARKS:
        return heading
    if _has_full_row(grid, heading, width + 1):
        return heading
    return replace(heading, names=heading.names[:-1])


def _no_rows(grid: Grid) -> NoData:
    return NoData(f"{grid.name}: it has no rows of data. Check the export's range.")


def _layout(grid: Grid, top: Top, heading: Heading | None, given: tuple[str, ...] | None) -> Layout:
    start = top.preamble[-1].line + 1 if top.preamble else top.data[0].line
    first = [row for row in top.data[-FIRST_ROWS:] if len(row.cells) == top.width]
    sample = [row for row in grid.sample() if row.line >= start and len(row.cells) == top.width]
    sample = sample or top.data[-FIRST_ROWS:]
    columns = zip(*(row.cells for row in first + sample), strict=False)
    used = [each for each, cells in enumerate(columns) if "".join(cells).strip(FILLER)]
    if heading:
        named = {each: name for each, name in enumerate(heading.names) if name}
        _check_header(grid, heading, used, top.width)
    else:
        named = _given_names(grid, given, used, top.width) if given else {}
        # An empty column between others keeps its place, so that the numbering is the file's.
        used = list(range(used[0], used[-1] + 1)) if used else []
    positions = sorted({*named, *used})
    if not positions:
        raise _no_rows(grid)
    if len(positions) > MAX_COLUMNS + _TIME_COLUMNS:
        check_width(grid.name, heading.line if heading else start, len(positions))
    made_up = {each: f"column{number}" for number, each in enumerate(positions, 1)}
    needed = positions[-1] + 1
    # Some exports leave out empty cells at the end of a row. A few short rows are just faults.
    fewest = min(top.width, needed) if 2 * len(sample) > SAMPLE_ROWS else needed
    return Layout(
        body=Body(start, max(top.width, needed), tuple(positions), fewest),
        names=dict(zip(positions, distinct_names([*(made_up | named).values()]), strict=True)),
        unnamed=frozenset(positions) - named.keys(),
        preamble=top.preamble,
        header_cells=heading.cells if heading else (),
        first_row=(first or sample)[0],
        sample=sample,
    )


def _check_header(grid: Grid, heading: Heading, used: list[int], width: int) -> None:
    """Refuse a header that does not line up with the rows, since values would be misnamed."""
    count = max((each + 1 for each, name in enumerate(heading.names) if name), default=0)
    if not grid.delimiter:
        return
    if used and used[-1] >= len(heading.names):
        remedy = "If commas also mark decimals, quote the numbers or use semicolons"
        if count == 1:
            remedy = "If the commas mark decimals, pass --decimal ,"
        if grid.delimiter != ",":
            remedy = "Name every column, with the same separator as in the rows"
    elif count > width and not _has_full_row(grid, heading, count):
        separator = "spaces" if grid.delimiter == WHITESPACE else "the separator"
        remedy = f"Put quotes around names that hold {separator}, or complete the rows"
    else:
        return
    raise refusal(
        grid.name,
        heading.line,
        f"the header has {count} names, but the rows have {width} cells. {remedy}.",
    )


def _has_full_row(grid: Grid, heading: Heading, count: int) -> bool:
    below = (row for row in grid.head() if row.line > heading.line and row.cells != heading.cells)
    return any(len(row.cells) >= count for row in below)


def _given_names(grid: Grid, given: tuple[str, ...], used: list[int], width: int) -> dict[int, str]:
    first = used[0] if used and not grid.delimiter else 0
    count = used[-1] + 1 - first if used else 0
    if not count <= len(given) <= width - first:
        raise RefusedFile(
            f"{grid.name}: --names gives {len(given)} names, but the rows have {count} cells. "
            "Give one name for each column."
        )
    return {each: name.strip() for each, name in enumerate(given, first) if name.strip()}
