"""Split blocks of text into columns with Arrow's parser."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from plantroom.etl.reading import arrays
from plantroom.etl.reading.cells import FILLER
from plantroom.etl.reading.dialects import CELL_BREAK, Dialect, sniff
from plantroom.etl.reading.grid import SAMPLE_ROWS, Body, Chunk, Mark, Row, Wanted
from plantroom.etl.reading.limits import HEAD_LINES, MAX_LINE_BYTES, MIB
from plantroom.etl.reading.records import Block, BlockReader
from plantroom.etl.reading.streams import ENCODING_REMEDY, UNREADABLE, Pieces
from plantroom.schema.errors import RefusedFile

_HEAD_BYTES = 4 * MIB
#: Arrow converts column by column, which is a third quicker while the text stays in the cache.
#: It must hold the longest line.
_PARSE_BYTES = MAX_LINE_BYTES + 1
#: After a block that was not plain, this many go straight to the tolerant parse.
_UNTIDY_RUN = 8
_NOT_A_TABLE = re.compile(
    rb'\s*(?:<(?:\?xml|!doctype|html|table)|%pdf|\[?\s*\{\s*")', re.IGNORECASE
)
_EMPTY = FILLER + '"|'


class TextGrid:
    """Delimited text."""

    stored_headers: tuple[str, ...] | None = None

    def __init__(
        self,
        name: str,
        pieces: Callable[[], Pieces],
        decimal: Mark | None = None,
        dialect: Dialect | None = None,
    ) -> None:
        self.name = name
        self._pieces = pieces
        block = next(BlockReader(name, pieces()).blocks(HEAD_LINES, _HEAD_BYTES), None)
        if block and not dialect and _NOT_A_TABLE.match(block.data):
            raise RefusedFile(
                f"{name}: this is HTML, XML, JSON or PDF, not a table. Save it as CSV or xlsx."
            )
        self._texts = block.data.decode(errors="replace").split("\n") if block else []
        self._lines: list[int] = block.lines.tolist() if block else []
        sampled = self._last_filled()
        self._dialect = dialect or sniff([self._texts[each] for each in sampled], decimal)
        self._sample = [self._row(each) for each in sampled]
        self.delimiter = self._dialect.delimiter.replace(CELL_BREAK, "")

    def _last_filled(self) -> list[int]:
        found: list[int] = []
        for position in reversed(range(len(self._lines))):
            if self._texts[position].strip(_EMPTY):
                found.append(position)
                if len(found) == SAMPLE_ROWS:
                    break
        return found[::-1]

    def _row(self, position: int) -> Row:
        return Row(self._lines[position], self._dialect.split(self._texts[position]))

    def head(self) -> Iterator[Row]:
        """Give the first records that are not blank."""
        return (self._row(each) for each, text in enumerate(self._texts) if text.strip(_EMPTY))

    def sample(self) -> Sequence[Row]:
        """Give the last few records of the head."""
        return self._sample

    def may_hold_commas(self, body: Body) -> bool:
        """Tell whether the body has a comma that is no separator."""
        sign = b'"' if self.delimiter == "," else b","
        reader = BlockReader(self.name, self._pieces())
        reader.skip(body.first_line - 1)
        return any(sign in block.data for block in reader.blocks(MIB, MIB))

    def chunks(self, body: Body, size: int, wanted: Wanted) -> Iterator[Chunk]:
        """Stream the body. Blocks of plain numbers are converted as they are parsed."""
        reader = BlockReader(self.name, self._pieces())
        skipped = body.first_line - 1
        reader.skip(skipped)
        parser = _Parser(self._dialect, body, wanted)
        for block in reader.blocks(size):
            yield parser.chunk(block, skipped)
            skipped = 0


class _Parser:
    """Parses the blocks of one pass over a file."""

    def __init__(self, dialect: Dialect, body: Body, wanted: Wanted) -> None:
        self._dialect = dialect
        self._body = body
        self._names = [str(each) for each in range(body.width)]
        self._wanted = wanted
        # Cells under no header are always read, since one that is filled makes its row faulty.
        unwanted = set(body.positions).difference(wanted.positions)
        self._read_names = [name for name in self._names if int(name) not in unwanted]
        self._untidy = 0

    def chunk(self, block: Block, skipped: int) -> Chunk:
        kept = np.flatnonzero(np.diff(block.bounds) > 1)
        data = self._dialect.regular(block.data)
        odd: dict[int, list[str]] = {}
        columns = self._plain(data, len(block.lines))
        if columns is None:
            columns, odd = self._tolerant(data, block)
        beyond = self._beyond_the_columns(columns, odd)
        in_sheet = self._dialect.delimiter == CELL_BREAK
        faults = {} if in_sheet else self._faults(block, beyond, odd)
        if len(kept) < len(block.lines):
            columns = [arrays.take(column, kept) for column in columns]
            places = np.searchsorted(kept, list(faults)).tolist()
            faults = {
                place: reason
                for place, (record, reason) in zip(places, faults.items(), strict=True)
                if place < len(kept) and kept[place] == record
            }
        return Chunk(
            columns=columns,
            lines=block.lines[kept],
            texts=lambda positions: self._shown(block.texts(kept[positions])),
            split=self._split,
            faults=faults,
            skipped=skipped + block.line_count - len(kept),
            progress=block.progress,
            last=block.last,
            note_line=int(block.lines[min(beyond)]) if in_sheet and beyond else None,
        )

    def _shown(self, texts: list[str]) -> list[str]:
        if self._dialect.delimiter != CELL_BREAK:
            return texts
        return [text.replace(CELL_BREAK, "\t") for text in texts]

    def _split(self, text: str) -> list[str]:
        if self._dialect.delimiter == CELL_BREAK:
            return [cell.strip() for cell in text.split("\t")]
        return self._dialect.split(text.replace("\n", " "))

    def _read(
        self, data: bytes, numbers: frozenset[int], on_odd_row: Callable[[Any], str] | None = None
    ) -> list[pa.Array]:
        delimiter = self._dialect.delimiter
        types = {
            name: pa.float64() if int(name) in numbers else pa.string() for name in self._names
        }
        # A stray quote or a record of many lines could run past a block, which Arrow cannot skip.
        size = len(data) + 1 if on_odd_row and b'"' in data else _PARSE_BYTES
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=self._names, use_threads=False, block_size=size),
            csv.ParseOptions(
                delimiter=delimiter,
                quote_char=False if delimiter == CELL_BREAK else '"',
                ignore_empty_lines=False,
                invalid_row_handler=on_odd_row,
            ),
            csv.ConvertOptions(
                column_types=types,
                include_columns=self._read_names,
                null_values=[""],
                decimal_point=self._wanted.decimal,
                check_utf8=False,
            ),
        )
        empty = arrays.cut_strings(np.zeros(len(table) + 1, np.int32), b"")
        read = dict(zip(table.column_names, table.columns, strict=True))
        return [
            pa.concat_arrays(read[n].chunks) if n in read and len(table) else empty
            for n in self._names
        ]

    def _plain(self, data: bytes, count: int) -> list[pa.Array] | None:
        if self._untidy:
            self._untidy -= 1
            return None
        try:
            columns = self._read(data, self._wanted.numbers)
        except pa.ArrowInvalid:
            self._untidy = _UNTIDY_RUN
            return None
        return columns if len(columns[0]) == count else None

    def _tolerant(self, data: bytes, block: Block) -> tuple[list[pa.Array], dict[int, list[str]]]:
        """Return every cell as text, and the cells of the records that have another width."""
        count, width = len(block.lines), self._body.width
        found: list[int] = []

        def set_aside(row: Any) -> str:
            found.append(row.number - 1)
            return "skip"

        columns = self._read(data, frozenset(), set_aside)
        if len(columns[0]) + len(found) != count:
            # Quotes in odd places made Arrow join lines, so none of its rows can be placed.
            columns, found = [arrays.strings([])] * width, list(range(count))
        if not found:
            return columns, {}
        split = map(self._split, self._shown(block.texts(np.array(found))))
        rows = [[*row[:width], "".join(row[width:])] if row[width:] else row for row in split]
        order = np.argsort(np.append(np.delete(np.arange(count), found), found), kind="stable")
        for place, column in enumerate(columns):
            added = arrays.strings([row[place] if place < len(row) else "" for row in rows])
            columns[place] = arrays.take(pa.concat_arrays([column, added]), order)
        return columns, dict(zip(found, rows, strict=True))

    def _beyond_the_columns(
        self, columns: Sequence[pa.Array], odd: Mapping[int, list[str]]
    ) -> set[int]:
        """Return the records that have something in a cell that belongs to no column."""
        width = self._body.width
        found = {each for each, cells in odd.items() if "".join(cells[width:]).strip(FILLER)}
        for position in set(range(width)).difference(self._body.positions):
            if len(arrays.string_bytes(columns[position])[1]):
                texts, which = arrays.distinct(columns[position])
                filled = np.array([bool(text.strip(FILLER)) for text in texts])
                found.update(np.flatnonzero(filled[which]).tolist())
        return found

    def _faults(
        self, block: Block, beyond: set[int], odd: Mapping[int, list[str]]
    ) -> dict[int, str]:
        body, last = self._body, len(block.lines) - 1
        too_many = "the row has a cell under no header. Look for a stray separator."
        faults = dict.fromkeys(beyond, too_many)
        for position, cells in odd.items():
            if position == last and block.open_ended and len(cells) < body.width:
                faults[position] = "the last row is cut off. Load the file again once it is whole."
            elif len(cells) < body.fewest:
                faults[position] = (
                    f"the row is cut short: it has {len(cells)} of {body.needed} cells. "
                    "Complete it and load the file again."
                )
        unreadable = f"the row has bytes that are not text in this encoding. {ENCODING_REMEDY}"
        faults |= dict.fromkeys(block.holding(UNREADABLE), unreadable)
        unclosed = "a quote is never closed. Close or remove it and load the file again."
        return faults | dict.fromkeys(block.unclosed, unclosed)
