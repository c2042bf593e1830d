"""Read a sheet's XML a block at a time, where it has the form that spreadsheets write.

Every cell is first matched against that form, so that its parts can be found by position.
Anything else raises ``Irregular``, and openpyxl reads the sheet instead.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from html import unescape
from typing import IO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from openpyxl.utils.datetime import from_excel

from plantroom.etl.reading import arrays
from plantroom.etl.reading.cells import POINT_OR_THOUSANDS
from plantroom.etl.reading.dialects import CELL_BREAK
from plantroom.etl.reading.grid import refusal
from plantroom.etl.reading.limits import MAX_LINE_BYTES, MIB
from plantroom.etl.reading.sheets import SheetText, cell_text

Positions = NDArray[np.intp]
Bytes = NDArray[np.uint8]

_BLOCK_BYTES = MIB
_MAX_ROW_BYTES = 16 * MAX_LINE_BYTES
_ROW_TAGS = r"(?:</row>|<row [^<>]*>)*"
_CELL = (
    r'<c r="[A-Z]{1,3}[0-9]{1,8}"(?: s="[0-9]{1,6}")?(?: t="(?:n|s|b|e|str|inlineStr)")?'
    r"(?: ?/>|>(?:<f(?: [^<>]*)?(?:/>|>[^<]*</f>))?"
    r'(?:<v>[^<]*</v>|<v ?/>|<is><t(?: xml:space="preserve")?>[^<]*</t></is>)?</c>)'
)
_REGULAR = f"^{_ROW_TAGS}(?:{_CELL}{_ROW_TAGS})*$"
# From March 1900, after the leap day that never was, to the year 9000.
_PLAIN_SERIALS = (61, 2_600_000)
_SHORT_NUMBER = 16
_DAY_MS = 86_400_000


class Irregular(Exception):
    """The sheet is valid, perhaps, but not in the usual form."""


@dataclass(frozen=True)
class Lookups:
    """What a workbook's cells refer to."""

    strings: pa.Array
    epoch: datetime
    date_styles: set[int]
    duration_styles: set[int]


@dataclass(frozen=True)
class _Cells:
    """The cells of a block that hold a value."""

    rows: Positions
    columns: Positions
    styles: Positions
    #: The first letter of the type: ``n``, ``s`` (shared), ``b``, or ``t`` for any other text.
    types: Bytes
    texts: pa.Array


def read_regular_sheet(xml: IO[bytes], lookups: Lookups, sheet: SheetText) -> None:
    """Append a sheet's rows to ``sheet``."""
    for block in _row_blocks(xml, sheet):
        whole = arrays.cut_strings(np.array([0, len(block)]), block)
        if not arrays.truths(arrays.compute("match_substring_regex", whole, _REGULAR))[0]:
            raise Irregular
        cells = _find_cells(np.frombuffer(block, np.uint8))
        if len(cells.rows):
            _append(sheet, cells, _rendered(cells, lookups))


def _row_blocks(xml: IO[bytes], sheet: SheetText) -> Iterator[bytes]:
    _, found, rest = xml.read(_BLOCK_BYTES).partition(b"<sheetData>")
    if not found:
        raise Irregular
    while (end := rest.find(b"</sheetData>")) < 0:
        rows, closing, rest = rest.rpartition(b"</row>")
        yield rows + closing
        if len(rest) > _MAX_ROW_BYTES:
            message = (
                f"the row is longer than the limit of {_MAX_ROW_BYTES // MIB} MiB. Shorten it."
            )
            raise refusal(sheet.name, sheet.line_count + 1, message)
        if not (more := xml.read(_BLOCK_BYTES)):
            raise Irregular
        rest += more
    yield rest[:end]


def _read_digits(data: Bytes, at: Positions, zero: str, base: int) -> tuple[Positions, Positions]:
    """Read the numbers that start at these places, and return where they end.

    Column letters are digits from 1 to 26, so for them ``zero`` is the character before A.
    """
    numbers, at = np.zeros(len(at), np.intp), at.copy()
    while (going := (digit := data[at] - ord(zero)) < base + (base > 10)).any():
        numbers = np.where(going, numbers * base + digit, numbers)
        at += going
    return numbers, at


def _find_cells(data: Bytes) -> _Cells:
    tags = np.flatnonzero(data == ord("<"))
    names = data[tags + 1]
    held = np.flatnonzero((names == ord("v")) | (names == ord("t")))
    is_v = names[held] == ord("v")
    starts = tags[held] + np.where(
        data[tags[held] + 2] == ord(">"), 3, len('<t xml:space="preserve">')
    )
    ends = tags[held + 1]
    filled = (starts < ends) & (~is_v | (data[tags[held] + 2] == ord(">")))
    held, starts, ends = held[filled], starts[filled], ends[filled]
    owners = np.maximum.accumulate(np.where(names == ord("c"), tags, 0))[held]
    columns, at = _read_digits(data, owners + len('<c r="'), "@", 26)
    rows, at = _read_digits(data, at, "0", 10)
    styled = (data[at + 1] == ord(" ")) & (data[at + 2] == ord("s"))
    styles, at = _read_digits(data, np.where(styled, at + len('" s="'), at), "0", 10)
    types = np.where(data[at + 1] == ord(" "), data[at + len('" t="')], ord("n"))
    longer = (data[at + 1] == ord(" ")) & (data[at + 6] != ord('"'))
    types[longer | (types == ord("e"))] = ord("t")
    spans = arrays.cut_strings(np.append(0, np.column_stack((starts, ends))), data)
    return _Cells(
        rows, columns - 1, styles, types, arrays.take(spans, 2 * np.arange(len(rows)) + 1)
    )


