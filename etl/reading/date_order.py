"""Decide once for a whole file whether the day or the month comes first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from plantroom.etl.reading.batch import ReadOptions
from plantroom.etl.reading.dates import Date, Order, calendar_date, parse_stamp
from plantroom.etl.reading.grid import Grid, Wanted, refusal
from plantroom.etl.reading.layout import Layout
from plantroom.etl.reading.stamps import split_stamps

_SURVEY_ROWS = 20_000
_SHORT_DATE = re.compile(r"(\d\d)[-/.](\d\d?)[-/.](\d\d)(?!\d)")


@dataclass(frozen=True)
class Sighting:
    """A date where it stands in a file."""

    name: str
    line: int
    text: str
    date: Date


class DateOrder:
    """The order of one file's dates, over all its sheets."""

    def __init__(self, options: ReadOptions, notices: list[str]) -> None:
        self._options = options
        self._notices = notices
        self._columns: list[tuple[Grid, Layout, int]] = []
        self._surveyed = False
        self._proof: Sighting | None = None
        #: None for as long as no date has depended on it.
        self.order: Order | None = None

    def add(self, grid: Grid, layout: Layout, position: int) -> None:
        """Take a column of dates into account."""
        self._columns.append((grid, layout, position))

    def settle_from_heads(self) -> None:
        """Decide now if the first rows already need an order."""
        seen = [each for each in self._sampled() if each.date.ordered]
        if seen:
            self._proof = next((each for each in seen if each.date.proves), None)
            self.settle()

    def settle(self) -> Order | None:
        """Return the order, reading as far into the file as it takes."""
        if self._surveyed:
            return self.order
        self.order = self._options.date_order or self._from_dates()
        self._surveyed = True
        return self.order

    def contradiction(self, seen: Sighting) -> Exception:
        """Return the refusal for a date that is impossible in the file's order."""
        if self._options.date_order:
            cause = f"cannot be read with --{self.order}-first. Pass --{seen.date.proves}-first."
        else:
            proof = f"{self._proof.text} on line {self._proof.line}" if self._proof else "the rest"
            cause = (
                f"has the {seen.date.proves} first, but {proof} has the {self.order} first. "
                "Export the file again with one date format."
            )
        return refusal(seen.name, seen.line, f"{seen.text} {cause}")

    def _sampled(self) -> Iterator[Sighting]:
        for grid, layout, position in self._columns:
            for row in (layout.first_row, layout.sample[0], layout.sample[-1]):
                text = row.cell(position)
                if stamp := parse_stamp(text):
                    yield Sighting(grid.name, row.line, text, stamp[0])

    def _all(self) -> Iterator[Sighting]:
        """Give the dates whose order matters, at their first row in each chunk."""
        for grid, layout, position in self._columns:
            for chunk in grid.chunks(
                layout.body, layout.body.rows(_SURVEY_ROWS), Wanted([position])
            ):
                stamps = split_stamps(chunk.columns[position])
                for each, date in enumerate(stamps.dates):
                    if date and (date.proves or date.ambiguous):
                        row = int((stamps.which == each).argmax())
                        if stamps.which[row] == each and row not in chunk.faults:
                            text = chunk.columns[position][row].as_py().strip()
                            yield Sighting(grid.name, int(chunk.lines[row]), text, date)

    def _from_dates(self) -> Order | None:
        doubtful = None
        for seen in () if self._proof else self._all():
            if seen.date.proves:
                self._proof = seen
                break
            doubtful = doubtful or seen
        if self._proof:
            self._check_year_is_last(self._proof)
            return self._proof.date.proves
        return self._usual(doubtful) if doubtful else None

    def _check_year_is_last(self, proof: Sighting) -> None:
        """Refuse 24/03/09, 24/03/10, which would otherwise pass for one day in several years."""
        if not _SHORT_DATE.match(proof.text):
            return
        parts = set()
        for seen in self._all():
            if match := _SHORT_DATE.match(seen.text):
                parts.add((match[1], match[3]))
            if len({first for first, _ in parts}) > 1 or len(parts) > 2:
                break
        if len({last for _, last in parts}) > len({first for first, _ in parts}):
            raise refusal(
                proof.name,
                proof.line,
                f"{proof.text} seems to start with a two-digit year. "
                "Export the file again with four-digit years.",
            )

    def _usual(self, seen: Sighting) -> Order:
        if usual := self._options.usual_date_order:
            self._notices.append(
                f"{seen.name}: its dates could be read either way, "
                f"and were read {usual} first like the dataset's earlier files."
            )
            return usual
        days = [calendar_date(each or 0) for each in (seen.date.day_first, seen.date.month_first)]
        either = " or ".join(f"{day.day} {day:%B}" for day in days)
        raise refusal(
            seen.name,
            seen.line,
            f"{seen.text} could be {either}. Pass --day-first or --month-first.",
        )
