"""Rows of numbers as exact text, rendered by Arrow, for engines that take text.

Arrays cross by their buffers, since Arrow's own conversions import pandas.
"""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

#: Values rendered at once, which bounds the memory that a wide batch needs.
SLAB = 100_000
#: Up to these, whole numbers and powers of ten are exact in a double.
MOST_DIGITS, MOST_PLACES = 2**53, 22


def render_rows(
    first_id: int, values: NDArray[np.float64], times: NDArray[np.int64] | None, per: int
) -> Iterator[str]:
    """Yield ``per`` rows at a time as ``id,value,…),(id,value,…``, with any time last."""
    step = max(SLAB // values.shape[1] // per, 1) * per
    for start in range(0, len(values), step):
        slab = values[start : start + step]
        ids = np.arange(len(slab), dtype=np.int64) + (first_id + start)
        cells, exponent = _cells(slab.ravel())
        row = _joined(cells, slab.shape[1], f"{exponent},")
        parts = [_text(ids, pa.int64()), _scalar(","), row, _scalar(exponent)]
        if times is not None:
            stamps = _text(times[start : start + step], pa.timestamp("us"))
            parts += [_scalar(",'"), stamps, _scalar("'")]
        rows = pc.binary_join_element_wise(*parts, _scalar(""))
        for piece in _joined(rows, per, "),(").to_pylist():
            yield piece.replace(f"NULL{exponent}", "NULL") if "N" in piece else piece


def _cells(values: NDArray[np.float64]) -> tuple[Any, str]:
    """Return each value's text, and an exponent that must follow every one but NULL.

    Sensors give a few decimals, and 1234e-2 is quicker than 12.34 both to write and to parse.
    """
    given = values == values
    if scaled := _scaled(np.where(given, values, 0)):
        cells, exponent = _text(scaled[0], pa.int64(), given), f"e-{scaled[1]}"
    else:
        cells, exponent = _text(values, pa.float64(), given), ""
    return pc.coalesce(cells, _scalar("NULL")), exponent


def _scaled(values: NDArray[np.float64]) -> tuple[NDArray[np.int64], int] | None:
    """Find whole numbers that give the values exactly when divided by one power of ten."""
    largest, places, inexact = float(np.abs(values).max()), -1, values
    while len(inexact):
        spelt = (Decimal(repr(value)).as_tuple().exponent for value in inexact[:16].tolist())
        places = max(places + 1, -int(min(spelt)))
        if places > MOST_PLACES or largest * 10.0**places >= MOST_DIGITS:
            return None
        digits = np.rint(values * 10.0**places)
        inexact = values[digits / 10.0**places != values]
    return digits.astype(np.int64), places


def _joined(texts: Any, per: int, separator: str) -> Any:
    edges = np.append(np.arange(0, len(texts), per), len(texts)).astype(np.int32)
    groups = pa.ListArray.from_arrays(_array(edges, pa.int32()), texts)
    return pc.binary_join(groups, _scalar(separator))


def _array(numbers: NDArray[Any], arrow_type: Any, given: NDArray[np.bool_] | None = None) -> Any:
    valid = None if given is None else pa.py_buffer(np.packbits(given, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(arrow_type, len(numbers), [valid, data])


def _text(numbers: NDArray[Any], arrow_type: Any, given: NDArray[np.bool_] | None = None) -> Any:
    return pc.cast(_array(numbers, arrow_type, given), pa.string())


def _scalar(text: str) -> Any:
    edges = pa.py_buffer(np.array([0, len(text)], np.int32))
    return pa.Array.from_buffers(pa.string(), 1, [None, edges, pa.py_buffer(text.encode())])[0]
