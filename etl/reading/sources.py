"""Open a file of any supported form as a stream of checked batches."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from plantroom.etl.reading.batch import Batch, ReadOptions, Source
from plantroom.etl.reading.checking import TableReader
from plantroom.etl.reading.columns import Table, find_table
from plantroom.etl.reading.date_order import DateOrder
from plantroom.etl.reading.formats import open_grids
from plantroom.etl.reading.grid import Grid, NoData, check_width
from plantroom.etl.reading.streams import ENCODING_REMEDY
from plantroom.etl.reading.times import TimeReader
from plantroom.schema.errors import RefusedFile
from plantroom.schema.names import column_key


def open_source(path: Path, options: ReadOptions) -> Source:
    """Work out a file's layout. Raise ``RefusedFile`` if it is unreadable or ambiguous."""
    with _readable(path):
        return _FileSource(path, options)


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:  # UTF-16 raises it for a missing byte-order mark.
        raise RefusedFile(f"{path.name}: {error}. {ENCODING_REMEDY}") from None
    except OSError as error:
        raise RefusedFile(
            f"{path.name}: it cannot be read ({error.strerror or error}). "
            "Check the path and its permissions."
        ) from None


@dataclass(frozen=True)
class _Part:
    """A table, and how many lines of the file come before its grid."""

    table: Table
    lines_before: int


class _FileSource:
    """The tables of one file, one after the other."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path = path
        self._options = options
        self._zone = ZoneInfo(options.timezone) if options.timezone else None
        self.notices: list[str] = []
        grids = open_grids(path, options, self.notices)
        self._line_count = sum(count for _, count in grids)
        self._parts = self._with_blanks_as_text(self._find_parts(grids))
        tables = [part.table for part in self._parts]
        self.headers, self._places = _unite_headers(tables)
        self._check_sheets_agree(tables)
        self.has_header = tables[0].layout.has_header
        self.text_columns = frozenset(
            place
            for table, places in zip(tables, self._places, strict=True)
            for place, position in zip(places, table.columns.values, strict=True)
            if position in table.columns.texts
        )
        time = tables[0].columns.time
        self.utc = bool(time and (time.utc or self._zone))
        self.utc_offset_minutes = time.offset if time else None
        self._order = DateOrder(options, self.notices)
        for table in tables:
            self._note_left_out(table)
            if (time := table.columns.time) and not time.count:
                self._order.add(table.grid, table.layout, time.date)
        self._order.settle_from_heads()
        self.date_order = self._order.order

    def _find_parts(self, grids: Sequence[tuple[Grid, int]]) -> list[_Part]:
        parts, empty, lines = [], [], 0
        for grid, count in grids:
            try:
                parts.append(_Part(find_table(grid, self._options), lines))
            except NoData as error:
                empty.append((count, grid.name, error))
            lines += count
        if not parts:
            raise RefusedFile(str(max(empty, key=lambda each: each[0])[2]))
        # Beside sheets of numbers, a sheet of words alone is a page of notes.
        kept = [part for part in parts if part.table.columns.numbers] or parts
        skipped = [name for _, name, _ in empty] + [
            p.table.grid.name for p in parts if p not in kept
        ]
        self.notices += [f"{name}: skipped, since it holds no data to load." for name in skipped]
        return kept

    def _with_blanks_as_text(self, parts: list[_Part]) -> list[_Part]:
        """Let a column that is blank on one sheet hold the text that another has in it."""
        tables = [part.table for part in parts]
        keys = {column_key(t.layout.names[each]) for t in tables for each in t.columns.texts}
        result = []
        for part, table in zip(parts, tables, strict=True):
            blank = (table.layout.names[e] for e in table.columns.valueless - table.columns.texts)
            if names := {name for name in blank if column_key(name) in keys}:
                options = replace(self._options, text_headers=self._options.text_headers | names)
                table = find_table(table.grid, options)
            result.append(replace(part, table=table))
        return result

    def _check_sheets_agree(self, tables: Sequence[Table]) -> None:
        if len(tables) == 1:
            return
        check_width(self._path.name, 1, len(self.headers))
        kind = self._options.kind
        roles = {
            (place, position in table.columns.texts)
            for table, places in zip(tables, self._places, strict=True)
            for place, position in zip(places, table.columns.values, strict=True)
        }
        if kind == "gearbox":
            cause = "several sheets hold data"
        elif kind == "table" and any(len(places) < len(self.headers) for places in self._places):
            cause = "its sheets have different headers"
        elif len(roles) > len(self.headers):
            cause = "a column holds numbers on one sheet and text on another"
        elif not self._zone and len({t.columns.time and t.columns.time.utc for t in tables}) > 1:
            cause = "some sheets are in UTC and others in clock time, which needs --timezone"
        else:
            return
        sheets = ", ".join(table.grid.name.partition(" sheet ")[2] for table in tables)
        raise RefusedFile(f"{self._path.name}: {cause}. Choose one of {sheets} with --sheet.")

    def _note(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def _note_left_out(self, table: Table) -> None:
        for position, reason in table.columns.left_out.items():
            self._note(
                f"{table.grid.name}: left out {table.layout.names[position]!r}, since {reason}."
            )

    def batches(self) -> Iterator[Batch]:
        """Stream the file from its start."""
        with _readable(self._path):
            yield from (
                self._sheet_batches() if self._line_count else self._read(self._parts[0].table)
            )

    def _read(self, table: Table) -> Iterator[Batch]:
        name, time = table.grid.name, table.columns.time
        times = TimeReader(name, table.layout, time, self._order, self._zone) if time else None
        reader = TableReader(table, self._options, times)
        for batch in reader.batches():
            self.date_order = self._order.order
            yield batch
        for notice in reader.notices():
            self._note(notice)

    def _sheet_batches(self) -> Iterator[Batch]:
        """Number the sheets' lines on as one, counting those of skipped sheets as not data."""
        done = 0
        for part, places in zip(self._parts, self._places, strict=True):
            for batch in self._read(part.table):
                count = len(batch.lines) + len(batch.rejects) + batch.not_data
                reached = max(done, part.lines_before) + count
                if batch.progress == 1 and part is self._parts[-1]:
                    reached = self._line_count
                yield replace(
                    batch,
                    values=_spread(batch.values, places, len(self.headers)),
                    lines=batch.lines + part.lines_before,
                    rejects=[replace(r, line=r.line + part.lines_before) for r in batch.rejects],
                    not_data=batch.not_data + reached - done - count,
                    progress=reached / self._line_count,
                )
                done = reached


def _spread(values: NDArray[np.float64], places: list[int], width: int) -> NDArray[np.float64]:
    """Put one sheet's columns among those of its workbook."""
    if places == list(range(width)):
        return values
    spread = np.full((len(values), width), np.nan)
    spread[:, places] = values
    return spread


def _unite_headers(tables: Sequence[Table]) -> tuple[tuple[str, ...], list[list[int]]]:
    """Return the headers of all tables, and where each table's columns stand among them."""
    headers = tables[0].headers
    places = [list(range(len(headers)))]
    for table in tables[1:]:
        own = table.headers
        by_key = {column_key(name): each for each, name in enumerate(headers) if name not in own}
        exact = {name: each for each, name in enumerate(headers)}
        places.append([])
        for name in own:
            place = exact[name] if name in exact else by_key.pop(column_key(name), len(headers))
            if place == len(headers):
                headers.append(name)
            places[-1].append(place)
    return tuple(headers), places
