"""Finding the data files under some paths."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from plantroom.etl.reading.suffixes import SUFFIXES
from plantroom.schema.errors import PlantroomError

Paths = str | Path | Iterable[str | Path]


def find_files(paths: Paths) -> list[Path]:
    """List the files that were named, and the data files anywhere in the folders, by name."""
    found: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        inside = sorted(_data_files(path)) if path.is_dir() else [path]
        if not inside:
            raise PlantroomError(
                f"{path} holds no data file. In a folder, those are the files that end in "
                f"{', '.join(sorted(SUFFIXES))}. Name any other file itself."
            )
        found += inside
    return list(dict.fromkeys(found))


def is_data_file(name: str) -> bool:
    """Whether a folder's entry is worth loading. ``~$`` starts the lock file of a workbook."""
    return name.lower().endswith(tuple(SUFFIXES)) and not name.startswith((".", "~$"))


def storable(path: Path | str) -> str:
    """Spell a path as valid Unicode, which a name made under another encoding is not."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _data_files(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in names if is_data_file(name))
