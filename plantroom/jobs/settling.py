"""Telling a finished file from one that is still being written."""

import gzip
import io
import os
import time
import zipfile
import zlib
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO, NamedTuple

#: A file that changed more recently than this is watched until it is this old.
WATCH_SECONDS = 1.0
# The last two are UTF-16, little end first.
_LINE_ENDS = (b"\n", b"\r", b"\n\0", b"\r\0")
_ZIP, _PARQUET, _XLS, _GZIP = b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0", b"\x1f\x8b"
#: How the files start that are not plain text.
PACKED = (_ZIP, _PARQUET, _XLS, _GZIP)


class Sighting(NamedTuple):
    """A file as it was at one moment."""

    path: str
    size: int
    mtime_ns: int
    #: A copy can keep the original's modification time, but not this.
    ctime_ns: int

    @classmethod
    def of(cls, path: str) -> "Sighting":
        """Look at a file now."""
        found = os.stat(path)  # noqa: PTH116
        return cls(path, found.st_size, found.st_mtime_ns, found.st_ctime_ns)

    def still_holds(self) -> bool:
        """Whether the file is as it was."""
        try:
            now = self.of(self.path)
        except FileNotFoundError:
            return False
        return (now.size, now.mtime_ns) == (self.size, self.mtime_ns)


def watch(files: Iterable[Sighting]) -> None:
    """Give whoever is writing a very fresh file the time to show it."""
    newest = max((file.ctime_ns for file in files), default=0) / 1e9
    time.sleep(min(max(newest + WATCH_SECONDS - time.time(), 0), WATCH_SECONDS))


def is_finished(file: Sighting, settle: timedelta) -> bool:
    """Whether a watched file stood still, and either looks whole or has been quiet for long."""
    if not file.still_holds():
        return False
    with Path(file.path).open("rb") as stream:
        quiet = time.time() - min(file.mtime_ns, file.ctime_ns) / 1e9
        return quiet >= settle.total_seconds() or looks_whole(stream)


def looks_whole(stream: BinaryIO) -> bool:
    """Whether a file ends as its format does. A line cut short still parses: 273.9 as 27."""
    head = stream.read(4)
    size = stream.seek(0, os.SEEK_END)
    stream.seek(max(size - 4, 0))
    tail = stream.read(4)
    stream.seek(0)
    if head == _ZIP:
        return zipfile.is_zipfile(stream)
    if head == _PARQUET:
        return size > 8 and tail == _PARQUET
    if head == _XLS:
        return _opens_as_xls(stream)
    if head.startswith(_GZIP):
        return _unpacks(stream)
    return tail.endswith(_LINE_ENDS)


def _unpacks(stream: BinaryIO) -> bool:
    try:
        with gzip.open(stream) as unpacked:
            while unpacked.read(2**20):
                pass
    except (EOFError, gzip.BadGzipFile, zlib.error):
        return False
    return True


def _opens_as_xls(stream: BinaryIO) -> bool:
    import xlrd

    try:
        xlrd.open_workbook(file_contents=stream.read(), logfile=io.StringIO())
    except Exception:  # xlrd has no one error for a file that ends early.
        return False
    return True
