"""Move data between Arrow and NumPy.

Arrow's own converters import pandas, which takes longer than reading most files.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray


def compute(function: str, *arguments: Any, **options: Any) -> Any:
    """Call an Arrow kernel. The module is slow to import, and plain numbers never need it."""
    import pyarrow.compute

    return getattr(pyarrow.compute, function)(*arguments, **options)


def view(array: pa.Array, dtype: DTypeLike) -> NDArray[Any]:
    """Return the values of a fixed-width array, whatever lies under its nulls."""
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def _bits(array: pa.Array, buffer: int) -> NDArray[np.bool_]:
    if not len(array):
        return np.empty(0, np.bool_)
    bits = np.unpackbits(np.frombuffer(array.buffers()[buffer], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(np.bool_)


def truths(array: pa.Array) -> NDArray[np.bool_]:
    """Return a boolean array that has no nulls."""
    return _bits(array, 1)


def filled(array: pa.Array, dtype: DTypeLike, missing: float) -> NDArray[Any]:
    """Return the values of a fixed-width array, with ``missing`` for its nulls."""
    values = view(array, dtype)
    return np.where(_bits(array, 0), values, missing) if array.null_count else values


def take(array: pa.Array, positions: NDArray[np.integer[Any]]) -> pa.Array:
    """Return the elements at these positions."""
    indices = pa.py_buffer(np.ascontiguousarray(positions, np.int64))
    return array.take(pa.Array.from_buffers(pa.int64(), len(positions), [None, indices]))


def cut_strings(offsets: NDArray[np.integer[Any]], data: Any) -> pa.Array:
    """Return the strings that lie between consecutive offsets of a buffer."""
    bounds = pa.py_buffer(np.ascontiguousarray(offsets, np.int32))
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, [None, bounds, pa.py_buffer(data)])


def strings(texts: Sequence[str]) -> pa.Array:
    """Return texts as an Arrow array."""
    encoded = [text.encode() for text in texts]
    return cut_strings(np.cumsum([0, *map(len, encoded)]), b"".join(encoded))


def string_bytes(array: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Return the offsets and the bytes of a string array."""
    _, bounds, data = array.buffers()
    offsets = np.frombuffer(bounds, np.int32, array.offset + len(array) + 1)[array.offset :]
    return offsets - offsets[0], np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]


def distinct(array: pa.Array) -> tuple[list[str], NDArray[np.int32]]:
    """Return the different texts of a string array, and which of them each element is."""
    encoded = array.dictionary_encode()
    return encoded.dictionary.to_pylist(), view(encoded.indices, np.int32)
