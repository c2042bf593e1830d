"""Check the chunks of one grid and make batches of them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from plantroom.etl.reading import arrays
from plantroom.etl.reading.batch import Batch, ReadOptions, Reject, term_code
from plantroom.etl.reading.cells import FILLER, Kind, kind_of
from plantroom.etl.reading.columns import Columns, assign_roles
from plantroom.etl.reading.grid import Chunk, Grid, Mark, refusal
from plantroom.etl.reading.layout import Layout, find_layout
from plantroom.etl.reading.numbers import NumberForm, to_numbers
from plantroom.etl.reading.odd_rows import TOTAL, OddRows
from plantroom.etl.reading.stamps import ABSENT
from plantroom.etl.reading.times import TimeReader

#: In a text column other markers, such as "None" and "NA", may well be labels.
_NO_LABEL = {"", "?", "nan", "NaN", "NULL", "#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "\\N"}
#: How near the end a row must be for "Total" in a text column to mean a total.
_FOOTER_ROWS = 5


@dataclass(frozen=True)
class Table:
    """A grid whose layout and columns are known."""

    grid: Grid
    layout: Layout
    columns: Columns

    @classmethod
    def of(cls, grid: Grid, options: ReadOptions) -> "Table":
        """Work out a grid's layout and columns."""
        layout = find_layout(grid, options.names)
        return cls(grid, layout, assign_roles(grid, layout, options))

    @property
    def headers(self) -> list[str]:
        """The names of the columns that are loaded."""
        return [self.layout.names[each] for each in self.columns.values]


