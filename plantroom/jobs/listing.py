"""Listing a source's files without reading them. An idle job does little else."""

import glob
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from plantroom.etl.files import is_data_file, walk
from plantroom.jobs.settling import Sighting


def list_files(
    folder: Path, paths: tuple[str, ...], fail: Callable[[OSError], None]
) -> list[Sighting]:
    """List the files at some paths or patterns. What cannot be listed goes to ``fail``."""
    found: dict[str, Sighting] = {}
    for written in paths:
        for path in _expanded(folder, written, fail):
            try:
                found[path] = Sighting.of(path)
            except OSError as error:
                # A file that was just moved away is no problem, but a link to nothing is.
                if not isinstance(error, FileNotFoundError) or os.path.lexists(path):
                    fail(error)
    return [found[path] for path in sorted(found)]


def describe_failure(error: OSError) -> str:
    """Say what could not be listed, and what to check."""
    return (
        f"{error.filename}: {error.strerror}. "
        "Check the path, its permissions, and that its drive is mounted."
    )


def _expanded(folder: Path, written: str, fail: Callable[[OSError], None]) -> Iterator[str]:
    path = folder / Path(written).expanduser()
    with suppress(OSError):
        if path.is_file():
            yield str(path)
            return
    if not glob.has_magic(written) or os.path.lexists(path):
        yield from _walk(str(path), fail)
        return
    # A pattern may match nothing yet, but its folder has to be there.
    fixed = next(
        each for each in Path(written).expanduser().parents if not glob.has_magic(str(each))
    )
    try:
        (folder / fixed).stat()
    except OSError as error:
        fail(error)
        return
    pattern = str(Path(written).expanduser().relative_to(fixed))
    for match in glob.iglob(pattern, root_dir=folder / fixed, recursive=True):  # noqa: PTH207
        path = folder / fixed / match
        if path.is_dir():
            yield from _walk(str(path), fail)
        elif is_data_file(path.name) or _names_ending(pattern, path):
            yield str(path)


def _names_ending(pattern: str, path: Path) -> bool:
    """``*.log`` asks for files that a folder would pass over; ``*`` does not."""
    return Path(pattern).suffix == path.suffix != "" and not path.name.startswith("~$")


def _walk(folder: str, fail: Callable[[OSError], None]) -> Iterator[str]:
    """Paths stay text, since making 5,000 of them into objects would outlast the rest."""
    for parent, names in walk(folder, fail):
        yield from (f"{parent}{os.sep}{name}" for name in names)
