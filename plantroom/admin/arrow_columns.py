"""Values as Arrow columns.

They are built from buffers, since ``pyarrow.array`` imports pandas, which takes longer than most
exports.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from plantroom.admin.queries import plain_number
from plantroom.etl.reading import arrays

TIME = pa.timestamp("us")


def numbers(values: NDArray[Any], kind: pa.DataType | None = None) -> pa.Array:
    """Return NumPy's numbers, with null for NaN."""
    values = np.ascontiguousarray(values)
    kind = kind or pa.from_numpy_dtype(values.dtype)
    buffers = [_bits(~np.isnan(values)), pa.py_buffer(values)]
    return pa.Array.from_buffers(kind, len(values), buffers)


def texts(cells: Sequence[str | None]) -> pa.Array:
    """Return texts, with null for None."""
    return _with_nulls(arrays.strings([cell or "" for cell in cells]), cells)


def from_driver(cells: Sequence[Any]) -> pa.Array:
    """Return a driver's values as their own type, or as text if they have several."""
    kinds = set(map(type, cells)) - {NoneType}
    if not kinds:
        return pa.nulls(len(cells))
    if Decimal in kinds:
        return from_driver([plain_number(c) if type(c) is Decimal else c for c in cells])
    if kinds == {int}:
        with suppress(OverflowError):
            return _with_nulls(numbers(np.array([c or 0 for c in cells], np.int64)), cells)
    elif kinds <= {int, float}:
        return numbers(np.array(cells, float))
    elif kinds == {bytes}:
        return pa.array(cells)
    spelt = texts(cells if kinds == {str} else [c if c is None else str(c) for c in cells])
    if kinds in ({datetime}, {date}):
        return spelt.cast(TIME if datetime in kinds else pa.date32())
    return spelt


def _with_nulls(array: pa.Array, cells: Sequence[Any]) -> pa.Array:
    if None not in cells:
        return array
    present = _bits(np.array([cell is not None for cell in cells]))
    return pa.Array.from_buffers(array.type, len(array), [present, *array.buffers()[1:]])


def _bits(flags: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
