"""Tell each number column's decimal mark and unit."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from plantroom.etl.reading import arrays
from plantroom.etl.reading.cells import readings, split_unit
from plantroom.etl.reading.grid import Grid, Mark, Wanted, refusal
from plantroom.etl.reading.layout import Layout
from plantroom.etl.reading.numbers import NumberForm

_SURVEY_ROWS = 5_000


def number_forms(
    grid: Grid, layout: Layout, positions: Sequence[int], decimal: Mark | None
) -> dict[int, NumberForm]:
    """Return how each column writes numbers: by its own cells, or else like the others."""
    if not positions:
        return {}
    units, marks = {}, {}
    for position in positions:
        cells = layout.cells(position)
        units[position] = ""
        if not _all_plain(cells):
            parts = [split_unit(cell) for cell in cells]
            cells = [number for number, _ in parts]
            found = Counter(unit for number, unit in parts if readings(number) != (None, None))
            units[position] = max(found, key=found.__getitem__, default="")
        marks[position] = decimal or _proven_mark(cells)
    proven = Counter(mark for mark in marks.values() if mark)
    if not grid.delimiter and not decimal:
        # Stored numbers show a point whatever the author's habit, so only commas are evidence.
        proven = Counter({",": proven[","]}) if proven[","] else proven
    usual: Mark = (
        max(proven, key=proven.__getitem__) if proven else _survey(grid, layout, positions)
    )
    return {each: NumberForm(marks[each] or usual, units[each]) for each in positions}


def _all_plain(cells: Sequence[str]) -> bool:
    with suppress(ValueError):
        for cell in cells:
            float(cell)
        return True
    return False


def _proven_mark(cells: Iterable[str]) -> Mark | None:
    """Return the mark of the cells that can be read only one way, once it leads clearly."""
    lead = 0
    for cell in cells:
        if "." in cell or "," in cell:
            point, comma = readings(cell)
            lead += (comma is None) - (point is None)
            if abs(lead) > 1:
                break
    return None if lead == 0 else "." if lead > 0 else ","


def _survey(grid: Grid, layout: Layout, positions: Sequence[int]) -> Mark:
    """Look through the file for a number that shows the mark."""
    if grid.delimiter != ";" and not grid.may_hold_commas(layout.body):
        return "."
    doubtful: tuple[int, str] | None = None
    for chunk in grid.chunks(layout.body, layout.body.rows(_SURVEY_ROWS), Wanted(positions)):
        for position in positions:
            data = arrays.string_bytes(chunk.columns[position])[1]
            if not ((data == ord(".")) | (data == ord(","))).any():
                continue
            texts, which = arrays.distinct(chunk.columns[position])
            texts = [split_unit(text.strip())[0] for text in texts]
            if mark := _proven_mark(texts):
                return mark
            if doubtful is None and (each := _doubtful(texts, grid.delimiter)) is not None:
                doubtful = int(chunk.lines[(which == each).argmax()]), texts[each]
    if doubtful is None:
        return "."
    line, text = doubtful
    point, comma = readings(text)
    raise refusal(
        grid.name, line, f"{text} could be {point:g} or {comma:g}. Pass --decimal . or --decimal ,"
    )


def _doubtful(texts: Sequence[str], delimiter: str) -> int | None:
    """Find a number whose mark may separate thousands.

    A point is doubted only between semicolons and beside whole numbers, as in 987 and 1.234.
    """
    doubt_points = delimiter == ";" and any(text.isdigit() for text in texts)
    for position, text in enumerate(texts):
        if "," in text or (doubt_points and "." in text):
            point, comma = readings(text)
            if point is not None and comma is not None:
                return position
    return None
