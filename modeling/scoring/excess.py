"""Sustained excess: days on end that use more energy than the model can account for."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from plantroom.modeling.scoring.totals import EnergyDay

#: An episode opens when, of this many judged days, most are above the band and so is their sum.
DAYS = 5
#: One day in twenty is above the band by chance, and such days come together. An alarm should
#: be much rarer than that, so the excess must also be this share of the expected energy.
LEAST_SHARE = 0.05
#: A day counts if the model could judge this share of it.
LEAST_JUDGED = 0.2
_WHOLE_DAY = 0.999


@dataclass(frozen=True)
class Episode:
    """A period of sustained excess. Its first day stays the same as later days come."""

    first_day: date
    last_day: date
    excess_kwh: float
    bias_pct: float
    #: Whether it lasts to the latest day that could be judged.
    ongoing: bool

    def touches(self, first: date, last: date) -> bool:
        """Whether it shares a day with a period."""
        return self.first_day <= last and first <= self.last_day

    def describe(self) -> str:
        """Put it in a few words."""
        return (
            f"{self.excess_kwh:,.0f} kWh ({self.bias_pct:.1f}%) more than expected from "
            f"{self.first_day} to {self.last_day}" + ", and not over" * self.ongoing
        )


def sustained_excess(days: Sequence[EnergyDay]) -> list[Episode]:
    """Find the episodes in a log's days, which come in order."""
    # Today's figures will still change, and an episode that they opened could close again.
    settled = days[:-1] if days and days[-1].coverage < _WHOLE_DAY else days
    judged = [
        day for day in settled if day.band_kwh and day.judged >= LEAST_JUDGED and not day.trained
    ]
    episodes, start, free = [], None, 0
    for stop in range(DAYS, len(judged) + 1):
        recent = judged[stop - DAYS : stop]
        if start is None and stop - DAYS >= free and _is_high(recent):
            start = stop - DAYS
        elif start is not None and _excess(recent) < _threshold(recent) / 2:
            episodes.append(_episode(judged[start:stop], ongoing=False))
            start, free = None, stop - DAYS + 1
    return episodes + ([] if start is None else [_episode(judged[start:], ongoing=True)])


def _excess(days: Sequence[EnergyDay]) -> float:
    return sum(day.excess_kwh or 0 for day in days)


def _modelled(days: Sequence[EnergyDay]) -> float:
    return sum(day.modelled_kwh or 0 for day in days)


def _threshold(days: Sequence[EnergyDay]) -> float:
    return max(sum(day.band_kwh or 0 for day in days), LEAST_SHARE * _modelled(days))


def _is_high(days: Sequence[EnergyDay]) -> bool:
    above = sum(day.status == "above" for day in days)
    return 2 * above > len(days) and _excess(days) > _threshold(days)


def _episode(days: Sequence[EnergyDay], ongoing: bool) -> Episode:
    above = [place for place, day in enumerate(days) if day.status == "above"]
    own = days[above[0] : above[-1] + 1]
    return Episode(
        own[0].day, own[-1].day, _excess(own), 100 * _excess(own) / _modelled(own), ongoing
    )
