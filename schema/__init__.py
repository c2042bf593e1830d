"""Tables, views, the split parameter, migrations and engines."""

from plantroom.schema.exports import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "catalog": ["Dataset", "get_dataset", "list_datasets"],
        "database": ["Database", "connect"],
        "errors": ["PlantroomError"],
        "parameter": ["Parameter", "get_split", "set_split", "split_sizes"],
        "rows": ["read_rows", "read_split"],
        "versions": ["upgrade"],
    },
)