def _each(texts: pa.Array, render: Callable[[str], object]) -> pa.Array:
    different, which = arrays.distinct(texts)
    return arrays.take(arrays.strings([cell_text(render(text)) for text in different]), which)


def _rendered(cells: _Cells, lookups: Lookups) -> pa.Array:
    """Return each cell as ``cell_text`` would write openpyxl's value for it."""
    number = cells.types == ord("n")
    duration = number & np.isin(cells.styles, list(lookups.duration_styles))
    dated = number & np.isin(cells.styles, list(lookups.date_styles)) & ~duration
    plain = number & ~dated & ~duration
    # Excel writes 0.1 as 0.10000000000000001, which would be another label than in a CSV.
    long = np.diff(arrays.string_bytes(cells.texts)[0]) > _SHORT_NUMBER
    renderers: list[tuple[NDArray[np.bool_], Callable[[pa.Array], pa.Array]]] = [
        (plain & ~long, _numbers),
        (plain & long, lambda texts: _numbers(texts.cast(pa.float64()).cast(pa.string()))),
        (dated, lambda texts: _dates(texts, lookups.epoch)),
        (duration, lambda texts: _each(texts, lambda text: _moment(text, lookups.epoch, True))),
        (cells.types == ord("s"), lambda texts: lookups.strings.take(texts.cast(pa.int64()))),
        (cells.types == ord("b"), lambda texts: _each(texts, lambda text: bool(int(text)))),
        (cells.types == ord("t"), lambda texts: _each(texts, unescape)),
    ]
    parts, order, count = [], np.empty(len(number), np.intp), 0
    for chosen, render in renderers:
        if len(positions := np.flatnonzero(chosen)):
            parts.append(render(arrays.take(cells.texts, positions)))
            order[positions] = np.arange(count, count := count + len(positions))
    return arrays.take(pa.concat_arrays(parts), order)


def _numbers(texts: pa.Array) -> pa.Array:
    offsets, data = arrays.string_bytes(texts)
    if (data <= ord(" ")).any():
        raise Irregular
    # The same test as POINT_OR_THOUSANDS, on the few cells that could pass it.
    likely = np.flatnonzero(data[np.maximum(offsets[1:] - 4, offsets[:-1])] == ord("."))
    found = arrays.compute("match_substring_regex", arrays.take(texts, likely), POINT_OR_THOUSANDS)
    grown = np.zeros(len(offsets), np.int32)
    grown[likely[arrays.truths(found)] + 1] = 1
    return arrays.cut_strings(
        offsets + grown.cumsum(), np.insert(data, offsets[grown > 0], ord("0"))
    )


def _moment(text: str, epoch: datetime, duration: bool = False) -> object:
    try:
        return from_excel(float(text), epoch, duration)
    except (OverflowError, ValueError):
        return "#VALUE!"


def _dates(texts: pa.Array, epoch: datetime) -> pa.Array:
    serials = arrays.view(texts.cast(pa.float64()), np.float64)
    if not ((serials >= _PLAIN_SERIALS[0]) & (serials < _PLAIN_SERIALS[1])).all():
        return _each(texts, lambda text: _moment(text, epoch))
    days, fractions = np.divmod(serials, 1)
    since_epoch = days.astype(np.int64) * _DAY_MS + np.rint(fractions * 86_400 * 1000).astype(
        np.int64
    )
    moments = pa.py_buffer(since_epoch + np.datetime64(epoch, "ms").astype(np.int64))
    return pa.Array.from_buffers(pa.timestamp("ms"), len(texts), [None, moments]).cast(pa.string())


def _append(sheet: SheetText, cells: _Cells, texts: pa.Array) -> None:
    """Lay the cells out as padded lines."""
    gaps = np.diff(cells.rows, prepend=sheet.line_count)
    opens_row = gaps > 0
    if not opens_row[0] or (gaps < 0).any() or (np.diff(cells.columns) <= 0)[~opens_row[1:]].any():
        raise Irregular
    last_line = int(cells.rows[-1])
    breaks = sheet.make_room(last_line, int(cells.columns.max()) + 1) - 1
    offsets, data = arrays.string_bytes(texts)
    newlines, rows_before = cells.rows - sheet.line_count - 1, opens_row.cumsum() - 1
    shifts = newlines + rows_before * breaks + cells.columns
    size = len(data) + newlines[-1] + (rows_before[-1] + 1) * breaks + 1
    text = np.full(size, ord(CELL_BREAK), np.uint8)
    text[np.arange(len(data)) + np.repeat(shifts, np.diff(offsets))] = data
    # The newlines in front of a row follow the bytes and breaks of all rows before it.
    before = (offsets[:-1] + rows_before * breaks)[opens_row]
    counts = np.diff(newlines[opens_row], prepend=0)
    text[np.repeat(before, counts) + np.arange(counts.sum())] = text[-1] = ord("\n")
    sheet.add_text(text.tobytes(), last_line)
