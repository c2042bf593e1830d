"""How a log's rows become daily energy: the target's unit, and the plant's time zone."""

from dataclasses import dataclass
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import sqlalchemy as sa
from sqlalchemy import Connection

from plantroom.modeling.runs.models import lock_models
from plantroom.modeling.scoring.layout import Layout
from plantroom.modeling.scoring.units import checked_unit, is_running_total, unit_in
from plantroom.schema.catalog import Dataset, get_dataset
from plantroom.schema.database import Database
from plantroom.schema.errors import UsageError
from plantroom.schema.names import did_you_mean
from plantroom.schema.tables.scores import energy_setting

_INSPECTED_ROWS = 5_000


@dataclass(frozen=True)
class Metering:
    """A log's unit, if it is known, and the zone that turns its stored times into days."""

    unit: str | None
    zone: tzinfo


def get_log(conn: Connection, name: str) -> Dataset:
    """Return a dataset that must be a log."""
    dataset = get_dataset(conn, name)
    if dataset.kind != "chiller":
        other = "diagnose PATH" if dataset.is_vibration else f"predict {dataset.name}"
        raise UsageError(
            f"{dataset.name} is a {dataset.kind} dataset, and this needs the timestamps of a "
            f"chiller log. Try: plantroom {other}"
        )
    return dataset


def read_metering(conn: Connection, dataset: Dataset) -> Metering:
    """Return what the user said, and otherwise what the header and the first file did."""
    unit, name = _stated(conn, dataset)
    settings = dataset.settings
    # Clock times are local already, so their days are counted with no offset.
    zone: tzinfo = timezone(timedelta(minutes=(settings.utc and settings.utc_offset_minutes) or 0))
    if settings.utc and (name := name or settings.timezone):
        zone = ZoneInfo(name)
    return Metering(unit or next((unit_in(each.header) for each in dataset.targets), None), zone)


def refuse_running_total(layout: Layout, metering: Metering) -> None:
    """A header with kWh in it may be a meter's counter, and a sum of that means nothing."""
    targets, n_rows = layout.dataset.targets, len(layout)
    if not (n_rows and metering.unit and metering.unit.endswith("h")):
        return
    if is_running_total(
        layout.read(targets, max(n_rows - _INSPECTED_ROWS, 0), n_rows).values[:, 0]
    ):
        raise UsageError(
            f"{targets[0].header} only ever rises, so it is a meter's running total and not the "
            "energy of each row. Load the files into a new dataset, with a --target that holds "
            "power or the difference between readings."
        )


def set_metering(db: Database, name: str, unit: str | None, zone: str | None) -> None:
    """Remember a log's unit, its zone, or both. None leaves one as it is."""
    with db.read() as conn:
        dataset = get_log(conn, name)
        old = _stated(conn, dataset)
    new = (checked_unit(unit) if unit else old[0], _checked_zone(dataset, zone) if zone else old[1])

    def store() -> None:
        with db.write() as conn:
            lock_models(conn, dataset.id)
            conn.execute(energy_setting.delete().where(energy_setting.c.dataset_id == dataset.id))
            conn.execute(energy_setting.insert().values((dataset.id, *new)))

    if new != old:
        db.retrying(store)


def _stated(conn: Connection, dataset: Dataset) -> tuple[str | None, str | None]:
    row = energy_setting.c
    found = conn.execute(sa.select(row.unit, row.timezone).where(row.dataset_id == dataset.id))
    unit, zone = found.first() or (None, None)
    return unit, zone


def _checked_zone(dataset: Dataset, name: str) -> str:
    if name not in (known := available_timezones()):
        raise UsageError(f"There is no time zone {name!r}. {did_you_mean(name, sorted(known))}")
    if not dataset.settings.utc:
        raise UsageError(
            f"{dataset.name} holds clock times, so its days are local already: leave out "
            "--timezone. If the files are in UTC, load them into a new dataset with --timezone UTC."
        )
    return name