class TableReader:
    """One pass over a table."""

    def __init__(self, table: Table, options: ReadOptions, times: TimeReader | None) -> None:
        self._table = table
        self._options = options
        self._times = times
        self._positions = table.columns.values
        #: By header: how many cells held an unknown word, and one of them.
        self.words: dict[str, tuple[int, str]] = {}

    @cached_property
    def _odd_rows(self) -> OddRows:
        return OddRows(self._table.grid.name, self._table.layout, self._table.columns)

    def batches(self) -> Iterator[Batch]:
        """Stream the table's rows."""
        forms = self._table.columns.numbers
        marks = Counter(form.decimal for form in forms.values())
        decimal: Mark = "," if marks[","] > marks["."] else "."
        plain = frozenset(each for each, form in forms.items() if form == NumberForm(decimal))
        size = self._options.batch_size
        for chunk in self._table.grid.chunks(self._table.layout.body, size, plain, decimal):
            yield self._batch(chunk)

    def _batch(self, chunk: Chunk) -> Batch:
        values, terms, unread = self._values(chunk)
        missing = ~np.isfinite(values)
        if incomplete := bool(missing.any()):
            values[missing] = np.nan
        faults = dict(chunk.faults)
        times = None
        if self._times:
            times, reasons = self._times.read(chunk, values)
            faults = reasons | faults
            suspect = times == ABSENT
        elif self._options.kind == "gearbox":
            suspect = missing.any(axis=1) if incomplete else np.zeros(len(values), np.bool_)
        else:
            suspect = self._suspect_in_table(chunk, missing)
        suspect[list(faults)] = True
        rejects, dropped = self._judge(chunk, np.flatnonzero(suspect), faults, missing)
        kept = np.delete(np.arange(len(values)), dropped)
        lines = chunk.lines
        if dropped:
            values, missing, lines = values[kept], missing[kept], lines[kept]
            times = None if times is None else times[kept]
            terms = self._still_used(terms, values)
        self._count_words(chunk, unread, kept)
        numbers = [each in self._table.columns.numbers for each in self._positions]
        texts = chunk.texts
        return Batch(
            values=values,
            times=times,
            lines=lines,
            texts=lambda positions: texts(kept[positions]),
            terms=terms,
            rejects=rejects,
            not_data=chunk.skipped + len(dropped) - len(rejects),
            null_cells=int(np.count_nonzero(missing if all(numbers) else missing[:, numbers])),
            progress=chunk.progress,
        )

    def _values(self, chunk: Chunk) -> tuple[NDArray[np.float64], dict[float, str], list[int]]:
        """Return a chunk's values, its terms, and the number columns that held unknown words."""
        # Filled by column and turned once, which is kinder to the cache in a wide log.
        values = np.empty((len(self._positions), len(chunk.lines)))
        terms: dict[float, str] = {}
        unread = []
        for place, position in enumerate(self._positions):
            if form := self._table.columns.numbers.get(position):
                values[place], texts = to_numbers(chunk.columns[position], form)
                if any(kind_of(text) not in (Kind.STATUS, Kind.BLANK) for text in texts):
                    unread.append(position)
            else:
                values[place] = self._codes(chunk, position, terms)
        return np.ascontiguousarray(values.T), terms, unread

    def _codes(self, chunk: Chunk, position: int, terms: dict[float, str]) -> NDArray[np.float64]:
        texts, which = arrays.distinct(chunk.columns[position])
        codes = np.full(len(texts), np.nan)
        for each, text in enumerate(texts):
            label = text.replace("\0", "").strip()
            if "\ufffd" in label:
                raise refusal(
                    self._table.grid.name,
                    int(chunk.lines[(which == each).argmax()]),
                    f"{label!r} has bytes of another encoding than the first rows. Pass --encoding.",
                )
            if label not in _NO_LABEL:
                codes[each] = code = term_code(label)
                terms[code] = label
        return codes[which]

    def _still_used(self, terms: dict[float, str], values: NDArray[np.float64]) -> dict[float, str]:
        texts = [each in self._table.columns.texts for each in self._positions]
        return {code: terms[code] for code in np.unique(values[:, texts]).tolist() if code in terms}

    def _count_words(self, chunk: Chunk, positions: list[int], kept: NDArray[np.intp]) -> None:
        for position in positions:
            cells = arrays.take(chunk.columns[position], kept)
            header = self._table.layout.names[position]
            for text, count in to_numbers(cells, self._table.columns.numbers[position])[1].items():
                if kind_of(text) not in (Kind.STATUS, Kind.BLANK):
                    total, example = self.words.get(header, (0, text))
                    self.words[header] = total + count, example

    def _suspect_in_table(self, chunk: Chunk, missing: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Mark the rows that may be headers, totals or remarks. A table has no time to go by."""
        columns, first = self._table.columns, self._positions[0]
        numbers = [each in columns.numbers for each in self._positions]
        suspect: NDArray[np.bool_] = missing[:, numbers if any(numbers) else slice(1, None)].all(
            axis=1
        )
        cells = chunk.columns[min(self._table.layout.names)]
        if first in columns.numbers and not missing[:, 0].any() and not columns.left_out:
            return suspect
        if cells.type == "string":
            texts, which = arrays.distinct(cells)
            header = next(filter(None, self._table.layout.header_cells), None)
            is_label = first in columns.texts and not columns.left_out
            odd = [
                text.strip() == header or (not is_label and kind_of(text.strip()) is Kind.WORD)
                for text in texts
            ]
            suspect |= np.array(odd, np.bool_)[which]
        suspect[-_FOOTER_ROWS:] |= chunk.last
        return suspect

    def _judge(
        self,
        chunk: Chunk,
        suspects: NDArray[np.intp],
        faults: dict[int, str],
        missing: NDArray[np.bool_],
    ) -> tuple[list[Reject], list[int]]:
        """Return the rejects among the suspects, and the positions of all that give no row."""
        rejects, dropped = [], []
        not_data: set[str] = set()
        for row, text in zip(suspects.tolist(), chunk.texts(suspects), strict=True):
            if text not in not_data:
                line, cells = int(chunk.lines[row]), chunk.split(text)
                if self._odd_rows.is_not_data(line, cells, row in chunk.faults):
                    not_data.add(text)
                elif reason := faults.get(row) or self._reason(cells, missing[row]):
                    rejects.append(Reject(line, text, reason))
                elif not self._is_last_total(chunk, row, cells):
                    continue
            dropped.append(row)
        return rejects, dropped

    def _is_last_total(self, chunk: Chunk, row: int, cells: list[str]) -> bool:
        if not (chunk.last and row >= len(chunk.lines) - _FOOTER_ROWS):
            return False
        position = self._positions[0]
        if position not in self._table.columns.texts or not TOTAL.fullmatch(cells[position]):
            return False
        return chunk.columns[position].to_pylist().count(cells[position]) <= 1

    def _reason(self, cells: list[str], missing: NDArray[np.bool_]) -> str | None:
        if time := self._table.columns.time:
            text = " ".join(cells[each] for each in time.positions if each < len(cells))
            if not text.strip(FILLER):
                return "the row has no time. Fill it in and load the file again."
            return f"{text.strip()[:60]!r} is not a date and time. Mend it and load the file again."
        if self._options.kind == "table":
            return None
        position = self._positions[int(missing.argmax())]
        text = cells[position] if position < len(cells) else ""
        held = f"holds {text[:60]!r}, not a finite number" if text else "is empty"
        return f"{self._table.layout.names[position]} {held}. Every channel needs a value."
