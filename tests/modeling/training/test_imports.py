"""Importing scikit-learn, or waking numba's compiler, takes longer than most fits."""

import subprocess
import sys

from tests.modeling.samples import class_frame, load_frame, load_log, log_frame

SCRIPT = """
import sys
from plantroom.cli import main

for command in sys.argv[2:]:
    main([*command.split(), "--db", sys.argv[1]], standalone_mode=False)
print(*sys.modules)
"""
HEAVY = {"sklearn", "pandas", "matplotlib", "scipy.linalg", "scipy.stats", "scipy.sparse"}


def imported_by(url, *commands):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, url, *commands], capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()
    modules = set(done.stdout.decode().splitlines()[-1].split())
    assert "plantroom.modeling.training.fits" in modules
    return modules


def test_trees_need_numpy_alone(sqlite_db, sqlite_url, tmp_path):
    load_frame(sqlite_db, tmp_path, class_frame())
    modules = imported_by(sqlite_url, "train id3 parts", "curve id3 parts", "show 1")
    assert not modules & (HEAVY | {"numba", "scipy"})


def test_compiled_kernels_load_without_the_compiler(sqlite_db, sqlite_url, tmp_path):
    load_frame(sqlite_db, tmp_path, class_frame())
    load_log(sqlite_db, tmp_path, log_frame())
    commands = "train svm parts --tune", "curve svm parts", "train svr chiller", "study chiller"
    if imported_by(sqlite_url, *commands) & HEAVY:  # The first run may have had to compile.
        assert not imported_by(sqlite_url, *commands) & HEAVY
