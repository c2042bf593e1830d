"""Numbers to text and back with Arrow, for engines that speak text. Both ways are exact.

Arrays cross by their buffers, since Arrow's own conversions import pandas.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

#: Values rendered at once, which bounds the memory that a wide batch needs.
SLAB = 400_000


def render_rows(
    first_id: int, values: NDArray[np.float64], times: NDArray[np.int64] | None, per: int
) -> Iterator[str]:
    """Yield ``per`` rows at a time as ``id,value,…),(id,value,…``, with any time last."""
    step = max(SLAB // values.shape[1] // per, 1) * per
    for start in range(0, len(values), step):
        slab = values[start : start + step]
        ids = np.arange(len(slab), dtype=np.int64) + (first_id + start)
        cells = [_text(ids, pa.int64()), *(_text(column, pa.float64()) for column in slab.T)]
        if times is not None:
            stamps = _text(times[start : start + step], pa.timestamp("us"))
            cells.append(
                pc.binary_join_element_wise(_scalar(""), stamps, _scalar(""), _scalar("'"))
            )
        rows = pc.binary_join_element_wise(
            *cells, _scalar(","), null_handling="replace", null_replacement="NULL"
        )
        edges = np.append(np.arange(0, len(slab), per), len(slab)).astype(np.int32)
        groups = pa.ListArray.from_arrays(_array(edges, pa.int32()), rows)
        yield from pc.binary_join(groups, _scalar("),(")).to_pylist()


def parse_numbers(text: bytes | None, whole: bool) -> NDArray[Any]:
    """Parse numbers that commas separate."""
    dtype = np.int64 if whole else np.float64
    if not text:
        return np.empty(0, dtype)
    cells = pc.split_pattern(_string(text), ",").values
    numbers = pc.cast(cells, pa.int64() if whole else pa.float64())
    return np.frombuffer(numbers.buffers()[1], dtype, len(numbers))


def _array(numbers: NDArray[Any], arrow_type: Any) -> Any:
    numbers = np.ascontiguousarray(numbers)
    valid = pa.py_buffer(np.packbits(numbers == numbers, bitorder="little"))
    return pa.Array.from_buffers(arrow_type, len(numbers), [valid, pa.py_buffer(numbers)])


def _text(numbers: NDArray[Any], arrow_type: Any) -> Any:
    return pc.cast(_array(numbers, arrow_type), pa.string())


def _string(text: bytes) -> Any:
    edges = pa.py_buffer(np.array([0, len(text)], np.int32))
    return pa.Array.from_buffers(pa.string(), 1, [None, edges, pa.py_buffer(text)])


def _scalar(text: str) -> Any:
    return _string(text.encode())[0]
