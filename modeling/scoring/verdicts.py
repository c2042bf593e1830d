"""From a recording's windows and a model's votes to a verdict with a reason."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plantroom.modeling.trust.fitting import VibrationTrust
from plantroom.schema.stored_rows import Floats
from plantroom.schema.tables.scores import UNUSABLE

LEAST_WINDOWS = 4
#: A recording is checked in parts of this many windows, so a fault in some of it shows.
PART = 32
#: The share of a recording that may be dead, and that may be strange or of another class.
MOST_DEAD, MOST_ODD = 0.05, 0.15
#: The share of windows that a label needs.
LEAST_SHARE = 0.6
#: A channel's level is worth naming from this factor on.
NOTABLE_GAIN = 1.5


@dataclass(frozen=True)
class Evidence:
    """What was measured of one recording."""

    n_samples: int
    #: Samples in a window.
    window: int
    #: Windows by channels by features.
    windows: Floats
    #: Each window's class by the model, as a position in ``classes``.
    votes: NDArray[Any]
    classes: Sequence[str]
    #: For each channel: what to call it, and the share of its samples that are clipped.
    names: Sequence[str]
    clipped: Sequence[float]
    load_pct: float | None


@dataclass(frozen=True)
class Judgement:
    """A label or ``unusable``, the share of windows behind that, and why."""

    verdict: str
    share: float
    reason: str


def judge(evidence: Evidence, trust: VibrationTrust) -> Judgement:
    """Give a label only if the signals are sound, and like that label's training recordings."""
    if len(evidence.windows) < LEAST_WINDOWS:
        least = LEAST_WINDOWS * evidence.window
        reason = f"too short: {evidence.n_samples:,} samples, and a verdict needs {least:,}"
        return Judgement(UNUSABLE, 0.0, reason)
    missing = np.asarray(np.isnan(evidence.windows).any(axis=2))
    dead = trust.envelope.dead(evidence.windows)
    if fault := _sensor_fault(evidence, missing, dead):
        return fault
    sound = np.flatnonzero(~(missing | dead).any(axis=1))
    return _vote(evidence, trust, np.array_split(sound, max(len(sound) // PART, 1)))


def _sensor_fault(
    evidence: Evidence, missing: NDArray[np.bool_], dead: NDArray[np.bool_]
) -> Judgement | None:
    share = float((missing | dead).any(axis=1).mean())
    if share > MOST_DEAD:
        faults = [
            f"{name} is {problem} in {part:.0%} of the windows"
            for problem, found in (("missing", missing), ("dead", dead))
            for name, part in zip(evidence.names, found.mean(axis=0), strict=True)
            if part
        ]
        return Judgement(UNUSABLE, share, "; ".join(faults))
    faults = [
        f"{name} is clipped in {part:.1%} of the samples"
        for name, part in zip(evidence.names, evidence.clipped, strict=True)
        if part
    ]
    return Judgement(UNUSABLE, 1.0, "; ".join(faults)) if faults else None


def _vote(evidence: Evidence, trust: VibrationTrust, parts: list[NDArray[np.intp]]) -> Judgement:
    n_windows = len(evidence.windows)
    strange = np.zeros(n_windows, np.bool_)
    # The class of each window's part, where the model and the envelope agree on it.
    agreed = np.full(n_windows, -1)
    for part in parts:
        admitted = np.array(trust.classes)[trust.envelope.admits(evidence.windows[part])]
        winner = int(np.bincount(evidence.votes[part]).argmax())
        strange[part] = not len(admitted)
        agreed[part] = winner if evidence.classes[winner] in admitted else -1
    if strange.mean() > MOST_ODD:
        reason = _why_strange(evidence, trust, evidence.windows[strange])
        return Judgement(UNUSABLE, float(strange.mean()), reason)
    counts = np.bincount(evidence.votes[np.concatenate(parts)], minlength=len(evidence.classes))
    winner = int(counts.argmax())
    label, share = evidence.classes[winner], float(counts[winner] / n_windows)
    reason = f"{counts[winner]:,} of {n_windows:,} windows look {label}"
    others = (np.arange(len(counts)) != winner) & (counts > 0)
    reason += "".join(
        f", {counts[c]:,} {evidence.classes[c]}" for c in np.flatnonzero(others).tolist()
    )
    if share < LEAST_SHARE or (agreed != winner).mean() > MOST_ODD:
        mixed = counts[others].sum() > MOST_ODD * n_windows
        doubt = "undecided" if mixed else f"unlike the {label} training recordings"
        label, reason = UNUSABLE, f"{doubt}: {reason}"
    elif strange.any():
        reason += f"; {strange.sum():,} are unlike anything in training"
    return Judgement(label, share, "; ".join([reason, *_load_notes(evidence, trust)]))


def _why_strange(evidence: Evidence, trust: VibrationTrust, windows: Floats) -> str:
    envelope, names = trust.envelope, evidence.names
    suspects = envelope.suspects(windows)
    if pair := envelope.swapped(windows, suspects):
        return f"{names[pair[0]]} and {names[pair[1]]} look swapped"
    if _load_is_outside(evidence, trust):
        return f"{_load_notes(evidence, trust)[0]}, and nothing in training is like it"
    gains = {channel: envelope.gain(windows, channel) for channel in sorted(suspects)}
    blamed = [
        names[channel]
        + (f" ({gain:.2g}× the trained level)" if max(gain, 1 / gain) > NOTABLE_GAIN else "")
        for channel, gain in gains.items()
    ]
    return f"unlike anything in training, on {', '.join(blamed)}"


def _load_is_outside(evidence: Evidence, trust: VibrationTrust) -> bool:
    load = evidence.load_pct
    return bool(trust.loads and load is not None and not trust.loads[0] <= load <= trust.loads[1])


def _load_notes(evidence: Evidence, trust: VibrationTrust) -> list[str]:
    if not trust.loads or not _load_is_outside(evidence, trust):
        return []
    low, high = trust.loads
    return [f"load {evidence.load_pct:g}% is outside the trained range of {low:g}% to {high:g}%"]
