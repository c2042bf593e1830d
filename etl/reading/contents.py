"""Tell whether a column holds numbers or text, reading as far into the file as that takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plantroom.etl.reading import arrays
from plantroom.etl.reading.batch import ReadOptions
from plantroom.etl.reading.cells import Kind, kind_of, parse_number
from plantroom.etl.reading.grid import SAMPLE_ROWS, Grid, Wanted
from plantroom.etl.reading.layout import Layout

_SURVEY_ROWS = 20_000
#: Different texts that are classified in each chunk. Past that, the column is a free text.
_SURVEY_TEXTS = 500
#: Cells of one sort are strays among more than this many times as many of another.
_STRAY = 20


@dataclass
class _Tally:
    """What a column's cells hold, apart from blanks and status words."""

    numbers: int = 0
    words: int = 0
    on: int = 0
    off: int = 0

    def add(self, cell: str, count: int) -> None:
        kind = kind_of(cell)
        if kind is Kind.NUMBER:
            self.numbers += count
        elif kind in (Kind.WORD, Kind.TIME):
            self.words += count
        elif kind is Kind.SWITCH and parse_number(cell, "."):
            self.on += count
        elif kind is Kind.SWITCH:
            self.off += count

    def is_text(self, in_table: bool, stored_as_numbers: bool) -> bool:
        if stored_as_numbers and (self.numbers or _STRAY * self.words <= self.on + self.off):
            return False
        # An on/off column stays one when it now and then says "Hand" or "Tripped". "Off" is no
        # evidence, since it is also one of the modes of a mode column.
        switch = self.on >= self.words and (stored_as_numbers or not in_table)
        return self.words > _STRAY * self.numbers and not switch


def sort_columns(
    grid: Grid, layout: Layout, positions: Sequence[int], options: ReadOptions
) -> tuple[frozenset[int], frozenset[int]]:
    """Return the columns that hold text, and those that were found to hold no number."""
    texts = {each for each in positions if layout.names[each] in options.text_headers}
    undecided = [e for e in positions if e not in texts and not _opens_with_numbers(layout, e)]
    tallies = _survey(grid, layout, undecided) if undecided else {}
    for each, tally in tallies.items():
        name = layout.names[each]
        worded = tally.is_text(options.kind == "table", name in options.number_headers)
        if worded and name not in options.wordless_headers:
            texts.add(each)
    valueless = (e for e, tally in tallies.items() if not tally.numbers + tally.on + tally.off)
    return frozenset(texts), frozenset(valueless)


def _opens_with_numbers(layout: Layout, position: int) -> bool:
    kinds = list(map(kind_of, layout.cells(position)))
    return kinds.count(Kind.NUMBER) >= max(kinds.count(Kind.WORD), 1)


def _survey(grid: Grid, layout: Layout, positions: Sequence[int]) -> dict[int, _Tally]:
    """Count the sorts of cell in these columns, until each has shown that it holds numbers."""
    tallies = {each: _Tally() for each in positions}
    above = {cell for row in layout.preamble for cell in row.cells}
    for chunk in grid.chunks(layout.body, layout.body.rows(_SURVEY_ROWS), Wanted(positions)):
        sound = np.delete(np.arange(len(chunk.lines)), list(chunk.faults))
        for position in positions:
            texts, which = arrays.distinct(chunk.columns[position])
            stride = len(texts) // _SURVEY_TEXTS + 1
            found = np.bincount(which[sound], minlength=len(texts)).tolist()
            for text, count in zip(texts[::stride], found[::stride], strict=True):
                if text.strip() not in above:
                    tallies[position].add(text.strip(), count * stride)
        positions = [e for e in positions if tallies[e].numbers < tallies[e].words + SAMPLE_ROWS]
        if not positions:
            break
    return tallies
