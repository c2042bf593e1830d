"""Scheduled jobs: load what is new, score it, retrain where asked, and say what went wrong."""

from plantroom.schema.exports import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {"checking": ["check_job"], "job_file": ["read_job"], "runner": ["JobBusy", "run_job"]},
)
