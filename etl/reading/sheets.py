"""Hold a workbook's sheet as packed text, so that it is parsed once and read like any CSV."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from itertools import islice

import pyarrow as pa

from plantroom.etl.reading.cells import POINT_OR_THOUSANDS
from plantroom.etl.reading.dialects import CELL_BREAK, Dialect
from plantroom.etl.reading.grid import Grid, check_width, refusal
from plantroom.etl.reading.limits import HEAD_LINES, MAX_COLUMNS, MAX_SHEET_ROWS
from plantroom.etl.reading.streams import Pieces
from plantroom.etl.reading.text_grid import TextGrid
from plantroom.schema.errors import PlantroomError, RefusedFile
from plantroom.schema.names import did_you_mean

#: Empty columns that may stand to the left of a table of the greatest width.
_MARGIN = 100
_BREAKS = re.compile("[\t\n\r\x1f\ud800-\udfff]")
_POINT_OR_THOUSANDS = re.compile(POINT_OR_THOUSANDS)


def cell_text(value: object) -> str:
    """Write a stored value so that it can be read back in only one way."""
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        return f"{text}0" if _POINT_OR_THOUSANDS.match(text) else text
    if isinstance(value, str):
        return _BREAKS.sub(" ", value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return value.isoformat(" ", "milliseconds")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        seconds = round(value.total_seconds())
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return "" if value is None else str(value)


class SheetText:
    """A sheet's rows as lines, padded to one width."""

    def __init__(self, file_name: str, title: str) -> None:
        self.name = f"{file_name} sheet {title!r}"
        self.line_count = 0
        self._width = 0
        self._packed: list[tuple[pa.Buffer, int]] = []

    def make_room(self, last_line: int, width: int) -> int:
        """Check the extent of the next lines, and return the width to pad them to."""
        if width > MAX_COLUMNS + _MARGIN:
            check_width(self.name, self.line_count + 1, width)
        if last_line > MAX_SHEET_ROWS:
            message = f"a sheet ends at row {MAX_SHEET_ROWS:,}. Save the data as CSV."
            raise refusal(self.name, last_line, message)
        self._width = max(self._width, width)
        return self._width

    def add_text(self, text: bytes, last_line: int) -> None:
        """Append whole lines."""
        self._packed.append((pa.compress(text, "lz4"), len(text)))
        self.line_count = last_line

    def add_rows(self, rows: Iterable[tuple[int, Sequence[object]]]) -> None:
        """Append rows of stored values, each with its row number."""
        texts = (
            (line, CELL_BREAK.join(map(cell_text, row)).rstrip(CELL_BREAK)) for line, row in rows
        )
        filled = ((line, text, text.count(CELL_BREAK) + 1) for line, text in texts if text)
        while group := list(islice(filled, HEAD_LINES)):
            width = self.make_room(max(each[0] for each in group), max(each[2] for each in group))
            lines, previous = [], self.line_count
            for line, text, count in group:
                lines.append(
                    "\n" * (line - previous - 1) + text + CELL_BREAK * (width - count) + "\n"
                )
                previous = max(line, previous + 1)
            self.add_text("".join(lines).encode(), previous)

    def grid(self) -> tuple[Grid, int]:
        """Return the finished sheet and its number of lines."""
        return TextGrid(self.name, self._pieces, dialect=Dialect(CELL_BREAK)), self.line_count

    def _pieces(self) -> Pieces:
        for number, (packed, size) in enumerate(self._packed, 1):
            yield pa.decompress(packed, size, "lz4", asbytes=True), number / len(self._packed)


def chosen_titles(file_name: str, titles: Sequence[str], wanted: str | None) -> list[str]:
    """Return the sheets to read: all, or the one with this name or number."""
    if not titles:
        raise RefusedFile(
            f"{file_name}: the workbook has no sheet of cells. Save it as xlsx or CSV."
        )
    if wanted is None:
        return list(titles)
    found = [title for title in titles if title.strip().casefold() == wanted.strip().casefold()]
    if not found and wanted.isdecimal() and 1 <= int(wanted) <= len(titles):
        found = [titles[int(wanted) - 1]]
    if not found:
        hint = did_you_mean(wanted, titles)
        raise RefusedFile(f"{file_name}: there is no sheet {wanted!r} for --sheet. {hint}")
    return found[:1]


@contextmanager
def damage_refused(file_name: str) -> Iterator[None]:
    """Refuse a workbook that its library cannot open. They fail with errors of any class."""
    try:
        yield
    except (PlantroomError, MemoryError):
        raise
    except Exception as error:
        raise RefusedFile(
            f"{file_name}: it is damaged, protected by a password or not an Excel workbook "
            f"({str(error)[:120]}). Save it as xlsx or CSV, or unpack it if it is an archive."
        ) from None
