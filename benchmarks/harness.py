"""What every suite shares: timers, the result row and its table, and the real data as arrays.

A suite is a module benchmarks/NAME.py with `def run(scale: str) -> Iterator[Result]`, where the
scale is "quick" or "full". A suite that needs absent data or an absent server raises
`Unavailable`, or lets `tests.servers.NotInstalled` through, and is reported as skipped.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

CHECKOUT = Path(__file__).resolve().parents[1]
PLANTROOM = str(Path(sys.executable).with_name("plantroom"))

# A child's peak memory starts at its parent's, even across exec. So a bare interpreter, and not
# the suite with its arrays, is the parent of the command that is measured.
_LAUNCHER = """
import json, os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - start
cpu = usage.ru_utime + usage.ru_stime
with open(sys.argv[1], "w") as report:
    json.dump([os.waitstatus_to_exitcode(status), seconds, cpu, usage.ru_maxrss], report)
"""
_RSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


class Unavailable(RuntimeError):
    """This machine lacks something that the suite needs."""


@dataclass(frozen=True)
class Timing:
    """One run. `value` is what the callable returned, or the process's standard output."""

    seconds: float
    cpu_seconds: float
    peak_mb: float | None = None
    value: Any = None


def _best(measure, repeat, setup):
    best = None
    for _ in range(repeat):
        if setup:
            setup()
        timing = measure()
        if best is None or timing.seconds < best.seconds:
            best = timing
    return best


def time_call(function, repeat=3, setup=None):
    """The fastest of `repeat` calls. `setup` runs untimed before each."""

    def measure():
        start, cpu = time.perf_counter(), time.process_time()
        value = function()
        return Timing(time.perf_counter() - start, time.process_time() - cpu, value=value)

    return _best(measure, repeat, setup)


def time_process(command, repeat=1, setup=None, env=None, exit_codes=(0,)):
    """The fastest of `repeat` runs of a whole process, with the peak of its largest process.

    `command` is a list, or a function that returns one for each run (to name a fresh database,
    say). `env` adds to the environment. A run that fails is an error, never a time.
    """

    def measure():
        words = [str(word) for word in (command() if callable(command) else command)]
        with tempfile.NamedTemporaryFile() as report:
            done = subprocess.run(
                [sys.executable, "-I", "-S", "-c", _LAUNCHER, report.name, *words],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                env=os.environ | (env or {}),
            )
            code, *usage = (None,) if done.returncode else json.load(report)
        if code not in exit_codes:
            raise RuntimeError(f"{words} ended with code {code}:\n{done.stderr[-3000:]}")
        seconds, cpu_seconds, peak = usage
        return Timing(seconds, cpu_seconds, peak / _RSS_PER_MB, done.stdout)

    return _best(measure, repeat, setup)


@dataclass(frozen=True)
class Result:
    """One row of the table. `target` is the least ratio wanted, or a goal in words."""

    case: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    peak_mb: float | None = None
    target: float | str | None = None
    note: str = ""

    @property
    def ratio(self):
        """How many times faster than the peer plantroom is."""
        return None if self.peer_seconds is None else self.peer_seconds / self.seconds

    @property
    def missed(self):
        return isinstance(self.target, int | float) and (self.ratio or 0) < self.target


HEADINGS = ("Case", "plantroom (s)", "Peer", "Peer (s)", "Ratio", "Peak MB", "Target", "Note")


def _figure(value, unit=""):
    if value is None:
        return ""
    return (f"{value:,.0f}" if value >= 100 else f"{value:.3g}") + unit


def _line(cells):
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def markdown_row(result):
    target = result.target if isinstance(result.target, str) else _figure(result.target, "×")
    return _line(
        [
            result.case,
            _figure(result.seconds),
            result.peer,
            _figure(result.peer_seconds),
            _figure(result.ratio, "×"),
            _figure(result.peak_mb),
            target + (" **missed**" if result.missed else ""),
            result.note,
        ]
    )


def markdown_table(results):
    rule = _line(["---", "--:", "---", "--:", "--:", "--:", "---", "---"])
    return "\n".join([_line(HEADINGS), rule, *map(markdown_row, results)])


def real_data():
    """The folder that holds gearbox/, chiller/ and the other public data sets."""
    root = os.environ.get("PLANTROOM_REFERENCE_DATA")
    if not root or not Path(root, "data").is_dir():
        raise Unavailable("Real data is absent: set PLANTROOM_REFERENCE_DATA to its folder")
    return Path(root, "data").resolve()


class Split(NamedTuple):
    """Unscaled arrays, in the order of scikit-learn's `train_test_split`."""

    x_train: Any
    x_test: Any
    y_train: Any
    y_test: Any


def split_in_order(x, y):
    """The first 70% of the rows for training and the rest for testing."""
    cut = len(y) * 7 // 10
    return Split(x[:cut], x[cut:], y[:cut], y[cut:])


def real_gearbox(n_train=None, n_test=None):
    """Raw rows (four channels, then the load), split 70/30 in each recording; 1 is broken.

    A size draws that many rows from its side, in a seeded random order.
    """
    import numpy as np
    import pandas as pd

    parts = []
    for path in sorted((real_data() / "gearbox").rglob("*.csv")):
        state, load = re.fullmatch(r"([hb])\d+hz(\d+)", path.stem).groups()
        x = pd.read_csv(path, engine="pyarrow").assign(load=float(load)).to_numpy()
        parts.append(split_in_order(x, np.full(len(x), int(state == "b"))))
    whole = Split(*(np.ascontiguousarray(np.concatenate(p)) for p in zip(*parts, strict=True)))
    train, test = (
        slice(None) if size is None else np.random.default_rng(0).permutation(len(y))[:size]
        for size, y in ((n_train, whole.y_train), (n_test, whole.y_test))
    )
    return Split(whole.x_train[train], whole.x_test[test], whole.y_train[train], whole.y_test[test])


class RealPlant(NamedTuple):
    target: str
    restating: tuple[str, ...] = ()


REAL_PLANTS = {
    "plant": RealPlant(
        "kW_CHH",
        ("CH Load", "kW_Tot", "kW_RT", "Precent_CH", "Precent_ CHP", "Precent_CDS", "Precent_CT"),
    ),
    "singapore": RealPlant("Chiller Energy Consumption (kWh)"),
}


def real_plant(name):
    """A plant's complete, running rows, split in time order, less the columns that restate y."""
    import numpy as np
    import pandas as pd

    target, restating = REAL_PLANTS[name]
    log = pd.concat(map(pd.read_csv, sorted((real_data() / "chiller" / name).glob("*.csv"))))
    log = log.set_index(pd.to_datetime(log.pop(log.columns[0]))).sort_index()
    log = log.drop(columns=list(restating)).dropna().astype(float)
    y = log.pop(target).to_numpy()
    whole = split_in_order(log.to_numpy(), y)
    off = 0.05 * np.quantile(whole.y_train, 0.95)
    train, test = whole.y_train > off, whole.y_test > off
    return Split(whole.x_train[train], whole.x_test[test], whole.y_train[train], whole.y_test[test])
