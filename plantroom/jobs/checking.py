"""Checking a job file and its paths, without touching its database."""

from dataclasses import dataclass
from pathlib import Path

from plantroom.jobs.job import Job, Source
from plantroom.jobs.job_file import read_job
from plantroom.jobs.listing import describe_failure, list_files


@dataclass(frozen=True)
class CheckedSource:
    """What a source's paths hold now."""

    source: str
    files_found: int
    problems: list[str]


def check_job(path: str | Path) -> list[CheckedSource]:
    """Raise UsageError for a job file's mistakes, and otherwise count each source's files."""
    job = read_job(path)
    return [_checked(job, source) for source in job.sources]


def _checked(job: Job, source: Source) -> CheckedSource:
    errors: list[OSError] = []
    files = list_files(job.path.parent, source.paths, errors.append)
    return CheckedSource(source.label, len(files), [describe_failure(each) for each in errors])
