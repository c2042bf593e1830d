"""Tell a line that is not data from a row that is faulty."""

import re
from collections.abc import Sequence

from plantroom.etl.reading.cells import FILLER, Kind, kind_of
from plantroom.etl.reading.columns import Columns
from plantroom.etl.reading.grid import refusal
from plantroom.etl.reading.layout import Layout

TOTAL = re.compile(r"(?:grand |sub ?)?totals?:?|sum:?|summe|gesamt|合计|总计|合計", re.IGNORECASE)
_SUMMARY = re.compile(
    rf"(?:{TOTAL.pattern}|average|avg|mean|median|min(?:imum)?|max(?:imum)?|count|std|stdev"
    r"|summary|平均值?|最大值|最小值)(?:\W.*)?|\D.*:",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"(?:#|//|```|\*\*\*)")


def _filled(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(" ".join(cell.split()).casefold() for cell in cells if cell.strip(FILLER))


class OddRows:
    """Judges the rows of one grid that did not read cleanly."""

    def __init__(self, name: str, layout: Layout, columns: Columns) -> None:
        self._name = name
        self._layout = layout
        self._columns = columns
        self._header = _filled(layout.header_cells)
        self._preamble = {_filled(row.cells) for row in layout.preamble}
        self._legend = {row[0]: row[1] for row in self._preamble if self._is_legend(row)}

    def _is_legend(self, filled: Sequence[str]) -> bool:
        return len(filled) > 1 and filled[0].endswith(":") and filled[0][:-1] in self._header

    def is_not_data(self, line: int, cells: Sequence[str], malformed: bool) -> bool:
        """Tell whether a line is blank, a header again, a comment, a total or a footer."""
        filled = _filled(cells)
        if not filled or filled in self._preamble:
            return True
        first = next(each for each, cell in enumerate(cells) if cell.strip(FILLER))
        opening = kind_of(cells[first])
        kinds = [kind_of(cell) for cell in cells if cell.strip(FILLER)]
        has_values = Kind.NUMBER in kinds or Kind.SWITCH in kinds
        if not has_values or self._is_legend(filled):
            self._check_same_columns(line, filled)
        if opening is not Kind.WORD and not (opening is Kind.STATUS and len(filled) == 1):
            return False
        is_label = first in self._columns.texts and not malformed
        if not is_label and (_SUMMARY.fullmatch(filled[0]) or _COMMENT.match(filled[0])):
            return opening is Kind.WORD or len(self._layout.names) > 1
        if has_values or filled[0][0].isdigit():
            return False
        if self._columns.time:
            return not any(
                kind_of(cells[each]) is Kind.TIME
                for each in self._columns.time.positions
                if each < len(cells)
            )
        if opening is Kind.STATUS:
            return False
        # A remark fills a cell or two. A row of words across the table is a faulty row.
        width = len(self._layout.names)
        return 2 * len(filled) <= width and (not is_label or (len(filled) == 1 and width > 3))

    def _check_same_columns(self, line: int, filled: Sequence[str]) -> None:
        """Refuse a second export that was appended with other columns."""
        shared = len(set(filled) & set(self._header))
        time = self._columns.time
        timed = time and time.date < len(self._layout.header_cells) and len(filled) > 1
        same_time = timed and time and self._layout.header_cells[time.date].casefold() in filled
        if self._is_legend(filled):
            changed = self._legend.get(filled[0], filled[1]) != filled[1]
        else:
            changed = len(filled) > 1 and (2 * shared > len(filled) or bool(same_time))
        if changed:
            raise refusal(
                self._name,
                line,
                "a second header names other columns, or the same ones in another order. "
                "Split the file at this line and load both parts.",
            )
