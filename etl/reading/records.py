"""Cut a stream of text into blocks of whole records that know their lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from plantroom.etl.reading.grid import refusal
from plantroom.etl.reading.limits import MAX_BATCH_BYTES, MAX_CELL_LINES, MAX_LINE_BYTES, MIB
from plantroom.etl.reading.streams import Pieces

_NEWLINE, _QUOTE, _SPACE, _APOSTROPHE = b"\n\" '"
_OPENS_CELL = re.compile(rb'(?:^|[,;\t|]) *"(?:[^"]|"")*+\n?\Z')
_CLOSES_CELL = re.compile(rb'(?:[^"]|"")*+" *(?:[,;\t|]|$)')


@dataclass(frozen=True)
class Block:
    """Records, each of which ends in its only newline."""

    data: bytes
    #: Record ``i`` is ``data[bounds[i]:bounds[i + 1]]``.
    bounds: NDArray[np.int64]
    lines: NDArray[np.int64]
    #: The same bytes before quotes and quoted newlines were mended.
    original: bytes
    line_count: int
    progress: float
    last: bool
    #: Whether the file stops in this block without a line end.
    open_ended: bool
    #: Positions of records with a quote that never closes.
    unclosed: list[int] = field(default_factory=list)

    def texts(self, positions: NDArray[np.intp]) -> list[str]:
        """Return records as the file has them."""
        spans = zip(
            self.bounds[positions].tolist(), self.bounds[positions + 1].tolist(), strict=True
        )
        return [self.original[start : end - 1].decode(errors="replace") for start, end in spans]

    def holding(self, character: str) -> list[int]:
        """Return the positions of the records that have a character in them."""
        if (wanted := character.encode())[0] not in self.data:  # One byte is far quicker to seek.
            return []
        starts = [match.start() for match in re.finditer(re.escape(wanted), self.data)]
        return sorted(set((np.searchsorted(self.bounds, starts, "right") - 1).tolist()))


class BlockReader:
    """Hands out a stream's lines in blocks."""

    def __init__(self, name: str, pieces: Pieces) -> None:
        self._name = name
        self._pieces = pieces
        self._data = b""
        self._ends = np.empty(0, np.int64)
        self._line = 1
        self._share = 0.0
        self._bytes_read = 0
        self._exhausted = False
        self._open_ended = False

    def skip(self, count: int) -> None:
        """Pass over the first lines."""
        self._fill(count, MAX_BATCH_BYTES)
        self._drop(min(count, len(self._ends)))

    def blocks(self, size: int, max_bytes: int = MAX_BATCH_BYTES) -> Iterator[Block]:
        """Give blocks of ``size`` lines, or a few more where a quoted cell runs on."""
        while True:
            self._fill(size + MAX_CELL_LINES, max_bytes + 2 * MAX_LINE_BYTES)
            if not len(self._ends):
                return
            fitting = int(np.searchsorted(self._ends, max_bytes)) + 1
            yield self._cut(min(size, fitting, len(self._ends)))

    def _fill(self, count: int, max_bytes: int) -> None:
        parts, ends = [self._data], [self._ends]
        length, lines = len(self._data), len(self._ends)
        line_start = int(self._ends[-1]) if lines else 0
        while not self._exhausted and lines <= count and length < max_bytes:
            piece, self._share = next(self._pieces, (None, 1.0))
            if piece is None:
                self._exhausted, self._open_ended = True, length > line_start
                piece = b"\n" * self._open_ended
            found = np.flatnonzero(np.frombuffer(piece, np.uint8) == _NEWLINE) + (length + 1)
            length += len(piece)
            self._bytes_read += len(piece)
            if length - line_start > MAX_LINE_BYTES:
                self._check_lengths(np.diff(found, prepend=line_start, append=length), lines)
            parts.append(piece)
            ends.append(found)
            lines += len(found)
            line_start = int(found[-1]) if len(found) else line_start
        if len(parts) > 1:
            self._data, self._ends = b"".join(parts), np.concatenate(ends)

    def _check_lengths(self, lengths: NDArray[np.int64], lines_before: int) -> None:
        if (too_long := lengths > MAX_LINE_BYTES).any():
            raise refusal(
                self._name,
                self._line + lines_before + int(too_long.argmax()),
                f"the line is longer than the limit of {MAX_LINE_BYTES // MIB} MiB. "
                "Check that this is a table with one row on each line.",
            )

    def _drop(self, count: int) -> None:
        if count:
            end = int(self._ends[count - 1])
            self._data, self._ends = self._data[end:], self._ends[count:] - end
            self._line += count

    def _cut(self, count: int) -> Block:
        joined, unclosed = self._open_quotes(count)
        count = max(count, joined[-1] + 2) if joined else count
        ends, lines = self._ends[:count], np.arange(self._line, self._line + count)
        data = original = self._data[: ends[-1]]
        if joined or unclosed:
            data = _mend(original, ends, joined, unclosed)
            ends, kept = np.delete(ends, joined), np.delete(lines, np.array(joined, np.intp) + 1)
            unclosed, lines = np.searchsorted(kept, lines[unclosed]).tolist(), kept
        self._drop(count)
        last = self._exhausted and not len(self._ends)
        progress = self._share * (1 - len(self._data) / self._bytes_read)
        bounds = np.concatenate(([0], ends))
        open_ended = last and self._open_ended
        return Block(data, bounds, lines, original, count, progress, last, open_ended, unclosed)

    def _open_quotes(self, count: int) -> tuple[list[int], list[int]]:
        """Return the lines that end inside a quoted cell: those that go on, and the rest."""
        end = int(self._ends[count - 1])
        if self._data.find(b'"', 0, end) < 0:
            return [], []
        quotes = np.flatnonzero(np.frombuffer(self._data, np.uint8, end) == _QUOTE)
        odd = np.diff(np.searchsorted(quotes, self._ends[:count]), prepend=0) % 2
        joined: list[int] = []
        unclosed: list[int] = []
        for line in np.flatnonzero(odd).tolist():
            if (joined and line <= joined[-1] + 1) or not _OPENS_CELL.search(self._text(line)):
                continue
            if closing := self._closing_line(line):
                joined.extend(range(line, closing))
            else:
                unclosed.append(line)
        return joined, unclosed

    def _text(self, line: int) -> bytes:
        return self._data[self._ends[line - 1] if line else 0 : self._ends[line]]

    def _closing_line(self, opening: int) -> int | None:
        for line in range(opening + 1, min(opening + MAX_CELL_LINES, len(self._ends))):
            text = self._text(line)
            if b'"' not in text.replace(b'""', b""):
                continue
            if not (closed := _CLOSES_CELL.match(text)):
                return None
            if not text.count(b'"', closed.end()) % 2:
                return line
        return None


def _mend(data: bytes, ends: NDArray[np.int64], joined: list[int], unclosed: list[int]) -> bytes:
    """Put each record on one line, and stop a stray quote from swallowing the next ones."""
    mended = np.frombuffer(data, np.uint8).copy()
    mended[ends[joined] - 1] = _SPACE
    for line in unclosed:
        text = mended[ends[line - 1] if line else 0 : ends[line]]
        text[text == _QUOTE] = _APOSTROPHE
    return mended.tobytes()
