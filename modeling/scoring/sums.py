"""The energy figures that each piece of a log adds to its day."""

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.scoring.flags import Answers
from plantroom.modeling.scoring.units import to_kwh
from plantroom.modeling.trust.band import Band
from plantroom.schema.stored_rows import Floats, Integers
from plantroom.schema.tables.scores import Flag

_COUNTED = (Flag.OFF, Flag.MISSING, Flag.FROZEN, Flag.OUT_OF_RANGE)


def energy_sums(
    answers: Answers, hours: Floats, starts: Integers, unit: str, band: Band | None
) -> dict[str, Floats]:
    """Add up the rows from each start to the next. A sum of no rows is NaN, not 0 kWh."""

    def total(values: Floats | float, rows: NDArray[np.bool_]) -> Floats:
        sums: Floats = np.add.reduceat(np.where(rows, values, 0.0), starts)
        return sums

    def energy(values: Floats, rows: NDArray[np.bool_]) -> Floats:
        return np.where(total(1.0, rows) > 0, total(to_kwh(values, hours, unit), rows), np.nan)

    metered = ~np.isnan(answers.actual) & (answers.flags != Flag.BAD_ACTUAL)
    judged = answers.flags == Flag.NONE
    modelled = energy(answers.predicted, judged)
    widths = {name: getattr(band, name, np.nan) for name in ("row", "day", "week")}
    return {
        "actual_kwh": energy(answers.actual, metered),
        "modelled_kwh": modelled,
        "excess_kwh": energy(answers.actual - answers.predicted, judged),
        "metered_hours": total(hours, metered),
        "judged_hours": total(hours, judged),
        "trained_hours": total(hours, answers.trained),
        **{f"{name}_band_kwh": width * np.abs(modelled) for name, width in widths.items()},
        **{f"n_{flag.name.lower()}": total(1.0, answers.flags == flag) for flag in _COUNTED},
    }
