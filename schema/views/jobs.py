"""Views of jobs."""

from plantroom.schema.engines import Dialect


def views(dialect: Dialect) -> dict[str, str]:
    """Return each view's SELECT by its name."""
    return {
        "job_history": """
            SELECT r.id AS job_run_id, j.name AS job, r.started_at, r.finished_at,
                   r.status, r.exit_code, r.files_found, r.files_loaded, r.files_refused,
                   r.files_waiting, r.rows_loaded, j.path AS job_file
            FROM job_run r JOIN job j ON j.id = r.job_id""",
        "job_log": """
            SELECT r.id AS job_run_id, j.name AS job, r.started_at, e.entry, e.kind, e.message
            FROM job_event e JOIN job_run r ON r.id = e.job_run_id JOIN job j ON j.id = r.job_id""",
    }
