"""Reaching rows by id in SQL, where a dataset may keep several of them in one table row."""

from plantroom.schema.catalog import Dataset
from plantroom.schema.engines import Dialect


def row_id(dataset: Dataset) -> str:
    """Spell the id of the row that :func:`rows_between` is at."""
    return f"(d.id * {dataset.pack} + k.slot)" if dataset.pack > 1 else "d.id"


def cell(dataset: Dataset, column: str) -> str:
    """Spell that row's value in a physical column."""
    if dataset.pack == 1:
        return f"d.{column}"
    slots = enumerate(dataset.stored([column]))
    return f"CASE k.slot {' '.join(f'WHEN {slot} THEN d.{name}' for slot, name in slots)} END"


def rows_between(d: Dialect, dataset: Dataset, low: str, high: str) -> str:
    """Return the joins, and the start of a WHERE, that give the rows from one id to another."""
    table = f"{d.ordered_join} {dataset.table} d {d.by_primary_key}"
    if (pack := dataset.pack) == 1:
        return f"{table} WHERE d.id BETWEEN {low} AND {high}"
    # The slots are looked up for each table row. Joined in bulk, they would shuffle the samples.
    return (
        f"{table} {d.ordered_join} dataset_slot k {d.by_primary_key}"
        f" WHERE d.id BETWEEN ({low}) {d.div} {pack} AND ({high}) {d.div} {pack}"
        f" AND k.zero = d.id - d.id AND {row_id(dataset)} BETWEEN {low} AND {high}"
    )
