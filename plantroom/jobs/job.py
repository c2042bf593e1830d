"""What a job file asks for."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import URL

from plantroom.etl.request import LoadRequest


@dataclass(frozen=True)
class Source:
    """Where one kind of file arrives, and what to do with it."""

    #: Files, folders or patterns, relative to the job file.
    paths: tuple[str, ...]
    request: LoadRequest
    stale_after: timedelta | None = None
    diagnose: bool = False
    #: The one verdict that raises no alarm.
    healthy: str = "healthy"
    predict: bool = False
    #: A log's target's unit, where its header does not give one.
    unit: str | None = None

    @property
    def dataset(self) -> str:
        return self.request.dataset or self.request.kind

    @property
    def machine(self) -> str:
        return self.request.machine or self.dataset

    @property
    def label(self) -> str:
        """How messages name it."""
        return f"{self.dataset} ({', '.join(self.paths)})"


@dataclass(frozen=True)
class Retrain:
    """When to train a new model of a dataset, and how."""

    dataset: str
    method: Literal["id3", "svm", "svr"]
    #: Keywords of ``train``.
    options: Mapping[str, Any]
    every: timedelta = timedelta(0)
    min_new_rows: int = 1
    promote: bool = True


@dataclass(frozen=True)
class Job:
    """A job file without mistakes."""

    path: Path
    name: str
    database: URL = field(repr=False)
    sources: tuple[Source, ...]
    retrains: tuple[Retrain, ...] = ()
    settle: timedelta = timedelta(minutes=10)
    report: Path | None = None
    jobs: int | None = None

    @property
    def key(self) -> str:
        """The database knows a job by the path of its file."""
        return digest(str(self.path))

    @property
    def kernels(self) -> list[str]:
        return [plan.options["kernel"] for plan in self.retrains if "kernel" in plan.options]


def digest(*parts: object) -> str:
    """Name some plain values in 32 characters."""
    return hashlib.blake2b(ascii(parts).encode(), digest_size=16).hexdigest()
