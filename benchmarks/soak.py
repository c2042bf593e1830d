"""Strike loads with random faults on each engine, and check that no row is lost or doubled."""

import argparse
import contextlib
import random
import tempfile
from collections import Counter
from pathlib import Path

from tests.etl import faults
from tests.servers import FLAVOURS, Server

ENGINES = ("sqlite", *FLAVOURS)
SERVER_FAULTS = (faults.crash_server, faults.restart_server, faults.drop_connections)


def soak(engine, count, seed, folder, jobs):
    """Return how often each fault struck, and how often one left a load half done."""
    rng, struck, resumed = random.Random(seed), Counter(), 0
    with contextlib.ExitStack() as stack:
        disk = stack.enter_context(faults.small_disk(folder / engine, 1500))
        kinds, server = [faults.kill_loader, None, *[faults.fill_disk] * bool(disk)], None
        if not disk:
            print("Full disks are left out: they need the right to mount a file system.")
        if engine != "sqlite":
            server = stack.enter_context(Server(engine, datadir=folder / engine / "data"))
            kinds += SERVER_FAULTS
        for number in range(count):
            fault, (work, expected) = kinds[number % len(kinds)], rng.choice(jobs)
            url = server.create_database() if server else f"sqlite:///{folder / engine}/{number}.db"
            resumed += faults.survive(faults.Scene(work, url, server, disk), fault, rng, expected)
            struck[fault.__name__ if fault else "race"] += 1
            if server:
                server.drop_database(url)
    return struck, resumed


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--faults", type=int, default=100, help="for each engine")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--engine", choices=ENGINES, action="append")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="plantroom-soak-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        works = faults.gearbox_work(folder), faults.chiller_work(folder)
        jobs = [(work, faults.clean_contents(work, folder)) for work in works]
        for engine in arguments.engine or ENGINES:
            struck, resumed = soak(engine, arguments.faults, arguments.seed, folder, jobs)
            kinds = ", ".join(f"{count} {fault}" for fault, count in struck.items())
            print(f"{engine}: no row lost or doubled after {kinds}; {resumed} left half done.")


if __name__ == "__main__":
    main()
