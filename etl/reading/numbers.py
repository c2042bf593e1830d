"""Turn a column of cells into doubles."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from plantroom.etl.reading import arrays
from plantroom.etl.reading.cells import PLAIN_NUMBER, parse_number
from plantroom.etl.reading.grid import Mark

_GROUPED_NUMBER = r"^[-+]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]*)?$"
_SWAP_MARKS = np.frombuffer(bytes.maketrans(b".,", b",."), np.uint8)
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


def to_numbers(column: pa.Array, form: NumberForm) -> tuple[NDArray[np.float64], dict[str, int]]:
    """Return a column's values, and how often each text stood where NaN now stands."""
    if column.type != pa.string():
        return arrays.filled(column, np.float64, np.nan), {}
    values = np.full(len(column), np.nan)
    cells = column
    if form.unit:
        cells = arrays.compute("replace_substring", cells, form.unit, "")
    offsets, data = arrays.string_bytes(cells)
    if (data == ord(" ")).any():
        offsets, data = arrays.string_bytes(arrays.compute("ascii_trim_whitespace", cells))
    pointed = arrays.cut_strings(offsets, _SWAP_MARKS[data] if form.decimal == "," else data)
    filled = np.flatnonzero(np.diff(offsets))
    likely = _OPENS_NUMBER[data[offsets[filled]]] & _CLOSES_NUMBER[data[offsets[filled + 1] - 1]]
    _convert(pointed, filled[likely], values)
    rest = filled[np.isnan(values[filled])]
    if not len(rest):
        return values, {}
    texts, which = arrays.distinct(arrays.take(column, rest))
    parsed = np.array([parse_number(text.replace(form.unit, ""), form.decimal) for text in texts])
    values[rest] = parsed[which]
    counts = np.bincount(which).tolist()
    return values, {texts[each].strip(): counts[each] for each in np.flatnonzero(np.isnan(parsed))}


def _doubles(cells: pa.Array) -> NDArray[np.float64]:
    return arrays.view(cells.cast(pa.float64()), np.float64)


def _convert(column: pa.Array, positions: NDArray[np.intp], values: NDArray[np.float64]) -> None:
    """Fill in the values of those cells that are plain numbers, or have thousands commas."""
    cells = column if len(positions) == len(column) else arrays.take(column, positions)
    try:
        # A failing cast words an error for every bad cell, so try it on a few first.
        _doubles(cells[:_FEW])
        values[positions] = _doubles(cells)
    except pa.ArrowInvalid:
        plain = arrays.truths(arrays.compute("match_substring_regex", cells, f"^{PLAIN_NUMBER}$"))
        values[positions[plain]] = _doubles(arrays.take(column, positions[plain]))
        if len(rest := positions[~plain]) > _FEW:
            found = arrays.compute(
                "match_substring_regex", arrays.take(column, rest), _GROUPED_NUMBER
            )
            grouped = rest[arrays.truths(found)]
            bare = arrays.compute("replace_substring", arrays.take(column, grouped), ",", "")
            values[grouped] = _doubles(bare)
