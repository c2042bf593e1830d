"""Tell a line that is not data from a row that is faulty."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from plantroom.etl.reading import arrays
from plantroom.etl.reading.batch import Reject
from plantroom.etl.reading.cells import FILLER, Kind, kind_of
from plantroom.etl.reading.columns import Table
from plantroom.etl.reading.grid import Chunk, Row, refusal

_TOTAL = re.compile(r"(?:grand |sub ?)?totals?:?|sum:?|summe|gesamt|合计|总计|合計", re.IGNORECASE)
_REMARK = re.compile(
    rf"(?:{_TOTAL.pattern}|average|avg|mean|median|min(?:imum)?|max(?:imum)?|count|std|stdev"
    r"|summary|平均值?|最大值|最小值)(?:\W.*)?|\D.*:|(?:#|//|```|\*\*\*).*"
)
#: How near the end a row must be for "Total" in a text column to mean a total.
_FOOTER_ROWS = 5
_SHOWN = 60


def _filled(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(" ".join(cell.split()).casefold() for cell in cells if cell.strip(FILLER))


class OddRows:
    """Judges those rows of a table that did not read cleanly."""

    def __init__(self, table: Table, needs_every_value: bool) -> None:
        self._table = table
        self._layout = table.layout
        self._columns = table.columns
        self._needs_every_value = needs_every_value

    @cached_property
    def _header(self) -> tuple[str, ...]:
        return _filled(self._layout.header_cells)

    @cached_property
    def _preamble(self) -> set[tuple[str, ...]]:
        return {_filled(row.cells) for row in self._layout.preamble}

    def suspects(self, chunk: Chunk, missing: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Mark the rows to look at, where there is no time to go by."""
        if self._needs_every_value:
            return np.any(missing, axis=1) if missing.any() else np.zeros(len(missing), np.bool_)
        numbers = [each in self._columns.numbers for each in self._columns.values]
        suspect: NDArray[np.bool_] = np.all(
            missing[:, numbers if any(numbers) else slice(1, None)], axis=1
        )
        suspect[-_FOOTER_ROWS:] |= chunk.last
        first = min(self._layout.names)
        if chunk.columns[first].type != pa.string():
            return suspect
        # A header or a remark gives itself away in the first column.
        rows = np.flatnonzero(missing[:, 0] | (first not in self._columns.numbers))
        texts, which = arrays.distinct(arrays.take(chunk.columns[first], rows))
        if first in self._columns.texts:
            odd = [text.strip() in self._layout.header_cells[:1] for text in texts]
        else:
            odd = [kind_of(text.strip()) is Kind.WORD for text in texts]
        suspect[rows] |= np.array(odd, np.bool_)[which]
        return suspect

    def judge(
        self,
        chunk: Chunk,
        suspects: NDArray[np.intp],
        faults: Mapping[int, str],
        missing: NDArray[np.bool_],
    ) -> tuple[list[Reject], list[int]]:
        """Return the rejects among the suspects, and the positions of all that give no row."""
        rejects, dropped = [], []
        not_data: set[str] = set()
        for position, text in zip(suspects.tolist(), chunk.texts(suspects), strict=True):
            if text not in not_data:
                row = Row(int(chunk.lines[position]), chunk.split(text))
                if self._is_not_data(row, position in chunk.faults):
                    not_data.add(text)
                elif reason := faults.get(position) or self._reason(row, missing[position]):
                    rejects.append(Reject(row.line, text, reason))
                elif not self._is_last_total(chunk, position, row):
                    continue
            dropped.append(position)
        return rejects, dropped

    def _reason(self, row: Row, missing: NDArray[np.bool_]) -> str | None:
        if time := self._columns.time:
            if text := " ".join(map(row.cell, time.positions)).strip(FILLER):
                return f"{text[:_SHOWN]!r} is not a date and time. Mend it and load the file again."
            return "the row has no time. Fill it in and load the file again."
        if not self._needs_every_value:
            return None
        position = self._columns.values[int(missing.argmax())]
        text = row.cell(position)
        held = f"holds {text[:_SHOWN]!r}, not a finite number" if text else "is empty"
        return f"{self._layout.names[position]} {held}. Every channel needs a value."

    def _is_last_total(self, chunk: Chunk, position: int, row: Row) -> bool:
        first = self._columns.values[0]
        return (
            chunk.last
            and position >= len(chunk.lines) - _FOOTER_ROWS
            and first in self._columns.texts
            and bool(_TOTAL.fullmatch(row.cell(first)))
            and chunk.columns[first].to_pylist().count(row.cell(first)) <= 1
        )

    def _is_not_data(self, row: Row, malformed: bool) -> bool:
        """Tell whether a line is blank, a header again, a comment, a total or a footer."""
        filled = _filled(row.cells)
        if not filled or filled in self._preamble:
            return True
        kinds = [kind_of(cell) for cell in filled]
        has_values = Kind.NUMBER in kinds or Kind.SWITCH in kinds
        self._check_same_legend(row.line, filled)
        if not has_values:
            self._check_same_header(row.line, filled)
        first = next(each for each, cell in enumerate(row.cells) if cell.strip(FILLER))
        is_label = first in self._columns.texts and not malformed
        # A lone marker is a faulty row where a row has a single cell, and a ruler elsewhere.
        lone = len(filled) == 1 and len(self._layout.names) > 1 and malformed
        worded = kinds[0] is Kind.WORD or (kinds[0] is Kind.STATUS and lone)
        if worded and not is_label and _REMARK.fullmatch(filled[0]):
            return True
        if has_values:
            return False
        if time := self._columns.time:
            cells = [row.cell(each) for each in time.positions]
            return not any(cell[:1].isdigit() or kind_of(cell) is Kind.TIME for cell in cells)
        if not worded or filled[0][0].isdigit():
            return False
        # A remark fills a cell or two. A row of words across the table is a faulty row.
        width = len(self._layout.names)
        return 2 * len(filled) <= width and (not is_label or (len(filled) == 1 and width > 3))

    def _check_same_legend(self, line: int, filled: Sequence[str]) -> None:
        if len(filled) > 1 and filled[0].endswith(":") and filled[0][:-1] in self._header:
            before = [row[:2] for row in self._preamble if row[:1] == filled[:1]]
            if before and filled[0][-2:-1].isdigit() and filled[:2] not in before:
                raise self._other_columns(line)

    def _check_same_header(self, line: int, filled: Sequence[str]) -> None:
        shared = set(filled) & set(self._header)
        time = self._columns.time
        same_time = time and self._layout.names[time.date].casefold() in shared
        # A header that was cut off in mid-word says nothing new.
        cut_off = "\0".join(self._header).startswith("\0".join(filled))
        if len(filled) > 1 and not cut_off and (same_time or 2 * len(shared) > len(filled)):
            raise self._other_columns(line)

    def _other_columns(self, line: int) -> Exception:
        return refusal(
            self._table.grid.name,
            line,
            "a second header names other columns, or the same ones in another order. "
            "Split the file at this line and load both parts.",
        )
