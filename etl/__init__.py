"""Files to checked batches to the database."""

from plantroom.schema.exports import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "files": ["find_files"],
        "history": ["list_loads"],
        "loader": ["load_chiller", "load_files", "load_gearbox", "load_table"],
        "request": ["LoadRequest", "LoadResult"],
        "unloading": ["drop_dataset", "unload"],
    },
)
