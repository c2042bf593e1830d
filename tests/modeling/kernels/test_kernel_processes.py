"""What only a whole process shows: imports, the compilation cache and Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import plantroom
from plantroom.modeling import compiled

COMPILE = """
import sys
from plantroom.modeling.compiled import compiled

@compiled
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""
ENDLESS_FIT = """
import signal, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from plantroom.modeling.estimators.svm import KernelSVC

signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs inherit "ignore".
x = np.random.default_rng(0).normal(size=(400_000, 30))
KernelSVC().fit(x[:50], np.arange(50) % 2)

def fit(_=None):
    threading.Timer(0.7, print, ["fitting"], {"flush": True}).start()
    KernelSVC(solver="exact").fit(x, np.arange(len(x)) % 2)
"""


def run(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.check_output(command, text=True, **options).split()


def test_a_machine_predicts_without_scikit_learn():
    code = "import sys, plantroom.modeling.kernels.machine; print(*sys.modules)"

    assert not {"sklearn", "pandas"} & set(run("-c", code))


def test_the_second_process_loads_compiled_code(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(COMPILE)
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    assert [run(script, env=env), run(script, env=env)] == [["42", "0"], ["42", "1"]]


def test_a_fit_works_where_no_cache_can_be_written(tmp_path):
    package = tmp_path / "plantroom"
    skipped = shutil.ignore_patterns("__pycache__", "etl", "modeling")
    shutil.copytree(Path(plantroom.__file__).parent, package, ignore=skipped)
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(compiled.__file__).parent, package / "modeling", ignore=skipped)
    # A file in a folder's place stops even root, whom permissions do not.
    for blocked in (package / "modeling/kernels/__pycache__", tmp_path / "home"):
        blocked.touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home"))
    code = (
        "from plantroom.modeling.estimators import svm;"
        "print(svm.__file__, *svm.KernelSVC().fit([[0], [1]], ['a', 'b']).predict([[1], [0]]))"
    )

    source, *labels = run("-c", code, cwd=tmp_path, env=os.environ | places)

    assert Path(source).is_relative_to(package)
    assert labels == ["b", "a"]
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.parametrize(
    "start",
    [
        "fit()",
        "with ThreadPoolExecutor(2) as pool: list(pool.map(fit, range(3)))",
        "ThreadPoolExecutor(1).submit(fit).result()",
    ],
    ids=["main thread", "pool that is waited for", "pool that is abandoned"],
)
def test_ctrl_c_stops_a_fit_that_would_take_many_minutes(start):
    command = [sys.executable, "-c", ENDLESS_FIT + start]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().startswith(b"fitting")
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()

    assert b"KeyboardInterrupt" in errors
