"""Simulated machines for the demo, tests and benchmarks. Nothing here is a measurement.

The physics is plausible but not calibrated to any machine, so a score on this data shows that
the software works and says nothing about a real plant.

    write_gearbox("gearbox", n_recordings=20, n_samples=20_000)    # h30hz0.csv, b30hz0.csv, ...
    Recording(load_pct=50, broken=True, seed=1).write("tonight.csv")
    ChillerPlant(n_rows=10_000, restating=True).write("chiller.csv")
    x, y = ChillerPlant(n_rows=24_000, n_sensors=39).arrays()
"""

from plantroom.simulation.chiller import RESTATING, TARGET, TIME, ChillerPlant
from plantroom.simulation.gearbox import Recording, gearbox_arrays, recordings, write_gearbox

__all__ = [
    "RESTATING",
    "TARGET",
    "TIME",
    "ChillerPlant",
    "Recording",
    "gearbox_arrays",
    "recordings",
    "write_gearbox",
]
