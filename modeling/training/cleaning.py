"""Limits on believable values, learnt from training rows."""

import re
import sys
from dataclasses import replace

import numpy as np

from plantroom.modeling.models.inputs import Input
from plantroom.modeling.models.model import TargetLimits
from plantroom.modeling.training.sampling import spread
from plantroom.schema.stored_rows import Floats

OFF_SHARE = 0.05
#: Loggers mark a failed reading with nines, with the end of a register's range, scaled or not, or
#: with a number that no sensor reads. Any other level that recurs may well be a running speed.
LEAST_CODE, _ABSURD = 999, 1e9
_CODE_DIGITS = re.compile(r"9{3,}8?|3276[78]|6553[56]")
#: A rarer code is just a spike.
_CODE_SHARE = 0.005
_QUANTILE_ROWS = 100_000
_ANY = sys.float_info.max


def target_limits(values: Floats, *, is_power: bool) -> TargetLimits:
    """Return the limits for a chiller's power or energy, or for any other number."""
    known = values[~np.isnan(values)]
    if not is_power:
        # Nothing is known of a table's target, and a long tail is no fault.
        return TargetLimits(None, *_fence(known, tail=0.05, reach=10))
    positive = _without_codes(known[known > 0])
    if not len(positive):
        return TargetLimits(_ANY, -_ANY, _ANY)
    usual_peak = float(np.quantile(positive, 0.95))
    off = OFF_SHARE * usual_peak
    width = usual_peak - float(np.quantile(positive[positive >= off], 0.05))
    return TargetLimits(off, -off, usual_peak + max(2 * width, usual_peak))


def with_range(candidate: Input, known: Floats) -> Input:
    """Return an input with the range and the median of its known training values."""
    known = _without_codes(known)
    sample = known[spread(len(known), _QUANTILE_ROWS)]
    low, high = _fence(sample, tail=0.01, reach=3)
    inside = known[(known >= low) & (known <= high)]
    fill = float(np.median(sample))
    return replace(candidate, low=float(inside.min()), high=float(inside.max()), fill=fill)


def _without_codes(known: Floats) -> Floats:
    """Drop the fault codes, which an outage repeats too often for a percentile to skip.

    A code is an extreme value that recurs exactly, and lies far from all the real readings.
    """
    if not len(known):
        return known
    ends = [end for end in (float(known.min()), float(known.max())) if _looks_like_code(end)]
    least = max(2, _CODE_SHARE * len(known))
    suspects = [end for end in ends if least <= np.count_nonzero(known == end) < len(known) / 2]
    if not suspects:
        return known
    readings = known[~np.isin(known, suspects)]
    low, high = float(readings.min()), float(readings.max())
    reach = 2 * max(-low, high)
    codes = [end for end in suspects if low < high and not low - reach <= end <= high + reach]
    return _without_codes(known[~np.isin(known, codes)]) if codes else known


def _looks_like_code(value: float) -> bool:
    digits = f"{abs(value):.7g}".replace(".", "")
    return abs(value) >= _ABSURD or bool(
        abs(value) >= LEAST_CODE and _CODE_DIGITS.fullmatch(digits)
    )


def _fence(known: Floats, tail: float, reach: float) -> tuple[float, float]:
    """The range without its tails, widened on each side by ``reach`` times itself."""
    if not len(known):
        return -_ANY, _ANY
    ordered, skipped = np.sort(known), int(np.ceil(tail * (len(known) - 1)))
    low, high = float(ordered[skipped]), float(ordered[-1 - skipped])
    if low >= high:  # One value fills the column, so the others are all that it has to say.
        return -_ANY, _ANY
    margin = reach * (high - low)
    return max(low - margin, -_ANY), min(high + margin, _ANY)
