"""Run benchmark suites, and print a Markdown table of plantroom beside its peers."""

import argparse
import ast
import compileall
import contextlib
import importlib
import os
import platform
import re
import sqlite3
import subprocess
import sys
import traceback
from importlib import metadata
from pathlib import Path

from benchmarks.harness import CHECKOUT, Unavailable, markdown_row, markdown_table
from tests.servers import FLAVOURS, NotInstalled, find_program

PACKAGES = (
    *("plantroom", "numpy", "numba", "pyarrow", "SQLAlchemy", "PyMySQL"),
    *("pandas", "scikit-learn", "scikit-learn-intelex", "fast-select", "dlt"),
)


def _is_suite(path):
    """Read the module rather than import it: some import peers that are slow or absent."""
    return any(
        isinstance(node, ast.FunctionDef)
        and node.name == "run"
        and [argument.arg for argument in node.args.args] == ["scale"]
        for node in ast.parse(path.read_bytes()).body
    )


def find_suites():
    return [path.stem for path in sorted(Path(__file__).parent.glob("*.py")) if _is_suite(path)]


def hardware():
    processor = platform.machine()
    with contextlib.suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())[0]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return f"{processor}, {cores} cores, {memory:.0f} GiB, {platform.system()}"


def versions():
    found = [f"Python {platform.python_version()}", f"SQLite {sqlite3.sqlite_version}"]
    for flavour, name in zip(FLAVOURS, ("MySQL", "MariaDB"), strict=True):
        with contextlib.suppress(NotInstalled):
            banner = subprocess.check_output([find_program(flavour), "--version"], text=True)
            found.append(f"{name} {re.search(r'Ver ([0-9.]+)', banner)[1]}")
    for package in PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found.append(f"{package} {metadata.version(package)}")
    return ", ".join(found)


def parse_arguments():
    suites = find_suites()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small inputs, to check the suites")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of: {', '.join(suites)}")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.suites) - set(suites)):
        parser.error(f"no suite named {', '.join(unknown)}. Choose from {', '.join(suites)}.")
    return arguments.suites or suites, "quick" if arguments.quick else "full"


def main():
    suites, scale = parse_arguments()
    # An installed package is compiled, as the peers are.
    for name in ("plantroom", "etl", "modeling", "schema"):
        compileall.compile_dir(CHECKOUT / name, quiet=1)
    results, skipped, failed = [], [], []
    for suite in suites:
        print(f"# {suite}", file=sys.stderr)
        try:
            for result in importlib.import_module(f"benchmarks.{suite}").run(scale):
                results.append(result)
                print(markdown_row(result), file=sys.stderr, flush=True)
        except (Unavailable, NotInstalled) as error:
            skipped.append(f"Skipped the rest of {suite}. {error}.")
        except Exception:  # one broken suite must not cost the others' results
            traceback.print_exc()
            failed.append(f"The suite {suite} failed.")
    facts = [f"Scale: {scale}. Hardware: {hardware()}.", f"Versions: {versions()}."]
    print(markdown_table(results), *facts, *skipped, *failed, sep="\n\n")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
