"""Limits on believable values, learnt from training rows."""

import sys
from dataclasses import replace

import numpy as np

from plantroom.modeling.models.inputs import Input
from plantroom.modeling.models.model import TargetLimits
from plantroom.modeling.training.sampling import spread
from plantroom.schema.stored_rows import Floats

OFF_SHARE = 0.05
_QUANTILE_ROWS = 100_000
_ANY = sys.float_info.max


def target_limits(values: Floats, *, is_power: bool) -> TargetLimits:
    """Return the limits for a chiller's power or energy, or for any other number."""
    known = values[~np.isnan(values)]
    if not is_power:
        # Nothing is known of a table's target, and a long tail is no fault.
        return TargetLimits(None, *_fence(known, tail=0.05, reach=10))
    positive = known[known > 0]
    if not len(positive):
        return TargetLimits(_ANY, -_ANY, _ANY)
    usual_peak = float(np.quantile(positive, 0.95))
    off = OFF_SHARE * usual_peak
    width = usual_peak - float(np.quantile(positive[positive >= off], 0.05))
    return TargetLimits(off, -off, usual_peak + max(2 * width, usual_peak))


def with_range(candidate: Input, known: Floats) -> Input:
    """Return an input with the range and the median of its known training values."""
    sample = known[spread(len(known), _QUANTILE_ROWS)]
    low, high = _fence(sample, tail=0.01, reach=3)
    inside = known[(known >= low) & (known <= high)]
    fill = float(np.median(sample))
    return replace(candidate, low=float(inside.min()), high=float(inside.max()), fill=fill)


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
