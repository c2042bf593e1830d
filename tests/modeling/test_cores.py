"""`jobs` limits the threads within a fit, as well as the fits that run side by side."""

import threading
import time

import numba
import pytest
from threadpoolctl import threadpool_info

from plantroom.modeling import study, train
from plantroom.modeling.cores import at_most, available_threads
from plantroom.modeling.kernels import blocks
from plantroom.modeling.training.fits import Pool
from plantroom.schema.errors import UsageError
from tests.modeling.samples import load_log, log_frame


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 4)


def test_one_job_starts_no_thread_and_gives_the_same_model(sqlite_db, tmp_path, monkeypatch):
    load_log(sqlite_db, tmp_path, log_frame())
    monkeypatch.setattr(blocks, "_THREAD_COST", 1)
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda self: (started.append(self), start(self)))
    alone = train(sqlite_db, "svr", "chiller", jobs=1)
    study(sqlite_db, "chiller", max_features=2, jobs=1)
    assert not started
    shared = train(sqlite_db, "svr", "chiller", only=alone.features)
    assert started
    assert shared.metrics["r2"] == alone.metrics["r2"]


def test_the_limit_covers_matrix_products_and_ends_with_its_block():
    before = threadpool_info()
    with at_most(3):
        assert available_threads() == 3
        assert all(p["num_threads"] == 1 for p in threadpool_info() if p["user_api"] == "blas")
    assert (available_threads(), threadpool_info()) == (4, before)


def test_no_jobs_is_refused(sqlite_db):
    with pytest.raises(UsageError, match="--jobs is 0"):
        train(sqlite_db, "svr", "chiller", jobs=0)


def test_no_task_outlives_the_error_of_another():
    started, failing, finished = threading.Event(), threading.Event(), []

    def task(fails):
        if fails:
            assert started.wait(300)
            failing.set()
            raise ZeroDivisionError
        started.set()
        assert failing.wait(300)
        time.sleep(0.3)
        finished.append(True)

    with pytest.raises(ZeroDivisionError):
        Pool(2).map(task, [(True,), (False,)], 2)
    assert finished
