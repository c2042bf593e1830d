"""Loading the finished lines of a log whose writer never rests."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from plantroom.etl.files import stored_path
from plantroom.etl.loader import load_files
from plantroom.etl.request import LoadRequest, LoadResult
from plantroom.jobs.settling import PACKED
from plantroom.schema.database import Database
from plantroom.schema.tables.loads import load

_TAIL_BYTES = 2**20


def load_finished_lines(db: Database, path: Path, request: LoadRequest) -> LoadResult | None:
    """Load a text file up to its last line end, or return None if it cannot be cut so.

    The loader refuses a file that changes under it, so it gets a copy.
    """
    with path.open("rb") as stream:
        head = stream.read(4096)
    if head.startswith(PACKED) or b"\0" in head:  # Zero bytes mean UTF-16.
        return None
    with TemporaryDirectory(prefix="plantroom-") as folder:
        copy = shutil.copyfile(path, Path(folder, path.name))
        if not _cut_after_last_line(copy):
            return None
        (result,) = load_files(db, copy, request)

    def name_the_original() -> None:
        with db.write() as conn:
            if result.status == "refused":  # As in the loader, a file keeps only its last refusal.
                earlier = {
                    "dataset": result.dataset,
                    "status": "refused",
                    "path": stored_path(path),
                }
                conn.execute(load.delete().filter_by(**earlier))
            own = load.c.id == result.load_id, load.c.path == stored_path(copy)
            conn.execute(load.update().where(*own).values(path=stored_path(path)))

    db.retrying(name_the_original)
    return replace(result, file=path)


def _cut_after_last_line(path: Path) -> bool:
    with path.open("r+b") as stream:
        start = stream.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        end = stream.read().rfind(b"\n") + 1
        stream.truncate(start + end)
    return end > 0
