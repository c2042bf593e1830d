"""Where parallel work runs: on this machine's cores, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from plantroom.schema.errors import PlantroomError


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[None]:
    """Send the block's ``joblib.Parallel`` work to a Dask scheduler, if one is given.

    On a cluster ``jobs`` caps the tasks that run at once. Without a scheduler nothing changes:
    each function takes ``jobs`` itself. Work that requires shared memory always stays here.
    """
    if scheduler is None:
        yield
        return
    if find_spec("distributed") is None:
        raise PlantroomError(
            "--scheduler needs Dask. In plantroom's folder: pip install '.[cluster]'"
        )
    from plantroom.cluster import on_cluster

    with on_cluster(scheduler, jobs):
        yield
