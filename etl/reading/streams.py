"""Turn a text file, gzipped or not, into UTF-8 with plain line ends."""

import codecs
import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from plantroom.etl.reading.limits import MAX_PACKING_RATIO, MIB, is_bomb
from plantroom.schema.errors import RefusedFile

#: Consecutive bytes, each with the share of the file that has been read by their end.
Pieces = Iterator[tuple[bytes, float]]

#: Stands for bytes that are not text. U+FFFD would not do, since exports really contain it.
UNREADABLE = "\ufffc"
ENCODING_REMEDY = (
    "Pass the file's --encoding (cp1252 in Western Europe, cp1250 in Central Europe, cp1251, gbk, "
    "shift_jis…), or save it as UTF-8."
)

_PIECE_BYTES = MIB // 2
# A few header words cannot tell code pages apart, so none is ever guessed. These characters need
# no guess: in Windows-1250, -1252, -1254 and -1257 their bytes mean nothing else that is used.
_SAME_BYTE = {each.encode("cp1252"): each for each in "°²µ±·€–’\xa0äöüÄÖÜßéÉó"}
# Before a letter, this byte is the Polish ł.
_CUBIC_METRE = re.compile(rb"(?<=m)\xb3(?![A-Za-z\x80-\xff])")


def _stray_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    if error.encoding != "utf-8":
        return UNREADABLE, error.end
    if _CUBIC_METRE.match(error.object, error.start):
        return "³", error.start + 1
    return _SAME_BYTE.get(error.object[error.start : error.start + 1], UNREADABLE), error.start + 1


codecs.register_error("plantroom", _stray_bytes)


def _file_pieces(path: Path) -> Pieces:
    """Stream a file's bytes, unpacked if they are gzipped."""
    with path.open("rb") as file:
        size = max(path.stat().st_size, 1)
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        unpacked = 0
        try:
            while piece := stream.read(_PIECE_BYTES):
                unpacked += len(piece)
                if is_bomb(file.tell(), unpacked):
                    raise RefusedFile(
                        f"{path.name}: it unpacks to more than the limit of {MAX_PACKING_RATIO} "
                        "times its size. If it really is a log, unpack it first."
                    )
                yield piece, min(file.tell() / size, 1.0)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise RefusedFile(
                f"{path.name}: the gzip data is damaged or cut short ({error}). Copy it again."
            ) from None


def open_text(path: Path, encoding: str | None) -> Callable[[], Pieces]:
    """Return a function that streams a file as UTF-8."""
    pieces = _file_pieces(path)
    head, share = next(pieces, (b"", 1.0))
    unpacked = len(head)
    # A bomb is refused now, before any of it is parsed. Real files leave the loop at once.
    while share < 1 and unpacked > MAX_PACKING_RATIO * share * path.stat().st_size:
        piece, share = next(pieces, (b"", 1.0))
        unpacked += len(piece)
    del pieces
    # Despite its home, this only tells the forms of Unicode apart, and UTF-8 is its default.
    codec = encoding or json.detect_encoding(head)
    if len(head) < _PIECE_BYTES:
        whole = list(_plain_lines(iter([(head, 1.0)]), codec))
        return lambda: iter(whole)
    return lambda: _plain_lines(_file_pieces(path), codec)


def _plain_lines(pieces: Pieces, codec: str) -> Pieces:
    decoder = codecs.getincrementaldecoder(codec)("plantroom")
    after_return = False
    for piece, share in pieces:
        if codec != "utf-8" or not piece.isascii() or decoder.getstate()[0]:
            # Joined exports carry a byte-order mark at each seam, and DOS ends with Ctrl-Z.
            piece = decoder.decode(piece).replace("\ufeff", "").encode()
        if after_return:
            piece = piece.removeprefix(b"\n")
        after_return = piece.endswith(b"\r")
        if b"\r" in piece:
            piece = _newlines_only(piece)
        yield piece.removesuffix(b"\x1a"), share


def _newlines_only(piece: bytes) -> bytes:
    data = np.frombuffer(piece, np.uint8)
    # Deleting one byte is several times quicker than replacing a pair.
    if ((data[:-1] == ord("\r")) <= (data[1:] == ord("\n"))).all():
        return piece.replace(b"\r", b"") + b"\n" * piece.endswith(b"\r")
    return piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
