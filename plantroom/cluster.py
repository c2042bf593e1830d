"""A joblib backend that runs tasks on a Dask cluster.

joblib's own Dask backend scatters large arguments, which Dask cannot recover when the worker
that holds them dies, and it spreads a task's inner loops over the cluster too. Here a task
carries its arguments, so the scheduler can give it to another worker, and inner loops use threads.
"""

import io
import re
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import dask.config
from distributed import Client, KilledWorker
from distributed.comm import CommClosedError
from joblib import ParallelBackendBase, parallel_config

from plantroom.schema.errors import PlantroomError, UsageError

CONNECT_SECONDS = 10
#: How long a cluster may have no worker: long enough for Dask to restart one that died.
WORKER_SECONDS = 60
_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}")


@contextmanager
def on_cluster(scheduler: str, jobs: int | None) -> Iterator[None]:
    """Connect to a scheduler, and make it joblib's backend for the block."""
    # Dask's advice for a large task is to scatter its arguments.
    with (
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"}),
        _connect(scheduler) as client,
    ):
        _await_worker(client, scheduler)
        _check_versions(client)
        slots = jobs or sum(client.nthreads().values())
        pool = ThreadPoolExecutor(max(slots, 1), thread_name_prefix="cluster")
        try:
            with parallel_config(backend=DaskBackend(client, scheduler, pool, slots)):
                yield
        finally:
            # Closing the client ends the tasks that these threads still wait for.
            pool.shutdown(wait=False, cancel_futures=True)


class DaskBackend(ParallelBackendBase):  # type: ignore[misc]
    """Each of the pool's threads sends one task and waits for its answer."""

    supports_retrieve_callback = True

    def __init__(self, client: Any, address: str, pool: ThreadPoolExecutor, slots: int) -> None:
        super().__init__(nesting_level=0)
        self.client, self.address, self.pool, self.slots = client, address, pool, slots

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return max(self.slots, 2)  # Told one, joblib would run the tasks in this process.

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Future[Any]:
        future = self.pool.submit(self._run, func)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()

    def _run(self, func: Callable[[], Any]) -> Any:
        try:
            task = self.client.submit(_call, _packed(func), pure=False)
            while True:
                with suppress(TimeoutError):
                    task.exception(timeout=5)
                if task.done():
                    return task.result()
                _await_worker(self.client, self.address)
        except KilledWorker:
            raise PlantroomError(
                "Every worker that took one of the tasks died. Give the workers more memory."
            ) from None
        except (CancelledError, CommClosedError):
            raise PlantroomError(
                f"The Dask scheduler at {self.address} went away. Run the command again."
            ) from None


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """In a worker's own folder, a relative path would name another file."""
        if isinstance(value, Path):
            return Path, (str(value.absolute()),)
        return super().reducer_override(value)


def _packed(func: Callable[[], Any]) -> bytes:
    with io.BytesIO() as buffer:
        _Packer(buffer).dump(func)
        return buffer.getvalue()


def _call(packed: bytes) -> Any:
    return cloudpickle.loads(packed)()


def _connect(scheduler: str) -> Any:
    if not _ADDRESS.fullmatch(scheduler):
        raise UsageError(f"{scheduler!r} is not a scheduler's address. Write tcp://host:8786.")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Mismatched versions")
            return Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except RuntimeError as error:  # Such as tls:// with no certificates configured.
        raise PlantroomError(f"Dask cannot connect to {scheduler}: {error}") from None
    except OSError:
        raise PlantroomError(
            f"No Dask scheduler answers at {scheduler}. Check the address, and that "
            "`dask scheduler` is running there."
        ) from None


def _await_worker(client: Any, scheduler: str) -> None:
    deadline = time.monotonic() + WORKER_SECONDS
    while client.status == "running" and not client.nthreads():
        if time.monotonic() > deadline:
            raise PlantroomError(
                f"The Dask scheduler at {scheduler} has no workers. "
                f"Start one: dask worker {scheduler}"
            )
        time.sleep(0.2)


def _check_versions(client: Any) -> None:
    """Tasks name functions, so a worker with other code would give other results."""

    def installed() -> str | None:  # Nested, so that it travels by value.
        try:
            return version("plantroom")
        except PackageNotFoundError:
            return None

    ours = installed()
    for worker, theirs in client.run(installed, on_error="ignore").items():
        if theirs != ours:
            raise PlantroomError(
                f"The worker at {worker} has {f'plantroom {theirs}' if theirs else 'no plantroom'}."
                f" Install plantroom {ours} there."
            )
