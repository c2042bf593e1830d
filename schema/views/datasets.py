"""The views of one dataset: all its rows, and each side of the split."""

from plantroom.schema.catalog import Column, Dataset
from plantroom.schema.engines import Dialect
from plantroom.schema.tables.catalog import BLOCK
from plantroom.schema.views.packing import cell, row_id, rows_between
from plantroom.schema.views.splits import Side, is_picked, picks

SIDES: tuple[Side, Side] = ("train", "test")


def picks_view(dataset: Dataset, side: Side) -> str:
    """Name the inner view that lists one side's id ranges."""
    return f"{dataset.table}_{side}"


def view_names(dataset: Dataset) -> list[str]:
    """Name a dataset's views, with those that others read last."""
    public = [dataset.name, *(f"{dataset.name}_{side}" for side in SIDES)]
    return [*public, *(picks_view(dataset, side) for side in SIDES)]


def views(d: Dialect, dataset: Dataset) -> dict[str, str]:
    """Return each view's SELECT by its name.

    None has a UNION or a window function over the rows, so LIMIT 10 on a split reads ten.
    """
    cells = ", ".join(_cells(d, dataset))
    # A table's rows are stored class by class, and are few enough to put back in order.
    order = " ORDER BY r.seq_base + d.seq" if dataset.settings.classes else ""
    found = {dataset.name: f"SELECT {cells} FROM {_all_rows(d, dataset)}{order}"}
    for side in SIDES:
        inner = picks_view(dataset, side)
        found[inner] = picks(d, dataset, side)
        rows = _joined(d, dataset, inner, "r.lo", "r.hi")
        found[f"{dataset.name}_{side}"] = (
            f"SELECT {cells} FROM {rows} AND {is_picked(d, dataset, side)}"
        )
    return found


def _all_rows(d: Dialect, dataset: Dataset) -> str:
    low, high, own = "r.first_id", "r.first_id + r.n_rows - 1", f"r.dataset_id = {dataset.id}"
    if dataset.kind != "chiller":
        return f"{_joined(d, dataset, 'dataset_span', low, high)} AND {own}"
    # Either order lets a condition on ts use its index, and stays linear in the rows.
    sides = ["dataset_span r", f"{dataset.table} d"]
    rows = f" {d.ordered_join} ".join(sides if d.plans_each_range else reversed(sides))
    within = f"r.block = d.id {d.div} {BLOCK} AND d.id BETWEEN {low} AND {high}"
    return f"{rows} WHERE {own} AND {within}"


def _joined(d: Dialect, dataset: Dataset, ranges: str, low: str, high: str) -> str:
    """Ranges ``r``, their recordings ``g`` and their rows, with a WHERE that can be added to."""
    rows = rows_between(d, dataset, low, high)
    if dataset.is_vibration:
        return f"{ranges} r {d.ordered_join} recording g {rows} AND g.id = r.recording_id"
    return f"{ranges} r {rows}"


def _cells(d: Dialect, dataset: Dataset) -> list[str]:
    values = [
        f"{_value(d, dataset, column)} AS {d.quote(column.name)}" for column in dataset.columns
    ]
    if dataset.is_vibration:
        seq = f"r.first_at + {row_id(dataset)} - r.first_id AS seq"
        return ["g.name AS recording", seq, *values, "g.load_pct AS load_pct", "g.label AS label"]
    if dataset.kind == "chiller":
        return ["d.ts AS ts", *values]
    label = ["NULLIF(r.stratum, '') AS label"] if len(dataset.targets) > 1 else []
    return ["r.seq_base + d.seq AS seq", *values, *label]


def _value(d: Dialect, dataset: Dataset, column: Column) -> str:
    value = cell(dataset, column.physical)
    if not column.is_text:
        return value
    match = f"t.dataset_id = {dataset.id} AND t.code = {d.floor(value)}"
    return f"(SELECT t.text FROM dataset_term t WHERE {match})"
