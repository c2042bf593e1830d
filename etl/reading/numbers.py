"""Turn a column of cells into doubles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from plantroom.etl.reading import arrays
from plantroom.etl.reading.cells import PLAIN_NUMBER, Kind, kind_of, parse_number
from plantroom.etl.reading.grid import Mark

_GROUPED_NUMBER = r"^[-+]?[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+(?:\.[0-9]*)?$"
_SWAP_MARKS = bytes.maketrans(b".,", b",.")
_OPENS_NUMBER = np.isin(np.arange(256), list(b"+-.0123456789"))
_CLOSES_NUMBER = np.isin(np.arange(256), list(b".0123456789"))
#: Fewer odd cells than this are quicker to read one by one than to match as a column.
_FEW = 64


@dataclass(frozen=True)
class NumberForm:
    """How a column writes its numbers."""

    decimal: Mark = "."
    #: The unit that its cells carry. A cell with another unit is not a number of this column.
    unit: str = ""


def to_numbers(column: pa.Array, form: NumberForm) -> tuple[NDArray[np.float64], Sequence[int]]:
    """Return a column's values, and the positions of words that are no known status."""
    if column.type != pa.string():
        return arrays.filled(column, np.float64, np.nan), ()
    if form.unit:
        column = arrays.compute("replace_substring", column, form.unit, "", max_replacements=1)
    values = _regular_numbers(column, form.decimal)
    offsets, _ = arrays.string_bytes(column)
    rest = np.flatnonzero(np.isnan(values) & (offsets[1:] > offsets[:-1]))
    if not len(rest):
        return values, ()
    texts, which = arrays.distinct(arrays.take(column, rest))
    parsed = np.array([parse_number(text, form.decimal) for text in texts])
    values[rest] = parsed[which]
    unknown = np.isnan(parsed)
    for each in np.flatnonzero(unknown):
        unknown[each] = kind_of(texts[each].strip()) not in (Kind.STATUS, Kind.BLANK)
    return values, rest[unknown[which]].tolist()


def _regular_numbers(column: pa.Array, decimal: Mark) -> NDArray[np.float64]:
    """Return the values of the cells that are plain numbers, or have their thousands grouped."""
    offsets, data = arrays.string_bytes(column)
    if not len(data):
        return np.full(len(column), np.nan)
    filled = offsets[1:] > offsets[:-1]
    first, last = data.take(offsets[:-1], mode="clip"), data.take(offsets[1:] - 1, mode="clip")
    if (filled & ((first == ord(" ")) | (last == ord(" ")))).any():
        return _regular_numbers(arrays.compute("ascii_trim", column, " "), decimal)
    text = data.tobytes().translate(_SWAP_MARKS) if decimal == "," else data
    cells = arrays.cut_strings(offsets, text)
    likely = filled & _OPENS_NUMBER.take(first) & _CLOSES_NUMBER.take(last)
    try:
        # A failing cast words an error for every bad cell, so try it on a few first.
        _doubles(cells[:_FEW], likely[:_FEW])
        return _doubles(cells, likely)
    except pa.ArrowInvalid:
        plain = _matches(cells, f"^{PLAIN_NUMBER}$")
    values = _doubles(cells, plain)
    if len(rest := np.flatnonzero(likely & ~plain)) > _FEW:
        cells = arrays.take(cells, rest)
        grouped = _matches(cells, _GROUPED_NUMBER)
        for separator in ",' ":
            cells = arrays.compute("replace_substring", cells, separator, "")
        values[rest] = _doubles(cells, grouped)
    return values


def _matches(cells: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return arrays.truths(arrays.compute("match_substring_regex", cells, pattern))


def _doubles(cells: pa.Array, chosen: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Convert the chosen cells. The others pass as nulls, which spares a copy."""
    valid = pa.py_buffer(np.packbits(chosen, bitorder="little"))
    masked = pa.Array.from_buffers(pa.string(), len(cells), [valid, *cells.buffers()[1:]])
    return np.where(chosen, arrays.view(masked.cast(pa.float64()), np.float64), np.nan)
