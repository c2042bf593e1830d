"""The log of a simulated chiller plant, as its sensors and its control system would write it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from plantroom.simulation.chiller_physics import Operation, Weather, operate, weather
from plantroom.simulation.noise import Floats, Timeline
from plantroom.simulation.text_files import batch_bounds, write_text

TIME = "Timestamp"
TARGET = "Chiller Power (kW)"
LOAD = "Cooling Load (RT)"
RESTATING = ("Motor Current (A)", "Efficiency (kW/RT)", "Plant Power (kW)")
AUXILIARY = "Pump and Fan Power (kW)"


@dataclass(frozen=True)
class ChillerPlant:
    """A simulated log: TIME, `n_sensors` sensors (the most telling first), then TARGET.

    `restating` appends the RESTATING columns, which are computed from the target, and the pump
    and fan power that the plant's total also holds. From `rise_from` on, the chiller draws the
    share `rise` more power. The seed fixes the plant's whole history, so logs with one seed and
    interval agree wherever they overlap, whatever their start, length and width.
    """

    n_rows: int = 10_000
    n_sensors: int = 12
    interval: timedelta = timedelta(minutes=30)
    start: datetime = datetime(2024, 1, 1)
    seed: int = 0
    restating: bool = False
    rise_from: datetime | None = None
    rise: float = 0.1

    def __post_init__(self) -> None:
        if self.n_rows < 1 or self.n_sensors < 1:
            raise ValueError("A log needs at least one row and one sensor.")
        if self.interval <= timedelta(0) or self.interval.microseconds:
            raise ValueError("The interval must be a positive, whole number of seconds.")

    def batches(self) -> Iterator[pa.RecordBatch]:
        for first, n_rows in batch_bounds(self.n_rows, max(self.n_sensors, 20)):
            yield self._batch(self.start + first * self.interval, n_rows)

    def table(self) -> pa.Table:
        """The values that `write` writes. `.to_pandas()` makes a data frame of them."""
        return pa.Table.from_batches(self.batches())

    def arrays(self, running_only: bool = True) -> tuple[Floats, Floats]:
        """Every column but the time and the target, and the target, in time order."""
        table = self.table()
        x = np.column_stack([each.to_numpy() for each in table.drop([TIME, TARGET]).columns])
        rows = table[LOAD].to_numpy() > 0 if running_only else slice(None)
        return x[rows], table[TARGET].to_numpy()[rows].copy()

    def write(self, path: str | Path) -> Path:
        return write_text(path, self.batches())

    def _batch(self, start: datetime, n_rows: int) -> pa.RecordBatch:
        step = int(self.interval.total_seconds())
        first = int((start - datetime.min).total_seconds())
        seconds = first + step * np.arange(n_rows)
        stamps = np.datetime64(datetime.min, "s") + seconds.astype("timedelta64[s]")
        time = Timeline(self.seed, first // step, seconds / 3600)
        wasteful = stamps >= np.datetime64(self.rise_from or datetime.max, "s")
        outside = weather(time)
        plant = operate(time, outside, self.rise * wasteful)
        columns = dict(islice(_readings(time, outside, plant), self.n_sensors))
        columns[TARGET] = _logged(plant.power_kw * (1 + 0.005 * time.jitter(TARGET)))
        if self.restating:
            columns |= _computed_by_controller(time, plant, columns[TARGET], columns[LOAD])
        return pa.record_batch({TIME: stamps, **columns})


def _logged(values: Floats, decimals: int = 2) -> Floats:
    return np.round(values, decimals) + 0.0  # adding zero turns -0.0 into 0.0


def _readings(time: Timeline, outside: Weather, plant: Operation) -> Iterator[tuple[str, Floats]]:
    """Endless sensors, each with its own error."""
    for header, truth, error in _plant_sensors(time, outside, plant):
        yield header, _logged(truth + error * time.jitter(header))
    # A building adds many points that repeat the load or the weather, or tell nothing at all.
    families = [
        ("AHU {} Valve (%)", 15 + plant.load_rt / 10, 6.0),
        ("Zone {} Temperature (C)", 20 + outside.dry_bulb_c / 8, 0.5),
        ("Duct {} Pressure (Pa)", np.full(len(time.hours), 250.0), 15.0),
    ]
    for number in count(1):
        for pattern, truth, spread in families:
            header = pattern.format(number)
            own = time.wander(header, 3) + 0.3 * time.jitter(header)
            yield header, _logged(np.maximum(truth + spread * own, 0))


def _plant_sensors(
    time: Timeline, outside: Weather, plant: Operation
) -> list[tuple[str, Floats, Floats | float]]:
    """Each sensor's header, true value and standard error."""
    return [
        (LOAD, plant.load_rt, 0.015 * plant.load_rt),
        ("Condenser Water Supply (C)", plant.condenser_supply_c, 0.1),
        ("Chilled Water Supply (C)", plant.chilled_supply_c, 0.05),
        ("Chilled Water Flow (L/s)", plant.chilled_flow_ls, 0.01 * plant.chilled_flow_ls),
        ("Outdoor Temperature (C)", outside.dry_bulb_c, 0.2),
        ("Wet Bulb (C)", outside.wet_bulb_c, 0.2),
        ("Chilled Water Return (C)", plant.chilled_return_c, 0.1),
        ("Condenser Water Return (C)", plant.condenser_return_c, 0.1),
        ("Condenser Water Flow (L/s)", plant.condenser_flow_ls, 0.01 * plant.condenser_flow_ls),
        ("Humidity (%)", outside.humidity_pct, 0.01 * (100 - outside.humidity_pct)),
        ("Chilled Water Set Point (C)", plant.setpoint_c, 0.0),
        ("Wind Speed (m/s)", 3 * np.exp(0.4 * time.wander("wind", 1, 12)), 0.0),
    ]


def _computed_by_controller(
    time: Timeline, plant: Operation, power_kw: Floats, load_rt: Floats
) -> dict[str, Floats]:
    """Exports carry these beside the sensors, and a model that reads them has cheated."""
    pumping = 0.25 * (plant.chilled_flow_ls + plant.condenser_flow_ls)
    auxiliary = _logged(pumping + plant.running * 30 * np.exp(0.35 * time.wander("fans", 2, 10)))
    current, efficiency, total = RESTATING
    return {
        AUXILIARY: auxiliary,
        current: _logged(power_kw * 1000 / (np.sqrt(3) * 400 * 0.9), 1),
        efficiency: _logged(plant.running * power_kw / np.maximum(load_rt, 1), 3),
        total: _logged(power_kw + auxiliary),
    }
