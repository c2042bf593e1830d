"""The true state of a simulated water-cooled chiller in a warm climate, before any sensor.

Weather and occupancy set the cooling load. The tower follows the wet bulb. Power is the load over
a fraction of the Carnot efficiency at the resulting lift, bent by a part-load curve, times an
error that no sensor explains and that persists for hours to weeks, as fouling and tuning do.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plantroom.simulation.noise import Floats, Timeline

CAPACITY_RT = 600.0
KW_PER_RT = 3.517
WATER_KJ_PER_LITRE_K = 4.19
CARNOT_SHARE = 0.58
STANDBY_KW = 1.5
UNEXPLAINED_SHARE = 0.025
DAY, WEEK, YEAR = 24, 168, 8765.82  # hours, counted from a Monday, the first of January


@dataclass(frozen=True)
class Weather:
    dry_bulb_c: Floats
    wet_bulb_c: Floats
    humidity_pct: Floats


@dataclass(frozen=True)
class Operation:
    running: NDArray[np.bool_]
    load_rt: Floats
    setpoint_c: Floats
    chilled_supply_c: Floats
    chilled_flow_ls: Floats
    condenser_supply_c: Floats
    condenser_flow_ls: Floats
    power_kw: Floats

    @property
    def chilled_return_c(self) -> Floats:
        return self.chilled_supply_c + self._warming(self.load_rt * KW_PER_RT, self.chilled_flow_ls)

    @property
    def condenser_return_c(self) -> Floats:
        rejected_kw = self.load_rt * KW_PER_RT + self.power_kw
        return self.condenser_supply_c + self._warming(rejected_kw, self.condenser_flow_ls)

    def _warming(self, heat_kw: Floats, flow_ls: Floats) -> Floats:
        return self.running * heat_kw / (WATER_KJ_PER_LITRE_K * np.maximum(flow_ls, 1))


def _cycle(hours: Floats, period: float, peak: float) -> Floats:
    return np.cos(2 * np.pi * (hours - peak) / period)


def weather(time: Timeline) -> Weather:
    afternoon = _cycle(time.hours, DAY, peak=15)
    summer = _cycle(time.hours, YEAR, peak=200 * DAY)
    dry = 26 + 1.5 * summer + 3.5 * afternoon + 2.2 * time.wander("weather", 5, 30, 80)
    humidity = np.clip(68 - 10 * afternoon + 11 * time.wander("humidity", 7, 50), 20, 100)
    # Near 26 °C the wet bulb falls about 0.14 K for each point of humidity short of saturation.
    return Weather(dry, dry - 0.14 * (100 - humidity), humidity)


def occupancy(time: Timeline) -> Floats:
    """From 0 at night to about 1 in office hours, and less at weekends."""
    office_hours = np.clip(0.6 + 1.1 * _cycle(time.hours, DAY, peak=13), 0, 1)
    weekday = np.where(time.hours % WEEK < 5 * DAY, 1, 0.4)
    return office_hours * weekday * (1 + 0.1 * time.wander("occupancy", 3, DAY))


def _running(time: Timeline) -> NDArray[np.bool_]:
    """The plant rests early on Sundays, and now and then trips for an hour or two."""
    resting = (time.hours % WEEK >= 6 * DAY + 1) & (time.hours % WEEK < 6 * DAY + 4)
    return ~resting & (time.wander("trips", 2) < 3)


def _power_kw(load_rt: Floats, chilled_c: Floats, condenser_c: Floats) -> Floats:
    part_load = load_rt / CAPACITY_RT
    evaporating_k = chilled_c - 2 + 273.15
    condensing_k = condenser_c + 2 + 5 * part_load + 273.15
    carnot_cop = evaporating_k / (condensing_k - evaporating_k)
    curve = 0.12 + 0.55 * part_load + 0.33 * part_load**2
    return CAPACITY_RT * KW_PER_RT * curve / (CARNOT_SHARE * carnot_cop)


def operate(time: Timeline, outside: Weather, waste: Floats) -> Operation:
    """Run the plant. `waste` is the share by which power exceeds a healthy plant's."""
    running = _running(time)
    gains = 0.012 * (outside.dry_bulb_c - 26) + 0.008 * (outside.wet_bulb_c - 21)
    demand = 0.38 + 0.3 * occupancy(time) + gains + 0.04 * time.wander("process heat", 1, 9)
    part_load = np.clip(demand, 0.15, 1)
    load = CAPACITY_RT * part_load
    setpoint = np.clip(np.round(7 + time.wander("set point", 40)), 5, 9)
    chilled = setpoint + 0.25 * time.wander("control", 0.5)
    condenser = outside.wet_bulb_c + 4 + 2 * part_load + 2.2 * time.wander("tower", 4, 20)
    condenser = np.maximum(condenser, outside.wet_bulb_c + 1)
    unexplained = time.wander("unexplained", 0.5, 4, DAY, WEEK)
    power = _power_kw(load, chilled, condenser) * np.exp(UNEXPLAINED_SHARE * unexplained)
    return Operation(
        running=running,
        load_rt=running * load,
        setpoint_c=setpoint,
        chilled_supply_c=np.where(running, chilled, setpoint + 5),
        chilled_flow_ls=running * (30 + 65 * part_load + 4 * time.wander("bypass", 2, 15)),
        condenser_supply_c=np.where(running, condenser, outside.dry_bulb_c),
        condenser_flow_ls=running * (110 + 5 * time.wander("condenser pump", 3, 30)),
        power_kw=np.where(running, power * (1 + waste), STANDBY_KW),
    )
