"""Looking after a database: its status, queries, exports, checks and copies."""

from plantroom.schema.exports import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "checks": ["check_database"],
        "copying": ["copy_database"],
        "exporting": ["export_view"],
        "queries": ["run_query"],
        "status": ["get_status"],
    },
)
