"""A real Dask scheduler and two worker processes, all on loopback."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import sqlalchemy as sa
from distributed import Client
from joblib import Parallel, delayed

from plantroom import cluster as backend
from plantroom.admin import check_database
from plantroom.etl import load_chiller, load_gearbox
from plantroom.modeling import curve, study, train
from plantroom.schema import connect
from plantroom.schema.errors import PlantroomError
from plantroom.simulation import TARGET, ChillerPlant, write_gearbox
from plantroom.workers import workers
from tests.plantroom.admin.plant import command, query
from tests.plantroom.waiting import PATIENCE_SECONDS, wait_until
from tests.servers import HOST, free_port

# Even without a dashboard each process serves HTTP, by default on every interface.
LOOPBACK = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]


def doomed(task, mark, at_commit):
    """Make a task kill its worker at a commit, or else at its start, unless another did so."""

    def run():  # Nested, so that it travels by value.
        commits = itertools.count(1)

        def die(*_):
            if at_commit in (None, next(commits)):
                with contextlib.suppress(FileExistsError):
                    mark.touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)

        if at_commit is None:
            die()
        sa.event.listen(sa.Engine, "commit", die)
        try:
            return task()
        finally:
            sa.event.remove(sa.Engine, "commit", die)

    return run


class Cluster(contextlib.ExitStack):
    def start(self, folder):
        """Every process picks its own port, so that no other program can take it first."""
        self.folder, self.workers, self.names = (
            folder,
            {},
            map("worker{}".format, itertools.count()),
        )
        file = str(folder / "scheduler.json")
        self.scheduler = self._spawn("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(Path(file).exists)
        client = Client(scheduler_file=file, timeout=PATIENCE_SECONDS, set_as_default=False)
        self.client = self.enter_context(client)
        self.address = client.scheduler.address
        return self

    def fill(self, count=2):
        self.workers = {name: each for name, each in self.workers.items() if each.poll() is None}
        for name in itertools.islice(self.names, count - len(self.workers)):
            options = ["--name", name, "--nthreads", "1", "--no-nanny"]
            self.workers[name] = self._spawn("worker", self.address, *options)
        wait_until(lambda: self._joined() == set(self.workers))
        return self

    @contextlib.contextmanager
    def losing_a_worker(self, at_commit=None):
        mark, packed = self.folder / "killed", backend._packed
        mark.unlink(missing_ok=True)
        with pytest.MonkeyPatch.context() as patch, workers(None, self.address):
            patch.setattr(backend, "_packed", lambda task: packed(doomed(task, mark, at_commit)))
            yield
        assert mark.exists()
        wait_until(lambda: -signal.SIGKILL in [each.poll() for each in self.workers.values()])

    def _joined(self):
        return {each["name"] for each in self.client.scheduler_info()["workers"].values()}

    def _spawn(self, *words):
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *words, *LOOPBACK],
            cwd=self.folder,
            env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with Cluster() as made:
        yield made.start(tmp_path_factory.mktemp("dask"))


@pytest.fixture
def cluster(shared_cluster):
    return shared_cluster.fill()


def test_tasks_run_in_the_workers_which_listen_on_loopback_only(cluster):
    with workers(None, cluster.address):
        pids = Parallel(1, prefer="threads")(delayed(os.getpid)() for _ in range(20))
        here = Parallel(2, require="sharedmem")(delayed(os.getpid)() for _ in range(2))
    assert set(pids) <= {worker.pid for worker in cluster.workers.values()}
    assert here == [os.getpid()] * 2
    processes = [psutil.Process(p.pid) for p in (cluster.scheduler, *cluster.workers.values())]
    assert {each.laddr.ip for p in processes for each in p.net_connections()} == {HOST}


def test_a_load_that_loses_a_worker_equals_a_local_one(
    cluster, server_url, sqlite_db, tmp_path, monkeypatch
):
    write_gearbox(tmp_path / "files", 10, 1500)
    (tmp_path / "files" / "c.csv").write_text("not,a\nrecording,at all\n")
    monkeypatch.chdir(tmp_path)  # The workers are in another folder.
    local = load_gearbox(sqlite_db, Path("files"))
    with connect(server_url) as db:
        with cluster.losing_a_worker(at_commit=8):  # Each file has 15 batches.
            remote = load_gearbox(db, Path("files"), batch_size=100)
        assert [(r.status, r.loaded) for r in remote] == [(r.status, r.loaded) for r in local]
        for view in ("gearbox", "gearbox_windows_train"):
            rows = f"SELECT * FROM {view} ORDER BY recording, seq"
            assert query(db, rows) == query(sqlite_db, rows)
        assert [problem for check in check_database(db) for problem in check.problems] == []


WORK = {
    "study": lambda db: study(db, "chiller", max_features=3).points,
    "curve": lambda db: curve(db, "svm", "gearbox", raw=True, sizes=[100, 200, 400, 800]).curve,
    "tuning": lambda db: train(db, "svr", "chiller", features="all", tune=True).trials,
}


@pytest.mark.parametrize("work", WORK.values(), ids=WORK)
def test_fits_equal_the_local_ones_also_when_a_worker_is_killed(cluster, work, sqlite_db, tmp_path):
    load_chiller(sqlite_db, ChillerPlant(500, 4).write(tmp_path / "log.csv"), TARGET)
    load_gearbox(sqlite_db, write_gearbox(tmp_path / "gearbox", 4, 600))
    found = [work(sqlite_db)]
    with workers(None, cluster.address):
        found.append(work(sqlite_db))
    with cluster.losing_a_worker():
        found.append(work(sqlite_db))
    local, remote, after_a_kill = ([replace(p, seconds=0) for p in points] for points in found)
    assert len(local) > 3
    assert local == remote == after_a_kill


def test_remote_workers_cannot_load_into_sqlite(cluster, tmp_path):
    write_gearbox(tmp_path, 2, 300)
    result = command("load", "gearbox", tmp_path, "--scheduler", cluster.address)
    assert result.exit_code == 2
    assert "locks do not hold between machines" in result.stderr


def test_a_cluster_without_workers_or_a_scheduler_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(backend, "WORKER_SECONDS", 0)
    with Cluster() as lone:
        lone.start(tmp_path)
        with pytest.raises(PlantroomError, match="has no workers"), workers(1, lone.address):
            pass
        lone.fill(1)
        with pytest.raises(PlantroomError, match="went away"), workers(1, lone.address):
            Parallel()([delayed(os.kill)(lone.scheduler.pid, 9), delayed(time.sleep)(60)])
    monkeypatch.setattr(backend, "CONNECT_SECONDS", 0.2)
    with pytest.raises(PlantroomError, match="No Dask scheduler answers"), workers(1, lone.address):
        pass


def test_a_wrong_address_or_a_missing_extra_is_explained(monkeypatch):
    for address in (HOST, f"http://{HOST}:{free_port()}", ""):
        with pytest.raises(PlantroomError, match="tcp://host:8786"), workers(1, address):
            pass
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(PlantroomError, match=r"\[cluster\]"), workers(1, HOST):
        pass
