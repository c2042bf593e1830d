"""Views of loads and their rejects."""

from plantroom.schema.engines import Dialect


def views(dialect: Dialect) -> dict[str, str]:
    """Return each view's SELECT by its name."""
    return {
        "load_history": """
            SELECT id AS load_id, dataset, path AS file, status,
                   loaded + duplicates + not_data + rejected AS lines_read,
                   loaded, duplicates, not_data, rejected, null_cells,
                   score_only, sha256, started_at, finished_at, message
            FROM file_load WHERE status <> 'abandoned'""",
        "rejected_row": """
            SELECT l.id AS load_id, l.dataset, l.path AS file, r.line, r.text, r.reason
            FROM file_reject r JOIN file_load l ON l.id = r.file_load_id
            WHERE l.status = 'loaded'""",
    }
