"""Read a Parquet file as a grid. Its rows are its lines."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import parquet, types

from plantroom.etl.reading import arrays
from plantroom.etl.reading.cells import POINT_OR_THOUSANDS
from plantroom.etl.reading.grid import SAMPLE_ROWS, Body, Chunk, Row, Wanted, check_width
from plantroom.etl.reading.limits import MAX_PACKING_RATIO, MIB, is_bomb
from plantroom.schema.errors import RefusedFile

#: Beyond the end of any timestamp's text.
_END = 64


class ParquetGrid:
    """Typed columns, shown as text wherever doubles are not asked for."""

    delimiter = ""

    def __init__(self, path: Path, notices: list[str]) -> None:
        self.name = path.name
        self._path = path
        with self._opened() as file:
            fields = list(file.schema_arrow)
            check_width(self.name, 1, sum(not types.is_temporal(field.type) for field in fields))
            self._check_size(file.metadata)
            self._kept = [
                each for each, field in enumerate(fields) if not types.is_nested(field.type)
            ]
            notices += [
                f"{self.name}: left out {field.name!r}, since its cells are lists or records."
                for field in fields
                if types.is_nested(field.type)
            ]
            headers = (" ".join(fields[each].name.split()) for each in self._kept)
            self.stored_headers: tuple[str, ...] | None = tuple(headers)
            first = next(_full_batches(file, SAMPLE_ROWS), None)
            rows = _rows([first.column(each) for each in self._kept]) if first else []
        self._rows = [Row(line, cells) for line, cells in enumerate(rows, 1)]

    @contextmanager
    def _opened(self) -> Iterator[parquet.ParquetFile]:
        with self._path.open("rb") as stream:
            try:
                yield parquet.ParquetFile(stream, buffer_size=MIB // 16, pre_buffer=False)
            except (pa.ArrowException, OSError, UnicodeError) as error:
                raise RefusedFile(
                    f"{self.name}: this Parquet file is damaged, cut short or holds cells that are "
                    f"not text or numbers ({str(error)[:120]}). Write it again."
                ) from None

    def _check_size(self, metadata: parquet.FileMetaData) -> None:
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        if is_bomb(self._path.stat().st_size, sum(group.total_byte_size for group in groups)):
            raise RefusedFile(
                f"{self.name}: it unpacks to more than the limit of {MAX_PACKING_RATIO} times "
                "its size. If it really is a log, write it without compression."
            )

    def head(self) -> Iterator[Row]:
        """Give the first rows."""
        return iter(self._rows)

    def sample(self) -> Sequence[Row]:
        """Give the first rows, since nothing stands above them."""
        return self._rows

    def may_hold_commas(self, body: Body) -> bool:
        """Tell whether the first rows have a comma. Stored numbers never do."""
        return any("," in cell for row in self._rows for cell in row.cells)

    def chunks(self, body: Body, size: int, wanted: Wanted) -> Iterator[Chunk]:
        """Stream the rows."""
        with self._opened() as file:
            done, total = 0, file.metadata.num_rows
            for batch in _full_batches(file, size):
                stored = [batch.column(each) for each in self._kept]
                lines = np.arange(done + 1, done + 1 + len(batch))
                done += len(batch)
                yield Chunk(
                    columns=[
                        _cells(column, each in wanted.numbers) for each, column in enumerate(stored)
                    ],
                    lines=lines,
                    texts=partial(_row_texts, stored),
                    split=lambda text: text.split("\t"),
                    faults={},
                    skipped=0,
                    progress=done / total,
                    last=done == total,
                )


def _full_batches(file: parquet.ParquetFile, size: int) -> Iterator[pa.RecordBatch]:
    """Arrow ends a batch at each row group when a column is categorical."""
    held: list[pa.RecordBatch] = []
    count = 0
    for batch in file.iter_batches(size, use_threads=False):
        held.append(batch)
        count += len(batch)
        if count >= size:
            joined = pa.concat_batches(held) if len(held) > 1 else batch
            count -= size
            held = [joined.slice(size)] if count else []
            yield joined.slice(0, size)
    if count:
        yield pa.concat_batches(held)


def _cells(column: pa.Array, as_numbers: bool) -> pa.Array:
    kind = column.type
    if as_numbers and (types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind)):
        return column.cast(pa.float64(), safe=False)
    if types.is_timestamp(kind) and kind.tz:
        # Writing each row's offset is slow, and the stored times are UTC already.
        naive = column.cast(pa.timestamp("us"), safe=False).cast(pa.string())
        column = arrays.compute("binary_replace_slice", naive, _END, _END, "Z")
    return _as_text(column)


def _as_text(column: pa.Array) -> pa.Array:
    kind = column.type
    if types.is_timestamp(kind):
        column = column.cast(pa.timestamp("us", kind.tz), safe=False)
    elif types.is_floating(kind):
        column = column.cast(pa.float64())
    texts = column.cast(pa.string())
    if types.is_floating(kind) or types.is_decimal(kind):
        texts = arrays.compute("replace_substring_regex", texts, POINT_OR_THOUSANDS, r"\00")
    return arrays.compute("coalesce", texts, arrays.strings([""])[0])


def _rows(columns: Sequence[pa.Array]) -> list[list[str]]:
    texts = [_as_text(column).to_pylist() for column in columns]
    return [[cell.replace("\t", " ").strip() for cell in row] for row in zip(*texts, strict=True)]


def _row_texts(columns: Sequence[pa.Array], positions: NDArray[np.intp]) -> list[str]:
    if not len(positions):
        return []
    return ["\t".join(row) for row in _rows([arrays.take(each, positions) for each in columns])]
