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
from plantroom.etl.reading.grid import Grid, NoData
from plantroom.etl.reading.layout import Layout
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
    r"|row|seq|sample|samples|count|counter|x_value|unnamed_0|index_level_0|)"
    r"(?:_(?:s|sec|seconds|ms|us|μs|ns|no|nr|id|index|number|stamp|utc))?"
)
_WRITTEN_INDEX = ("unnamed_0", "index_level_0")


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


def assign_roles(grid: Grid, layout: Layout, options: ReadOptions) -> Columns:
    """Give each column its role for this kind of dataset."""
    time = (
        find_time_columns(grid, layout, options.time_column) if options.kind == "chiller" else None
    )
    positions = [each for each in layout.names if not time or each not in time.positions]
    left_out = {
        each: "it holds the time or the row number"
        for each in positions
        if _is_axis(layout, each, options)
    }
    positions = [each for each in positions if each not in left_out]
    texts = _text_columns(grid, layout, positions, options)
    if options.kind == "gearbox":
        left_out |= dict.fromkeys(sorted(texts), "it holds text")
        texts = frozenset()
    numbers = [each for each in positions if each not in texts and each not in left_out]
    if not numbers and (options.kind != "table" or not texts):
        raise NoData(
            f"{grid.name}: no column holds numbers. Check that this is the right file, and that "
            "commas, semicolons, tabs or spaces separate its cells."
        )
    return Columns(number_forms(grid, layout, numbers, options.decimal), texts, time, left_out)


def _steps(layout: Layout, position: int) -> list[float]:
    numbers = [parse_number(cell, ".") for cell in layout.cells(position)]
    return [b - a for a, b in pairwise(each for each in numbers if each == each)]


def _counts_evenly(layout: Layout, position: int) -> bool:
    steps = _steps(layout, position)
    return len(steps) >= _EVEN_ROWS and min(steps) > 0 and max(steps) < 1.35 * min(steps)


def _is_axis(layout: Layout, position: int, options: ReadOptions) -> bool:
    """Tell whether a column only says where its row stands."""
    first, unnamed = position == next(iter(layout.names)), position in layout.unnamed
    if options.kind != "gearbox" and not first:
        return False
    key = column_key(layout.names[position])
    if key in _WRITTEN_INDEX or (first and unnamed and layout.has_header):
        # The index that pandas and R write in front of a table.
        if (
            all(cell.isdigit() for cell in layout.cells(position))
            and key not in options.number_keys
        ):
            return len(set(layout.cells(position))) == len(layout.sample)
    if options.kind != "gearbox" or len(layout.names) == 1:
        return False
    if all(kind_of(cell) is Kind.TIME for cell in layout.cells(position)[:3] or [""]):
        return True
    if unnamed:
        others = list(layout.names)[1:]
        return first and _counts_evenly(layout, position) and not _counts_evenly(layout, others[0])
    if not _AXIS.fullmatch(key):
        return False
    steps = _steps(layout, position)
    return min(steps, default=0) >= 0 and (len(key) > 3 or max(steps, default=0) > 0)


def _is_text(kinds: Counter[Kind], options: ReadOptions) -> bool:
    words = kinds[Kind.WORD] + kinds[Kind.TIME]
    # A log's on/off column stays one when it now and then says "Hand" or "Tripped".
    switches = kinds[Kind.SWITCH] if options.kind != "table" else 0
    return words > _WORDS_PER_NUMBER * kinds[Kind.NUMBER] and words > switches


def _text_columns(
    grid: Grid, layout: Layout, positions: Sequence[int], options: ReadOptions
) -> frozenset[int]:
    fixed = options.text_keys | options.number_keys
    texts, undecided = set(), []
    for position in positions:
        if fixed and (key := column_key(layout.names[position])) in fixed:
            if key in options.text_keys:
                texts.add(position)
            continue
        kinds = [kind_of(cell) for cell in layout.cells(position)]
        words = kinds.count(Kind.WORD) + kinds.count(Kind.TIME)
        numbers = kinds.count(Kind.NUMBER)
        if words > numbers or (options.kind == "table" and not numbers):
            undecided.append(position)
    counts = _survey(grid, layout, undecided) if undecided else {}
    return frozenset(texts | {each for each, kinds in counts.items() if _is_text(kinds, options)})


def _survey(grid: Grid, layout: Layout, positions: Sequence[int]) -> dict[int, Counter[Kind]]:
    """Count the kinds of cell in these columns, until each has shown that it holds numbers."""
    counts: dict[int, Counter[Kind]] = {each: Counter() for each in positions}
    above = {cell for row in layout.preamble for cell in row.cells}
    for chunk in grid.chunks(layout.body, _SURVEY_ROWS):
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
