"""Check the chunks of one table and make batches of them."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from plantroom.etl.reading import arrays
from plantroom.etl.reading.batch import Batch, ReadOptions, term_code
from plantroom.etl.reading.cells import Kind, kind_of
from plantroom.etl.reading.columns import Table
from plantroom.etl.reading.grid import Chunk, Mark, Wanted
from plantroom.etl.reading.numbers import NumberForm, to_numbers
from plantroom.etl.reading.odd_rows import OddRows
from plantroom.etl.reading.stamps import ABSENT
from plantroom.etl.reading.times import TimeReader

#: In a text column other markers, such as "None" and "NA", may well be labels.
_NO_LABEL = {"", "?", "nan", "NaN", "NULL", "#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "\\N"}
#: Two labels that look the same must not be two classes.
_UNSEEN = str.maketrans("\xa0\u202f", "  ", "\0\u200b")
#: A column with more labels than this is free text, where spelling is no concern.
_MOST_LABELS = 1000


def _ends_with_number(cells: Sequence[str]) -> bool:
    return all(kind_of(cell) is Kind.NUMBER for cell in cells[-1:])


class TableReader:
    """One pass over a table."""

    def __init__(self, table: Table, options: ReadOptions, times: TimeReader | None) -> None:
        self._table = table
        self._batch_size = options.batch_size
        self._times = times
        self._odd_rows = OddRows(table, needs_every_value=options.kind == "gearbox")
        self._positions = table.columns.values
        self._is_number = np.array([each in table.columns.numbers for each in self._positions])
        #: By position: how many cells held an unknown word, and the first one's line and text.
        self._words: dict[int, tuple[int, int, str]] = {}
        self._note_line: int | None = None
        #: By position: the spellings of each label, whatever their case and width.
        self._spellings: dict[int, dict[str, set[str]]] = {}

    def batches(self) -> Iterator[Batch]:
        """Stream the table's rows."""
        forms = self._table.columns.numbers
        marks = Counter(form.decimal for form in forms.values())
        decimal: Mark = "," if marks[","] > marks["."] else "."
        layout, body = self._table.layout, self._table.layout.body
        # One on/off column among them would send every column through the tolerant parse.
        plain = frozenset(
            each
            for each, form in forms.items()
            if form == NumberForm(decimal) and _ends_with_number(layout.cells(each))
        )
        wanted = Wanted(body.positions, plain, decimal)
        for chunk in self._table.grid.chunks(body, body.rows(self._batch_size), wanted):
            self._note_line = self._note_line or chunk.note_line
            yield self._batch(chunk)

    def notices(self) -> Iterator[str]:
        """Say what the batches passed over."""
        name, names = self._table.grid.name, self._table.layout.names
        for position, (count, line, text) in sorted(self._words.items()):
            yield (
                f"{name}: {names[position]!r} has no number in {count:,} of its cells, such as "
                f"{text[:40]!r} on line {line}. They are stored as missing."
            )
        for position, spellings in sorted(self._spellings.items()):
            if alike := next((each for each in spellings.values() if len(each) > 1), None):
                shown = " and ".join(map(repr, sorted(alike)))
                yield f"{name}: {shown} in {names[position]!r} are kept as different labels."
        if self._note_line:
            yield f"{name}: left out cells under no header, from line {self._note_line} on."

    def _batch(self, chunk: Chunk) -> Batch:
        values, terms, words = self._values(chunk)
        missing = ~np.isfinite(values)
        if missing.any():
            values[missing] = np.nan
        times, faults = None, chunk.faults
        if self._times:
            times, reasons = self._times.read(chunk, values)
            suspect, faults = times == ABSENT, {**reasons, **faults}
        else:
            suspect = self._odd_rows.suspects(chunk, missing)
        suspect[list(faults)] = True
        rejects, dropped = self._odd_rows.judge(chunk, np.flatnonzero(suspect), faults, missing)
        kept, lines = np.arange(len(values)), chunk.lines
        if dropped:
            kept = np.delete(kept, dropped)
            values, missing, lines = values[kept], missing[kept], lines[kept]
            times = None if times is None else times[kept]
            used = np.unique(values[:, ~self._is_number]).tolist()
            terms = {code: terms[code] for code in used if code in terms}
        self._count_words(chunk, words, set(dropped))
        texts = chunk.texts
        return Batch(
            values=values,
            times=times,
            lines=lines,
            texts=lambda positions: texts(kept[positions]),
            terms=terms,
            rejects=rejects,
            not_data=chunk.skipped + len(dropped) - len(rejects),
            null_cells=int(np.count_nonzero(missing) - missing[:, ~self._is_number].sum()),
            progress=chunk.progress,
        )

    def _values(
        self, chunk: Chunk
    ) -> tuple[NDArray[np.float64], dict[float, str], dict[int, Sequence[int]]]:
        """Return a chunk's values, its terms, and where number columns held unknown words."""
        # Filled by column and turned once, which is kinder to the cache in a wide log.
        values = np.empty((len(self._positions), len(chunk.lines)))
        terms: dict[float, str] = {}
        words = {}
        for place, position in enumerate(self._positions):
            if form := self._table.columns.numbers.get(position):
                values[place], words[position] = to_numbers(chunk.columns[position], form)
            else:
                values[place] = self._codes(chunk, position, terms)
        return np.ascontiguousarray(values.T), terms, words

    def _codes(self, chunk: Chunk, position: int, terms: dict[float, str]) -> NDArray[np.float64]:
        texts, which = arrays.distinct(chunk.columns[position])
        codes = np.full(len(texts), np.nan)
        for each, text in enumerate(texts):
            label = unicodedata.normalize("NFC", text.translate(_UNSEEN).strip())
            if label not in _NO_LABEL:
                codes[each] = code = term_code(label)
                terms[code] = label
                self._see_spelling(position, label)
        return codes[which]

    def _see_spelling(self, position: int, label: str) -> None:
        spellings = self._spellings.setdefault(position, {})
        if len(spellings) < _MOST_LABELS:
            folded = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            spellings.setdefault(folded, set()).add(label)

    def _count_words(
        self, chunk: Chunk, words: Mapping[int, Sequence[int]], dropped: set[int]
    ) -> None:
        for position, found in words.items():
            if rows := [row for row in found if row not in dropped]:
                first = 0, int(chunk.lines[rows[0]]), chunk.columns[position][rows[0]].as_py()
                count, line, text = self._words.get(position, first)
                self._words[position] = count + len(rows), line, text.strip()
