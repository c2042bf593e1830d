"""Decide which columns hold numbers, which hold text, and which are left out."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from plantroom.etl.reading import arrays
from plantroom.etl.reading.batch import ReadOptions
from plantroom.etl.reading.cells import Kind, kind_of, parse_number
from plantroom.etl.reading.decimals import number_forms
from plantroom.etl.reading.grid import Grid, NoData, check_width
from plantroom.etl.reading.layout import Layout, find_layout
from plantroom.etl.reading.numbers import NumberForm
from plantroom.etl.reading.time_columns import TimeColumns, find_time_columns
from plantroom.schema.names import column_key

_SURVEY_ROWS = 20_000
#: Different texts that are classified in each chunk. Past that, the column is a free text.
_SURVEY_TEXTS = 500
#: A column of words is still text when up to one cell in this many is a number.
_WORDS_PER_NUMBER = 20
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
    texts, valueless = _text_columns(grid, layout, positions, options)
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
    return Table(grid, layout, Columns(forms, texts, time, left_out))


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


def _is_text(kinds: Counter[Kind], options: ReadOptions) -> bool:
    words = kinds[Kind.WORD] + kinds[Kind.TIME]
    # A log's on/off column stays one when it now and then says "Hand" or "Tripped".
    switches = kinds[Kind.SWITCH] if options.kind != "table" else 0
    return words > _WORDS_PER_NUMBER * kinds[Kind.NUMBER] and words > switches


def _text_columns(
    grid: Grid, layout: Layout, positions: Sequence[int], options: ReadOptions
) -> tuple[frozenset[int], frozenset[int]]:
    """Return the columns that hold text, and those that were found to hold no value at all."""
    fixed = options.text_keys | options.number_keys
    texts, undecided = set(), []
    for position in positions:
        if fixed and (key := column_key(layout.names[position])) in fixed:
            if key in options.text_keys:
                texts.add(position)
            continue
        kinds = list(map(kind_of, layout.cells(position)))
        numbers = kinds.count(Kind.NUMBER)
        # An idle sensor is so common in a log that it does not earn a pass over the file.
        if kinds.count(Kind.WORD) > numbers or (options.kind != "chiller" and not numbers):
            undecided.append(position)
    counts = _survey(grid, layout, undecided) if undecided else {}
    texts.update(each for each, kinds in counts.items() if _is_text(kinds, options))
    valueless = (e for e, kinds in counts.items() if not kinds[Kind.NUMBER] + kinds[Kind.SWITCH])
    return frozenset(texts), frozenset(valueless)


def _survey(grid: Grid, layout: Layout, positions: Sequence[int]) -> dict[int, Counter[Kind]]:
    """Count the kinds of cell in these columns, until each has shown that it holds numbers."""
    counts: dict[int, Counter[Kind]] = {each: Counter() for each in positions}
    above = {cell for row in layout.preamble for cell in row.cells}
    for chunk in grid.chunks(layout.body, layout.body.rows(_SURVEY_ROWS)):
        sound = np.delete(np.arange(len(chunk.lines)), list(chunk.faults))
        for position in positions:
            texts, which = arrays.distinct(chunk.columns[position])
            stride = len(texts) // _SURVEY_TEXTS + 1
            found = np.bincount(which[sound], minlength=len(texts)).tolist()
            for text, count in zip(texts[::stride], found[::stride], strict=True):
                if text.strip() not in above:
                    counts[position][kind_of(text.strip())] += count * stride
        positions = [e for e in positions if counts[e][Kind.NUMBER] <= counts[e].total() / 2]
        if not positions:
            break
    return counts
