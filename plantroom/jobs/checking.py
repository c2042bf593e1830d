"""Checking a job file and its paths, without touching its database."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from plantroom.jobs.job_file import read_job
from plantroom.jobs.listing import describe_failure, list_files


@dataclass(frozen=True)
class Checked:
    """What a job's paths hold now. A run goes on past these problems: a drive may come back."""

    #: By source.
    files_found: dict[str, int]
    problems: list[str]


def check_job(path: str | Path) -> Checked:
    """Raise UsageError for a job file's mistakes, and otherwise look at the paths that it names."""
    job, found, errors = read_job(path), Counter[str](), list[OSError]()
    for source in job.sources:
        found[source.label] += len(list_files(job.path.parent, source.paths, errors.append))
    problems = [describe_failure(each) for each in errors]
    if job.report and not job.report.parent.is_dir():
        problems.append(f"{job.report.parent}: the report's folder does not exist. Create it.")
    return Checked(dict(found), problems)
