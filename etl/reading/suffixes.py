"""Which files of a folder count as data."""

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".nna")

#: Lower-case endings, for ``name.lower().endswith(SUFFIXES)``. The content decides the format.
SUFFIXES = (*_TEXT, *(f"{each}.gz" for each in _TEXT), ".xlsx", ".xlsm", ".xls", ".parquet")
