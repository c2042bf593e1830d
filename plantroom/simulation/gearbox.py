"""Vibration of one simulated gearbox, healthy or with a broken tooth.

Each accelerometer hears harmonics of the shaft and of the tooth mesh, which grow with load, and
noise that rings at the casing's resonance where it is mounted. A broken tooth adds one decaying
impact at that resonance per turn. The seed changes the recording, never the machine.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from plantroom.simulation.noise import Floats, white
from plantroom.simulation.text_files import batch_bounds, write_text

SAMPLE_HZ = 6400  # a turn takes 213 samples, so every window of 256 holds an impact
SHAFT_HZ = 30
TEETH = 23
LOADS_PCT = range(0, 100, 10)
SHAFT_HARMONICS = {1: 0.5, 2: 0.25}
MESH_HARMONICS = {TEETH: 1.0, 2 * TEETH: 0.5, 3 * TEETH: 0.25}
RING_SECONDS = 0.004
IMPACT = 6.0


@dataclass(frozen=True)
class _Mount:
    """What sets one accelerometer apart from the others."""

    gain: float
    resonance_hz: float
    lag_turns: float

    @classmethod
    def of(cls, channel: int) -> "_Mount":
        spread = (channel * 0.618) % 1  # golden-ratio steps never land close to an earlier one
        return cls(4.0 * 0.6 ** (channel % 4), 950 + 1900 * spread, 0.01 * channel)

    def ring(self, seconds: Floats, decay_seconds: float) -> Floats:
        return np.exp(-seconds / decay_seconds) * np.sin(2 * np.pi * self.resonance_hz * seconds)


@dataclass(frozen=True)
class Recording:
    """One simulated recording. A longer one with the same settings extends a shorter one."""

    load_pct: int = 50
    broken: bool = False
    n_samples: int = 20_000
    channels: int = 4
    seed: int = 0
    repeat: int = 0

    def __post_init__(self) -> None:
        if self.n_samples < 1 or self.channels < 1:
            raise ValueError("A recording needs at least one sample and one channel.")

    @property
    def name(self) -> str:
        return f"{'b' if self.broken else 'h'}{SHAFT_HZ}hz{self.load_pct}"

    @property
    def label(self) -> str:
        return "broken_tooth" if self.broken else "healthy"

    def samples(self) -> Floats:
        """The values that `write` writes, as samples by channels."""
        return np.vstack([np.column_stack(channels) for channels in self._batches()])

    def write(self, path: str | Path, header: bool = True) -> Path:
        """Write CSV with the header a1,a2,... or else headerless, tab-separated text."""
        names = [f"a{channel + 1}" for channel in range(self.channels)]
        return write_text(path, (pa.record_batch(each, names) for each in self._batches()), header)

    def _batches(self) -> Iterator[list[Floats]]:
        for first, count in batch_bounds(self.n_samples, self.channels):
            turns = self._turns(np.arange(first, first + count) / SAMPLE_HZ)
            yield [self._channel(channel, first, turns) for channel in range(self.channels)]

    def _noise(self, name: str, first: int, count: int) -> Floats:
        return white(self.seed, f"{self.name} {self.repeat} {name}", first, count)

    def _turns(self, seconds: Floats) -> Floats:
        """The shaft's angle. The motor slips a little under load, and its speed hunts."""
        angle, phase = self._noise("start", 0, 2)
        speed = SHAFT_HZ * (1 - 0.0002 * self.load_pct)
        turns: Floats = angle + speed * seconds + 0.02 * np.sin(4.4 * seconds + phase)
        return turns

    def _channel(self, channel: int, first: int, turns: Floats) -> Floats:
        mount = _Mount.of(channel)
        turn = (turns - mount.lag_turns) % 1
        effort = 1 + 0.006 * self.load_pct
        signal = _harmonics(turn, SHAFT_HARMONICS) + effort * _harmonics(turn, MESH_HARMONICS)
        signal += self._casing_noise(channel, first, len(turns))
        if self.broken:
            signal += IMPACT * effort * mount.ring(turn / SHAFT_HZ, RING_SECONDS)
        return np.round(mount.gain * signal, 5) + 0.0  # adding zero turns -0.0 into 0.0

    def _casing_noise(self, channel: int, first: int, count: int) -> Floats:
        response = 0.6 * _Mount.of(channel).ring(np.arange(24) / SAMPLE_HZ, 0.001)
        response[0] = 0.6  # the share that reaches the sensor directly
        forcing = self._noise(f"channel {channel}", first, count + len(response) - 1)
        return np.convolve(forcing, response, mode="valid").astype(np.float64, copy=False)


def _harmonics(turn: Floats, amplitudes: dict[int, float]) -> Floats:
    angle = (2 * np.pi * turn).astype(np.float32)  # single-precision sines vectorise
    total = np.zeros(len(turn))
    for order, amplitude in amplitudes.items():
        total += amplitude * np.sin(order * angle)
    return total


def recordings(
    n_recordings: int = 20, n_samples: int = 20_000, channels: int = 4, seed: int = 0
) -> list[Recording]:
    """Healthy and broken pairs at loads 0, 10, ... 90, then fresh repeats of those twenty."""
    plan = []
    for number in range(n_recordings):
        pair, broken = divmod(number, 2)
        repeat, step = divmod(pair, len(LOADS_PCT))
        plan.append(Recording(LOADS_PCT[step], bool(broken), n_samples, channels, seed, repeat))
    return plan


def write_gearbox(
    folder: str | Path,
    n_recordings: int = 20,
    n_samples: int = 20_000,
    *,
    channels: int = 4,
    seed: int = 0,
    header: bool = True,
) -> list[Path]:
    """Write h30hz0.csv, b30hz0.csv, ... (.txt without a header), and repeats in subfolders."""
    paths = []
    for recording in recordings(n_recordings, n_samples, channels, seed):
        subfolder = f"repeat{recording.repeat:04}" if recording.repeat else ""
        name = recording.name + (".csv" if header else ".txt")
        paths.append(recording.write(Path(folder, subfolder, name), header))
    return paths


def gearbox_arrays(
    n_recordings: int = 20, n_samples: int = 20_000, *, channels: int = 4, seed: int = 0
) -> tuple[Floats, NDArray[np.str_]]:
    """Raw rows (the channels, then the load) and their labels, one recording after another."""
    plan = recordings(n_recordings, n_samples, channels, seed)
    rows = [np.column_stack([each.samples(), np.full(n_samples, each.load_pct)]) for each in plan]
    return np.vstack(rows), np.repeat([each.label for each in plan], n_samples)
