"""Finding the data files under some paths."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from plantroom.etl.reading.suffixes import SUFFIXES
from plantroom.schema.errors import RefusedFile, UsageError

Paths = str | Path | Iterable[str | Path]


def find_files(paths: Paths) -> list[Path]:
    """List the files that were named, and the data files anywhere in the folders, by name.

    A folder with no data file stands for itself, so that it gets a refusal of its own.
    """
    found: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        # A refused file's name is stored, and this one would hold a password.
        if re.match(r"[\w+]{2,}:/.*@", str(path)):
            raise UsageError("One of the paths is an address. A database goes after --db.")
        found += sorted(_data_files(path)) or [path] if path.is_dir() else [path]
    return list(dict.fromkeys(found))


def file_state(path: Path) -> tuple[int, int]:
    """Return a file's size and time of change, or refuse what is no file."""
    if path.is_dir():
        raise RefusedFile(
            f"{path} holds no data file. In a folder, those are the files that end in "
            f"{', '.join(s for s in SUFFIXES if s.count('.') == 1)}. Name any other file itself."
        )
    status = path.stat()
    if not path.is_file():
        raise RefusedFile(f"{path} is not a regular file. Save its content to a file first.")
    return status.st_size, status.st_mtime_ns


def is_data_file(name: str) -> bool:
    """Whether a folder's entry is worth loading. ``~$`` starts the lock file of a workbook."""
    name = name.lower()
    return name.endswith(SUFFIXES) and not name.startswith((".", "~$", "readme", "license"))


def storable(text: str | Path) -> str:
    """Spell text as valid Unicode, which a file's name made under another encoding is not."""
    return str(text).encode(errors="surrogateescape").decode(errors="backslashreplace")


def stored_path(path: Path) -> str:
    """Spell a path as a load records it."""
    return storable(os.path.normpath(path.absolute()))


def _fail(error: OSError) -> None:
    raise error


def walk(
    folder: str | Path, fail: Callable[[OSError], None] = _fail
) -> Iterator[tuple[str, list[str]]]:
    """Yield each folder with its data files. Links are followed, but not in circles."""
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield parent, list(filter(is_data_file, names))


def _data_files(folder: Path) -> Iterator[Path]:
    return (Path(parent, name) for parent, names in walk(folder) for name in names)
