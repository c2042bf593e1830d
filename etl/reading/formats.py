"""Open a file as grids, by its content rather than by its name."""

from pathlib import Path

from plantroom.etl.reading.batch import ReadOptions
from plantroom.etl.reading.grid import Grid
from plantroom.etl.reading.streams import open_text
from plantroom.etl.reading.text_grid import TextGrid

_ZIP, _COMPOUND_DOCUMENT, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"


def open_grids(path: Path, options: ReadOptions, notices: list[str]) -> list[tuple[Grid, int]]:
    """Return a file's grids, each with its number of lines if it is a sheet."""
    with path.open("rb", buffering=0) as file:
        magic = file.read(8)
    # Each format's library is imported only when a file needs it.
    if magic.startswith(_ZIP):
        from plantroom.etl.reading.xlsx import open_xlsx

        return open_xlsx(path, options.sheet)
    if magic.startswith(_COMPOUND_DOCUMENT):
        from plantroom.etl.reading.xls import open_xls

        return open_xls(path, options.sheet)
    if magic.startswith(_PARQUET) or (magic.startswith(b"PAR1") and path.suffix == ".parquet"):
        from plantroom.etl.reading.parquet import ParquetGrid

        return [(ParquetGrid(path, notices), 0)]
    return [(TextGrid(path.name, open_text(path, options.encoding), options.decimal), 0)]
