"""Decide which columns hold numbers, which hold text, and which are left out."""

import re
from dataclasses import dataclass
from itertools import pairwise

from plantroom.etl.reading.batch import ReadOptions
from plantroom.etl.reading.cells import Kind, kind_of, parse_number
from plantroom.etl.reading.contents import sort_columns
from plantroom.etl.reading.decimals import number_forms
from plantroom.etl.reading.grid import Grid, NoData, check_width
from plantroom.etl.reading.layout import Layout, find_layout
from plantroom.etl.reading.numbers import NumberForm
from plantroom.etl.reading.time_columns import TimeColumns, find_time_columns
from plantroom.schema.names import column_key

#: A headerless first column must count evenly for this many rows to be an index.
_EVEN_ROWS = 8
_AXIS = re.compile(
    r"(?:(?:elapsed|rel|relative)_)?"
    r"(?:t|ts|time|timestamp|date|datetime|zeit|时间|s|sec|secs|seconds|ms|index|idx|i|n|no|nr|id"
    r"|row|seq|sample|samples|count|counter|x_value|)"
    r"(?:_(?:s|sec|seconds|ms|us|μs|ns|no|nr|id|index|number|stamp|utc))?"
)
_WRITTEN_INDEX = re.compile(r"Unnamed: 0|__index_level_0__")


@dataclass(frozen=True)
class Columns:
    """The roles of a layout's columns, by position."""

    numbers: dict[int, NumberForm]
    texts: frozenset[int]
    #: Columns that were found to hold no number in any row.
    valueless: frozenset[int]
    time: TimeColumns | None
    #: Why a column is left out.
    left_out: dict[int, str]

    @property
    def values(self) -> list[int]:
        """The columns that are loaded, in the file's order."""
        return sorted({*self.numbers, *self.texts})


@dataclass(frozen=True)
class Table:
    """A grid whose layout and columns are known."""

    grid: Grid
    layout: Layout
    columns: Columns

    @property
    def headers(self) -> list[str]:
        """The names of the columns that are loaded."""
        return [self.layout.names[each] for each in self.columns.values]


def find_table(grid: Grid, options: ReadOptions) -> Table:
    """Work out a grid's layout, and each column's role in this kind of dataset."""
    layout = find_layout(grid, options.names)
    time = None
    if options.kind == "chiller":
        time = find_time_columns(grid, layout, options.time_column)
    positions = [each for each in layout.names if not time or each not in time.positions]
    axes = [each for each in positions if _is_axis(layout, each, options)]
    left_out = dict.fromkeys(axes, "it holds a time or the row number")
    positions = [each for each in positions if each not in left_out]
    texts, valueless = sort_columns(grid, layout, positions, options)
    if options.kind == "gearbox":
        left_out |= dict.fromkeys(sorted(texts), "it holds text")
        left_out |= dict.fromkeys(sorted(valueless & layout.unnamed), "it is empty")
        texts = frozenset()
    numbers = [each for each in positions if each not in texts and each not in left_out]
    if not numbers and (options.kind != "table" or not texts):
        raise NoData(
            f"{grid.name}: no column holds numbers. Check that this is the right file, and that "
            "commas, semicolons, tabs or spaces separate its cells."
        )
    if options.kind == "gearbox" and (dead := valueless.intersection(numbers)):
        raise NoData(
            f"{grid.name}: the channel {layout.names[min(dead)]!r} has no number in any row. "
            "Check its sensor, or delete the column."
        )
    check_width(grid.name, layout.body.first_line, len(numbers) + len(texts))
    forms = number_forms(grid, layout, numbers, options.decimal)
    return Table(grid, layout, Columns(forms, texts, valueless, time, left_out))


def _steps(layout: Layout, position: int) -> list[float]:
    numbers = [parse_number(cell, ".") for cell in layout.cells(position)]
    return [b - a for a, b in pairwise(each for each in numbers if each == each)]


def _counts_evenly(layout: Layout, position: int) -> bool:
    steps = _steps(layout, position)
    return len(steps) >= _EVEN_ROWS and min(steps) > 0 and max(steps) < 1.35 * min(steps)


def _is_written_index(layout: Layout, position: int) -> bool:
    """Tell whether a column is the index that pandas or R wrote beside a table."""
    nameless = position in layout.unnamed and layout.has_header and position == min(layout.names)
    if not nameless and not _WRITTEN_INDEX.fullmatch(layout.names[position]):
        return False
    cells = layout.cells(position)
    return all(map(str.isdigit, cells)) and len(set(cells)) == len(layout.sample)


def _is_axis(layout: Layout, position: int, options: ReadOptions) -> bool:
    """Tell whether a column only says where or when its row stands."""
    if _is_written_index(layout, position):
        return True
    if options.kind == "table" or len(layout.names) == 1:
        return False
    if all(kind_of(cell) is Kind.TIME for cell in layout.cells(position)[-3:] or [""]):
        return True
    if options.kind == "chiller":
        return False
    if position in layout.unnamed:
        first, second, *_ = layout.names
        alone = position == first and not _counts_evenly(layout, second)
        return alone and _counts_evenly(layout, position)
    if not _AXIS.fullmatch(key := column_key(layout.names[position])):
        return False
    # A short name such as "t" or "n" may also be a channel that happens to be flat.
    steps = _steps(layout, position)
    return min(steps, default=0) >= 0 and (len(key) > 3 or max(steps, default=0) > 0)
