"""Open a file as grids, by its content rather than by its name."""

from pathlib import Path

from plantroom.etl.reading.batch import ReadOptions
from plantroom.etl.reading.grid import Grid
from plantroom.etl.reading.streams import open_text
from plantroom.etl.reading.text_grid import TextGrid


def open_grids(path: Path, options: ReadOptions, notices: list[str]) -> list[tuple[Grid, int]]:
    """Return a file's grids, each with its number of lines where others follow it."""
    pieces, encoding = open_text(path, options.encoding)
    if encoding == "cp1252" and not options.encoding:
        notices.append(f"{path.name}: read as Windows-1252. If names look wrong, pass --encoding.")
    return [(TextGrid(path.name, pieces, options.decimal), 0)]
